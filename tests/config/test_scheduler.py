"""The scheduler keeps going whatever its jobs do, and stops when asked."""

import os
import signal
import sys
import threading
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import connection, transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from approvals.models import Absence, Approval, Channel
from audit.actors import OPERATOR
from audit.erasure import request_erasure
from config.operations import scheduler
from skills.calls.models import Call, Callback
from skills.workflows.models import Flow, Move
from tests.support.calls import propose
from tests.support.instance import wait_for
from tests.support.log import as_superuser
from tests.support.notifications import Receiver
from tests.support.policy import age_totals, small, with_standing

SHORTFALLS = "approvals.shortfalls.sweep"  # for as long as any approval waits
LOG_JOBS = INDEX, SEAL, COUNT, LEDGER = (
    "audit.index.index_pending",
    "audit.proof.seals.seal_pending",
    "config.operations.metrics.count_sealed",
    "skills.ledger.entries.sweep",
)

sessions, rounds, released = [], [], threading.Event()


def always_fails():
    raise ValueError("broken job")


def loses_its_connection():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        sessions.append(cursor.fetchone())
        cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")


def test_a_failing_job_and_a_lost_connection_stop_nothing(caplog):
    jobs = {f"{__name__}.always_fails": 0.01, f"{__name__}.loses_its_connection": 0.01}

    with scheduler.repeating(jobs):
        wait_for(lambda: len(set(sessions)) >= 3)

    assert caplog.text.count("always_fails failed") == 1
    assert "loses_its_connection cannot use the database" in caplog.text


def hangs():
    rounds.append("hangs")
    released.wait()


def counts():
    rounds.append("counts")


def test_a_job_that_hangs_delays_no_other_and_is_not_started_again():
    with scheduler.repeating({f"{__name__}.hangs": 0.01, f"{__name__}.counts": 0.01}):
        try:
            wait_for(lambda: rounds.count("counts") >= 3)
            assert rounds.count("hangs") == 1
        finally:
            released.set()


@pytest.fixture
def busy_jobs():
    paths = list(scheduler.MAY_HAVE_WORK)
    with closing(scheduler.Lookout()) as lookout:
        yield lambda: set(paths) - lookout.idle_among(paths)


def test_a_frequent_job_is_called_just_when_it_has_work(cast, shop, busy_jobs, settings):
    def catch_up():
        for path in [*LOG_JOBS, *LOG_JOBS]:
            import_string(path)()

    assert scheduler.MAY_HAVE_WORK.keys() <= settings.PERIODIC_JOBS.keys()
    propose(cast)
    assert busy_jobs() == {INDEX, SEAL, LEDGER, SHORTFALLS}
    import_string(SEAL)()
    assert busy_jobs() == {INDEX, COUNT, LEDGER, SHORTFALLS}
    catch_up()
    assert busy_jobs() == {SHORTFALLS}
    as_superuser("UPDATE audit_seal SET time = time - interval '11 s'")
    assert busy_jobs() == set()

    with closing(Receiver("webhook")):
        propose(cast, amount=7)
    with_standing(), small(cast), age_totals(hours=24)
    Approval.objects.update(remind_at=timezone.now())
    Call.objects.filter(state="waiting").update(state="unknown", check_at=timezone.now())
    request_erasure(actor=OPERATOR, days=30)
    Channel.objects.create(name="Slack app", kind="chat")
    now = timezone.now()
    Absence.objects.create(person=cast.third.holder, starts_at=now - timedelta(days=1), ends_at=now)
    call = Call.objects.first()
    Callback.objects.create(call=call, agent=call.agent, lease_until=timezone.now())
    Call.objects.filter(entrance="fact").update(state="queued", retry_at=timezone.now())
    Move.objects.create(flow=Flow.objects.create(call=call), due_at=timezone.now())
    catch_up()

    assert busy_jobs() == scheduler.MAY_HAVE_WORK.keys() - set(LOG_JOBS)


def test_a_locked_table_hides_no_work(busy_jobs):
    assert busy_jobs() == set()
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("LOCK audit_erasure")

        assert busy_jobs() == scheduler.MAY_HAVE_WORK.keys()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets `kill` choose a thread.")
def test_it_stops_whichever_thread_gets_the_signal(spawn):
    process = spawn("scheduler").process

    def other_threads():
        return {int(it.name) for it in Path(f"/proc/{process.pid}/task").iterdir()} - {process.pid}

    wait_for(lambda: len(other_threads()) >= 3)
    time.sleep(1)  # a main thread that is still awake would notice anyway

    os.kill(max(other_threads()), signal.SIGTERM)

    wait_for(lambda: process.poll() is not None, "the scheduler to stop")
    assert process.returncode == 0
