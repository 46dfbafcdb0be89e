"""Holding a process's keys against the database's, and changing which those are."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from accounts import encryption
from audit.actors import Actor
from audit.log import Trail
from audit.models import Fingerprint, fingerprint_of
from audit.proof.checkpoints import own_key
from audit.proof.tree import newest_seal
from config.operations import health, keys
from countersign import instance
from countersign.errors import CannotStart, Refused
from countersign.locks import alone, lock
from skills.calls import totals

PATIENCE_SECONDS = 3 * health.BEAT_SECONDS

COLUMNS = {
    "catalog.Agent": ["secret"],
    "catalog.Connection": ["secret", "private_key"],
    "catalog.LanguageModel": ["secret"],
    "approvals.Channel": ["encrypted_url", "encrypted_secret"],
    "chat.ChatApp": ["encrypted_secret", "encrypted_app_token"],
    "mfa.Authenticator": ["data"],
}
# What is encrypted within a column of JSON.
FIELDS = {"secret", "seed", "migrated_codes"}


@transaction.atomic
def check() -> None:
    """Refuse keys that are not the database's. The first process to ask says which are."""
    lock("keyring")
    known, held = dict(Fingerprint.objects.values_list("name", "digest")), _held()
    if wrong := [name for name in held if not _fits(name, held[name], known.get(name))]:
        found = ", ".join(f"{name} (from {keys.source(name)})" for name in wrong)
        raise CannotStart(
            f"These keys are not this database's: {found}. Give every process the same "
            f"{', '.join(map(keys.variable, wrong))}, or run `countersign keys replace NAME` "
            "for one that is lost."
        )
    Fingerprint.objects.bulk_create(
        Fingerprint(name, held[name][0]) for name in held if name not in known
    )


@transaction.atomic
def replace(name: str, *, actor: Actor) -> None:
    """Take this process's key in place of one that was lost or has leaked."""
    held = _held()[name]
    if Fingerprint.objects.filter(name=name, digest__in=held).exists():
        raise Refused("conflict", f"The {name} key in {keys.source(name)} is in use already.")
    Fingerprint.objects.update_or_create(name=name, defaults={"digest": held[-1]})
    if name == "django":
        totals.rebuild_all()
    Trail().record("instance.key_replaced", actor=actor, which=name, fingerprint=held[-1])


def rotate(*, actor: Actor) -> Counter[str]:
    """Move every secret to the newest key. Counts those `moved` and those `unreadable`."""
    with alone("keyring.rotate") as is_alone:
        if not is_alone:
            raise Refused("conflict", "Another rotation is under way.")
        check()
        if _newest_is_current() and not any(map(_is_left_behind, stored_ciphertexts())):
            _add_a_key()
        _wait_until_all_hold(newest := encryption.held_keys()[-1])
        return _move_to(newest, actor)


def _held() -> dict[str, list[str]]:
    return {
        "django": [fingerprint_of(settings.SECRET_KEY)],
        "encryption": [*map(fingerprint_of, encryption.held_keys())],
        "audit": [own_key().name],
    }


def _fits(name: str, held: list[str], known: str | None) -> bool:
    if known:
        return known in held
    # A database from before fingerprints shows its keys by what was made with them.
    if name == "audit" and (seal := newest_seal()):
        return seal.note.partition("\n")[0] in held
    if name == "encryption" and (stored := stored_ciphertexts()):
        return any(map(_is_readable, stored))
    return True


def _newest_is_current() -> bool:
    return Fingerprint.objects.get(name="encryption").digest == _held()["encryption"][-1]


def _is_readable(stored: str) -> bool:
    return any(encryption.is_under(key, stored) for key in encryption.held_keys())


def _is_left_behind(stored: str) -> bool:
    return any(encryption.is_under(key, stored) for key in encryption.held_keys()[:-1])


def _add_a_key() -> None:
    if keys.is_supplied("encryption"):
        raise Refused(
            "conflict",
            f"Every secret is under the last key in {keys.source('encryption')}. "
            "To rotate, first add a new one after it, on every machine.",
        )
    # The present key stays until next time, for a process that has just read a secret.
    instance.replace(
        keys.own_file("encryption"), f"{encryption.held_keys()[-1]}\n{keys.generate()}\n"
    )


def _wait_until_all_hold(key: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while behind := [it for it in health.processes() if it.newest_key != fingerprint_of(key)]:
        if time.monotonic() > deadline:
            raise Refused(
                "conflict",
                f"No secret was changed, as these lack the last key in "
                f"{keys.source('encryption')}: {', '.join(map(str, behind))}.",
            )
        time.sleep(0.1)


@transaction.atomic
def _move_to(key: str, actor: Actor) -> Counter[str]:
    counts = Counter(moved=0, unreadable=0)

    def move(stored: str) -> str:
        if not _is_left_behind(stored):
            counts["unreadable"] += not _is_readable(stored)
            return stored
        counts["moved"] += 1
        return encryption.encrypt(encryption.decrypt(stored))

    Fingerprint.objects.filter(name="encryption").update(digest=fingerprint_of(key))
    rewrite(move)
    Trail().record("instance.key_rotated", actor=actor, fingerprint=fingerprint_of(key), **counts)
    return counts


def stored_ciphertexts() -> list[str]:
    found: list[str] = []

    def note(ciphertext: str) -> str:
        found.append(ciphertext)
        return ciphertext

    for rows, column in _columns():
        for value in rows.values_list(column, flat=True):
            _mapped(value, note)
    return found


def rewrite(change: Callable[[str], str]) -> None:
    """In the caller's transaction. Nothing else about a row changes, not even its time."""
    for rows, column in _columns():
        for pk, value in rows.select_for_update(no_key=True).values_list("pk", column):
            if (changed := _mapped(value, change)) != value:
                rows.filter(pk=pk).update(**{column: changed})


def _columns() -> Iterator[tuple[QuerySet[Any], str]]:
    for label, columns in COLUMNS.items():
        for column in columns:
            yield apps.get_model(label)._default_manager.order_by("pk"), column


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _mapped(it, change) if name in FIELDS else it for name, it in value.items()}
    if isinstance(value, list):
        return [_mapped(it, change) for it in value]
    return change(value) if value else value
