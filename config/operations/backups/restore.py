"""Turning a backup into an instance. Until the last commit, no other command will use it."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.files import File as Content
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from audit.actors import Actor
from audit.feed import note_restore
from audit.log import Trail
from audit.proof import seals, withdrawals, witness
from audit.proof.checkpoints import Altered, own_key, public_key_of
from config.operations import database, keys
from config.operations.backups import archive, clients
from config.operations.backups.guards import Doubted, doubt_open_work, withdraw_again
from config.operations.database import RESTORING
from countersign import instance
from countersign.errors import Refused
from skills.catalog.models import File


@dataclass(frozen=True)
class Restored:
    made_at: str
    doubted: Doubted
    withdrawn: int | None  # None if no list of withdrawals outlasted the database


def restore(path: Path, *, nothing_ran_since: bool = False, actor: Actor) -> Restored:
    with archive.unpacked(path) as backup:
        known = set(map(".".join, MigrationLoader(None).disk_migrations))
        if not known.issuperset(backup.manifest.migrations):
            raise Refused("invalid", f"{path} needs a newer version of Countersign.")
        with database.available(), database.migration_lock(for_a_restore=True):
            is_loaded = _was_loaded_before(backup)
            new_keys = _keys_to_write(backup)
            if not is_loaded:
                _load(backup)
            _write_keys(new_keys)
            call_command("migrate", interactive=False, verbosity=0)
            _put_files_back(backup)
            _put_demo_back(backup)
            note_restore()
            _put_witness_back(backup, actor)
            with transaction.atomic():
                withdrawn = _withdraw_again(backup, actor)
                doubted = Doubted() if nothing_ran_since else doubt_open_work(actor=actor)
                made_at = backup.manifest.made_at
                facts: dict[str, object] = {
                    "made_at": made_at,
                    "nothing_ran_since": nothing_ran_since,
                }
                facts |= {"withdrawn": withdrawn, **vars(doubted)}
                Trail().record("instance.restored", actor=actor, **facts)
                _execute(f"DROP TABLE {RESTORING}")
    return Restored(made_at, doubted, withdrawn)


def _withdraw_again(backup: archive.Unpacked, actor: Actor) -> int | None:
    named = (backup.manifest.withdrawals, withdrawals.path())
    lists = [Path(it) for it in named if os.access(it, os.R_OK)]
    return withdraw_again(*lists, actor=actor) if lists else None


def _was_loaded_before(backup: archive.Unpacked) -> bool:
    """By a restore that was cut short. Any other tables are somebody's data."""
    tables = set(connection.introspection.table_names())
    if tables <= {RESTORING}:
        return False
    if RESTORING in tables:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT digest FROM {RESTORING}")
            if cursor.fetchone() == (backup.manifest.digests[archive.DATABASE],):
                return True
    raise Refused(
        "conflict", "The database is not empty. Restore into a new data directory or database."
    )


def _keys_to_write(backup: archive.Unpacked) -> dict[str, str]:
    saved = {name: backup.members[f"{name}.key"].read_text() for name in keys.KINDS}
    others = {
        name: key
        for name, key in saved.items()
        if not set(key.split()) <= set(keys.read(name).split())
    }
    # The backup's own witness is meant to outlast the data directory, so it is no sign of use.
    is_in_use = not witness.serves_only(public_key_of(saved["audit"].strip()))
    for name in others:
        if keys.is_supplied(name) or (is_in_use and name == "audit"):
            raise Refused(
                "conflict",
                f"The {name} key in {keys.source(name)} is not the backup's. "
                f"Supply {name}.key from the archive, or use a new data directory.",
            )
    return others


def _load(backup: archive.Unpacked) -> None:
    clients.check_readable(backup.members[archive.DATABASE])
    with transaction.atomic():
        _execute(f"DROP TABLE IF EXISTS {RESTORING}; CREATE TABLE {RESTORING} (digest text)")
        _execute(f"INSERT INTO {RESTORING} VALUES (%s)", backup.manifest.digests[archive.DATABASE])
    with backup.members[archive.DATABASE].open("rb") as dump:
        clients.run("pg_restore", "--single-transaction", "--no-owner", "--no-acl", stdin=dump)
    _execute("ANALYZE")


def _write_keys(new_keys: dict[str, str]) -> None:
    for name, key in new_keys.items():
        # It may be the only key to some other database.
        keys.own_file(f"{name}-before-{time.time_ns()}").hardlink_to(keys.own_file(name))
        instance.replace(keys.own_file(name), key)
    settings.AUDIT_KEY = keys.read("audit")


def _put_files_back(backup: archive.Unpacked) -> None:
    for file in File.objects.iterator():
        if saved := backup.members.get(f"files/{file.id}"):
            default_storage.delete(file.stored_as)
            with saved.open("rb") as content:
                name = default_storage.save(file.stored_as, Content(content))
            File.objects.filter(pk=file.pk).update(stored_as=name)


def _put_demo_back(backup: archive.Unpacked) -> None:
    for name in archive.DEMO & backup.members.keys():
        instance.replace(settings.DATA_DIR / name, backup.members[name].read_text(encoding="utf-8"))


def _put_witness_back(backup: archive.Unpacked, actor: Actor) -> None:
    # A witness that outlived the database knows of events that the backup lacks.
    try:
        seals.trusted_frontier()
    except Altered:
        seals.accept_restore(f"Restored the backup of {backup.manifest.made_at}.", actor=actor)
    if saved := backup.members.get(archive.WITNESS):
        witness.witness(own_key().open(saved.read_text(encoding="utf-8")))


def _execute(statement: str, *values: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
