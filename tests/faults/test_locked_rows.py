"""A locked row, or a transaction that never ends, delays only itself."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from io import StringIO
from itertools import islice

import pytest
from django.core.management import call_command
from django.db import OperationalError, connection, transaction
from django.urls import reverse
from django.utils import timezone

from approvals import lifecycle
from approvals.models import Approval, Vote
from audit import erasure
from audit.actors import OPERATOR
from audit.models import Erasure
from audit.proof import verifications
from countersign import locks, sweeps, time_limits
from countersign.leases import overdue
from countersign.time_limits import end_overlong_transactions, is_busy, limited, long_job
from skills.calls import outcomes, recovery, sender
from skills.calls.models import Call, locked_call
from skills.calls.tasks import send_call
from skills.runs.models import Run
from tests.support.calls import PAID, PAY, answer, approved, pass_time, propose
from tests.support.instance import wait_for
from tests.support.locks import locking

USUAL = time_limits.ORDINARY
SLEEP = "SELECT pg_sleep(0.25)"


@pytest.fixture
def set_limits(monkeypatch):
    """Change the ordinary limits, for this thread and new ones."""

    def change(**limits):
        monkeypatch.setattr(time_limits, "ORDINARY", replace(USUAL, **limits))
        connection.close()

    yield change
    connection.close()


def run(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]


def in_a_thread(pool, work, *arguments):
    def and_close():
        try:
            return work(*arguments)
        finally:
            connection.close()

    return pool.submit(and_close)


def states():
    return list(Approval.objects.order_by("created_at").values_list("state", flat=True))


def test_every_session_has_the_limits_and_a_long_job_gives_them_back():
    def shown():
        names = ("lock_timeout", "statement_timeout", "idle_in_transaction_session_timeout")
        return [run(f"SHOW {it}") for it in names]

    with long_job():
        connection.close()
        assert shown() == ["1d", "1d", "1d"]
    assert shown() == ["5s", "30s", "1min"]
    with pytest.raises(ZeroDivisionError), transaction.atomic(), long_job():
        raise ZeroDivisionError
    assert shown() == ["5s", "30s", "1min"]


@pytest.mark.parametrize("table", [Approval, Call])
def test_more_than_a_batch_of_locked_rows_stops_no_other_expiring(cast, monkeypatch, table):
    monkeypatch.setattr(sweeps, "BATCH", 2)
    calls = [propose(cast, amount=amount) for amount in range(1, 5)]
    for call in calls:
        pass_time(call, "expires_at")
    ids = [call[it] for call in calls[:3] for it in ("call_id", "approval_id")]

    with locking(table.objects.filter(pk__in=ids)):
        lifecycle.sweep()
        assert states() == ["pending", "pending", "pending", "expired"]
    lifecycle.sweep()
    assert states() == ["expired"] * 4


def test_rows_that_keep_failing_starve_none_behind_them(cast, monkeypatch, caplog):
    monkeypatch.setattr(sweeps, "BATCH", 2)
    calls = [propose(cast, amount=amount) for amount in range(1, 5)]
    for call in calls:
        pass_time(call, "expires_at")
    Approval.objects.exclude(pk=calls[-1]["approval_id"]).update(kind="unheard of")

    lifecycle.sweep()
    lifecycle.sweep()

    assert states() == ["pending", "pending", "pending", "expired"]
    assert caplog.text.count("pass_deadlines failed") == 3


def test_of_sixteen_votes_on_a_locked_approval_only_four_keep_their_threads(
    cast, monkeypatch, set_limits
):
    monkeypatch.setattr(locks, "SHORT_WAIT", 0.05)
    set_limits(lock=600)
    call = propose(cast)
    with ThreadPoolExecutor(16) as server:
        with locking(Approval.objects.all()):
            votes = [in_a_thread(server, cast.reviewer.decide, call) for _ in range(16)]
            refused = [it.result() for it in islice(as_completed(votes, 60), 12)]
            assert {(*answer(it), it["Retry-After"]) for it in refused} == {(503, "busy", "1")}
            other = propose(cast, amount=7)
            assert in_a_thread(server, cast.reviewer.decide, other).result().status_code == 200
        assert [it.result().status_code for it in votes].count(200) == 4
    assert states() == ["approved", "approved"]
    assert Vote.objects.filter(approval=call["approval_id"]).count() == 1


def test_a_busy_card_or_batch_keeps_the_comment(cast, set_limits):
    set_limits(lock=0.05)
    propose(cast)
    approval = Approval.objects.get()
    typed = {"decision": "reject", "comment": "重复申请", "digest": approval.digest}
    typed["item"] = f"{approval.id}:{approval.digest}"
    with locking(Approval.objects.all()):
        for url in (approval.get_absolute_url(), reverse("decide_batch")):
            page = cast.reviewer.console.post(url, typed).text
            assert "Try again in a moment" in page
            assert "重复申请</textarea>" in page
    assert states() == ["pending"]


def test_a_request_that_may_have_got_somewhere_is_not_told_to_repeat_itself(cast, set_limits):
    set_limits(lock=0.05)
    run = cast.requester.ask("Refund A-1")
    with locking(Run.objects.all()):
        response = cast.requester.post(f"runs/{run['id']}/cancel")
    assert answer(response) == (503, "busy")
    assert "Retry-After" not in response


@pytest.mark.parametrize("limit", [{"silence": 0.05}, {"transaction": 0}])
def test_a_worker_frozen_in_a_transaction_loses_its_locks(cast, limit):
    lost, other = approved(cast, amount=1), approved(cast, amount=2)
    has_locked, thawed = threading.Event(), threading.Event()
    Call.objects.update(lease_until=timezone.now())

    def freeze():
        with limited(replace(USUAL, **limit)), transaction.atomic():
            locked_call(lost["call_id"])
            has_locked.set()
            thawed.wait(60)

    def is_recovered(call):
        recovery.sweep()
        return not overdue(Call).filter(pk=call["call_id"])

    with ThreadPoolExecutor(1) as pool:
        worker = in_a_thread(pool, freeze)
        has_locked.wait(60)
        assert is_recovered(other)
        end_overlong_transactions()
        wait_for(lambda: is_recovered(lost), "the frozen worker's call to be recovered")
        thawed.set()
        assert isinstance(worker.exception(), OperationalError)


def test_a_receipt_outlasts_a_lock_on_its_call(cast, backend, set_limits, caplog):
    set_limits(lock=0.05)
    release, call = backend.hang(PAY, PAID), approved(cast)
    with ThreadPoolExecutor(1) as pool:
        in_a_thread(pool, send_call, call["call_id"])
        wait_for(lambda: backend.got(PAY))
        with locking(Call.objects.all()):
            release.set()
            wait_for(lambda: "Trying to store it" in caplog.text)
    assert cast.agent.result(call)["data"] == PAID


def test_a_receipt_that_is_slow_to_store_gets_the_time(cast, backend, set_limits, monkeypatch):
    backend.on(PAY, PAID)
    call = approved(cast)
    set_limits(statement=0.5)
    monkeypatch.setattr(sender, "STORING_PATIENCE", 30)
    monkeypatch.setattr(outcomes, "LISTENERS", [lambda call: run("SELECT pg_sleep(0.6)")])
    send_call(call["call_id"])
    assert cast.agent.result(call)["data"] == PAID


def test_commands_verification_and_erasure_outlast_the_ordinary_limit(
    cast, set_limits, monkeypatch
):
    def slowly(module, name):
        work = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: run(SLEEP) or work(*a, **k))

    propose(cast)
    erasure.request_erasure(actor=OPERATOR, days=1)
    set_limits(statement=0.2)
    with pytest.raises(OperationalError) as stopped:
        run(SLEEP)
    assert is_busy(stopped.value)

    slowly(verifications, "walk")
    assert verifications.verify().events > 0
    call_command("audit", "verify", stdout=StringIO())
    slowly(erasure, "_next_events")
    erasure.sweep()
    assert Erasure.objects.get().finished_at
