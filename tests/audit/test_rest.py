"""GET audit/events."""

from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from tests.support.library import REFUND


def types(cast, **query):
    return [it["type"] for it in cast.auditor.get("audit/events", **query).json()["results"]]


def test_an_order_number_finds_the_whole_story_newest_first(cast, worker):
    call = cast.agent.call("issue_refund", REFUND, on_behalf_of="requester").json()
    cast.agent.call("issue_refund", {**REFUND, "order_id": "B-2002"})
    cast.reviewer.decide(call)
    cast.agent.settled(call)

    story = cast.auditor.get("audit/events", q="A-1001").json()["results"]

    assert [(it["type"], it["actor"]) for it in story[::-1]] == [
        ("call.accepted", "support"),
        ("approval.opened", "support"),
        ("approval.voted", "reviewer"),
        ("approval.approved", "reviewer"),
        ("call.sending", "system"),
        ("call.succeeded", "system"),
    ]
    assert story[0].keys() == {"id", "time", "type", "actor", "subjects", "payload", "erased"}
    assert story[0]["subjects"]["call"] == call["call_id"]
    assert story[0]["payload"]["responses"][0]["raw"] == '{"state": "paid"}'


def test_filters_match_exactly_and_combine(cast):
    call = cast.agent.call("issue_refund", REFUND).json()
    cast.agent.call("list_pending_refunds", {})
    cast.reviewer.decide(call, "reject", comment="No")

    assert types(cast, type="call.refused") == ["call.refused"]
    assert types(cast, type="call", skill="issue_refund") == ["call.failed", "call.accepted"]
    assert types(cast, type="call", skill="issue") == []
    assert types(cast, actor="reviewer", type="approval") == ["approval.rejected", "approval.voted"]
    assert types(cast, actor=cast.reviewer.holder.id) == types(cast, actor="reviewer")
    assert types(cast, agent="support", type="agent") == ["agent.saved"]
    assert types(cast, subject=call["call_id"]) == types(cast, q="A-1001")


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ({"since": "2020-01-31T16:30:00Z"}, 1),
        ({"since": "2020-01-31T16:30:01Z"}, 0),
        ({"until": "2020-01-31T16:30:00Z"}, 0),
        ({"since": "2020-02-01T00:30:00+08:00", "until": "2020-02-01T00:31:00 08:00"}, 1),
        ({"since": "2020-02-01", "until": "2020-02-01"}, 1),
        ({"until": "2020-01-31"}, 0),
        ({"until": "2020-02-01 00:31"}, 1),
    ],
)
def test_times_without_a_zone_are_the_instances(
    people, record, monkeypatch, settings, query, count
):
    settings.TIME_ZONE = "Asia/Shanghai"
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: datetime(2020, 1, 31, 16, 30, tzinfo=UTC))
        record("list.saved")
    assert len(types(people, type="list", **query)) == count


def test_next_keeps_the_search_and_is_not_shifted_by_new_events(people, record):
    written = [record(note="退款").id for _ in range(3)]
    first = people.auditor.get("audit/events", q="退款", limit=2).json()
    record(note="退款")
    last = people.auditor.get("audit/events", **dict(parse_qsl(urlsplit(first["next"]).query)))

    assert [it["id"] for it in first["results"] + last.json()["results"]] == written[::-1]
    assert last.json()["next"] is None


@pytest.mark.parametrize(
    "query",
    [
        *({"since": it} for it in ("yesterday", "01/02/2026", "2026-02-30", "0001-01-01")),
        *({"until": "9999-12-31"}, {"until": "2026-01-01", "since": "2026-03-01"}),
        *({"type": "call.refuse"}, {"limit": "0"}, {"limit": "many"}, {"after": "evt_none"}),
        *({"q": "a\0"}, {"q": "x" * 201}, {"actor": "\0"}, {"order": "up"}, {"skil": "x"}),
    ],
    ids=lambda query: ascii(query)[:40],
)
def test_a_bad_filter_is_400_and_is_named(people, query):
    response = people.auditor.get("audit/events", **query)
    assert (response.status_code, response.json()["code"]) == (400, "invalid_request")
    assert response.json()["message"].startswith(f"{next(iter(query))}: ")


def test_awkward_values_come_back_as_they_were_logged(people, record):
    record(data={"nul": "a\0b", "half": "\ud800", "id": 10**30 + 1})
    [event] = people.auditor.get("audit/events", type="list").json()["results"]
    assert event["payload"]["data"] == {"nul": "a\0b", "half": "\\ud800", "id": 10**30 + 1}


def test_the_openapi_document_describes_the_route():
    route = Client().get("/api/v1/openapi.json").json()["paths"]["/api/v1/audit/events"]["get"]
    assert {"q", "type", "since", "limit"} <= {it["name"] for it in route["parameters"]}
    assert route["responses"].keys() == {"200", "400", "401", "403", "406", "503"}
