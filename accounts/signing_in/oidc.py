"""The OpenID Connect exchange, on allauth's client. No token outlives the request that got it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import quote_plus

import jwt
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.internal import statekit
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.utils import generate_code_challenge
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.signing_in.identities import Identity, identity_provider, is_subject
from countersign import jsontext
from countersign.errors import Refused
from countersign.pools import aside

ALGORITHMS = [
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]
CLOCK_SKEW_SECONDS = 60


class ProviderFailed(Refused):
    """`reason` is for the log, where an operator will look."""

    def __init__(self, code: str, message: str, reason: str = "") -> None:
        super().__init__(code, message % {"provider": identity_provider().name})
        self.reason = jsontext.storable(reason[:300])


class Exchange(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    """One person's way to the provider and back."""

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request, "oidc")
        self.setup = identity_provider()
        self.app = SocialApp(
            client_id=self.setup.client_id,
            secret=self.setup.client_secret,
            settings={"server_url": self.setup.issuer},
        )

    def begin(self, *, to: str) -> str:
        """Return the provider's page for signing in."""
        challenge, nonce = generate_code_challenge(), secrets.token_urlsafe()
        state = {"to": to, "nonce": nonce, "verifier": challenge.pop("code_verifier")}
        with _explaining_failures():
            client, page = self.client, self.authorize_url
            if not page.startswith(("https://", "http://")):
                raise ValueError("authorization_endpoint is not a web address")
        self.request.session.set_expiry(statekit.STATE_TTL * 3)  # most visitors never come back
        client.state = statekit.stash_state(self.request, provider_id=self.provider_id, state=state)
        return str(
            client.get_redirect_url(
                page, {"openid", *self.setup.scopes}, {**challenge, "nonce": nonce}
            )
        )

    def finish(self) -> tuple[Identity, str]:
        """Return who came back, and the page that they had asked for."""
        query = self.request.GET
        state = statekit.unstash_state(
            self.request, provider_id=self.provider_id, state_id=query.get("state", "")
        )
        if state is None:
            message = _("This sign-in is too old, or began in another browser. Start again.")
            raise ProviderFailed("stale_state", message)
        if "error" in query or not query.get("code"):
            message = _("%(provider)s did not sign you in.")
            raise ProviderFailed("provider_refused", message, query.get("error", ""))
        with _explaining_failures():
            tokens = self._tokens_for(query["code"], state["verifier"])
            claims, more = self._verified(tokens["id_token"], state["nonce"]), {}
            if "userinfo_endpoint" in self.openid_config:
                more = self._fetch_user_info(tokens["access_token"])
                if more["sub"] != claims["sub"]:
                    raise ValueError("userinfo is about another subject")
            groups = _groups([more, claims], self.setup.groups_claim)
            return _identity(claims | more, groups), state["to"]

    @cached_property
    def client(self) -> Any:
        if (issuer := self.openid_config["issuer"]).rstrip("/") != self.setup.issuer:
            raise ValueError(f"the provider says that its issuer is {issuer}")
        return self.get_client(self.request, self.app)

    @property
    def basic_auth(self) -> bool:
        # The standard's default, so it is what a client is registered with unless one chooses.
        methods = self.openid_config.get("token_endpoint_auth_methods_supported") or []
        return "client_secret_basic" in methods or "client_secret_post" not in methods

    def get_provider(self) -> OpenIDConnectProvider:
        return OpenIDConnectProvider(self.request, self.app)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return f"{settings.PUBLIC_URL}{reverse('provider_callback')}"

    def _tokens_for(self, code: str, verifier: str) -> Any:
        client = self.client
        if client.basic_auth:  # RFC 6749, 2.3.1, has both form-encoded, which allauth leaves out
            client.consumer_key = quote_plus(self.setup.client_id)
            client.consumer_secret = quote_plus(self.setup.client_secret)
        return client.get_access_token(code, verifier)

    def _verified(self, id_token: str, nonce: str) -> dict[str, Any]:
        """allauth would trust the connection, and check neither the signature nor a nonce."""
        with get_adapter().get_requests_session() as session:
            response = session.get(self.openid_config["jwks_uri"])
            response.raise_for_status()
        keys = jwt.PyJWKSet.from_dict(response.json())
        key_id = jwt.get_unverified_header(id_token).get("kid")
        claims = jwt.decode(
            id_token,
            (keys[key_id] if key_id else keys.keys[0]).key,
            algorithms=ALGORITHMS,
            issuer=self.openid_config["issuer"],
            audience=self.setup.client_id,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "sub", "nonce"]},
        )
        if claims["nonce"] != nonce or claims.get("azp") not in (None, self.setup.client_id):
            raise ValueError("the ID token was made for another sign-in")
        return claims


@contextmanager
def _explaining_failures() -> Iterator[None]:
    unusable = _("The answer from %(provider)s could not be used. Tell an administrator.")
    try:
        with aside():
            yield
    except OAuth2Error:
        # Its own text is the provider's whole reply, which may repeat the secret.
        reason = "the token endpoint gave no token; check the client's id, secret and method"
        raise ProviderFailed("provider_error", unusable, reason) from None
    except (jwt.PyJWTError, AttributeError, LookupError, TypeError, ValueError) as error:
        reason = f"{type(error).__name__}: {error}"
        raise ProviderFailed("provider_error", unusable, reason) from None
    except OSError as error:  # which all errors of `requests` are
        message = _("%(provider)s is not answering. Try again in a few minutes.")
        raise ProviderFailed("provider_down", message, str(error)) from None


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
