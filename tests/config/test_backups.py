"""Backups that are damaged, and restores that are cut short. test_deployment has the whole trip."""

import psycopg
import pytest
from django.db import connection, transaction

from accounts.keys import revoke_key
from accounts.models import Key, Person
from accounts.people import set_password
from audit.actors import OPERATOR
from audit.models import Event
from audit.proof import withdrawals, witness
from audit.proof.checkpoints import sign
from audit.proof.seals import seal
from config.operations import keys, postgres_binaries
from config.operations.backups.backup import back_up
from config.operations.backups.guards import guard_if_put_back, withdraw_again
from config.operations.backups.restore import restore
from countersign.errors import CannotStart, Refused
from skills.catalog.models import Agent, Skill
from skills.catalog.pauses import set_paused
from tests.support.calls import alter, approved, deliver, ending, look
from tests.support.cast import events
from tests.support.deployment import new_database
from tests.support.instance import Instance
from tests.support.library import SUPPORT, define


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
        name = witness_name(url)
        (other := blocked / "checkpoint-0").write_text(later.note.replace("\n", "1\n", 1))
        assert "is not the backup's" in site.run("restore", archive, check=False).stderr

        # The backup's own witness does not make a new data directory a used one.
        other.write_text(later.note, encoding="utf-8")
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


def test_no_backup_is_made_with_programs_newer_than_the_server(tmp_path, monkeypatch):
    (newer := tmp_path / "pg_dump").write_text("#!/bin/sh\necho 'pg_dump (PostgreSQL) 99.1'\n")
    newer.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(postgres_binaries, "USUAL_PLACES", [])
    monkeypatch.setattr(postgres_binaries, "find_spec", lambda name: None)

    with pytest.raises(CannotStart, match="the server's own version"):
        back_up(tmp_path / "backup.tar", actor=OPERATOR)
    assert list(tmp_path.iterdir()) == [newer]


def test_access_that_was_withdrawn_after_the_backup_is_withdrawn_again(archive, cast, tmp_path):
    revoke_key(key := Key.objects.filter(agent_id=cast.agent.holder.pk).get(), actor=OPERATOR)
    alter(cast.reviewer, is_active=False)
    alter(cast.second, roles=["admin"], groups=[])
    set_password(Person.objects.get(username="author"), "made-up pass 7391", actor=OPERATOR)
    set_paused(Skill.objects.get(name="issue_refund"), True, actor=OPERATOR)
    for paused in (True, False):
        set_paused(Agent.objects.get(name="support"), paused, actor=OPERATOR)
    define(SUPPORT | {"skills": ["draft_reply"]})
    seal()

    with new_database() as url:
        printed = Instance(tmp_path, env={"DATABASE_URL": url}).run("restore", archive).stdout
        with psycopg.connect(url) as database:

            def found(query):
                return {it for (it,) in database.execute(query)}

            assert key.id in found("SELECT id FROM accounts_key WHERE revoked_at IS NOT NULL")
            people = "SELECT username FROM accounts_person WHERE"
            assert found(f"{people} NOT is_active") == {"reviewer"}
            assert found(f"{people} roles = '{{}}'") == {"second"}
            assert "author" in found(f"{people} password LIKE '!%'")
            assert found("SELECT name FROM catalog_skill WHERE paused") == {"issue_refund"}
            assert found("SELECT name FROM catalog_agent WHERE paused") == set()
            grants = "SELECT json_array_elements_text(data::json->'skills') FROM catalog_agent"
            assert found(grants) == {"draft_reply"}
    assert "withdrawn since, and now again" in printed


@pytest.mark.parametrize(
    ("later", "kept", "is_paused"),
    [
        ({"title": "Renamed", "skills": [*SUPPORT["skills"], "discard_draft"]}, {}, False),
        ({"skills": ["*", "draft_reply@1"]}, {"skills": SUPPORT["skills"][::2]}, False),
        ({"acts_for": ["finance"]}, {"acts_for": ["finance"]}, False),
        ({"acts_for": []}, {"acts_for": []}, False),
        ({"allowed_groups": ["legal", "hr"]}, {"allowed_groups": ["legal"]}, False),
        ({"allowed_groups": []}, {}, False),
        ({"allowed_groups": ["hr"]}, {}, True),
    ],
)
def test_what_an_agent_lost_after_the_backup_stays_lost(cast, later, kept, is_paused):
    define(had := SUPPORT | {"allowed_groups": ["finance", "legal"]})
    seal()
    with transaction.atomic():  # the list outlives the events, as it does a restore
        define(had | later)
        withdrawals.note([Event.objects.filter(type="agent.saved").latest("number").number])
        transaction.set_rollback(True)

    withdraw_again(withdrawals.path(), actor=OPERATOR)

    agent = Agent.objects.get(name="support")
    assert agent.paused == is_paused
    for key in ("title", "skills", "acts_for", "allowed_groups"):
        assert (agent.data.get(key) or None) == ((had | kept).get(key) or None)


def test_a_database_that_was_put_back_by_other_means_sends_no_open_write(cast, backend):
    call = approved(cast)
    kept = seal()
    guard_if_put_back()
    assert events("instance.put_back") == []
    witness.witness(sign(kept.size + 5, kept.root))  # it has seen events that the database lacks

    try:
        guard_if_put_back(), guard_if_put_back()
    finally:
        witness.path().unlink()

    assert (ending(deliver(cast, call)), backend.received) == (("unknown", "outcome_unknown"), [])
    assert len(events("instance.put_back")) == 1


def witness_name(url):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(connection.settings_dict, "NAME", url.rpartition("/")[2])
        return witness.path().name
