"""The scheduler keeps going whatever its jobs do."""

from django.db import connection

from config import scheduler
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
