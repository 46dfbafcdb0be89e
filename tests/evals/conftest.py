"""The cast, with two tested skills published and a model that reads their descriptions."""

import pytest

from tests.support.evals import LISTING, TRACKING, reader
from tests.support.library import LIST_REFUNDS, define, standard


@pytest.fixture
def tested(people, backend, model):
    define(*(LISTING if it is LIST_REFUNDS else it for it in standard(backend, model)), TRACKING)
    backend.on("GET /parcels", {"where": "Hangzhou"})
    model.will(reader)
    return people
