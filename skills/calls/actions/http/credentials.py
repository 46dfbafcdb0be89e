"""What a connection adds to each request: its secret, its fixed headers and its certificates."""

import base64
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus, urlencode, urlsplit

from accounts.encryption import decrypt
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.outbound import exchange
from skills.calls.actions.attempts import Attempt, MaySend, NotReady
from skills.calls.actions.http.echoes import Echoes
from skills.catalog.certificates import context_of
from skills.catalog.definitions.setup import Auth
from skills.catalog.models import Connection

EARLY_SECONDS = 30  # a token is renewed this long before it ends

_tokens: dict[tuple[object, ...], tuple[str, float]] = {}


@dataclass(frozen=True)
class Credentials:
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    echoes: Echoes = field(default_factory=Echoes.of, repr=False)
    query: str = field(default="", repr=False)  # encoded
    context: ssl.SSLContext | None = None

    def in_address(self, url: str) -> str:
        """Only for sending. Nothing may store or show it."""
        return f"{url}{'&' if '?' in url else '?'}{self.query}" if self.query else url


def credentials_for(connection: Connection) -> Credentials:
    fixed, context = connection.definition.headers, _context(connection)
    if not (auth := connection.definition.auth):
        return Credentials(fixed, context=context)
    try:
        secret = decrypt(connection.secret)
    except Refused as refusal:
        raise NotReady(refusal.message) from None
    if not secret:
        raise NotReady(_("The connection %s has no secret.") % connection.name)
    match auth.type:
        case "header":
            header, scheme, token = auth.header, "", secret
        case "query":
            query = urlencode({auth.parameter: secret}, quote_via=quote)
            echoes = Echoes.of({secret, quote(secret, safe=""), quote_plus(secret)}, auth.parameter)
            return Credentials(fixed, echoes, query, context)
        case "basic":
            header, scheme, token = "Authorization", "Basic ", _basic(auth.username, secret)
        case "bearer":
            header, scheme, token = "Authorization", "Bearer ", secret
        case "oauth2":
            header, scheme, token = "Authorization", "Bearer ", _token(connection, auth, secret)
    echoes = Echoes.of({secret, token}, header)
    return Credentials(fixed | {header: scheme + token}, echoes, context=context)


def _context(connection: Connection, *, with_system: bool = False) -> ssl.SSLContext | None:
    try:
        return context_of(connection, with_system=with_system)
    except Refused as refusal:
        raise NotReady(refusal.message) from None


def signed_in(
    connection: Connection, send: Callable[[Credentials, MaySend], Attempt], may_send: MaySend
) -> Attempt:
    """Each attempt signs in afresh, as the one before it may have found the token refused."""
    try:
        credentials = credentials_for(connection)
    except NotReady as error:
        return error.as_attempt()
    return send(credentials, may_send)


def forget_token(connection: Connection) -> bool:
    """After a 401, make the next call fetch a new token. False if there is none to fetch."""
    if not (auth := connection.definition.auth):
        return False
    _tokens.pop(_token_key(connection), None)
    return auth.type == "oauth2"


def _token_key(connection: Connection) -> tuple[object, ...]:
    """A token may be bound to the certificate, or to a header, with which it was asked for."""
    terms = connection.definition
    return terms.auth, connection.secret, terms.tls, *terms.headers.items()


def _token(connection: Connection, auth: Auth, secret: str) -> str:
    token, ends = _tokens.get(_token_key(connection), ("", 0))
    if time.monotonic() < ends:
        return token
    form = {"grant_type": "client_credentials", "scope": auth.scope, "audience": auth.audience}
    terms, url = connection.definition, str(auth.token_url)
    reply = exchange(
        "POST",
        url,
        body=urlencode({name: it for name, it in form.items() if it}).encode(),
        headers={
            **{name: it for name, it in terms.headers.items() if name.lower() != "accept"},
            "Authorization": f"Basic {_basic(quote_plus(auth.client_id), quote_plus(secret))}",
            "Content-Type": "application/x-www-form-urlencoded",
        },
        timeout=terms.timeout_seconds,
        reuse=False,
        # A private backend often takes tokens from a public identity provider.
        context=_context(connection, with_system=_host(url) != _host(terms.base_url)),
    )
    try:
        grant = reply.json()
        token, seconds = grant["access_token"], float(grant.get("expires_in") or 300)
    except (ValueError, LookupError, TypeError):
        token = ""
    if not (token and isinstance(token, str) and token.isascii() and token.isprintable()):
        words = {"name": connection.name, "why": reply.problem or f"HTTP {reply.status}"}
        message = _("The token server of %(name)s gave no token: %(why)s.") % words
        raise NotReady(message, retry_after=reply.retry_after if reply.may_pass else None)
    _tokens[_token_key(connection)] = token, time.monotonic() + seconds - EARLY_SECONDS
    return token


def _host(url: str) -> str | None:
    return urlsplit(url).hostname


def _basic(username: str, password: str) -> str:
    return base64.b64encode(f"{username}:{password}".encode()).decode()
