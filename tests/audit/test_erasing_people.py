"""Marked text is planted on every road. After a person's erasure, no table or file holds it."""

from contextlib import closing
from unittest.mock import patch

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client

from approvals.cards import Card
from approvals.notifications.outbox import mark_failed
from audit.actors import OPERATOR
from audit.erasure import resume_spared, sweep
from skills.calls.models import Call, IdempotencyKey
from skills.calls.proposals import fingerprint, fingerprint_in_format_1
from skills.catalog.definitions.contracts import FILE_ID
from skills.catalog.models import File
from skills.evals.shares import share
from skills.runs.models import Run
from tests.support import workflows
from tests.support.calls import (
    PAY,
    alter,
    deliver,
    draft,
    pass_time,
    propose,
    reconcile,
    refunds_with,
)
from tests.support.cast import events
from tests.support.library import SUPPORT, changed, define
from tests.support.log import audit, days_ago, erase, tables_holding
from tests.support.notifications import Receiver
from tests.support.servers import Answer, calls, says
from tests.support.workflows import draft_step, go_on, start, waiting, work_off, workflow

MARK = "zq7独角兽"
ASK = {"id": "ask", "confirm": {"summary": "Go on?", "by": "reviewer", "reviewers": "finance"}}


def forget(caller):
    assert tables_holding(MARK)
    erasure = erase(person_id=caller.holder.id)
    assert tables_holding(MARK) == set()
    assert audit("verify")
    return erasure


def catch_up():
    resume_spared()
    sweep()


def upload(cast, text=MARK):
    sent = {"file": SimpleUploadedFile(f"{text}.txt", text.encode())}
    headers = {"Authorization": f"Bearer {cast.agent.key}"}
    return Client().post("/api/v1/files", sent, headers=headers).json()["id"]


def take_a_file():
    refunds_with(parameters__properties__proof={"type": "string", "pattern": FILE_ID})


def test_nothing_stays_of_what_was_done_for_a_requester(cast, backend, model):
    take_a_file()
    with closing(Receiver("webhook")) as receiver:
        call = propose(cast, order_id=MARK, proof=upload(cast), once="zq7-key")
        with transaction.atomic(), days_ago(-2):
            mark_failed(receiver.channel, list(receiver.channel.outbox.all()), "refused")
        cast.reviewer.decide(call, arguments={"card_no": MARK})
        cast.reviewer.decide(call, arguments={"amount": 50}, comment=f"Less, for {MARK}")
        backend.on(PAY, Answer({"message": MARK}, 503))
        reconcile(cast.second, deliver(cast, call), "success", f"Paid {MARK}")
    assert events("notification.abandoned")

    backend.on("POST /drafts", {"id": 7})
    backend.on("DELETE /drafts/7", {"text": MARK})
    made = draft(cast, MARK, on_behalf_of="requester", words=MARK).json()
    assert cast.reviewer.post(f"calls/{made['call_id']}/undo").json()["status"] == "success"

    model.will(calls(("remember", {"topic": MARK, "text": MARK})), says(f"Noted, {MARK}"))
    body = {"agent": "support", "input": f"Remember {MARK}"}
    cast.requester.post("runs", body, once="zq7-run")
    work_off()
    run = Run.objects.get()
    share(run, person=cast.requester.holder, step=run.steps.count())

    cast.agent.call(MARK, {"a": MARK}, on_behalf_of="requester")
    cast.agent.call("draft_reply", {"text": MARK}, once="zq7-key", on_behalf_of="requester")
    cast.agent.post("runs", {"agent": MARK, "input": "Hi", "on_behalf_of": "requester"})
    alter(cast.requester, is_active=False)
    assert draft(cast, MARK, on_behalf_of="requester").json()["code"] == "forbidden"

    assert forget(cast.requester).spared == 0
    assert tables_holding("zq7-") == set()


def test_nothing_stays_of_a_requesters_workflow(cast):
    ask = changed(ASK, confirm__summary="${args.region}", confirm__preview={"a": "${args.region}"})
    flow = workflow(draft_step("a", "${args.region}"), ask | {"on_failure": "undo"})
    call = start(cast, flow, arguments={"region": MARK})
    cast.reviewer.decide(waiting(), "reject", comment=MARK)
    assert go_on(cast, call)["code"] == "rejected"
    forget(cast.requester)


@pytest.mark.parametrize("step", [ASK, workflows.PAY])
def test_a_rejection_leaves_no_comment_in_a_workflow_or_the_run_that_called_it(cast, model, step):
    define(workflow(step), changed(SUPPORT, skills=["flow"]))
    model.will(calls(("flow", {})), says(f"They said: {MARK} is away"))
    run = cast.requester.ask("Do the usual thing")
    work_off()
    cast.reviewer.decide(waiting(), "reject", comment=f"{MARK} is away")
    work_off()

    forget(cast.reviewer)

    now = cast.requester.get(f"runs/{run['id']}").json()
    assert (now["input"], now["output"]) == ("Do the usual thing", "They said: •••")
    assert cast.requester.console.get(f"/admin/runs/{run['id']}/").status_code == 200
    assert events("call.accepted")[0]["arguments"] == {"region": "华东"}


