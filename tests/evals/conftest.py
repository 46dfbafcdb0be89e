"""The cast, with two tested skills published and a model that reads their descriptions."""

import pytest

from tests.support.evals import LISTING, TRACKING, reader
from tests.support.library import LIST_REFUNDS, define, standard
from tests.support.snapshots import WiredSnapshot


@pytest.fixture(scope="session")
def saved_tested(saved_people):
    def publish(*servers):
        define(*(LISTING if it is LIST_REFUNDS else it for it in standard(*servers)), TRACKING)

    return WiredSnapshot(publish)


@pytest.fixture
def tested(people, saved_tested, backend, model):
    saved_tested.restore(backend, model)
    backend.on("GET /parcels", {"where": "Hangzhou"})
    model.will(reader)
    return people
