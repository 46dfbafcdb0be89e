"""Writing an event without the rest of the product."""

import pytest
from django.db import connection, transaction

from audit.actors import SYSTEM
from audit.indexing import reindex
from audit.log import Trail
from audit.models import Event


@pytest.fixture
def record():
    def write(event_type="list.saved", *, trail=None, actor=SYSTEM, **facts):
        with transaction.atomic():
            (trail or Trail()).record(event_type, actor=actor, **facts)
        return Event.objects.latest("number")

    return write


@pytest.fixture
def erase():
    def remove_payload(event):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL session_replication_role = replica")
            cursor.execute("DELETE FROM audit_payload WHERE event_id = %s", [event.number])
            reindex([event.number])

    return remove_payload
