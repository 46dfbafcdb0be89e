"""The OpenID Connect exchange, with PKCE. No token outlives the request that got it."""

import base64
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import quote_plus, urlencode

import jwt
from allauth.socialaccount.providers.oauth2.utils import generate_code_challenge
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.signing_in import allauth_internals
from accounts.signing_in.identities import Identity, identity_provider, is_subject
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import in_english
from countersign.outbound import Reply, exchange

ALGORITHMS = [
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]
CLOCK_SKEW_SECONDS = 60
TIMEOUT_SECONDS = 10


class ProviderFailed(Refused):
    """`reason` is for the log, where an operator will look."""

    def __init__(self, code: str, message: str, reason: str = "") -> None:
        super().__init__(code, message % {"provider": identity_provider().name})
        self.reason = jsontext.storable(reason[:300])


class Exchange:
    """One person's way to the provider and back."""

    def __init__(self, request: HttpRequest) -> None:
        self.request, self.setup = request, identity_provider()
        self.callback_url = f"{settings.PUBLIC_URL}{reverse('provider_callback')}"

    def begin(self, *, to: str) -> str:
        """Return the provider's page for signing in."""
        challenge, nonce = generate_code_challenge(), secrets.token_urlsafe()
        state = {"to": to, "nonce": nonce, "verifier": challenge.pop("code_verifier")}
        with _explaining_failures():
            page = self.discovery["authorization_endpoint"]
            if not page.startswith(("https://", "http://")):
                raise ValueError("authorization_endpoint is not a web address")
        # Most visitors never come back.
        self.request.session.set_expiry(allauth_internals.STATE_SECONDS * 3)
        query = {
            "response_type": "code",
            "client_id": self.setup.client_id,
            "redirect_uri": self.callback_url,
            "scope": " ".join(sorted({"openid", *self.setup.scopes})),
            "state": allauth_internals.keep_state(self.request, state),
            "nonce": nonce,
            **challenge,
        }
        return f"{page}{'&' if '?' in page else '?'}{urlencode(query)}"

    def finish(self) -> tuple[Identity, str]:
        """Return who came back, and the page that they had asked for."""
        query = self.request.GET
        state = allauth_internals.take_state(self.request, query.get("state", ""))
        if state is None:
            message = _("This sign-in is too old, or began in another browser. Start again.")
            raise ProviderFailed("stale_state", message)
        if "error" in query or not query.get("code"):
            message = _("%(provider)s did not sign you in.")
            raise ProviderFailed("provider_refused", message, query.get("error", ""))
        with _explaining_failures():
            tokens = self._tokens_for(query["code"], state["verifier"])
            claims, more = self._verified(tokens["id_token"], state["nonce"]), {}
            if "userinfo_endpoint" in self.discovery:
                more = _get(self.discovery["userinfo_endpoint"], token=tokens["access_token"])
                if more["sub"] != claims["sub"]:
                    raise ValueError("userinfo is about another subject")
            groups = _groups([more, claims], self.setup.groups_claim)
            return _identity(claims | more, groups), state["to"]

    @cached_property
    def discovery(self) -> Any:
        document = _get(f"{self.setup.issuer}/.well-known/openid-configuration")
        if (issuer := document["issuer"]).rstrip("/") != self.setup.issuer:
            raise ValueError(f"the provider says that its issuer is {issuer}")
        return document

    def _tokens_for(self, code: str, verifier: str) -> Any:
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "code_verifier": verifier,
            "redirect_uri": self.callback_url,
        }
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        client = {"client_id": self.setup.client_id, "client_secret": self.setup.client_secret}
        methods = self.discovery.get("token_endpoint_auth_methods_supported") or []
        # Basic is the standard's default, so a client is registered with it unless one chooses.
        if "client_secret_basic" in methods or "client_secret_post" not in methods:
            login = ":".join(map(quote_plus, client.values()))  # RFC 6749, 2.3.1
            headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        else:
            form |= client
        reply = _send(self.discovery["token_endpoint"], headers, urlencode(form).encode())
        if reply.status not in (200, 201) or "access_token" not in (tokens := reply.json()):
            # Nothing of the reply is quoted, as it may repeat the secret.
            raise _unusable(
                "the token endpoint gave no token; check the client's id, secret and method"
            )
        return tokens

    def _verified(self, id_token: str, nonce: str) -> dict[str, Any]:
        keys = jwt.PyJWKSet.from_dict(_get(self.discovery["jwks_uri"]))
        key_id = jwt.get_unverified_header(id_token).get("kid")
        claims = jwt.decode(
            id_token,
            (keys[key_id] if key_id else keys.keys[0]).key,
            algorithms=ALGORITHMS,
            issuer=self.discovery["issuer"],
            audience=self.setup.client_id,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "sub", "nonce"]},
        )
        if claims["nonce"] != nonce or claims.get("azp") not in (None, self.setup.client_id):
            raise ValueError("the ID token was made for another sign-in")
        return claims


