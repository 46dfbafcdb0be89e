"""A sender is held up: by the database, by a locked row, or on its way to the backend."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest
from django.conf import settings as usual
from django.db import connection as database
from django.db.models import F

from approvals.models import Approval
from countersign import instance
from countersign.leases import Hold, overdue
from skills.calls.models import Call
from skills.calls.recovery import sweep
from tests.support.calls import (
    PAID,
    PAY,
    approved,
    deliver,
    ending,
    pass_time,
    pay,
    reconcile,
    story,
)
from tests.support.cast import events
from tests.support.fixtures import rest
from tests.support.instance import Instance, wait_for
from tests.support.library import DISCARD_DRAFT, DRAFT_REPLY, connection, define
from tests.support.servers import Answer

TOKEN = "POST /token"
GRANT = {"access_token": "a-long-enough-token", "expires_in": 0}


def signing_in(backend, monkeypatch, **changes):
    monkeypatch.setenv("SHOP_SECRET", "a-long-enough-secret")
    auth = {"type": "oauth2", "token_url": f"{backend.url}/token", "client_id": "us"}
    define(connection(backend, auth=auth | {"secret_env": "SHOP_SECRET"}, **changes))


def test_a_receipt_outlasts_a_restart_of_the_database(tmp_path, backend):
    agent = {"kind": "agent", "name": "support", "skills": ["draft_reply"]}
    definitions = tmp_path / "shop.json"
    definitions.write_text(
        json.dumps([connection(backend, timeout_seconds=120), DRAFT_REPLY, DISCARD_DRAFT, agent])
    )
    release = backend.hang("POST /drafts", {"id": 7})
    with Instance(tmp_path, migrated=True) as site, ThreadPoolExecutor() as pool:
        site.run("apply", definitions, "--publish")
        key = site.run("token", "--agent", "support").stdout.strip()

        def ask(**headers):
            body = {"skill": "draft_reply", "arguments": {"text": "Sorry"}}
            headers["Authorization"] = f"Bearer {key}"
            return site.request("POST", "/api/v1/calls", json=body, headers=headers)

        def take_connections(answer):
            with psycopg.connect(site.database_url, dbname="postgres", autocommit=True) as other:
                other.execute(f"ALTER DATABASE countersign ALLOW_CONNECTIONS {answer}")
                other.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                    " WHERE datname = 'countersign' AND NOT %s",
                    [answer],
                )

        asking = pool.submit(ask)
        wait_for(lambda: backend.received)
        take_connections(False)
        release.set()
        wait_for(lambda: "Trying to store it" in site.log)
        keyless, keyed = ask(), ask(**{"Idempotency-Key": "one"})
        take_connections(True)

        result = asking.result().json()

    assert (result["status"], result["data"], len(backend.received)) == ("success", {"id": 7}, 1)
    assert [(it.status, "Retry-After" in it.headers) for it in (keyless, keyed)] == [
        (503, False),
        (503, True),
    ]
    assert "Send it again" not in keyless.json()["message"]


@pytest.mark.parametrize(("reply", "status"), [(PAID, "success"), (Answer({}, 400), "failed")])
def test_an_answer_that_is_stored_after_its_lease_ran_out_settles_the_call(
    cast, backend, reply, status
):
    call = approved(cast)

    def late(request):
        pass_time(call, "lease_until")
        sweep()
        return reply

    backend.on(PAY, late)

    assert deliver(cast, call)["status"] == status
    assert story(call)[-3:] == ["call.unknown", "call.answered_late", "call.settled"]


def test_a_locked_call_holds_up_neither_the_leases_nor_the_recovery_of_others(cast, backend, spawn):
    define(connection(backend, timeout_seconds=120))
    release = backend.hang(PAY, PAID)
    spawn("worker", COUNTERSIGN_LEASE_SECONDS="1")
    calls = [approved(cast, amount=amount) for amount in range(1, 6)]
    wait_for(lambda: len(backend.got(PAY)) == 5)
    locked, *others = calls
    with psycopg.connect(instance.private_url(usual.DATA_DIR)) as stuck:
        stuck.execute("SELECT 1 FROM calls_call WHERE id = %s FOR UPDATE", [locked["call_id"]])
        wait_for(lambda: overdue(Call).filter(pk=locked["call_id"]))
        for call in others * 2:
            pass_time(call, "lease_until")
            wait_for(
                lambda: [it.id for it in overdue(Call)] == [locked["call_id"]],
                "the others to be renewed",
            )
        with database.cursor() as cursor:
            cursor.execute("SET lock_timeout = '20s'")
            sweep()
            cursor.execute("RESET lock_timeout")
    release.set()

    for call in calls:
        wait_for(lambda call=call: cast.agent.result(call)["status"] == "success")
    assert len(backend.got(PAY)) == 5


def test_a_worker_that_thaws_after_not_done_sends_nothing(cast, backend, spawn, monkeypatch):
    signing_in(backend, monkeypatch, timeout_seconds=120)
    release = backend.hang(TOKEN, GRANT)
    worker = spawn("worker", COUNTERSIGN_LEASE_SECONDS="1")
    call = approved(cast)
    wait_for(lambda: backend.got(TOKEN))
    rest(worker)
    release.set()
    wait_for(lambda: sweep() or cast.agent.result(call)["status"] == "unknown")
    pass_time(call, "not_done_after")
    reconcile(cast.second, call, "failed")

    worker.thaw()

    wait_for(lambda: "call.answered_late" in story(call))
    assert (*ending(cast.agent.result(call)), backend.got(PAY)) == ("failed", "not_done", [])


def test_a_write_that_misses_its_send_by_time_is_not_sent(cast, backend, monkeypatch):
    signing_in(backend, monkeypatch)
    now = time.time

    def after_a_suspension(request):
        monkeypatch.setattr("time.time", lambda: now() + 41)
        return GRANT

    backend.on(TOKEN, after_a_suspension)

    result = pay(cast)

    assert (result["status"], result["retryable"], backend.got(PAY)) == ("failed", True, [])
    assert events("call.sending")[0]["send_by"]


def test_a_read_is_sent_however_long_its_sender_was_held_up(cast, backend, monkeypatch):
    monkeypatch.setattr(Hold, "is_safe", lambda hold: False)
    backend.on("GET /refunds", {"refunds": []})
    assert cast.agent.call("list_pending_refunds", {"region": "华东"}).json()["status"] == "success"


def test_an_approval_that_no_worker_takes_up_runs_out(cast, backend):
    call, day = approved(cast), timedelta(hours=24, seconds=1)
    Approval.objects.update(closed_at=F("closed_at") - day, expires_at=F("expires_at") - day)

    assert (*ending(deliver(cast, call)), backend.got(PAY)) == ("failed", "expired", [])


@pytest.mark.parametrize(
    ("refusal", "status", "sent"),
    [
        (Answer({}, 401), "success", 2),
        (Answer({}, 429, {"Retry-After": "1"}), "running", 1),
        (Answer({}, 403), "failed", 1),
        (Answer({}, 503, {"Retry-After": "1"}), "unknown", 1),
    ],
)
def test_only_a_write_that_was_turned_away_is_sent_again(
    cast, backend, monkeypatch, refusal, status, sent
):
    signing_in(backend, monkeypatch)
    backend.on(TOKEN, GRANT)
    backend.on(PAY, refusal, PAID)

    result = pay(cast)

    assert (result["status"], len(backend.got(PAY))) == (status, sent)


def test_a_write_meets_every_check_again_before_it_is_sent_again(cast, backend, monkeypatch):
    def pause(request):
        cast.author.post("skills/issue_refund/pause")
        return Answer({}, 401)

    signing_in(backend, monkeypatch)
    backend.on(TOKEN, GRANT)
    backend.on(PAY, pause, PAID)

    assert (*ending(pay(cast)), len(backend.got(PAY))) == ("failed", "paused", 1)
