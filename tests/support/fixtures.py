"""The fixtures that all tests share."""

import re
from copy import deepcopy
from unittest.mock import patch

import pytest
from django.db import connection
from django.test import client

from config.operations.health import missing_part
from tests.support import library
from tests.support.browser import requests_under_way
from tests.support.cast import Cast
from tests.support.instance import wait_for
from tests.support.policy import Shop
from tests.support.processes import Process
from tests.support.servers import Backend, Model
from tests.support.snapshots import Snapshot, WiredSnapshot, empty_broker, empty_tables


@pytest.fixture(scope="session")
def migrated(data_dir, django_db_blocker):
    with django_db_blocker.unblock():
        yield
        connection.close()


@pytest.fixture(scope="session", autouse=True)
def contexts_of_pages_only():
    """Django's test client would also copy the context of each of a page's hundreds of widgets."""
    store = client.store_rendered_templates

    def store_for_a_page(*arguments, template, **more):
        if not re.search("^unfold/|/widgets/", template.name or ""):
            store(*arguments, template=template, **more)

    with patch.object(client, "store_rendered_templates", store_for_a_page):
        yield


@pytest.fixture(autouse=True)
def empty_database(migrated, settings):
    """Tests commit for real, since the product refuses to send inside a transaction."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.WHITENOISE_AUTOREFRESH = True  # or each new client would list every static file
    wait_for(lambda: not requests_under_way, "an earlier test's browser")
    empty_tables()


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


@pytest.fixture(scope="session")
def saved_people(migrated):
    return Snapshot(Cast)


@pytest.fixture(scope="session")
def saved_library(saved_people):
    return WiredSnapshot(lambda *servers: library.define(*library.standard(*servers)))


@pytest.fixture
def people(saved_people):
    """The cast, with an empty catalog."""
    saved_people.restore()
    return deepcopy(saved_people.made)


@pytest.fixture
def cast(people, saved_library, backend, model):
    """The cast, with the standard library published."""
    saved_library.restore(backend, model)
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


@pytest.fixture
def shop(cast, backend):
    """The backend's orders, for a skill that reads them as facts."""
    return Shop(backend)
