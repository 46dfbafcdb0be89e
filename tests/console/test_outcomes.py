"""What people learn after a decision: on Today, in Decided, on a call's page and on a run's."""

import re
from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.lifecycle import sweep
from approvals.models import Approval, UnseenOutcome
from skills.calls.companions import run_check
from skills.calls.models import Call
from skills.catalog.models import Skill
from skills.runs.models import Run
from skills.workflows.models import Move
from tests.support import library
from tests.support.calls import (
    BY_ORDER,
    DRAFT,
    PAID,
    PAY,
    alter,
    approved,
    deliver,
    lose_answer,
    pass_time,
    pay,
    propose,
    reconcile,
    refunds_with,
)
from tests.support.library import ISSUE_REFUND, REFUND, SUPPORT, changed, define
from tests.support.servers import Answer, calls, says
from tests.support.workflows import PAY as PAY_STEP
from tests.support.workflows import draft_step, go_on, start, waiting, work_off, workflow

DECLINED = Answer({"code": "already_refunded"}, 409)
CONFIRM = {"id": "ok", "confirm": {"summary": "Go on?", "by": "requester"}}
BADGE = re.compile(r'<span class="cs-badge \w+">([^<]+)</span>')


def page(person, path):
    response = person.console.get(f"/admin/{path}")
    assert response.status_code == 200
    return response.text


def unseen(person):
    """That part of Today."""
    found = re.search(r'<form id="unseen".*?</form>', page(person, ""), re.S)
    return found[0] if found else ""


def fail(cast, backend, **arguments):
    backend.on(PAY, DECLINED, PAID)
    return pay(cast, **arguments)


def stop(cast, **arguments):
    call = approved(cast, **arguments)
    cast.admin.post("skills/issue_refund/pause", {"reason": "Audit"})
    deliver(cast, call)
    cast.admin.post("skills/issue_refund/resume")
    assert not Skill.objects.get(name="issue_refund").paused


def test_a_failure_stays_on_today_for_each_approver_until_they_open_it(cast, backend):
    call = propose(cast, amount=600)
    cast.reviewer.decide(call), cast.second.decide(call)
    backend.on(PAY, DECLINED, PAID)
    deliver(cast, call)
    for number in range(5):
        pay(cast, order_id=f"B-{number}")

    assert BADGE.findall(unseen(cast.reviewer)) == ["Failed"]
    assert "The order was refunded before." in unseen(cast.reviewer)
    assert cast.reviewer.console.get("/admin/counts/").json()["admin:index"] == 1
    assert not unseen(cast.third)

    page(cast.reviewer, f"calls/{call['call_id']}/")
    assert (unseen(cast.reviewer), bool(unseen(cast.second))) == ("", True)
    page(cast.second, f"queue/{call['approval_id']}/")
    assert not unseen(cast.second)


def test_today_keeps_what_was_stopped_or_is_unknown_but_not_what_was_called_off(cast, backend):
    stop(cast, order_id="A-1")
    lose_answer(cast, backend, order_id="A-2")
    cast.agent.post(f"calls/{approved(cast, order_id='A-3')['call_id']}/cancel")
    cast.reviewer.decide(call := propose(cast, order_id="A-4", amount=600))
    cast.second.decide(call, "reject", comment="No")

    assert BADGE.findall(unseen(cast.reviewer)) == ["Stopped before sending", "Outcome unknown"]
    alter(cast.reviewer, groups=[])
    assert not unseen(cast.reviewer)


def test_dismissing_takes_only_ones_own_and_only_what_the_page_showed(cast, backend):
    lost = lose_answer(cast, backend)
    shown = UnseenOutcome.objects.get().id
    cast.second.console.post("/admin/seen/", {"seen": f"{shown} \0"})
    assert BADGE.findall(unseen(cast.reviewer)) == ["Outcome unknown"]

    pass_time(lost, "not_done_after")
    reconcile(cast.second, lost, "failed")
    cast.reviewer.console.post("/admin/seen/", {"seen": shown})
    assert BADGE.findall(unseen(cast.reviewer)) == ["Not done"]

    [shown] = re.findall(r'name="seen" value="(\w+)"', unseen(cast.reviewer))
    assert cast.reviewer.console.post("/admin/seen/", {"seen": shown}).url == "/admin/"
    assert not unseen(cast.reviewer)


def test_nothing_is_kept_of_a_write_found_to_be_done_nor_for_whoever_settled_it(cast, backend):
    done, not_done = (lose_answer(cast, backend, order_id=it) for it in ("A-1", "A-2"))
    pass_time(not_done, "not_done_after")
    reconcile(cast.second, done, "success"), reconcile(cast.reviewer, not_done, "failed")
    assert not unseen(cast.reviewer)


