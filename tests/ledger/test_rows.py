"""One row for each call: who approved it, what was sent, and how it really ended."""

from importlib import import_module

from django.db import connection, transaction

from approvals.models import Vote
from countersign.sql import execute
from skills.calls.models import Call, locked_call
from skills.calls.settlements import note_late_answer
from skills.calls.verdicts import Verdict
from skills.ledger import entries
from skills.ledger.models import Entry, Stale
from skills.ledger.rows import rows_of
from tests.support.calls import (
    BY_ORDER,
    alter,
    deliver,
    draft,
    look,
    lose_answer,
    pass_time,
    pay,
    propose,
    reconcile,
    refunds_with,
)
from tests.support.ledger import book, check_every_row, ids, ledger, row_of, total
from tests.support.library import DRAFT_REPLY, changed, define
from tests.support.log import erase, tables_holding
from tests.support.policy import Shop, given_by, small, with_policy
from tests.support.servers import Answer
from tests.support.workflows import PAY, go_on, read, start, waiting, workflow

AMOUNT = {"properties": {"amount": {"type": "number"}}, "required": ["amount"]}
PAY_IT = PAY | {"with": {"order_id": "A-1001", "amount": "${args.amount}"}}


def paid_by_two(cast, **arguments):
    call = propose(cast, **arguments)
    cast.reviewer.decide(call), cast.second.decide(call)
    return deliver(cast, call)


def test_refunds_above_500_with_their_approvers_and_total(cast):
    pay(cast, amount=500)
    paid = [paid_by_two(cast, order_id=f"A-{it}", amount=it) for it in (500.1, 1200.2)]
    cast.third.decide(rejected := propose(cast, amount=900), "reject")
    waits = propose(cast, amount=901)
    look(cast)

    asked = {"skill": "issue_refund", "where": "amount>500", "period": "this_month"}
    found = ledger(cast, status="success", sum="amount", order="oldest", **asked)

    assert [it["call_id"] for it in found["results"]] == [it["call_id"] for it in paid]
    assert (found["totals"]["count"], str(found["totals"]["sum"]["amount"])) == (2, "1700.3")
    row = found["results"][0]
    assert row["arguments"] == {
        "order_id": "A-500.1",
        "amount": row["in_total"]["number"],
        "reason": "other",
    }
    said = [row[it] for it in ("skill", "version", "agent", "requester", "approvers", "code")]
    assert said == ["issue_refund", "1.0.0", "support", "requester", ["reviewer", "second"], "ok"]
    totals = ledger(cast, sum="amount", **asked)["totals"]
    assert (totals["count"], totals["not_done"], totals["sum"]) == (4, 2, found["totals"]["sum"])
    for call in (rejected, waits):
        row, result = row_of(cast, call), cast.agent.result(call)
        assert (row["status"], row["code"]) == (result["status"], result["code"])
        assert ids(cast, status=row["status"]) == [call["call_id"]]
    assert row_of(cast, rejected)["rejected_by"] == "third"


def test_an_edit_is_shown_and_drops_the_votes_before_it(cast):
    call = propose(cast, amount=900)
    cast.reviewer.decide(call)
    assert row_of(cast, call)["approvers"] == []
    cast.second.decide(call, arguments={"amount": 400})
    deliver(cast, call)

    row = row_of(cast, call)

    assert (row["approvers"], row["arguments"]["amount"]) == (["second"], 400)
    assert row["edit"] == {"by": ["second"], "before": {"amount": 900}}
    assert (ids(cast, approver="reviewer"), ids(cast, where="amount>500")) == ([], [])


def test_only_the_votes_of_those_who_could_decide_then_are_counted(cast):
    call = propose(cast, amount=900)
    cast.reviewer.decide(call), alter(cast.reviewer, groups=["legal"])
    cast.second.decide(call), cast.third.decide(call), deliver(cast, call)
    alter(cast.reviewer, groups=["finance"]), alter(cast.second, is_active=False)

    assert row_of(cast, call)["approvers"] == ["second", "third"]
    assert ids(cast, approver="second") == [call["call_id"]]

    Vote.objects.update(dropped=False)  # as an earlier release left them
    assert len(ids(cast, approver="reviewer")) == 1
    migration = import_module("skills.ledger.migrations.0002_follow_the_calls")
    with connection.cursor() as cursor:
        cursor.execute(migration.DROP_VOTES_THAT_DID_NOT_COUNT)
    assert (ids(cast, approver="reviewer"), len(ids(cast, approver="second"))) == ([], 1)


