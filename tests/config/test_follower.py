"""`countersign audit follow`, on a machine that has only an address and a key."""

import json
import os
import subprocess
from decimal import Decimal

import psycopg
import pytest
from django.db import transaction

from audit.actors import OPERATOR
from audit.log import Trail
from audit.models import Leaf
from audit.proof.seals import seal
from config.operations import file_locks, follower
from config.operations.backups.backup import back_up
from countersign.errors import CannotStart
from tests.support.deployment import new_database, running
from tests.support.instance import COUNTERSIGN, Instance, wait_for
from tests.support.servers import Answer

FEED = "GET /api/v1/audit/feed"


@pytest.fixture
def follow(people, site_url, tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_URL", site_url)
    monkeypatch.setenv("COUNTERSIGN_KEY", people.auditor.key)
    return lambda *options: follower.main(["--state", str(tmp_path / "state"), *map(str, options)])


def write(count, **facts):
    with transaction.atomic():
        for _ in range(count):
            Trail().record("list.saved", actor=OPERATOR, **facts)
    return seal().size


def lines_of(path):
    whole = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in whole]


def sealed():
    return list(Leaf.objects.order_by("pk").values_list("event__id", flat=True))


def test_it_prints_exact_lines_and_resumes(follow, capsys):
    size = write(follower.PAGE)
    follow("--once", "--from", 2)
    assert [json.loads(it)["id"] for it in capsys.readouterr().out.splitlines()] == sealed()[2:]

    write(1, amount=Decimal("12345678901234567890.10"), note="退\u2028款")
    follow("--once", "--from", 2)
    [line] = capsys.readouterr().out.splitlines()
    assert "12345678901234567890.10" in line
    assert (json.loads(line)["position"], json.loads(line)["payload"]["note"]) == (
        size,
        "退\u2028款",
    )


def test_a_page_that_was_written_and_not_noted_is_not_repeated(follow, tmp_path, monkeypatch):
    write(1), follow("--once", "--output", output := tmp_path / "log.jsonl")
    write(3)
    written = follower._write

    def write_and_die(*arguments):
        written(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(follower, "_write", write_and_die)
        follow("--once", "--output", output)
    follow("--once", "--output", output)
    assert [it["id"] for it in lines_of(output)] == sealed()


def test_it_waits_out_a_server_that_is_down_but_not_a_refusal(follow, backend, monkeypatch, capsys):
    monkeypatch.setenv("COUNTERSIGN_URL", backend.url)
    monkeypatch.setattr(follower, "PAUSE", 0)
    page = {"results": [{"id": "a"}], "next_from": 1, "cursor": "c", "lost": None}
    backend.on(
        FEED,
        *(Answer(status=None), Answer(b"<html>", 502), Answer(b"<html>")),
        Answer({"code": "database_down", "message": "Down."}, 503),
        page | {"unsealed_seconds": 90},
        Answer({"code": "unauthorized", "message": "Revoked."}, 401),
    )
    with pytest.raises(CannotStart, match="Revoked"):
        follow()
    printed = capsys.readouterr()
    assert json.loads(printed.out) == {"id": "a"}
    assert (printed.err.count("Trying again"), "held up" in printed.err) == (4, True)
    assert [it.query["from"] for it in backend.received] == [["0"]] * 5 + [["1"]]


def test_it_says_what_keeps_it_from_starting(follow, tmp_path, monkeypatch):
    with file_locks.held(tmp_path / "state.lock"), pytest.raises(CannotStart, match="Another"):
        follow("--once")
    (state := tmp_path / "state").write_text("my notes")
    with pytest.raises(CannotStart, match="not a follower's state"):
        follow("--once")
    assert state.read_text() == "my notes"
    for name in ("COUNTERSIGN_URL", "COUNTERSIGN_KEY"):
        monkeypatch.delenv(name)
        with pytest.raises(CannotStart, match=f"Set {name}"):
            follow("--once")


def test_it_outlives_a_kill_and_a_restore_that_has_grown_past_it(people, site_url, tmp_path):
    output, state, notes = (tmp_path / it for it in ("log.jsonl", "state", "follower.log"))
    command = [COUNTERSIGN, "audit", "follow", "--state", state, "--output", output]
    env = os.environ | {"COUNTERSIGN_KEY": people.auditor.key}
    env["COUNTERSIGN_DATA_DIR"] = str(unused := tmp_path / "unused")
    kept = write(1)
    back_up(archive := tmp_path / "backup.tar", actor=OPERATOR)
    had = write(1)
    with running(command, notes, env=env | {"COUNTERSIGN_URL": site_url}):
        wait_for(lambda: state.exists() and json.loads(state.read_text())["next_from"] == had)

    with new_database() as url, psycopg.connect(url, autocommit=True) as database:
        site = Instance(tmp_path / "restored", env={"DATABASE_URL": url})
        site.run("restore", archive)
        site.run("adduser", "lin", "--role", "admin", "--group", "a", "--group", "b")
        leaves = "SELECT id FROM audit_leaf JOIN audit_event ON number = event_id ORDER BY position"
        with site:
            wait_for(lambda: not database.execute("SELECT FROM audit_unsealed").rowcount)
            now = [id for (id,) in database.execute(leaves)]
            subprocess.run(
                [*command, "--once"], env=env | {"COUNTERSIGN_URL": site.url}, check=True
            )

    lines = lines_of(output)
    assert [it["id"] for it in lines[:had]] == sealed()
    told = lines[had]
    assert (told["type"], told["lost"]["first"], told["lost"]["last"]) == (
        "feed.restored",
        kept,
        had - 1,
    )
    assert len(now) > had
    assert [it["id"] for it in lines[had + 1 :]][: len(now) - kept] == now[kept:]
    assert not unused.exists()
