"""Turning a connection's secret into a request's headers."""

import base64
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from urllib.parse import quote_plus, urlencode

from accounts.encryption import decrypt
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.outbound import exchange
from skills.calls.actions.attempts import Attempt, MaySend, NotReady
from skills.calls.actions.http.echoes import Echoes
from skills.calls.verdicts import failure
from skills.catalog.definitions.setup import Auth
from skills.catalog.models import Connection

EARLY_SECONDS = 30  # a token is renewed this long before it ends

_tokens: dict[tuple[Auth, str], tuple[str, float]] = {}


@dataclass(frozen=True)
class Credentials:
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    echoes: Echoes = field(default_factory=Echoes.of, repr=False)


def credentials_for(connection: Connection) -> Credentials:
    if not (auth := connection.definition.auth):
        return Credentials()
    try:
        secret = decrypt(connection.secret)
    except Refused as refusal:
        raise NotReady(refusal.message) from None
    if not secret:
        raise NotReady(_("The connection %s has no secret.") % connection.name)
    match auth.type:
        case "header":
            header, scheme, token = auth.header, "", secret
        case "basic":
            header, scheme, token = "Authorization", "Basic ", _basic(auth.username, secret)
        case "bearer":
            header, scheme, token = "Authorization", "Bearer ", secret
        case "oauth2":
            header, scheme, token = "Authorization", "Bearer ", _token(connection, auth, secret)
    return Credentials({header: scheme + token}, Echoes.of({secret, token}, header))


def signed_in(
    connection: Connection, send: Callable[[Credentials, MaySend], Attempt], may_send: MaySend
) -> Attempt:
    """Each attempt signs in afresh, as the one before it may have found the token refused."""
    try:
        credentials = credentials_for(connection)
    except NotReady as error:
        verdict = failure("upstream_error", str(error))
        return Attempt(replace(verdict, retryable=error.may_pass))
    return send(credentials, may_send)


def forget_token(connection: Connection) -> bool:
    """After a 401, make the next call fetch a new token. False if there is none to fetch."""
    if not (auth := connection.definition.auth):
        return False
    _tokens.pop((auth, connection.secret), None)
    return auth.type == "oauth2"


def _token(connection: Connection, auth: Auth, secret: str) -> str:
    token, ends = _tokens.get((auth, connection.secret), ("", 0))
    if time.monotonic() < ends:
        return token
    form = {"grant_type": "client_credentials"} | ({"scope": auth.scope} if auth.scope else {})
    reply = exchange(
        "POST",
        str(auth.token_url),
        body=urlencode(form).encode(),
        headers={
            "Authorization": f"Basic {_basic(quote_plus(auth.client_id), quote_plus(secret))}",
            "Content-Type": "application/x-www-form-urlencoded",
        },
        timeout=connection.definition.timeout_seconds,
        reuse=False,
    )
    try:
        grant = reply.json()
        token, seconds = grant["access_token"], float(grant.get("expires_in") or 300)
    except (ValueError, LookupError, TypeError):
        token = ""
    if not (token and isinstance(token, str) and token.isascii() and token.isprintable()):
        words = {"name": connection.name, "why": reply.problem or f"HTTP {reply.status}"}
        message = _("The token server of %(name)s gave no token: %(why)s.") % words
        raise NotReady(message, may_pass=reply.may_pass)
    _tokens[auth, connection.secret] = token, time.monotonic() + seconds - EARLY_SECONDS
    return token


def _basic(username: str, password: str) -> str:
    return base64.b64encode(f"{username}:{password}".encode()).decode()
