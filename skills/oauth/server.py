"""The authorization server: where Countersign adds to django-oauth-toolkit, or is stricter."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from oauth2_provider.exceptions import OAuthToolkitError
from oauth2_provider.http import OAuth2ResponseRedirect
from oauth2_provider.oauth2_backends import OAuthLibCore
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauthlib.oauth2 import InvalidClientIdError, MismatchingRedirectURIError

from accounts.console import own_address
from accounts.keys import connect_client, connected_clients, revoke_key
from audit.actors import SYSTEM
from countersign import messages
from countersign.errors import Refused
from skills.catalog.grants import may_connect
from skills.catalog.models import Agent
from skills.oauth.models import AccessToken, Grant, RefreshToken, Registration
from skills.oauth.redirects import host_of, scheme_of
from skills.oauth.tokens import LIFETIME, SCOPE, checksum, resource_at

# Two windows of one program may refresh at once. The later is refused, and is not taken for theft.
REFRESH_RACE = timedelta(seconds=60)
S256_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
# oauthlib makes each parameter an attribute of its request, beside those that it sets itself.
PARAMETERS = {
    *("client_id", "code", "code_verifier", "grant_type", "redirect_uri", "refresh_token"),
    *("resource", "token", "token_type_hint"),
}


class Core(OAuthLibCore):  # type: ignore[misc]
    def extract_body(self, request: HttpRequest) -> list[tuple[str, str]]:
        ours = resource_at(own_address(request))
        return [
            (name, ours if name == "resource" and _is_same_address(value, ours) else value)
            for name, value in super().extract_body(request)
            if name in PARAMETERS
        ]


@cache
def core() -> Core:
    return Core()


def _is_same_address(given: str, ours: str) -> bool:
    """Clients differ in case, in a closing slash, and in whether they write the usual port."""

    def plain(address: str) -> str:
        return re.sub(r"^(http://[^/]+):80/|^(https://[^/]+):443/", r"\1\2/", address)

    return plain(given.lower().removesuffix("/")) == plain(ours)


@dataclass(frozen=True)
class Authorization:
    """A client's request for a person's consent."""

    request: HttpRequest
    registration: Registration
    terms: dict[str, Any]

    @classmethod
    def read(cls, request: HttpRequest) -> "Authorization":
        """What is wrong is told to the person. Redirecting with it would let anyone who registers
        use this server to send people to their own site."""
        query, resource = request.GET, resource_at(own_address(request))
        try:
            if not all(it.isprintable() for _name, values in query.lists() for it in values):
                raise ValueError
            _scopes, found = core().validate_authorization_request(request)
        except OAuthToolkitError as error:
            raise Refused("invalid_request", _explain(error.oauthlib_error, request)) from None
        except ValueError:
            raise Refused("invalid_request", _("The client's request is malformed.")) from None
        is_s256 = found["code_challenge_method"] == "S256"
        if not (is_s256 and S256_CHALLENGE.fullmatch(found["code_challenge"])):
            raise Refused("invalid_request", _("The client must use PKCE with S256."))
        if not all(_is_same_address(it, resource) for it in query.getlist("resource")):
            message = _("The client asks for another server. Give it the address %s.")
            raise Refused("invalid_target", message % resource)
        terms = {name: it for name, it in found.items() if name != "request"}
        terms |= {"resource": [resource], "nonce": "", "claims": None, "response_mode": "query"}
        return cls(request, found["request"].client, terms)

    @property
    def redirect_uri(self) -> str:
        return str(self.terms["redirect_uri"])

    @transaction.atomic
    def allow(self, agent: Agent) -> HttpResponse:
        terms = self.terms | {"agent_id": agent.id}
        uri, *_more = core().create_authorization_response(self.request, [SCOPE], terms, True)
        return self._answer(code=dict(parse_qsl(urlsplit(uri).query))["code"])

    def deny(self) -> HttpResponse:
        return self._answer(error="access_denied")

    def _answer(self, **answer: str) -> HttpResponse:
        """With the issuer as this request reached it (RFC 9207), which the library cannot know."""
        answer |= {"state": self.terms["state"], "iss": own_address(self.request)}
        query = urlencode({name: it for name, it in answer.items() if it})
        uri = f"{self.redirect_uri}{'&' if '?' in self.redirect_uri else '?'}{query}"
        response: HttpResponse = OAuth2ResponseRedirect(uri, [scheme_of(self.redirect_uri)])
        return response


def _explain(error: Any, request: HttpRequest) -> str:
    if isinstance(error, MismatchingRedirectURIError):
        return _("The client asks to be answered at an address that it has not registered.")
    if not isinstance(error, InvalidClientIdError):
        return _("The client's request is not valid: %s") % str(error.description or error.error)
    if request.GET.get("client_id", "").startswith("https://"):
        return _("The client's metadata document could not be used. The server's log says why.")
    return _("This client is not registered. Remove this server from it, and add it again.")


class Validator(OAuth2Validator):  # type: ignore[misc]
    """Token requests run in one transaction, and lock the code or the token that they use up."""

    def validate_redirect_uri(self, client_id: str, redirect_uri: str, *more: Any) -> bool:
        return bool(
            scheme_of(redirect_uri)
            and super().validate_redirect_uri(client_id, redirect_uri, *more)
        )

    def validate_scopes(self, *_: Any) -> bool:
        """Clients ask for scopes of their own invention. All of them get the only one."""
        return True

    def save_authorization_code(self, client_id: str, code: dict[str, str], request: Any) -> None:
        super().save_authorization_code(client_id, code, request)
        Grant.objects.filter(code=code["code"]).update(agent_id=request.agent_id)

    def validate_code(self, client_id: str, code: str, client: Registration, request: Any) -> bool:
        request.grant = grant = Grant.objects.select_for_update().filter(code=code).first()
        if not (grant and super().validate_code(client_id, code, client, request)):
            return False
        request.agent = Agent.objects.get(pk=grant.agent_id)
        return may_connect(request.agent.definition, grant.user)

    def validate_refresh_token(self, token: str, client: Registration, request: Any) -> bool:
        rows = RefreshToken.objects.filter(token_checksum=checksum(token), application=client)
        row = rows.select_for_update().first()
        if not (key := row and connected_clients().filter(pk=row.key_id).first()):
            return False
        if row.revoked:
            if row.revoked < timezone.now() - REFRESH_RACE:
                reason = messages.gettext("A refresh token was used twice, so it may be stolen.")
                revoke_key(key, actor=SYSTEM, reason=reason)
            return False
        request.key, agent = key, Agent.objects.get(pk=key.agent_id)
        return may_connect(agent.definition, row.user) and bool(
            super().validate_refresh_token(token, client, request)
        )

    def save_bearer_token(self, token: dict[str, Any], request: Any) -> None:
        super().save_bearer_token(token, request)
        if request.grant_type != "refresh_token":
            request.key = connect_client(
                request.user,
                request.agent.actor,
                name=request.client.name,
                host=host_of(request.grant.redirect_uri),
                lifetime=LIFETIME,
                actor=request.user.actor,
            )
            Registration.objects.filter(pk=request.client.pk).update(connected_at=timezone.now())
        for table, name in ((AccessToken, "access_token"), (RefreshToken, "refresh_token")):
            table.objects.filter(token_checksum=checksum(token[name])).update(key=request.key)

    def revoke_token(self, token: str, token_type_hint: str, request: Any) -> None:
        """A client that gives up a current token is disconnected."""
        own = {"token_checksum": checksum(token), "application": request.client}
        row = (
            AccessToken.objects.filter(**own).first()
            or RefreshToken.objects.filter(**own, revoked=None).first()
        )
        if row and row.key and row.user:
            reason = messages.gettext("The client signed out.")
            revoke_key(row.key, actor=row.user.actor, reason=reason)