def test_a_covered_call_names_its_standing_approval_and_hides_its_facts(cast, shop):
    given_by(cast, cast.reviewer)
    call = small(cast)

    [row] = ledger(cast, standing="small")["results"]

    assert (row["call_id"], row["status"], row["approvers"]) == (call["call_id"], "success", [])
    assert row["standing"] == {"name": "small", "given_by": ["reviewer"]}
    assert ids(cast) == [call["call_id"]]
    assert [it["entrance"] for it in ledger(cast, include="lookups")["results"]].count("fact") == 1
    assert check_every_row(sum="order_id").in_part == 0


def test_previews_and_tries_are_hidden_unless_asked_for(cast, backend):
    refunds_with(preview=BY_ORDER)
    backend.on("GET /refunds/A-1001", {})
    call = propose(cast)
    cast.reviewer.console.get(f"/admin/queue/{call['approval_id']}/")
    Call.objects.filter(pk=look(cast).json()["call_id"]).update(mode="try")

    counts = [len(ids(cast, include=it)) for it in ("", "lookups", "tries", "all")]

    assert counts == [1, 2, 2, 3]


def test_an_unknown_outcome_is_apart_until_it_is_settled_and_again_if_overturned(cast, backend):
    done, lost = (lose_answer(cast, backend, order_id=f"A-{it}", amount=it) for it in (10, 20))
    totals = ledger(cast, sum="amount")["totals"]
    assert (totals["sum"], totals["unknown"]) == (
        {"amount": 0},
        {"count": 2, "sum": {"amount": 30}},
    )

    pass_time(lost, "not_done_after")
    reconcile(cast.second, done, "success"), reconcile(cast.third, lost, "failed")
    said = [[row_of(cast, it)[name] for name in ("code", "settled_by")] for it in (done, lost)]
    assert (said, total(cast)) == ([["ok", "second"], ["not_done", "third"]], 10)

    with transaction.atomic():
        note_late_answer(locked_call(lost["call_id"]), Verdict("succeeded", "ok", ""), lease=1)
    row = row_of(cast, lost)
    assert (row["status"], row["overturned"], row["settled_by"]) == ("unknown", True, None)


def test_a_call_its_undo_and_its_redo_count_once_or_not_at_all(cast):
    back = {"skill": "draft_reply", "with": {"text": "${args.text}"}}
    define(changed(DRAFT_REPLY, undo=back))
    call = draft(cast, "70", on_behalf_of="requester").json()
    draft(cast, "5")
    undo = cast.requester.post(f"calls/{call['call_id']}/undo").json()

    for asked in ({}, {"skill": "draft_reply"}):
        totals = ledger(cast, sum="text", **asked)["totals"]
        assert (totals["sum"], totals["undone"]["sum"]) == ({"text": 5}, {"text": 70})
        assert totals["uncounted"]["repeated"] == 1
    assert (row_of(cast, call)["status"], ids(cast, ending="undone")) == (
        "success",
        [call["call_id"]],
    )

    assert cast.requester.post(f"calls/{undo['call_id']}/undo").json()["status"] == "success"
    assert total(cast, "text") == total(cast, "text", skill="draft_reply") == 75