@pytest.mark.parametrize("amount", [50, 200])
def test_an_edit_leaves_no_reason_in_a_workflow_or_the_run_that_called_it(cast, model, amount):
    define(workflow(workflows.PAY), changed(SUPPORT, skills=["flow"]))
    model.will(calls(("flow", {})), says(f"They said: {MARK} is away"))
    cast.requester.ask("Do the usual thing")
    work_off()
    edit = cast.reviewer.decide(waiting(), arguments={"amount": amount}, comment=f"{MARK} is away")
    if edit.json()["state"] == "pending":
        cast.second.decide(waiting())
    work_off()
    assert f"“{MARK} is away”" in model.results[-1]["message"]

    forget(cast.reviewer)


def test_a_comment_that_a_later_step_sent_on_goes_once_the_workflow_has_ended(cast, backend):
    flow = workflow(ASK, draft_step("a", "Note: ${steps.ask.comment}"), workflows.PAY)
    call = start(cast, flow)
    cast.reviewer.decide(waiting(), comment=MARK)
    assert erase(person_id=cast.reviewer.holder.id).spared

    go_on(cast, call)
    cast.second.decide(waiting())
    assert go_on(cast, call)["status"] == "success"
    assert backend.got("POST /drafts")[0].json == {"text": f"Note: {MARK}"}
    catch_up()
    assert tables_holding(MARK) == set()


def test_a_finding_leaves_no_comment_in_a_workflow(cast, backend):
    backend.on(PAY, Answer({}, 503))
    call = start(cast, workflow(workflows.PAY))
    cast.reviewer.decide(waiting())
    go_on(cast, call)
    step = {"call_id": Call.objects.get(state="unknown").id}
    pass_time(step, "not_done_after")
    reconcile(cast.second, step, "failed", MARK)
    assert MARK in go_on(cast, call)["message"]
    forget(cast.second)


def test_a_short_comment_is_erased_without_harming_the_same_word_elsewhere(cast):
    call = start(cast, workflow(ASK), arguments={"region": "no"})
    cast.reviewer.decide(waiting(), "reject", comment="no")
    go_on(cast, call)
    erase(person_id=cast.reviewer.holder.id)
    assert "reviewer said no. •••" in cast.agent.result(call)["message"]
    assert Call.objects.get().arguments == {"region": "no"}


@pytest.mark.parametrize("is_an_older_log", [False, True])
@pytest.mark.parametrize("who", ["reviewer", "requester"])
def test_another_card_keeps_no_words_of_an_earlier_call(cast, who, is_an_older_log):
    refunds_with(approval__summary="Refund to ${args.payee}", parameters__properties__payee={})
    earlier = propose(cast, payee=MARK if who == "requester" else "x")
    cast.reviewer.decide(earlier, "reject", comment=MARK if who == "reviewer" else "")
    later = propose(cast, person="colleague", payee="y")
    with patch.object(Card, "for_the_log", Card.as_data if is_an_older_log else Card.for_the_log):
        assert MARK in str(cast.second.get(f"approvals/{later['approval_id']}").json()["card"])
    assert events("approval.viewed")

    forget(getattr(cast, who))

    assert (earlier["call_id"] in str(events("approval.viewed"))) != is_an_older_log


def test_a_refusal_in_an_older_log_is_found_by_the_name_in_its_message(cast):
    draft(cast, MARK, on_behalf_of="nobody")
    Call.objects.update(message=(message := "on_behalf_of names no active person: requester."))
    call = Call.objects.get()
    with transaction.atomic():
        call.trail.record("call.refused", actor=OPERATOR, message=message)
    erase(person_id=cast.requester.holder.id)
    assert (Call.objects.get().is_erased, "arguments" in events("call.refused")[1]) == (True, False)


def test_open_work_keeps_its_files_and_is_erased_when_it_ends(cast, backend):
    take_a_file()
    call = propose(cast, order_id=MARK, proof=upload(cast))
    assert "erases them once" in audit("erase", "--person", "requester")
    draft(cast, "Asked afterwards", on_behalf_of="requester")
    catch_up()
    assert "files" in tables_holding(MARK)

    cast.reviewer.decide(call)
    assert deliver(cast, call)["status"] == "success"
    assert backend.got(PAY)[0].json["order_id"] == MARK
    catch_up()
    assert tables_holding(MARK) == set()
    assert {"audit_payload", "calls_call"} <= tables_holding("Asked afterwards")
    assert audit("verify")


def test_a_file_that_the_agent_also_used_for_someone_else_stays(cast):
    take_a_file()
    file = upload(cast, "prices")
    for amount, person in enumerate(["requester", "colleague"], 1):
        cast.reviewer.decide(propose(cast, person=person, amount=amount, proof=file), "reject")
    erase(person_id=cast.requester.holder.id)
    assert File.objects.count() == 1
    erase(person_id=cast.colleague.holder.id)
    assert tables_holding("prices") == set()


@pytest.mark.parametrize("older", [None, fingerprint, fingerprint_in_format_1])
def test_what_is_kept_of_a_request_tests_no_guess_and_still_knows_a_repeat(cast, backend, older):
    def send(text):
        return draft(cast, text, once="key", on_behalf_of="requester").json()

    first, request = send("Hi"), ["draft_reply", {"text": "Hi"}, "", "requester", ""]
    if older:
        IdempotencyKey.objects.update(request_hash=older(request))
    assert send("Hi")["call_id"] == first["call_id"]
    erase(person_id=cast.requester.holder.id)
    assert tables_holding(fingerprint_in_format_1(request)) == set()
    assert send("Hi")["call_id"] == first["call_id"]
    assert send("Other")["code"] == "idempotency_mismatch"
    assert len(backend.received) == 1
