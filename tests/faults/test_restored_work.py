"""Whatever was open in a backup may have been sent since. None of it goes out by itself."""

import pytest
from django.db import transaction

from approvals import lifecycle
from approvals.models import Approval
from audit.actors import OPERATOR
from config.operations.backups.guards import Doubted, doubt_open_work
from skills.calls import recovery
from skills.calls.models import Call
from tests.support import workflows
from tests.support.calls import (
    DRAFT,
    LOOK,
    PAY,
    answer,
    approved,
    deliver,
    ending,
    pass_time,
    propose,
    reconcile,
)
from tests.support.library import REFUND, connection, define
from tests.support.notifications import Receiver, send
from tests.support.servers import Answer, calls, says
from tests.support.workflows import draft_step, go_on, start, work_off, workflow

UNKNOWN = ("unknown", "outcome_unknown")


@transaction.atomic
def restore():
    return doubt_open_work(actor=OPERATOR)


@pytest.mark.parametrize("state", ["queued", "running"])
def test_an_approved_write_is_unknown_and_holds_its_twins_until_settled(cast, backend, state):
    define(connection(backend, idempotent=True))  # which recovery would otherwise send again
    call = approved(cast)
    Call.objects.update(state=state)

    assert restore() == Doubted(unknown=1)

    recovery.sweep()
    assert ending(deliver(cast, call)) == UNKNOWN
    assert propose(cast)["code"] == "held"
    assert reconcile(cast.second, call, "success").json()["status"] == "success"
    assert backend.received == []


def test_a_waiting_write_needs_every_vote_again(cast, backend):
    call = propose(cast, amount=900)
    cast.reviewer.decide(call)
    earlier = Approval.objects.get().digest

    assert restore() == restore() == Doubted(approvals=1)

    assert Approval.objects.get().summary.count("Restored from a backup") == 1
    assert answer(cast.second.decide(call, digest=earlier)) == (409, "stale_digest")
    assert cast.second.decide(call).json()["state"] == "pending"
    assert cast.reviewer.decide(call).json()["state"] == "approved"
    assert ending(deliver(cast, call)) == ("success", "ok")
    assert len(backend.got(PAY)) == 1


def test_asking_afresh_does_not_bless_a_changed_address(cast, backend):
    call = propose(cast)
    define(connection(backend, base_url=f"{backend.url}/elsewhere"))
    Call.objects.update(created_at=Approval.objects.get().expires_at)  # leaves only the digest
    restore()

    cast.reviewer.decide(call)

    assert "The digest does not match" in deliver(cast, call)["message"]
    assert backend.received == []


@pytest.mark.parametrize("end", ["expired", "rejected", "refused by the backend"])
def test_nobody_is_told_that_a_waiting_write_was_never_sent(cast, backend, end):
    call = propose(cast)
    restore()

    if end == "expired":
        pass_time(call, "expires_at")
        lifecycle.sweep()
    elif end == "rejected":
        cast.reviewer.decide(call, "reject", comment="It was paid on Monday.")
    else:
        backend.on(PAY, Answer({"code": "already_refunded"}, 409))
        cast.reviewer.decide(call)

    assert ending(deliver(cast, call)) == UNKNOWN
    assert propose(cast)["code"] == "held"


def test_cancelling_a_restored_run_still_withdraws_its_approval(cast, model):
    model.will(calls(("issue_refund", REFUND)))
    run = cast.requester.ask("Refund it")
    work_off()
    restore()

    cast.requester.post(f"runs/{run['id']}/cancel")

    assert (Approval.objects.get().state, Call.objects.get().state) == ("cancelled", "unknown")


def test_a_run_goes_on_reading_but_asks_before_it_writes(cast, backend, model):
    model.will(
        calls(("list_pending_refunds", {"region": "华东"})),
        calls(("draft_reply", {"text": "Sorry"})),
        says("Drafted."),
    )
    run = cast.requester.ask("Apologise")

    assert restore() == Doubted(runs=1)

    work_off()
    assert "restored from a backup" in cast.requester.run_when(run, "needs_attention")["message"]
    assert [it.operation for it in backend.received] == [LOOK]
    cast.requester.post(f"runs/{run['id']}/continue")
    work_off()
    cast.requester.run_when(run, "succeeded")
    assert len(backend.got(DRAFT)) == 1


