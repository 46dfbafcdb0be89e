"""The scheduler keeps going whatever its jobs do, and stops when asked."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest
from django.db import connection

from config.operations import scheduler
from tests.support.instance import wait_for

sessions = []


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


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets `kill` choose a thread.")
def test_it_stops_whichever_thread_gets_the_signal(spawn, settings):
    process = spawn("scheduler").process

    def other_threads():
        return {int(it.name) for it in Path(f"/proc/{process.pid}/task").iterdir()} - {process.pid}

    wait_for(lambda: len(other_threads()) >= len(settings.PERIODIC_JOBS))
    time.sleep(1)  # a main thread that is still awake would notice anyway

    os.kill(max(other_threads()), signal.SIGTERM)

    wait_for(lambda: process.poll() is not None, "the scheduler to stop")
    assert process.returncode == 0
