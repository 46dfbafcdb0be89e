"""The queue, the card, edits and batches, as a reviewer's browser uses them."""

import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from approvals.models import Approval
from skills.calls.dispatch import send_queued
from tests.support.cast import events
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, REFUND, changed, define


def propose(cast, order="A-1001", amount=100, person="requester", **more):
    arguments = {"order_id": order, "amount": amount, **more}
    result = cast.agent.call("issue_refund", arguments, on_behalf_of=person).json()
    return Approval.objects.get(pk=result["approval_id"])


def press(caller, approval, decision="approve", query="", **fields):
    form = {"decision": decision, "digest": approval.digest, **fields}
    return caller.console.post(approval.get_absolute_url() + query, form)


def orders_on(page):
    return re.findall(r'class="cs-strong">Refund .*? for order (\S+?)<', page.text)


def state_of(approval):
    return Approval.objects.get(pk=approval.pk).state


def test_the_queue_shows_mine_first_and_then_the_oldest_first(cast):
    propose(cast, "OWN", person="reviewer")
    propose(cast, "OLD")
    propose(cast, "NEW")

    assert orders_on(cast.reviewer.console.get("/admin/queue/")) == ["OLD", "NEW", "OWN"]
    assert orders_on(cast.reviewer.console.get("/admin/queue/?q=new")) == ["NEW"]
    assert orders_on(cast.reviewer.console.get("/admin/queue/?topic=other")) == []
    assert orders_on(cast.outsider.console.get("/admin/queue/")) == []
    assert cast.reviewer.console.get("/admin/counts/").json()["approvals"] == 2


@pytest.mark.parametrize("path", ["/admin/", "/admin/queue/", "/admin/calls/"])
def test_a_longer_list_takes_no_more_queries(path, cast):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert cast.reviewer.console.get(path).status_code == 200
        return len(captured)

    for number in range(2):
        cast.second.decide({"approval_id": propose(cast, f"A-{number}", 600).id})
    queries()
    few = queries()
    for number in range(6):
        cast.second.decide({"approval_id": propose(cast, f"B-{number}", 600).id})

    assert queries() == few


def test_the_card_shows_the_facts_and_logs_what_was_shown(cast, backend):
    preview = {"skill": LIST_REFUNDS["name"], "with": {"region": "华东"}}
    define(changed(ISSUE_REFUND, preview=preview))
    backend.on("GET /refunds", {"customer": "made-up buyer"})
    propose(cast, amount=20)
    approval = propose(cast, amount=129.5, card="6222020200112233")

    page = cast.reviewer.console.get(approval.get_absolute_url()).text

    for fact in ("Refund ¥129.50 for order A-1001", "issue_refund 1.0.1", "Cannot be undone"):
        assert fact in page
    for fact in ("6222020200112233", "made-up buyer", "Other calls on A-1001", "Refund ¥20.00"):
        assert fact in page
    assert re.search(r'>other</bdi>\s*<span class="cs-badge plain">default', page)
    [viewed] = events("approval.viewed")
    assert viewed["actor"]["name"] == "reviewer"
    assert [row["value"] for row in viewed["card"]["rows"]] == ["A-1001", "129.5", "other", "•••"]
    assert viewed["card"]["facts"][0]["value"] == "made-up buyer"


def test_a_models_text_stays_text_on_every_page_that_shows_it(cast):
    approval = propose(cast, "<img src=x>\u202eA-1")
    console = cast.reviewer.console

    pages = [console.get(path) for path in ("/admin/queue/", approval.get_absolute_url())]
    pages.append(console.get("/admin/queue/batch/", {"approval": approval.id}))
    pages.append(console.get(press(cast.reviewer, approval).url))

    for page in pages:
        assert r"&lt;img src=x&gt;\u202eA-1" in page.text
        assert "<img src=x>" not in page.text
        assert "\u202e" not in page.text


def test_a_link_survives_signing_in_and_decides_nothing(cast):
    approval, person, browser = propose(cast), cast.reviewer.holder, Client()
    person.set_password("correct horse")
    person.save()
    link = f"{approval.get_absolute_url()}?decision=approve&digest={approval.digest}"

    sign_in = browser.get(link).url
    page = browser.post(sign_in, {"username": "reviewer", "password": "correct horse"}, follow=True)

    assert page.redirect_chain[-1][0] == link
    assert approval.summary in page.text
    assert state_of(approval) == "pending"


def test_a_decision_opens_the_next_item_within_the_filter(cast):
    first, _other, last = (propose(cast, order) for order in ("A-1", "B-2", "A-3"))

    assert press(cast.reviewer, first, query="?q=A-").url == f"{last.get_absolute_url()}?q=A-"
    assert press(cast.reviewer, last, query="?q=A-").url == "/admin/queue/?q=A-"


@pytest.mark.parametrize(
    ("who", "status"), [("requester", 409), ("auditor", 409), ("outsider", 404)]
)
def test_only_a_reviewer_of_the_group_can_press_approve(who, status, cast):
    approval, caller = propose(cast), getattr(cast, who)

    assert 'value="approve"' not in caller.console.get(approval.get_absolute_url()).text
    assert press(caller, approval).status_code == status
    assert state_of(approval) == "pending"