@pytest.mark.parametrize(
    ("waits", "unknown"),
    [(workflows.PAY, 2), ({"id": "ok", "confirm": {"summary": "Go on?"}}, 1)],
    ids=["for an approval", "for a confirmation"],
)
def test_a_workflow_takes_no_further_step_and_undoes_none(cast, backend, waits, unknown):
    call = start(cast, workflow(draft_step("first"), waits, draft_step("last", "Done")))

    assert restore() == Doubted(unknown=unknown)

    assert ending(go_on(cast, call)) == UNKNOWN
    assert Approval.objects.get().state == "cancelled"
    assert reconcile(cast.second, call, "success").json()["status"] == "success"
    work_off()
    assert [it.operation for it in backend.received] == [DRAFT]


def test_a_waiting_write_tells_its_agent_and_its_reviewers_that_it_may_be_sent(cast, backend):
    chat, call = Receiver("shared"), propose(cast)
    restore()
    send()
    chat.close()

    assert "may have been sent" in cast.agent.get(f"calls/{call['call_id']}").json()["message"]
    assert "Nothing was sent" not in cast.reviewer.console.get(page_of(call)).text
    assert "Restored from a backup" in chat.text

    backend.close()
    cast.reviewer.decide(call)
    message = deliver(cast, call)["message"]
    assert ("could not be reached" in message, "Nothing was sent" in message) == (True, False)


def page_of(call):
    return Call.objects.get(pk=call["call_id"]).get_absolute_url()


@pytest.mark.parametrize("road", ["REST", "console"])
def test_a_change_is_undone_only_by_someone_who_has_checked_that_it_stands(cast, backend, road):
    call = cast.agent.call("draft_reply", {"text": "Sorry"}).json()
    restore()

    def undo(**more):
        if road == "REST":
            cast.reviewer.post(f"calls/{call['call_id']}/undo", {"again": True, **more})
        else:
            cast.reviewer.console.post(f"{page_of(call)}undo/", more)
        return len(backend.received) - 1

    assert "may have been undone" in cast.agent.get(f"calls/{call['call_id']}").json()["message"]
    assert 'name="still_stands"' in cast.reviewer.console.get(page_of(call)).text
    assert [undo(), undo(still_stands=True), undo(), undo(still_stands=True)] == [0, 1, 1, 1]


def test_a_run_does_not_say_that_nothing_was_changed(cast, model):
    model.will(says("Done."))
    run = cast.requester.ask("Apologise")
    restore()
    work_off()

    message = cast.requester.run_when(run, "succeeded")["message"]
    assert ("may have made changes" in message, "othing" in message) == (True, False)


def test_the_answer_to_an_open_question_leads_to_no_write_unseen(cast, backend, model):
    model.will(calls(("ask_user", {"question": "Which?"})), calls(("draft_reply", {"text": "A"})))
    run = cast.requester.ask("Apologise")
    work_off()
    cast.requester.run_when(run, "waiting_input")
    restore()

    cast.requester.post(f"runs/{run['id']}/reply", {"input": "The first"})
    work_off()

    assert "restored from a backup" in cast.requester.run_when(run, "needs_attention")["message"]
    assert backend.received == []


def test_a_workflow_that_had_not_begun_may_have_run_all_the_same(cast, backend):
    call = start(cast, workflow(workflows.PAY, risk="high"))
    assert call["status"] == "needs_confirmation"
    restore()
    cast.reviewer.decide(call)
    go_on(cast, call)

    step = Call.objects.get(entrance="step")
    assert step.approval.summary.startswith("Restored from a backup")
    cast.reviewer.decide({"approval_id": step.approval_id}, "reject", comment="Paid already.")
    assert Call.objects.get(pk=step.pk).state == "unknown"
