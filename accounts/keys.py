"""Issuing, finding and revoking API keys."""

import hashlib
import secrets

from django.db import transaction
from django.utils import timezone

from accounts.models import Key
from audit.actors import Actor


@transaction.atomic
def issue_key(holder: Actor, *, actor: Actor) -> str:
    """Return a new key for a person or an agent. It cannot be shown again."""
    secret = f"cs_{secrets.token_hex(24)}"
    key = Key.objects.create(
        hash=_hash(secret),
        hint=secret[-4:],
        person_id=holder.id if holder.kind == "person" else None,
        agent_id=holder.id if holder.kind == "agent" else "",
        holder_name=holder.name,
    )
    key.trail.record("key.issued", actor=actor)
    return secret


def find_key(secret: str) -> Key | None:
    keys = Key.objects.select_related("person").filter(hash=_hash(secret), revoked_at=None)
    return next((key for key in keys if not key.person or key.person.is_active), None)


@transaction.atomic
def revoke_key(key: Key, *, actor: Actor) -> None:
    if Key.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
        key.trail.record("key.revoked", actor=actor)


def _hash(secret: str) -> str:
    # A key is 192 random bits, so a slow hash would add cost to each request and no safety.
    return hashlib.sha256(secret.encode()).hexdigest()
