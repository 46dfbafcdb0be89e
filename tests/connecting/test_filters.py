"""A filter that is not understood never lets more through."""

import re

import pytest
from django.core.management import CommandError, call_command

from config.urls import api
from tests.support.calls import EAST, answer, propose
from tests.support.cast import events


def test_every_route_refuses_a_name_that_it_does_not_read(cast):
    callers = (cast.agent, cast.reviewer, cast.auditor, cast.admin)
    for route in (it for it in api if str(it.pattern) not in ("openapi.json", "docs")):
        address = re.sub("<.*?>", "x", str(route.pattern))
        if hasattr(route.callback.cls, "get"):
            replies = [it.get(address, skil="x") for it in callers]
        else:
            replies = [it.post(f"{address}?skil=x") for it in callers]
        admitted = [it for it in replies if it.status_code != 403]
        assert {(it.status_code, it.json()["message"][:5]) for it in admitted} == {(400, "skil:")}


def test_a_call_with_terms_in_its_query_is_not_made(cast, backend):
    body = {"skill": "list_pending_refunds", "arguments": EAST}
    assert answer(cast.agent.post("calls?dry_run=1", body)) == (400, "invalid_request")
    assert backend.received == []


def test_approvals_are_narrowed_by_skill_on_every_page(cast):
    propose(cast), propose(cast, order_id="A-2")

    first = cast.reviewer.get("approvals", skill="issue_refund", limit=1).json()
    second = cast.reviewer.console.get(first["next"], headers=cast.reviewer._headers()).json()

    assert len({it["id"] for it in first["results"] + second["results"]}) == 2
    for other in ("nosuch", "draft_reply", "\0"):
        assert cast.reviewer.get("approvals", skill=other).json()["results"] == []


def test_an_unknown_value_finds_nothing_or_is_refused(cast):
    propose(cast)
    names = ("q", "type", "outcome", "person", "actor", "agent", "skill", "version", "risk")
    asked = [
        *((cast.auditor, "audit/events", it) for it in names),
        *((cast.auditor, "audit/events", it) for it in ("exception", "subject", "since", "after")),
        *((cast.reviewer, "approvals", it) for it in ("state", "skill", "limit")),
        *((cast.agent, "tools/search", it) for it in ("domain", "format", "q")),
    ]
    for caller, route, name in asked:
        for value in ("nosuch", "?!~", ["nosuch", ""]):
            reply = caller.get(route, **{name: value})
            assert reply.status_code == 400 or reply.json()["results"] == [], (route, name, value)


@pytest.mark.parametrize(
    "page", ["audit/", "audit/export.csv", "calls/", "runs/", "queue/", "queue/decided/"]
)
def test_a_console_list_refuses_a_filter_that_it_lacks(cast, page):
    reply = cast.auditor.console.get(f"/admin/{page}?skil=x")
    assert (reply.status_code, "Unknown filter" in reply.text) == (400, True)


def test_a_search_that_cannot_be_read_shows_no_approval(cast):
    propose(cast)
    assert "A-1001" in cast.reviewer.console.get("/admin/queue/", {"q": "Refund"}).text
    assert "A-1001" not in cast.reviewer.console.get("/admin/queue/", {"q": "x" * 201}).text


def test_erasing_for_an_empty_name_erases_nobody(cast):
    before = events()
    with pytest.raises(CommandError, match="no person named"):
        call_command("audit", "erase", "--person=", "--older-than=1")
    assert events() == before
