"""Authors at work on the standard library."""

import pytest

from accounts.people import add_person
from audit.actors import OPERATOR
from tests.support.cast import Caller


@pytest.fixture
def both(cast):
    """Someone who may write skills and also review them."""
    roles = ["author", "reviewer"]
    return Caller(add_person(actor=OPERATOR, username="both", roles=roles, groups=["finance"]))