def _get(url: str, *, token: str = "") -> Any:
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the access token does not fit in a header")
    reply = _send(url, {"Authorization": f"Bearer {token}"} if token else {})
    if reply.status != 200:
        raise _down(f"{url}: HTTP {reply.status}")
    return reply.json()


def _send(url: str, headers: dict[str, str], form: bytes | None = None) -> Reply:
    with in_english():  # for the log
        reply = exchange(
            "POST" if form else "GET",
            url,
            body=form,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            reuse=False,
            by_proxy=True,
        )
    if reply.status is None or reply.interrupted:
        raise _down(f"{url}: {reply.problem}")
    return reply


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except (jwt.PyJWTError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise _unusable(f"{type(error).__name__}: {error}") from None


def _unusable(reason: str) -> ProviderFailed:
    message = _("The answer from %(provider)s could not be used. Tell an administrator.")
    return ProviderFailed("provider_error", message, reason)


def _down(reason: str) -> ProviderFailed:
    message = _("%(provider)s is not answering. Try again in a few minutes.")
    return ProviderFailed("provider_down", message, reason)


def _identity(claims: dict[str, Any], groups: frozenset[str]) -> Identity:
    if not is_subject(claims["sub"]):
        raise ValueError("the subject is empty, too long or not one line")
    email = _email(claims)
    return Identity(
        subject=claims["sub"],
        username=_text(claims, "preferred_username") or email or claims["sub"],
        full_name=_text(claims, "name")[:150],
        email=email,
        groups=groups,
    )


def _text(claims: dict[str, Any], name: str) -> str:
    return jsontext.storable(it).strip() if isinstance(it := claims.get(name), str) else ""


def _email(claims: dict[str, Any]) -> str:
    try:
        validate_email(email := _text(claims, "email"))
    except ValidationError:
        return ""
    return email if len(email) <= 254 else ""


def _groups(answers: list[dict[str, Any]], name: str) -> frozenset[str]:
    """From the first answer that lists them. Only an empty list says that there are none."""
    whole = [it for it in answers if not _leaves_out(it, name)]
    listed = next((found for it in whole if (found := _listed(it, name)) is not None), None)
    if listed or (listed is not None and len(whole) == len(answers)):
        return listed
    if len(whole) < len(answers):
        # The token says where to fetch them, but no address that a token names is ever called.
        message = _(
            "%(provider)s left your groups out, as it does when there are too many. "
            "Ask an administrator to have it send only the groups that matter here."
        )
        reason = f"_claim_names or hasgroups stands in place of the claim {name}"
        raise ProviderFailed("groups_left_out", message, reason)
    message = _(
        "%(provider)s did not say which groups you are in. Either you are in none, "
        "or an administrator must have it send the groups claim."
    )
    reason = f"neither the ID token nor userinfo lists names in the claim {name}"
    raise ProviderFailed("no_groups_claim", message, reason)


def _leaves_out(claims: dict[str, Any], name: str) -> bool:
    """Entra sends one of these two for someone whose groups do not fit in a token."""
    elsewhere = claims.get("_claim_names") or {}
    is_cut = name == "groups" and claims.get("hasgroups") in (True, "true")
    return name in elsewhere or name.partition(".")[0] in elsewhere or is_cut


def _listed(claims: dict[str, Any], name: str) -> frozenset[str] | None:
    """A claim's name may hold dots, as a URL does. Otherwise they lead into nested claims."""
    found: Any = claims
    for part in [name] if name in claims else name.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    items = found if isinstance(found, list | dict) else [found]
    names = frozenset(jsontext.storable(it) for it in items if isinstance(it, str))
    return names if names or not items else None
