"""The fixtures that all tests share."""

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection, transaction

from audit.proof import witness
from config.health import missing_part
from tests.support import library
from tests.support.cast import Cast
from tests.support.instance import wait_for
from tests.support.processes import Process
from tests.support.servers import Backend, Model


@pytest.fixture(scope="session")
def migrated(data_dir, django_db_blocker):
    with django_db_blocker.unblock():
        call_command("migrate", verbosity=0)
        yield
        connection.close()


@pytest.fixture(autouse=True)
def empty_database(migrated, settings):
    """Tests commit for real, since the product refuses to send inside a transaction."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    empty_tables()


def empty_tables():
    tables = [model._meta.db_table for model in apps.get_models(include_auto_created=True)]
    kept = {"django_content_type", "auth_permission"}
    with transaction.atomic(), connection.cursor() as cursor:
        # Only a superuser can switch off the triggers that keep the log append-only.
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute(";".join(f"DELETE FROM {table}" for table in tables if table not in kept))
    witness.path().unlink(missing_ok=True)
    empty_broker()


def empty_broker():
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM pgmq.q_celery")


@pytest.fixture
def backend():
    server = Backend()
    yield server
    server.close()


@pytest.fixture
def model():
    server = Model()
    yield server
    server.close()


@pytest.fixture
def people():
    """The cast, with an empty catalog."""
    return Cast()


@pytest.fixture
def cast(people, backend, model):
    """The cast, with the standard library published."""
    library.define(*library.standard(backend, model))
    return people


@pytest.fixture(scope="session")
def shared_worker(migrated):
    process = Process("worker")
    wait_for(lambda: missing_part() is None, "the worker")
    rest(process)
    yield process
    process.kill()


@pytest.fixture
def idle_worker(shared_worker):
    """A real Celery worker that takes nothing until the test calls `thaw`."""
    yield shared_worker
    shared_worker.thaw()
    rest(shared_worker)


@pytest.fixture
def worker(idle_worker):
    """A real Celery worker, taking tasks."""
    idle_worker.thaw()
    return idle_worker


def rest(process):
    """Freeze a process at a moment when it holds no lock that the next test could need."""

    def frozen_between_transactions():
        process.freeze()
        with connection.cursor() as cursor:
            cursor.execute(
                """SELECT count(*) FROM pg_stat_activity WHERE xact_start IS NOT NULL
                   AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""
            )
            if cursor.fetchone() == (0,):
                return True
        process.thaw()
        return False

    empty_broker()
    wait_for(frozen_between_transactions, "the worker to rest")


@pytest.fixture
def spawn():
    """Start a `worker` or a `scheduler` of the test's own, with extra settings."""
    started = []

    def start(command, **env):
        started.append(Process(command, **env))
        return started[-1]

    yield start
    for process in started:
        process.kill()
