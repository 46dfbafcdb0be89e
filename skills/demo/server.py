"""Serves the shop, and the scripted model under /v1, on one loopback port."""

from hmac import compare_digest
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import ValidationError
from pydantic_core import to_json

from skills.demo.refusals import Refusal
from skills.demo.script import chat
from skills.demo.shop import api as shop
from skills.demo.shop.records import Store

TOKEN_NAME = "demo-shop"


class DemoServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, store: Store, token: str) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.store = store
        self.token = token


class Handler(BaseHTTPRequestHandler):
    server: DemoServer

    def do_GET(self) -> None:
        self._answer()

    def do_POST(self) -> None:
        self._answer()

    def log_message(self, format: str, *args: object) -> None:
        """Stays quiet, because the terminal is showing the sign-ins."""

    def _answer(self) -> None:
        try:
            self._send(HTTPStatus.OK, self._route())
        except Refusal as refusal:
            self._send(refusal.status, {"code": refusal.code, "message": refusal.message})
        except ValidationError as error:
            problem = {"code": "invalid_request", "message": _describe(error)}
            self._send(HTTPStatus.BAD_REQUEST, problem)

    def _route(self) -> object:
        url = urlsplit(self.path)
        path = [unquote(part) for part in url.path.strip("/").split("/")]
        body = self._read_body()
        match self.command, path:
            case "GET", ["v1", "models"]:
                return chat.list_models()
            case "POST", ["v1", "chat", "completions"]:
                return chat.complete(body)
        self._require_token()
        if self.command == "GET":
            return shop.read(self.server.store, path, dict(parse_qsl(url.query)))
        return shop.write(self.server.store, path, body, self.headers.get("Idempotency-Key", ""))

    def _read_body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal():
            message = "Content-Length must be a number."
            raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_request", message)
        return self.rfile.read(int(length))

    def _require_token(self) -> None:
        given = self.headers.get("Authorization", "")
        if not compare_digest(given.encode(), f"Bearer {self.server.token}".encode()):
            message = "The demo shop needs its bearer token."
            raise Refusal(HTTPStatus.UNAUTHORIZED, "unauthorized", message)

    def _send(self, status: HTTPStatus, content: object) -> None:
        body = to_json(content)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _describe(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}"
        for problem in error.errors()
    )
