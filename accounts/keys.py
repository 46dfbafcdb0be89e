"""Issuing, finding and revoking API keys, and those of connected clients."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Key, Person, for_another
from accounts.scopes import UNLIMITED, Scope
from audit.actors import Actor
from countersign.errors import Refused
from countersign.sql import Select

LONGEST_LABEL = 100


@transaction.atomic
def issue_key(
    holder: Actor,
    *,
    actor: Actor,
    label: str = "",
    scope: Scope = UNLIMITED,
    lifetime: timedelta | None = None,
) -> str:
    """Return a new key for a person or an agent. It cannot be shown again."""
    if len(label) > LONGEST_LABEL or not "".join(label.split()).isprintable():
        message = _("A label is at most %(most)d printable characters.")
        raise Refused("invalid_request", message % {"most": LONGEST_LABEL})
    if scope.skills and holder.kind != "agent":
        raise Refused("invalid_request", _("Only an agent's key can be limited to some skills."))
    secret = f"cs_{secrets.token_hex(24)}"
    key = Key.objects.create(
        hash=_hash(secret),
        hint=secret[-4:],
        person_id=holder.id if holder.kind == "person" else None,
        agent_id=holder.id if holder.kind == "agent" else "",
        holder_name=holder.name,
        label=" ".join(label.split()),
        skills=sorted(scope.skills),
        reads_only=scope.reads_only,
        expires_at=timezone.now() + lifetime if lifetime else None,
    )
    terms = {
        "label": key.label,
        "skills": key.skills,
        "reads_only": key.reads_only,
        "expires_at": key.expires_at and key.expires_at.isoformat(),
    }
    if key.person_id:
        terms |= for_another(key.person_id, actor)
    key.trail.record("key.issued", actor=actor, **{k: v for k, v in terms.items() if v})
    return secret


@transaction.atomic
def connect_client(
    person: Person, agent: Actor, *, name: str, host: str, lifetime: timedelta, actor: Actor
) -> Key:
    key = Key.objects.create(
        hash=f"none:{secrets.token_hex(16)}",  # no secret hashes to this
        hint=host,
        agent_id=agent.id,
        requester=person,
        holder_name=agent.name,
        label=name,
        expires_at=(expires_at := timezone.now() + lifetime),
    )
    key.trail.record("client.connected", actor=actor, expires_at=expires_at.isoformat())
    return key


def connected_clients() -> QuerySet[Key]:
    clients = Key.objects.filter(requester__isnull=False).select_related("requester")
    return clients.filter(revoked_at=None, expires_at__gt=timezone.now())


def find_key(secret: str) -> Key | None:
    """The key, unless it is revoked or expired, or its holder is inactive or has no role."""
    keys = (key for key in _unrevoked(_hash(secret)) if not key.has_expired)
    return next((key for key in keys if not key.person or key.person.has_access), None)


_unrevoked = Select(Key, "WHERE hash = $1 AND revoked_at IS NULL", related=["person"])


@transaction.atomic
def revoke_key(key: Key, *, actor: Actor, reason: str = "") -> None:
    if Key.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
        event = "client.revoked" if key.requester_id else "key.revoked"
        key.trail.record(event, actor=actor, **({"reason": reason} if reason else {}))


def _hash(secret: str) -> str:
    # A key is 192 random bits, so a slow hash would add cost to each request and no safety.
    return hashlib.sha256(secret.encode()).hexdigest()
