"""Writing an event without the rest of the product."""

import pytest
from django.db import transaction

from audit.actors import SYSTEM
from audit.log import Trail
from audit.models import Event


@pytest.fixture
def record():
    def write(event_type="list.saved", *, trail=None, actor=SYSTEM, **facts):
        with transaction.atomic():
            (trail or Trail()).record(event_type, actor=actor, **facts)
        return Event.objects.latest("number")

    return write
