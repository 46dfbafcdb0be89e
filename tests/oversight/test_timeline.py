"""The whole story of a call, a run or an approval."""

import html

import pytest

from audit.models import Event
from audit.proof.seals import seal
from skills.runs import loop
from tests.support.calls import EAST, PAY, approved, deliver, look, lose_answer, pay, propose
from tests.support.library import REFUND
from tests.support.log import as_superuser
from tests.support.servers import Answer, calls, says


def timeline(cast, id):
    page = cast.auditor.console.get(f"/admin/timeline/{id}/")
    assert page.status_code == 200
    return html.unescape(page.text)


@pytest.mark.parametrize("by", ["call_id", "approval_id"])
def test_it_tells_the_story_in_order_from_the_author_to_the_raw_reply(cast, by):
    call = propose(cast, card="6222021234567890")
    cast.reviewer.console.get(f"/admin/queue/{call['approval_id']}/")
    cast.reviewer.decide(call, comment="Photos checked")
    deliver(cast, call)
    seal()
    page = timeline(cast, call[by])
    story = [
        *("issue_refund 1.0.0: Pays", "Published by", "operator", "7 events match the signed"),
        *("the gate accepted it", "✓\xa0permission", "looked at the card", "Order: A-1001"),
        *("Card: •••", "reviewer voted to approve", "Photos checked", "POST http://127.0.0.1"),
        'HTTP 200 {"state": "paid"}',
    ]
    at = 0
    for part in story:
        assert (at := page.find(part, at)) >= 0, part
    assert "6222021234567890" not in page


def test_a_call_for_nobody_was_asked_by_its_agent(cast):
    call = cast.agent.call("refund_all", {}).json()
    assert "<dt>Asked by</dt><dd>support · REST API</dd>" in timeline(cast, call["call_id"])


def rejected(cast, backend):
    cast.reviewer.decide(call := propose(cast), "reject", comment="No")
    return call


def failed(cast, backend):
    backend.on(PAY, Answer({"code": "forbidden"}, 403))
    return pay(cast)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda cast, _: cast.agent.call("refund_all", {}).json(), "Wrong skill: the agent named"),
        (lambda cast, _: propose(cast, amount=9999), "never ran: its arguments did not fit"),
        (lambda cast, _: propose(cast), "waits for a person"),
        (lambda cast, _: approved(cast), "about to be sent"),
        (rejected, "never ran: a person rejected"),
        (failed, "the skill itself failed"),
        (lose_answer, "nobody knows yet"),
        (lambda cast, _: look(cast).json(), "the skill succeeded"),
    ],
)
def test_it_says_where_a_call_stopped(cast, backend, make, said):
    assert said in timeline(cast, make(cast, backend)["call_id"])


@pytest.mark.parametrize(
    ("reply", "is_doubted"),
    [(("list_pending_refunds", EAST), False), (("draft_reply", {"text": "Hi"}), True)],
)
def test_it_doubts_a_skill_that_the_users_words_do_not_match(cast, model, reply, is_doubted):
    model.will(calls(reply), says("Done"))
    loop.advance((run := cast.requester.ask("Which refunds wait in the east region?"))["id"])
    page = timeline(cast, run["id"])
    assert ("may be the wrong skill" in page) == is_doubted
    assert "Which refunds wait" in page


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            "UPDATE audit_payload SET text = replace(text, 'rev', 'x') WHERE event_id = %s",
            "sealed: evt",
        ),
        ("UPDATE audit_event SET type = 'approval.viewed' WHERE number = %s", "sealed: evt"),
        ("UPDATE audit_event SET time = '2020-01-01' WHERE number = %s", "sealed: evt"),
        ("DELETE FROM audit_payload WHERE event_id = %s", "Without details: 1."),
    ],
)
def test_it_does_not_vouch_for_an_event_that_is_not_as_it_was_sealed(cast, change, said):
    call = pay(cast)
    seal()
    assert "6 events match" in timeline(cast, call["call_id"])
    as_superuser((change, [Event.objects.get(type="approval.voted").number]))
    page = timeline(cast, call["call_id"])
    assert (said in page, "6 events match" in page) == (True, False)


def test_only_auditors_see_it(cast):
    call = propose(cast, **REFUND)
    assert cast.requester.console.get(f"/admin/timeline/{call['call_id']}/").status_code == 403
    assert cast.auditor.console.get("/admin/timeline/call_none/").status_code == 404
