"""Taking away again the access that a restored database has, and that was withdrawn since."""

from collections.abc import Iterator
from pathlib import Path

from accounts.keys import revoke_key
from accounts.models import Key, Person
from accounts.people import narrow_access, set_password
from audit.actors import Actor
from audit.erasing import request_erasure
from audit.proof import withdrawals
from audit.proof.withdrawals import Withdrawal
from skills.catalog.models import Agent, Skill
from skills.catalog.pausing import set_paused


def withdraw_again(*lists: Path, actor: Actor) -> int:
    """Returns how many keys, people, skills and agents that concerned. Nothing is given back."""
    lost = withdrawals.lost(*lists)
    return len({*_keys(lost, actor), *_people(lost, actor), *_pauses(lost, actor)})


def _keys(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    for key in Key.objects.filter(pk__in=_ids(lost, "key.revoked", "key"), revoked_at=None):
        revoke_key(key, actor=actor)
        yield key.id


def _people(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    changes = [it for it in lost if it.type == "person.changed" and it.left]
    left = {it.subjects["person"]: it.left for it in changes}
    for person in Person.objects.filter(pk__in=left):
        if narrow_access(person, actor=actor, **left[person.id]):
            yield person.id
    # The old password may have been changed because it had leaked.
    for person in Person.objects.filter(pk__in=_ids(lost, "person.password_set", "person")):
        set_password(person, None, actor=actor)
        yield person.id
    for person in Person.objects.filter(pk__in=_ids(lost, "log.erasure_requested", "person")):
        request_erasure(actor=actor, person_id=person.id)
        yield person.id


def _pauses(lost: list[Withdrawal], actor: Actor) -> Iterator[str]:
    for kind, table in (("skill", Skill), ("agent", Agent)):
        latest = {it.subjects[kind]: it.type for it in lost if it.type.startswith(kind)}
        ids = [id for id, event_type in latest.items() if event_type.endswith(".paused")]
        for row in table.objects.filter(pk__in=ids, paused=False):
            set_paused(row, True, actor=actor)
            yield row.pk


def _ids(lost: list[Withdrawal], event_type: str, kind: str) -> set[str]:
    return {it.subjects.get(kind, "") for it in lost if it.type == event_type}
