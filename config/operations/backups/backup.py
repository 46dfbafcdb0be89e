"""Making a backup of one moment, while the instance runs."""

import tempfile
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from audit.actors import Actor
from audit.log import Trail
from audit.proof import verifications, withdrawals, witness
from config.operations import keyring, keys
from config.operations.backups import archive, clients
from countersign.errors import Refused
from countersign.locks import alone
from skills.catalog.models import File

# Tasks are found again by the sweeps, and a session may have been ended since.
LEFT_OUT = ["pgmq.q_*", "django_session"]


def back_up(path: Path, *, actor: Actor) -> list[str]:
    """Returns the ids of the files that the storage no longer had."""
    if path.exists() or not path.parent.is_dir():
        raise Refused("invalid", f"{path} must be a new file in a folder that exists.")
    with alone("keyring.rotate") as is_alone:
        if not is_alone:
            raise Refused("conflict", "Another backup, or a rotation of the key, is under way.")
        keyring.check()
        missing = _write(path)
    with transaction.atomic():
        Trail().record("instance.backed_up", actor=actor, file=path.name, missing_files=missing)
    return missing


def _write(path: Path) -> list[str]:
    seen = witness.witnessed()  # before the snapshot, so that it is never ahead of the log
    applied = sorted(map(".".join, MigrationRecorder(connection).applied_migrations()))
    now = timezone.now().isoformat(timespec="seconds")
    manifest = archive.Manifest(now, applied, withdrawals=str(withdrawals.path().resolve()))
    with archive.writing(path, manifest) as writer:
        for name in keys.KINDS:
            writer.add_text(f"{name}.key", keys.read(name))
        for own in (settings.DATA_DIR / name for name in sorted(archive.DEMO)):
            if own.exists():
                writer.add_text(own.name, own.read_text(encoding="utf-8"))
        if seen:
            writer.add_text(archive.WITNESS, seen.note)
        with tempfile.TemporaryFile(dir=path.parent) as dump:
            with verifications.snapshot(), connection.cursor() as cursor:
                cursor.execute("SELECT pg_export_snapshot()")
                options = ["--format=custom", f"--snapshot={cursor.fetchone()[0]}"]
                options += [f"--exclude-table-data={table}" for table in LEFT_OUT]
                clients.run("pg_dump", *options, stdout=dump)
                files = list(File.objects.all())
            writer.add(archive.DATABASE, dump)
        return [file.id for file in files if not _add_file(writer, file)]


def _add_file(writer: archive.Writer, file: File) -> bool:
    try:
        content = default_storage.open(file.stored_as)
    except FileNotFoundError:
        return False
    with content:
        writer.add(f"files/{file.id}", content)
    return True
