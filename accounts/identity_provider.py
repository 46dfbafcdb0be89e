"""The OpenID Connect provider's settings, from the environment. Django's settings import this."""

import json
import os
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import SettingsConfigDict

from accounts.roles import Role
from countersign.variables import AS_WORDS, Seconds, Variables

PREFIX = "COUNTERSIGN_OIDC_"
LOOPBACK = {"127.0.0.1", "::1", "localhost"}
LONGEST_ISSUER = 200  # what allauth stores
REQUIRED = "set to sign in through an identity provider"
ROLES = f"The roles are {', '.join(Role.values)}"


def _issuer(text: str) -> str:
    url = urlsplit(text)
    is_private = url.scheme == "https" or (url.scheme == "http" and url.hostname in LOOPBACK)
    extras = url.query or url.fragment or url.username or url.port == 0
    if extras or not (is_private and url.hostname) or "/.well-known/" in text or " " in text:
        raise ValueError
    return text.rstrip("/")


def _mapping(text: Any) -> Any:
    """Parse a group mapping. It is JSON, as directory group names hold commas, spaces and =."""
    given = json.loads(text) if isinstance(text, str) else text
    if not isinstance(given, dict):
        raise ValueError
    return {group: it if isinstance(it, list) else [it] for group, it in given.items()}


def _giving_a_role(mapping: dict[str, list[str]]) -> dict[str, list[str]]:
    if not (named := {it for given in mapping.values() for it in given}) or named - {*Role.values}:
        raise ValueError
    return mapping


Name = Annotated[str, Field(max_length=150, pattern=r"^[^\p{C}]+$")]
ByGroup = Annotated[dict[str, list[Name]], BeforeValidator(_mapping)]  # as the provider names it


class IdentityProvider(Variables):
    model_config = SettingsConfigDict(env_prefix=PREFIX)

    issuer: Annotated[str, Field(max_length=LONGEST_ISSUER), AfterValidator(_issuer)] = Field(
        repr=False,
        description="the provider's issuer, such as https://id.example.com/realms/staff, "
        "with no /.well-known/ part. Only loopback may use http",
    )
    client_id: str = Field(min_length=1, description=REQUIRED)
    client_secret: str = Field(min_length=1, repr=False, description=REQUIRED)
    label: str = ""
    scopes: Annotated[frozenset[str], AS_WORDS] = frozenset(["profile", "email"])
    groups_claim: str = "groups"
    roles: Annotated[ByGroup, AfterValidator(_giving_a_role)] = Field(
        repr=False,
        description=f'JSON such as {{"Staff": "requester", "IT": ["admin", "author"]}}. {ROLES}',
    )
    groups: ByGroup = Field({}, description='JSON such as {"Finance": "finance"}')
    session_seconds: Seconds = 12 * 3600

    @property
    def name(self) -> str:
        return self.label or urlsplit(self.issuer).hostname or self.issuer


def identity_provider(*, is_needed: bool = False) -> IdentityProvider | None:
    """The provider's settings, or None if none is set. Incomplete settings are an error."""
    given = (
        os.environ.get(PREFIX + it) for it in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET", "ROLES")
    )
    return IdentityProvider.read() if is_needed or any(given) else None
