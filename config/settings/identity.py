"""Reads the settings for signing in, and says in one line what is wrong with a bad one."""

import json
import os
from collections.abc import Iterable
from urllib.parse import urlsplit

from accounts.identity_provider import IdentityProvider
from accounts.roles import Role
from config import environment
from countersign.errors import CannotStart

LOOPBACK = {"127.0.0.1", "::1", "localhost"}
LONGEST_ISSUER = 200  # what allauth stores
LONGEST_GROUP = 150


def identity_provider(prefix: str) -> IdentityProvider | None:
    if not _text(f"{prefix}ISSUER") and not _is_half_set(prefix):
        return None
    issuer = _issuer(f"{prefix}ISSUER")
    return IdentityProvider(
        issuer=issuer,
        client_id=_required(f"{prefix}CLIENT_ID"),
        secret=_required(f"{prefix}CLIENT_SECRET"),
        label=_text(f"{prefix}LABEL") or urlsplit(issuer).hostname or issuer,
        scopes=frozenset(["openid", *(_words(f"{prefix}SCOPES") or ["profile", "email"])]),
        groups_claim=_text(f"{prefix}GROUPS_CLAIM") or "groups",
        roles=_role_mapping(f"{prefix}ROLES"),
        groups=_mapping(f"{prefix}GROUPS", example='{"Finance": "finance"}'),
        session_seconds=environment.seconds(f"{prefix}SESSION_SECONDS", default=12 * 3600),
    )


def roles(name: str) -> list[str]:
    """Named roles, or all of them for `everybody`."""
    return list(Role.values) if _words(name) == ["everybody"] else _known_roles(name, _words(name))


def proxies(name: str) -> int:
    text = _text(name) or "0"
    if text not in map(str, range(10)):
        raise CannotStart(f"{name} must be a number of proxies from 0 to 9, not {text!r}.")
    return int(text)


def _is_half_set(prefix: str) -> bool:
    needs_an_issuer = ("CLIENT_ID", "CLIENT_SECRET", "ROLES")
    return environment.flag(f"{prefix}ONLY") or any(_text(prefix + it) for it in needs_an_issuer)


def _issuer(name: str) -> str:
    text = _required(name)
    if not _is_issuer(text):
        raise CannotStart(
            f"{name} must be the provider's issuer, such as https://id.example.com/realms/staff, "
            "with no /.well-known/ part. Only loopback may use http."
        )
    return text.rstrip("/")


def _is_issuer(text: str) -> bool:
    try:
        url = urlsplit(text)
        extras = url.query or url.fragment or url.username or url.port == 0
    except ValueError:
        return False
    is_private = url.scheme == "https" or (url.scheme == "http" and url.hostname in LOOPBACK)
    is_plain = len(text) <= LONGEST_ISSUER and "/.well-known/" not in text and " " not in text
    return is_private and is_plain and bool(url.hostname) and not extras


def _role_mapping(name: str) -> dict[str, list[str]]:
    mapping = _mapping(name, example='{"Staff": "requester", "IT": ["admin", "author"]}')
    if not _known_roles(name, (role for given in mapping.values() for role in given)):
        raise CannotStart(f'{name} must give some group a role, as in {{"Staff": "requester"}}.')
    return mapping


def _known_roles(name: str, named: Iterable[str]) -> list[str]:
    named = sorted(set(named))
    if unknown := [role for role in named if role not in Role.values]:
        raise CannotStart(f"{name} names {unknown[0]!r}. The roles are {', '.join(Role.values)}.")
    return named


def _mapping(name: str, example: str) -> dict[str, list[str]]:
    """JSON, since a directory's group names hold commas, spaces and equals signs."""
    try:
        given = json.loads(_text(name) or "{}")
    except ValueError:
        given = None
    if isinstance(given, dict):
        mapping = {group: it if isinstance(it, list) else [it] for group, it in given.items()}
        if all(_is_name(it) for names in mapping.values() for it in names):
            return mapping
    raise CannotStart(f"{name} must be JSON such as {example}.")


def _is_name(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= LONGEST_GROUP and value.isprintable()


def _required(name: str) -> str:
    if not (text := _text(name)):
        raise CannotStart(f"{name} must be set to sign in through an identity provider.")
    return text


def _words(name: str) -> list[str]:
    return _text(name).replace(",", " ").split()


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()
