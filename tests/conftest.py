"""Every test gets an empty database, in a private PostgreSQL that lasts for the session.

Use the shared `worker`, and `spawn` only a process that the test kills. An `Instance` has the
product's own settings. Drop no database, as that can wait without end for the resting worker.
Browser tests skip without Chromium, unless `CI` is set.
"""

# ruff: noqa: E402

import atexit
import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

# Tests start over a hundred processes, each of which would compile the whole product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

import django
import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from hypothesis.internal.conjecture import providers

from config.operations import postgres, process
from tests.support import clusters
from tests.support.instance import NOT_INHERITED

DATA_DIR = Path(tempfile.mkdtemp(prefix="countersign-tests-"))
atexit.register(shutil.rmtree, DATA_DIR, ignore_errors=True)

for name in [name for name in os.environ if name.startswith(NOT_INHERITED)]:
    if name != "COUNTERSIGN_TEST_DATA":
        del os.environ[name]
# No test leaves the machine, and each client of a stand-in model would parse every authority.
os.environ.pop("SSL_CERT_FILE", None)
os.environ["SSL_CERT_DIR"] = str(DATA_DIR)
os.environ["COUNTERSIGN_DATA_DIR"] = str(DATA_DIR)
os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
process.space_out_rounds()
django.setup()
# Parallel test processes must each choose a data directory before they load the settings.
del os.environ["DJANGO_SETTINGS_MODULE"]

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")
# It would draw constants from whichever of our modules are loaded, so that a test's examples
# changed with any edit and with the tests that ran before it. No setting turns that off.
assert providers.is_local_module_file, "Hypothesis has moved it."
providers.is_local_module_file = lambda path: False

pytest_plugins = ["tests.support.browser", "tests.support.fixtures"]

# Their files hold few tests and take long, so one that started last would leave the others idle.
SLOW_FOLDERS = {"browser", "config", "faults", "releases"}


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would start with the files that have most tests


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, as many tests wait for a lease, a timer or a browser."""
    return (yield) + 1


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.parent.name not in SLOW_FOLDERS)


def pytest_collection_finish():
    process.collect_less()


def pytest_unconfigure():
    gc.freeze()  # or pytest and Python each look through all memory once more


@pytest.fixture(scope="session")
def data_dir():
    clusters.copy_migrated(DATA_DIR, os.environ, durable=False)
    with postgres.running(DATA_DIR):
        yield DATA_DIR