def test_a_rejection_needs_a_reason(cast):
    approval = propose(cast)

    assert "Say why" in press(cast.reviewer, approval, "reject", comment=" ").text
    assert state_of(approval) == "pending"
    press(cast.reviewer, approval, "reject", comment="Duplicate")
    assert state_of(approval) == "rejected"


def test_approving_a_card_that_was_edited_meanwhile_shows_the_new_one(cast):
    approval = propose(cast)
    cast.second.decide({"approval_id": approval.id}, arguments={**REFUND, "amount": 400})

    page = press(cast.reviewer, approval)

    assert "edited after you opened it" in page.text
    assert "Refund ¥400.00" in page.text
    assert state_of(approval) == "pending"


def edit(caller, approval, **typed):
    fields = {"order_id": "A-1001", "amount": "100", "reason": "other", "card": ""} | typed
    form = {f"argument-{name}": value for name, value in fields.items()}
    return caller.console.post(
        f"{approval.get_absolute_url()}edit/", {"digest": approval.digest, **form}
    )


@pytest.mark.parametrize(
    ("amount", "state"), [("80.5", "approved"), (" ８０．５ ", "approved"), ("120", "pending")]
)
def test_an_edit_that_only_lowers_the_amount_approves_it(amount, state, cast):
    approval = propose(cast)

    edit(cast.reviewer, approval, amount=amount)

    assert state_of(approval) == state
    assert Approval.objects.get().call.arguments == {
        **REFUND,
        "amount": float(amount.replace("．", ".")),
        "reason": "other",
    }


@pytest.mark.parametrize(
    ("amount", "error"),
    [("9000", "must be at most 5000"), ("1,5", "The comma in"), ("", "required")],
)
def test_a_bad_edit_keeps_what_was_typed_and_changes_nothing(amount, error, cast):
    approval = propose(cast)

    page = edit(cast.reviewer, approval, amount=amount, card="typed-card").text

    assert error in page
    assert 'value="typed-card"' in page
    assert Approval.objects.get().digest == approval.digest


def test_a_batch_shows_totals_and_leaves_alone_what_changed_since(cast):
    approvals = [propose(cast, f"A-{n}", amount) for n, amount in enumerate([0.1, 0.2, 1000])]
    console = cast.reviewer.console
    review = console.get("/admin/queue/batch/", {"approval": [it.id for it in approvals]}).text
    assert "3 × Issue a refund" in review
    assert ">1,000.30<" in review
    items = re.findall(r'name="item" value="(.*?)"', review)
    cast.second.decide({"approval_id": approvals[1].id}, arguments={"order_id": "A-1", "amount": 9})

    page = console.post(
        "/admin/queue/batch/decide/", {"item": items, "decision": "approve"}, follow=True
    )

    assert [state_of(it) for it in approvals] == ["approved", "pending", "pending"]
    assert "1 approved. 1 needs another vote." in page.text
    assert "Left as it was: Refund ¥9.00" in page.text
    assert [event["via"] for event in events("approval.voted")] == ["batch", "batch"]


def test_a_reviewer_sees_how_an_approved_call_ended(cast, backend):
    backend.on("POST /refunds", {"state": "declined"})
    approval = propose(cast)
    press(cast.reviewer, approval)

    send_queued(approval.call.id)

    for path in ("/admin/", "/admin/queue/", "/admin/queue/decided/"):
        assert '<span class="cs-badge bad">Failed' in cast.reviewer.console.get(path).text
    assert "did not succeed" in cast.reviewer.console.get(approval.get_absolute_url()).text


def test_the_card_warns_when_approving_would_come_to_nothing(cast):
    approval = propose(cast, amount=600)

    def page():
        return cast.third.console.get(approval.get_absolute_url()).text

    assert "would fail" not in page()
    assert "Too few people" not in page()
    for editor, order in ((cast.reviewer, "A-2"), (cast.second, "A-3")):
        editor.decide({"approval_id": approval.id}, arguments={"order_id": order})
    cast.author.post("skills/issue_refund/pause")

    assert "The skill issue_refund is paused" in page()
    assert "Too few people" in page()


def test_emptying_an_optional_field_removes_it(cast):
    edit(cast.reviewer, propose(cast, card="6222"), card="")

    assert "card" not in Approval.objects.get().call.arguments


def test_an_edit_names_only_what_changes_and_may_be_sent_twice(cast):
    approval = propose(cast, reason="late")
    body = {"decision": "approve", "digest": approval.digest, "arguments": {"amount": 60}}

    answers = [cast.reviewer.post(f"approvals/{approval.id}/decisions", body) for _ in range(2)]

    assert [it.json()["state"] for it in answers] == ["approved", "approved"]
    assert answers[1].json()["arguments"] == {**REFUND, "amount": 60, "reason": "late"}
    other = body | {"arguments": {"amount": 50}}
    assert cast.reviewer.post(f"approvals/{approval.id}/decisions", other).status_code == 409
