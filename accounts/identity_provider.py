"""What the settings say of the OpenID Connect provider. They import this, so it needs no app."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class IdentityProvider:
    issuer: str
    client_id: str
    secret: str = field(repr=False)
    label: str
    scopes: frozenset[str]
    groups_claim: str
    roles: Mapping[str, list[str]]  # by a group's name at the provider
    groups: Mapping[str, list[str]]  # likewise
    session_seconds: float
