"""Stand-ins for the outside world, on real sockets: a backend and a model."""

import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Received:
    method: str
    target: str
    headers: dict
    raw: bytes

    @property
    def operation(self):
        return f"{self.method} {urlsplit(self.target).path}"

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query)

    @property
    def json(self):
        return json.loads(self.raw)


@dataclass
class Answer:
    """`body` is bytes, or a value to send as JSON. With no status the connection just drops."""

    body: object = b""
    status: int | None = 200
    headers: dict = field(default_factory=dict)
    after: threading.Event | None = None  # hang until this is set


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # past the usual five, a connection waits a second to try again


class Backend:
    """Counts every request and de-duplicates none."""

    def __init__(self):
        self.received = []
        self._answers = {}
        self._gates = []
        self._server = Server(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._closing = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def on(self, operation, *answers):
        """Answer "POST /refunds" with each of these in turn, and the last from then on."""
        self._answers[operation] = list(answers)

    def hang(self, operation, body):
        """Take the request, but answer only once the returned event is set."""
        self._gates.append(gate := threading.Event())
        self.on(operation, Answer(body, after=gate))
        return gate

    def got(self, operation):
        return [request for request in self.received if request.operation == operation]

    def close(self):
        for gate in self._gates:
            gate.set()
        if not self._closing:
            self._closing = True
            socket.create_connection(self._server.server_address).close()  # wakes the thread
            self._thread.join()
            self._server.server_close()

    def _serve(self):
        """Unlike `serve_forever`, this does not poll, so closing takes no time."""
        while not self._closing:
            self._server.handle_request()

    def _answer(self, request):
        self.received.append(request)
        answers = self._answers.get(request.operation) or [Answer({"code": "no_route"}, 404)]
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Answer) else Answer(answer)

    def _handler(self):
        backend = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                answer = backend._answer(Received(self.command, self.path, dict(self.headers), raw))
                if answer.after:
                    answer.after.wait()
                if answer.status is None:
                    return
                body = answer.body
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                usual = {"Content-Type": "application/json", "Content-Length": len(body)}
                try:
                    self.send_response(answer.status)
                    for name, value in (usual | answer.headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)
                except ConnectionError:
                    pass  # the caller gave up, or was killed

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond

            def log_message(self, *arguments):
                pass

        return Handler


class Model(Backend):
    """An OpenAI-compatible endpoint that gives the replies it is told to."""

    CHAT = "POST /v1/chat/completions"

    def will(self, *replies):
        self.on(self.CHAT, *replies)

    @property
    def prompts(self):
        return [request.json for request in self.got(self.CHAT)]

    @property
    def results(self):
        """The tool results in the latest prompt."""
        messages = self.prompts[-1]["messages"]
        return [json.loads(it["content"]) for it in messages if it["role"] == "tool"]


def says(content, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"total_tokens": 10},
    }


def calls(*pairs, content=None, finish_reason="tool_calls", **fields):
    """A reply with a tool call for each (name, arguments). Text arguments are sent as they are."""
    tool_calls = [
        {
            "id": f"id-{number}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for number, (name, arguments) in enumerate(pairs)
    ]
    return says(content, finish_reason, tool_calls=tool_calls, **fields)
