"""`/mcp` as an ASGI app. Django's middleware does not run, so this checks host, key and body."""

import asyncio
import logging
from concurrent.futures import Executor
from importlib import import_module
from io import BytesIO
from typing import Any
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from django.db import Error
from django.http.request import split_domain_port, validate_host
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from accounts.api import BAD_KEY
from accounts.console import own_address
from accounts.keys import find_key
from accounts.models import Key
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls.mcp.handler import Threads
from skills.oauth import tokens

PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603  # JSON-RPC's codes
HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]

logger = logging.getLogger(__name__)


class TurnedAway(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        code: int = INVALID_REQUEST,
        headers: dict[str, str] | None = None,
    ) -> None:
        error = {"code": code, "message": jsontext.storable(message)}
        body = {"jsonrpc": "2.0", "id": None, "error": error}
        self.response = JSONResponse(body, status, headers)


class Endpoint:
    def __init__(self, executor: Executor) -> None:
        self._threads = Threads(executor)
        self._protocol: asyncio.Future[object] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        try:
            app, body = await self._admit(Request(scope, receive))
        except TurnedAway as refusal:
            await refusal.response(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        else:
            await app(scope, _replaying(body, receive), send_with_headers)

    async def _admit(self, request: Request) -> tuple[ASGIApp, bytes]:
        key = await self._key_of(request, _checked_address(request))
        if request.method != "POST":
            said = _("Send each message as a POST. There are no sessions.")
            raise TurnedAway(405, said, headers={"Allow": "POST"})
        body = await _body_of(request)
        message = _message_in(body)
        # The SDK takes over a second to import, which must not hold up other requests.
        self._protocol = self._protocol or asyncio.ensure_future(
            asyncio.to_thread(import_module, "skills.calls.mcp.protocol")
        )
        await asyncio.shield(self._protocol)
        from skills.calls.mcp.protocol import Exchange

        return Exchange(key, _person_named_by(request, key), message, self._threads), body

    async def _key_of(self, request: Request, address: str) -> Key:
        scheme, _space, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            said = _("Sign in with OAuth, or send an agent's key as Authorization: Bearer KEY.")
            raise _challenge(address, said, error="")
        is_a_token = (secret := secret.strip()).startswith(tokens.ACCESS_PREFIX)
        try:
            if is_a_token:
                key = await self._threads.run(tokens.find_client, secret, address)
            else:
                key = await self._threads.run(find_key, secret)
        except Refused as refusal:  # not 401, at which a client would ask its person to sign in
            raise TurnedAway(403, refusal.message) from None
        except Error:
            logger.exception("A key could not be looked up.")
            raise TurnedAway(503, _("The database is not answering."), INTERNAL_ERROR) from None
        if not key and is_a_token:
            raise _challenge(address, _("This token is wrong, expired or revoked."))
        if not key:
            raise _challenge(address, str(BAD_KEY))
        if key.person:
            raise _challenge(address, _("This needs an agent's key."))
        return key


def _challenge(address: str, message: str, error: str = "invalid_token") -> TurnedAway:
    """A 401 that tells a client where to learn how to sign in (RFC 9728)."""
    terms = {"error": error, "resource_metadata": address + tokens.METADATA, "scope": tokens.SCOPE}
    said = ", ".join(f'{name}="{value}"' for name, value in terms.items() if value)
    return TurnedAway(401, message, headers={"WWW-Authenticate": f"Bearer {said}"})


def _checked_address(request: Request) -> str:
    """The server's own address. Host and Origin must be among ALLOWED_HOSTS, as MCP requires to
    stop DNS rebinding."""
    try:
        (as_django := ASGIRequest(request.scope, BytesIO())).get_host()
    except DisallowedHost:
        raise TurnedAway(421, _("Add this host name to COUNTERSIGN_HOSTS.")) from None
    if not all(map(_is_our_own, request.headers.getlist("Origin"))):
        raise TurnedAway(403, _("Pages of another origin may not call this server."))
    return own_address(as_django)


def _is_our_own(origin: str) -> bool:
    try:
        domain, _port = split_domain_port(urlsplit(origin).netloc)
    except ValueError:
        return False
    return bool(domain) and validate_host(domain, settings.ALLOWED_HOSTS)


def _person_named_by(request: Request, key: Key) -> str:
    """A username, in UTF-8 or percent-encoded, since many clients send only ASCII headers."""
    names = request.headers.getlist("On-Behalf-Of")
    if len(names) > 1:
        raise TurnedAway(400, _("Send On-Behalf-Of at most once."))
    named = unquote("".join(names).encode("latin-1").decode(errors="replace"))
    if key.requester and named not in ("", key.requester.username):
        raise TurnedAway(403, _("A connected client cannot name another person."))
    return key.requester.username if key.requester else named


async def _body_of(request: Request) -> bytes:
    body, limit = bytearray(), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise TurnedAway(413, _("The body is larger than %(most)d bytes.") % {"most": limit})
    return bytes(body)


def _message_in(body: bytes) -> Any:
    """Parse the body with the REST API's limits. The SDK would accept NaN and deep nesting."""
    try:
        return jsontext.loads(body)
    except ValueError as error:
        message = _("The body is not valid JSON: %(why)s.") % {"why": error}
        raise TurnedAway(400, message, PARSE_ERROR) from None


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again