def test_whoever_confirmed_a_workflow_hears_of_an_unknown_step_and_of_its_end(cast, backend):
    backend.on(DRAFT, {"id": 7}, Answer({}, 503))
    start(cast, workflow(CONFIRM, draft_step("one"), draft_step("two", "Again")))
    cast.requester.decide(waiting())
    work_off()
    assert BADGE.findall(unseen(cast.requester)) == ["Outcome unknown"]

    step = {"call_id": Call.objects.get(state="unknown").id}
    pass_time(step, "not_done_after")
    reconcile(cast.reviewer, step, "failed", "No such draft")
    work_off()

    assert BADGE.findall(unseen(cast.requester)) == ["Part done"]
    assert BADGE.findall(page(cast.requester, "queue/decided/?outcome=failed")) == ["Part done"]
    assert "Go on?" not in page(cast.requester, "queue/decided/?outcome=succeeded")
    whole = page(cast.requester, f"calls/{Call.objects.get(skill_name='flow').id}/")
    assert "“No such draft”. reviewer settled it on" in whole


def test_a_confirmer_who_may_not_open_the_workflow_learns_only_how_it_ended(cast, backend):
    backend.on(DRAFT, Answer({"message": "PRIVATE"}, 400))
    legal = {"id": "ok", "confirm": {"summary": "Go on?", "reviewers": "legal"}}
    start(cast, workflow(legal, draft_step("one"), approval={"reviewers": "finance"}))
    cast.outsider.decide(approval := waiting())
    work_off()

    told = unseen(cast.outsider)
    assert ("Go on?" in told, BADGE.findall(told)) == (True, ["Failed"])
    assert f"/admin/queue/{approval['approval_id']}/" in told
    assert "PRIVATE" not in told + page(cast.outsider, f"queue/{approval['approval_id']}/")


def test_decided_is_filtered_by_outcome(cast, backend):
    pay(cast, order_id="succeeded"), fail(cast, backend, order_id="failed")
    stop(cast, order_id="stopped"), lose_answer(cast, backend, order_id="unknown")
    cast.reviewer.decide(propose(cast, order_id="rejected"), "reject", comment="No")
    pass_time(propose(cast, order_id="expired"), "expires_at")
    sweep()
    approved(cast, order_id="under_way")

    for it in ("succeeded", "failed", "stopped", "unknown", "rejected", "expired", "under_way"):
        listed = page(cast.reviewer, f"queue/decided/?outcome={it}")
        assert re.findall(r"for order (\w+)", listed) == [it]
    assert "Nothing matches" in page(cast.reviewer, "queue/decided/?outcome=nonsense")


def test_decided_lists_as_part_done_the_workflows_of_which_a_change_still_stands(cast, backend):
    refused = Answer({}, 400)
    backend.on(DRAFT, refused, {"id": 7}, refused, {"id": 8}, {"id": 9})
    ids = []
    for text in ("Nothing done", "Part done", "All done"):
        flow = workflow(CONFIRM, draft_step("one", text), draft_step("two", f"{text}, again"))
        call = start(cast, flow)
        cast.requester.decide(approval := waiting())
        go_on(cast, call)
        ids.append(approval["approval_id"])

    listed = page(cast.requester, "queue/decided/?outcome=part_done")
    assert (BADGE.findall(listed), re.findall(r"queue/(appr_\w+)", listed)) == (
        ["Part done"],
        [ids[1]],
    )

    backend.on("DELETE /drafts/7", {})
    step = Call.objects.get(skill_name="draft_reply", data={"id": 7})
    cast.requester.console.post(f"/admin/calls/{step.id}/undo/")
    assert "Nothing matches" in page(cast.requester, "queue/decided/?outcome=part_done")


def test_to_settle_a_reviewer_sees_the_check_and_the_other_calls_and_then_who_did(cast, backend):
    refunds_with(check=BY_ORDER | {"done_when": "result.state == 'paid'"})
    backend.on("GET /refunds/A-1001", {"state": "paid", "receipt": "R-EARLIER"})
    pay(cast, amount=30)
    call = lose_answer(cast, backend)
    path = f"calls/{call['call_id']}/"
    assert "What the check found" not in page(cast.reviewer, path)  # it has only its baseline
    backend.on("GET /refunds/A-1001", {"state": "paid", "receipt": "R-LATER"})
    run_check(Call.objects.get(pk=call["call_id"]))

    shown = page(cast.reviewer, path)
    assert re.search("another call may have made it.*R-LATER.*before the.*R-EARLIER", shown, re.S)
    assert re.search("Other calls on A-1001.*Refund ¥30.00", shown, re.S)
    assert "R-LATER" not in page(cast.requester, path)

    reconcile(cast.second, call, "success", "It is in the bank's statement")
    said = r"statement”\. second settled it on \d{4}-\d\d-\d\d \d\d:\d\d"
    for where in (path, f"queue/{call['approval_id']}/"):
        assert re.search(said, page(cast.reviewer, where))


def test_after_a_backends_message_a_warning_is_still_in_the_viewers_language(cast, backend):
    refunds_with(check=BY_ORDER)
    backend.on("GET /refunds/A-1001", Answer({"message": "没有退款"}, 404))
    url = f"/admin/calls/{lose_answer(cast, backend)['call_id']}/check/"

    shown = cast.reviewer.console.post(url, follow=True, headers={"Accept-Language": "zh"}).text

    assert "没有退款" in shown
    assert "The backend" not in shown.partition("<pre")[0]


