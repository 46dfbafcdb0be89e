"""What is stored. Logs must stay verifiable, so the literal texts here may never change."""

import hashlib
import re
from datetime import UTC, datetime

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from audit.actors import SYSTEM, Actor
from audit.log import LONGEST_FACT, Trail
from audit.models import Event


def test_an_event_is_stored_as_exactly_this_text(record, monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 1, 31, 9, 30, tzinfo=UTC))
    event = record(
        "approval.voted",
        trail=Trail({"run": None, "call": "call_1", "approval": "appr_1"}, {"skill": "refund"}),
        actor=Actor("person", "person_1", "林"),
        comment='好的 "ok"\n',
        arguments={"b": [100.0, 129.5, 1e23, True, None], "a": 2**70},
    )

    payload = (
        '{"actor":{"kind":"person","name":"林"},'
        '"arguments":{"a":1180591620717411303424,"b":[100,129.5,100000000000000000000000,true,null]},'
        r'"comment":"好的 \"ok\"\n","skill":"refund"}'
    )
    digest = hashlib.sha256(bytes.fromhex(event.payload.salt) + payload.encode()).hexdigest()
    assert event.payload.text == payload
    assert event.header == (
        f'{{"actor":"person_1","format":1,"id":"{event.id}","payload":"{digest}",'
        '"subjects":{"approval":"appr_1","call":"call_1"},'
        '"time":"2026-01-31T09:30:00.000000Z","type":"approval.voted"}'
    )
    assert re.fullmatch("evt_[0-9a-z]{20}", event.id)
    assert re.fullmatch("[0-9a-f]{32}", event.payload.salt)


def test_equal_payloads_get_different_salts(record):
    assert record(note="same").payload.salt != record(note="same").payload.salt


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE audit_event SET type = 'x'",
        "UPDATE audit_payload SET text = '{}'",
        "DELETE FROM audit_event",
        "DELETE FROM audit_payload",
        "TRUNCATE audit_event CASCADE",
        "TRUNCATE audit_payload",
    ],
)
def test_postgresql_refuses_to_change_the_log(record, statement):
    record(note="kept")
    with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
        cursor.execute(statement)
    assert Event.objects.get().facts["note"] == "kept"


def test_an_event_is_rolled_back_with_its_change():
    with transaction.atomic():
        Trail().record("list.saved", actor=SYSTEM)
        transaction.set_rollback(True)
    assert not Event.objects.exists()


def test_nul_is_kept_and_half_a_character_is_spelled_out(record):
    event = record(data={"a\0": "b\0c", "\udc00": "x\ud800y"})
    assert event.facts["data"] == {"a\0": "b\0c", "\\udc00": "x\\ud800y"}


def test_a_huge_integer_stays_exact(record):
    assert record(data=10**4000 + 1).facts["data"] == 10**4000 + 1


def test_a_huge_body_is_cut_and_says_so_while_its_neighbours_stay_whole(record):
    event = record(responses=[{"http_status": 502, "raw": "退" * 10_000_000}])
    [response] = event.facts["responses"]
    assert response["http_status"] == 502
    assert response["raw"].endswith("退… [cut: 10000000 characters in all]")
    assert len(event.payload.text) < LONGEST_FACT + 500


def test_an_order_number_survives_among_many_arguments_and_one_huge_one(record):
    arguments = {"essay": "x" * 100_000, **{f"f{n}": n for n in range(40)}, "order": "A-1001"}
    assert record(arguments=arguments).facts["arguments"]["order"] == "A-1001"


@pytest.mark.parametrize(
    "data", [list(range(100_000)), {"k" * 100_000: 1}, [["x" * 5000] * 100] * 100]
)
def test_no_shape_of_data_escapes_the_cut(record, data):
    text = record(data=data).payload.text
    assert "[cut: " in text
    assert len(text) < 2 * LONGEST_FACT