def test_a_workflow_and_its_steps_count_once_at_what_was_sent(cast, backend):
    backend.on("GET /quote", {})
    quote = {"id": "quote", "skill": "quote", "with": {"amount": "${args.amount}"}}
    confirm = {"id": "ok", "confirm": {"summary": "Go on?", "reviewers": "legal"}}
    flow = workflow(quote, confirm, PAY_IT, parameters=AMOUNT)
    call = start(cast, read("quote", amount="number"), flow, arguments={"amount": 300})
    cast.outsider.decide(waiting()), go_on(cast, call)
    cast.reviewer.decide(waiting(), arguments={"amount": 250})
    assert go_on(cast, call)["status"] == "success"

    found = ledger(cast, sum="amount", group="skill")

    assert (found["totals"]["sum"], found["totals"]["uncounted"]["repeated"]) == (
        {"amount": 250},
        2,
    )
    parts = {it["skill"]: it["in_total"]["part"] for it in found["results"]}
    assert parts == {"flow": "repeated", "quote": "repeated", "issue_refund": "counted"}
    assert [total(cast, skill=it) for it in ("flow", "issue_refund")] == [250, 250]
    row = row_of(cast, call)
    assert (row["approvers"], row["edit"]) == (
        ["outsider"],
        {"by": ["reviewer"], "before": {"amount": 300}},
    )


def test_a_workflow_that_is_part_done_says_so(cast, backend):
    backend.on("GET /quote", Answer({}, 404))
    flow = workflow(PAY_IT, {"id": "quote", "skill": "quote"}, parameters=AMOUNT)
    call = start(cast, read("quote"), flow, arguments={"amount": 300})
    cast.reviewer.decide(waiting())
    result = go_on(cast, call)

    row = row_of(cast, call)

    assert (row["status"], row["code"], row["part_done"]) == ("failed", result["code"], True)
    totals = ledger(cast, skill="flow", sum="amount")["totals"]
    assert (total(cast), totals["sum"], totals["unknown"]["count"]) == (300, {"amount": 0}, 1)


def test_erased_work_keeps_its_row_and_nothing_of_its_content(cast, backend):
    call = pay(cast, order_id="ORDER-77123", amount=123.45)
    assert len(ids(cast, where="order_id=ORDER-77123")) == 1
    assert "ledger_entry" in tables_holding("order-77123")

    erase(person_id=cast.requester.holder.id)

    assert tables_holding("order-77123") == set()
    entry = Entry.objects.get()
    assert (entry.marks, entry.number0, entry.key0) == ([], None, None)
    found = ledger(cast, skill="issue_refund", status="success", approver="reviewer", sum="amount")
    [row] = found["results"]
    assert (row["call_id"], row["erased"], row["arguments"]) == (call["call_id"], True, {})
    assert found["totals"]["uncounted"] == {"count": 1, "erased": 1, "no_number": 0, "repeated": 0}
    found = ledger(cast, where="amount>100")
    assert found["results"] == []
    assert found["warnings"][0].endswith("erased or masked: 1.")


def test_erasing_a_reviewer_changes_no_row(cast, backend):
    edited = propose(cast, amount=90)
    cast.reviewer.decide(edited, arguments={"amount": 80}), deliver(cast, edited)
    reconcile(cast.reviewer, lose_answer(cast, backend), "success")
    before = ledger(cast, sum="amount", status="success")

    erase(person_id=cast.reviewer.holder.id)

    assert ledger(cast, sum="amount", status="success") == before
    assert before["totals"]["sum"] == {"amount": 180}


def test_a_ledger_that_is_behind_refuses_to_answer(cast, monkeypatch):
    book(cast, *({"amount": it} for it in range(4)))
    monkeypatch.setattr(entries, "BATCH", 1), monkeypatch.setattr(entries, "PATIENCE_SECONDS", 0)

    response = cast.auditor.get("audit/calls", sum="amount")

    assert (response.status_code, response["Retry-After"]) == (503, "1")
    assert f"has {Stale.objects.count()} changes to go" in response.json()["message"]
    assert "catching up" in cast.auditor.console.get("/admin/ledger/").text
    while not entries.sweep():
        pass
    assert total(cast) == 6


def test_a_fact_that_joins_its_call_while_it_is_being_read_is_read_with_it(
    cast, backend, monkeypatch
):
    Shop(backend)
    with_policy()
    call_id = propose(cast)["call_id"]
    facts = Call.objects.filter(entrance="fact")
    facts.update(parent=None)

    def execute_and_link(*statement):
        found = execute(*statement)
        facts.update(parent=call_id)
        return found

    monkeypatch.setattr("skills.ledger.rows.execute", execute_and_link)

    assert rows_of([facts.get().id]).keys() == {facts.get().id, call_id}
