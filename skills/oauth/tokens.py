"""Finding the connected client that a token stands for, and clearing away what has ended."""

import hashlib
import secrets
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from accounts.keys import connected_clients
from accounts.models import GROUP_NAMES, Key
from audit.models import Erasure
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.sql import Select
from countersign.sweeps import delete_unlocked
from skills.catalog.grants import agent_of, may_connect
from skills.oauth.models import AccessToken, Grant, RefreshToken, Registration
from skills.oauth.registrations import drop_oldest_unused

ACCESS_PREFIX = "csa_"
METADATA = "/.well-known/oauth-protected-resource/mcp"
SCOPE = "mcp"  # the only one: the agent's grants say what a client may do
LIFETIME = timedelta(days=30)  # of a connected client, however often it refreshes
# A program keeps its client_id between sign-ins, and may not recover from losing it.
REGISTRATIONS_LAST = timedelta(days=365)


def new_access_token(request: object) -> str:
    return ACCESS_PREFIX + secrets.token_hex(24)


def new_refresh_token(request: object) -> str:
    return f"csr_{secrets.token_hex(24)}"


def checksum(token: str) -> str:
    """As the library stores it."""
    return hashlib.sha256(token.encode()).hexdigest()


def resource_at(address: str) -> str:
    return f"{address.lower()}/mcp"


def find_client(token: str, address: str) -> Key | None:
    """The client, if the token is for `/mcp` at this address and its person may still use it."""
    key = _by_token.first(checksum(token), resource_at(address), timezone.now())
    if not (key and key.requester):
        return None
    key.requester.group_names = frozenset(vars(key).pop("groups"))
    if not may_connect((agent := agent_of(key)).definition, key.requester):
        return None
    if agent.paused:
        raise Refused("paused", _("The agent %s is paused.") % agent.name)
    return key


# Unlike the library's check, this passes no token that names no resource.
_by_token = Select(
    Key,
    """WHERE it.revoked_at IS NULL AND it.expires_at > $3 AND it.id = (
        SELECT key_id FROM oauth_accesstoken
        WHERE token_checksum = $1 AND resource ? $2 AND expires > $3
    )""",
    related=["requester"],
    groups=GROUP_NAMES.format(person="it.requester_id"),
)


def prune() -> None:
    """A used refresh token lasts as long as its client, so that a second use of it is noticed."""
    now = timezone.now()
    ended = Key.objects.filter(requester__isnull=False).exclude(pk__in=connected_clients())
    delete_unlocked(RefreshToken.objects.filter(key__in=ended))
    delete_unlocked(AccessToken.objects.filter(key__in=ended))
    delete_unlocked(Grant.objects.filter(expires__lt=now))
    long_ago = now - REGISTRATIONS_LAST
    not_connected = Q(connected_at=None) | Q(connected_at__lt=long_ago)
    delete_unlocked(Registration.objects.filter(not_connected, updated__lt=long_ago))
    drop_oldest_unused()


def forget_tokens() -> None:
    """After a restore, as any of them may have been used up since the backup."""
    for table in (Grant, RefreshToken, AccessToken):
        table.objects.all().delete()


def erase_clients(erasure: Erasure) -> int:
    """Empty the names of clients that have ended. People must still recognise the others."""
    clients = Key.objects.filter(erasure.covers("created_at"), requester__isnull=False)
    if erasure.person_id:
        clients = clients.filter(requester=erasure.person_id)
    return clients.exclude(pk__in=connected_clients()).exclude(hint="").update(label="", hint="")
