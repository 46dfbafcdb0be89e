"""Backups that are damaged, and restores that are cut short. test_deployment has the whole trip."""

import psycopg
import pytest
from django.conf import settings
from django.db import connection

from audit.actors import OPERATOR
from audit.errors import Refused
from audit.proof import witness
from audit.proof.sealing import seal
from config import keys
from config.backups.restoring import restore
from config.backups.saving import back_up
from tests.support.calls import approved, look
from tests.support.deployment import new_database
from tests.support.instance import Instance


@pytest.fixture
def archive(cast, tmp_path):
    approved(cast)
    seal()
    back_up(path := tmp_path / "backup.tar", actor=OPERATOR)
    return path


def test_nothing_is_overwritten_and_a_damaged_backup_is_refused(archive):
    whole = archive.read_bytes()
    with pytest.raises(Refused, match="must be a new file"):
        back_up(archive, actor=OPERATOR)
    with pytest.raises(Refused, match="The database is not empty"):
        restore(archive, actor=OPERATOR)

    key = keys.read("encryption").encode()
    for damaged in (whole[: len(whole) // 2], whole.replace(key, key[::-1]), b"hello"):
        archive.write_bytes(damaged)
        with pytest.raises(Refused, match="is damaged"):
            restore(archive, actor=OPERATOR)


def test_a_restore_that_is_cut_short_blocks_all_else_until_it_is_finished(archive, cast, tmp_path):
    look(cast)
    later = seal()
    (blocked := tmp_path / "witness").mkdir()
    with new_database() as url:
        site = Instance(
            tmp_path, env={"DATABASE_URL": url, "COUNTERSIGN_WITNESS_DIR": str(blocked)}
        )
        site.env["COUNTERSIGN_AUDIT_KEY"] = settings.AUDIT_KEY
        name = witness_name(url)
        (blocked / name).mkdir()  # so that it fails once the database is loaded
        assert site.run("restore", archive, check=False).returncode == 1
        assert "A restore was cut short" in site.run("worker", check=False).stderr

        # This witness outlived the database, and knows of events that the backup lacks.
        (blocked / name).rmdir()
        (blocked / name).write_text(later.note, encoding="utf-8")
        assert "now unknown outcomes: 1" in site.run("restore", archive).stdout
        with psycopg.connect(url) as database:
            last = database.execute("SELECT type FROM audit_event ORDER BY number").fetchall()[-3:]

    assert last == [("log.restored",), ("call.unknown",), ("instance.restored",)]


def witness_name(url):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(connection.settings_dict, "NAME", url.rpartition("/")[2])
        return witness.path().name
