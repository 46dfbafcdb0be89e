"""A file, beside the witness, of the events that remove access, which a restore would lose.

It is not signed, as nothing in it can grant access.
"""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from audit.log import TIME_FORMAT
from audit.models import Event
from audit.proof import witness

TYPES = {
    *("key.revoked", "person.changed", "person.password_set", "log.erasure_requested"),
    *("skill.paused", "skill.resumed", "agent.paused", "agent.resumed", "agent.saved"),
    *("standing.revoked", "client.revoked", "person.chat_unlinked"),
}
REACH = {
    "person.changed": ("active", "roles", "groups"),
    "agent.saved": ("skills", "acts_for", "allowed_groups", "oauth"),
}


@dataclass(frozen=True)
class Withdrawal:
    id: str  # the event's
    time: str
    type: str
    subjects: dict[str, str]
    left: dict[str, Any]  # what a person or an agent still had after a change


def path() -> Path:
    return witness.path().with_name(witness.path().name.replace("checkpoint", "withdrawals"))


def note(numbers: Collection[int]) -> None:
    if not numbers:
        return
    events = Event.objects.filter(number__in=numbers).select_related("payload").order_by("number")
    with path().open("a", encoding="utf-8") as file:
        # The line break comes first, so that a line which a crash cut short spoils no other.
        file.writelines(f"\n{json.dumps(asdict(_of(it)))}" for it in events if not _is_by_age(it))
        file.flush()
        os.fsync(file.fileno())


def lost(*lists: Path) -> list[Withdrawal]:
    """The listed withdrawals that this database lacks, since its last restore, oldest first."""
    noted = {it.id: it for file in lists for it in _read(file)}
    kept = set(Event.objects.filter(id__in=noted).values_list("id", flat=True))
    restore = Event.objects.filter(type__in=["instance.restored", "instance.put_back"]).last()
    since = restore.time.strftime(TIME_FORMAT) if restore else ""
    found = (it for it in noted.values() if it.id not in kept and it.time > since)
    return sorted(found, key=lambda it: it.time)


def _of(event: Event) -> Withdrawal:
    after = event.facts.get("after")
    names = REACH.get(event.type, ()) if isinstance(after, dict) else ()
    left = {name: event.facts["after"].get(name) for name in names}
    return Withdrawal(event.id, event.fields["time"], event.type, event.subjects, left)


def _is_by_age(event: Event) -> bool:
    """Whether this is an erasure by age. It spared newer events, so a restore must not repeat it as
    an erasure of everything."""
    until = event.facts.get("until")
    return bool(until) and datetime.fromisoformat(str(until)) < event.time - timedelta(hours=12)


def _read(file: Path) -> Iterator[Withdrawal]:
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(TypeError, ValueError):
            yield Withdrawal(**json.loads(line))