def run_asking(cast, model, *tools):
    model.will(calls(*tools), says("That is all."))
    run = cast.requester.ask("Please")
    work_off()
    return f"runs/{run['id']}/"


def test_a_waiting_run_names_the_group_and_the_deadline(cast, model):
    shown = page(
        cast.requester, run_asking(cast, model, ("issue_refund", REFUND | {"amount": 600}))
    )
    deadline = Approval.objects.get().expires_at
    assert "Waiting for a reviewer in finance." in shown
    assert f"It expires on {deadline:%Y-%m-%d %H:%M}" in shown
    assert "0 of 2 votes" in shown
    assert "/confirm/" not in shown


def test_the_time_that_a_workflow_waits_for_people_is_not_its_runs_work(cast, backend, model):
    define(workflow(CONFIRM, draft_step("one")), changed(SUPPORT, skills=["flow"]))
    run_asking(cast, model, ("flow", {}))
    an_hour_ago = timezone.now() - timedelta(hours=1)
    Call.objects.update(created_at=an_hour_ago, sent_at=an_hour_ago)
    Move.objects.update(created_at=an_hour_ago)

    cast.requester.decide(waiting())
    work_off()

    assert Call.objects.get(skill_name="flow").duration_ms >= 3_600_000
    assert Run.objects.get().state == "succeeded"


def test_a_card_warns_while_a_changed_address_would_stop_its_call(cast, backend):
    card = f"queue/{propose(cast)['approval_id']}/"
    define(library.connection(backend, base_url=f"{backend.url}/elsewhere"))
    assert "address has changed since it was asked" in page(cast.reviewer, card)
    define(library.connection(backend))
    assert "it would fail" not in page(cast.reviewer, card)


def test_a_run_is_confirmed_on_its_page_however_deep_the_wait_is(cast, backend, model):
    inner = workflow(CONFIRM, PAY_STEP, name="inner")
    outer = workflow({"id": "go", "skill": "inner", "with": {}})
    own = changed(ISSUE_REFUND, approval={"by": "requester"})
    define(own, inner, outer, changed(SUPPORT, skills=["flow", "list_pending_refunds"]))
    other = run_asking(cast, model, ("list_pending_refunds", {"region": "华东"}))
    path = run_asking(cast, model, ("flow", {}))

    for _wait in ("the confirm step", "the refund"):
        assert "Waiting for requester to confirm." in page(cast.auditor, path)
        form = r'action="(\S+/confirm/\w+/)".*?name="digest" value="(\w+)"'
        url, digest = re.search(form, page(cast.requester, path), re.S).groups()
        ballot = {"decision": "approve", "digest": digest}
        assert cast.requester.console.post(url.replace(path, other), ballot).status_code == 404
        assert cast.requester.console.post(url, ballot).status_code == 302
        work_off()

    assert BADGE.findall(page(cast.requester, path))[0] == "Done"


def test_runs_says_what_came_of_each_without_a_query_for_each(cast, backend, model):
    def refund(order, decision, *more, **arguments):
        run_asking(cast, model, ("issue_refund", REFUND | {"order_id": order} | arguments), *more)
        if decision == "expire":
            pass_time(waiting(), "expires_at")
            sweep()
        elif decision:
            cast.reviewer.decide(waiting(), decision, comment="Why")
        work_off()

    def listed():
        with CaptureQueriesContext(connection) as queries:
            badges = BADGE.findall(page(cast.requester, "runs/"))
        return badges[::-1], len(queries)

    refund("A-1", "reject", ("draft_reply", {"text": "One"}))
    _badges, few = listed()
    refund("A-2", "approve"), refund("A-3", "reject"), refund("A-4", "expire")
    refund("A-5", "", amount=9000)
    run_asking(cast, model, ("list_pending_refunds", {"region": "华东"}))
    path = run_asking(cast, model, ("draft_reply", {"text": "Two"}), ("issue_refund", REFUND))
    cast.requester.console.post(f"/admin/{path}cancel/", follow=True)

    badges, many = listed()
    assert badges == [
        *("Part done", "Done", "Rejected", "Expired", "Refused", "Answered"),
        "Cancelled, after making changes",
    ]
    assert many <= few


def test_a_confirmation_does_not_say_that_its_text_is_sent(cast):
    preview = {"Reply": "We are sorry that it broke"}
    start(cast, workflow({"id": "ok", "confirm": CONFIRM["confirm"] | {"preview": preview}}))
    confirmation = page(cast.requester, f"queue/{waiting()['approval_id']}/")
    assert ("it broke" in confirmation, "as it is sent" in confirmation) == (True, False)

    define(SUPPORT)
    call = propose(cast, order_id="the one that broke")
    assert "as it is sent" in page(cast.reviewer, f"queue/{call['approval_id']}/")
