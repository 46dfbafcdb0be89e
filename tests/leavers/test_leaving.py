"""When someone leaves, nothing of theirs waits unseen, and no erasure is done before it is."""

from importlib import import_module
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from accounts.models import Person
from accounts.people import synchronise_person
from approvals.models import Approval
from audit import erasure
from audit.actors import OPERATOR
from audit.models import Erasure
from audit.proof.seals import seal
from config.operations.backups.guards import guard_if_put_back
from countersign.errors import Refused
from skills.calls.models import UNSETTLED, Call
from skills.leavers.withdrawals import offboard, sweep
from skills.runs.models import Run
from tests.support import workflows
from tests.support.calls import (
    PAID,
    PAY,
    alter,
    answer,
    approved,
    deliver,
    draft,
    ending,
    lose_answer,
    propose,
    reconcile,
    refunds_with,
)
from tests.support.cast import events, together
from tests.support.forms import Form, admin_url
from tests.support.library import REFUND, SUPPORT, changed, define
from tests.support.locks import locking
from tests.support.log import audit, erase, tables_holding
from tests.support.policy import GET_ORDER, ask_to_publish, given_by, text_of
from tests.support.servers import calls
from tests.support.snapshots import all_tables, put_back, rows_of
from tests.support.workflows import draft_step, go_on, work_off, workflow

MARK = "zq7独角兽"
ASK = {"id": "ask", "confirm": {"summary": "Go on with ${args.region}?"}}


def url_of(caller):
    return f"/admin/leavers/{caller.holder.id}/"


def leave(cast, caller, **typed):
    Form(cast.admin, url_of(caller)).submit(**typed)
    return text_of(cast.admin, url_of(caller))


def command(*arguments):
    call_command("offboard", *arguments, stdout=(printed := StringIO()))
    return printed.getvalue()


def let_the_scheduler_run():
    sweep(), work_off(), erasure.resume_spared(), erasure.sweep()


def start_flow(cast, *steps):
    define(workflow(*steps), changed(SUPPORT, skills=[*SUPPORT["skills"], "flow"]))
    return go_on(cast, cast.agent.call("flow", {"region": MARK}, on_behalf_of="requester").json())


def open_all_kinds_of_work(cast, backend, model):
    unknown = lose_answer(cast, backend, order_id=f"{MARK}-1")
    model.will(
        calls(("issue_refund", REFUND | {"order_id": f"{MARK}-2"})),
        calls(("ask_user", {"question": f"Which {MARK}?"})),
    )
    for _run in range(2):
        cast.requester.ask(f"Help {MARK}"), work_off()
    start_flow(cast, draft_step("a", "${args.region}"), ASK, workflows.PAY)
    propose(cast, order_id=f"{MARK}-3"), approved(cast, order_id=f"{MARK}-4")
    return unknown


def test_one_page_lists_withdraws_and_erases_once_the_rest_has_ended(cast, backend, model):
    unknown = open_all_kinds_of_work(cast, backend, model)
    anothers = propose(cast, person="colleague")
    before = text_of(cast.admin, url_of(cast.requester))
    assert "Withdrawn when they are switched off 7" in before
    assert "must end first 1" in before
    assert "settle it: reviewer, second, third." in before
    assert "API keys that are revoked: 1." in before
    assert MARK not in before
    for page in (before, text_of(cast.admin, "/admin/retention/")):
        assert "the ledger can no longer add them up" in page

    leave(cast, cast.requester, erases="on")

    assert Approval.objects.get(state="pending").id == anothers["approval_id"]
    assert {it.state for it in Run.objects.all()} == {"cancelled"}
    assert {it["actor"]["name"] for it in events("approval.cancelled")} == {"admin"}
    let_the_scheduler_run()
    still_open = Call.objects.filter(state__in=UNSETTLED).values_list("pk", flat=True)
    assert {*still_open} == {unknown["call_id"], anothers["call_id"]}
    assert (len(backend.got(PAY)), len(model.received)) == (1, 2)
    for url in (url_of(cast.requester), "/admin/retention/", "/admin/leavers/"):
        page = text_of(cast.admin, url)
        assert ("Waiting for open work" in page, "Done" in page) == (True, False)
    assert "People who have left" in text_of(cast.admin, "/admin/")

    assert reconcile(cast.second, unknown, "success").status_code == 200
    let_the_scheduler_run()

    assert tables_holding(MARK) == set()
    assert "Done" in text_of(cast.admin, url_of(cast.requester))
    assert "People who have left" not in text_of(cast.admin, "/admin/")
    assert audit("verify")


def test_a_workflow_stops_part_done_and_its_change_passes_to_reviewers(cast, backend):
    call = start_flow(cast, draft_step("a", "${args.region}"), ASK | {"on_failure": "undo"})
    assert MARK not in text_of(cast.reviewer, "/admin/changes/")
    assert "ends once its open steps have" in leave(cast, cast.requester)

    result = go_on(cast, call)

    assert (result["code"], [it["state"] for it in result["changes"]]) == ("cancelled", ["done"])
    assert "Stopped part done 1" in text_of(cast.admin, url_of(cast.requester))
    assert MARK in text_of(cast.reviewer, "/admin/changes/")


def test_a_ready_call_is_withdrawn_and_a_claimed_one_is_left_to_its_agent(cast):
    refunds_with(action={"caller": {}})
    ready, claimed = approved(cast, amount=1), approved(cast, amount=2)
    cast.agent.post(f"calls/{claimed['call_id']}/claim")
    assert "Ready to claim" in command("requester", "--dry-run")
    assert Person.objects.get(username="requester").is_active

    assert "when its agent reports" in command("requester", "--erase")

    assert answer(cast.agent.post(f"calls/{ready['call_id']}/claim")) == (409, "closed")
    assert ending(cast.agent.result(ready)) == ("failed", "cancelled")
    assert not Erasure.objects.get().is_done
    report = cast.agent.post(
        f"calls/{claimed['call_id']}/outcome", {"outcome": "success", "data": PAID}
    )
    assert report.json()["status"] == "success"
    let_the_scheduler_run()
    assert Erasure.objects.get().is_done


def test_an_authors_request_to_publish_is_withdrawn(cast, shop):
    define(GET_ORDER)
    request = ask_to_publish(cast)
    assert "Request to publish" in text_of(cast.admin, url_of(cast.author))
    leave(cast, cast.author)
    assert Approval.objects.get(pk=request.id).state == "cancelled"


def test_the_page_says_what_a_reviewer_leaves_short(cast, shop, backend):
    given_by(cast, cast.reviewer)
    alter(cast.second, is_active=False), alter(cast.third, is_active=False)
    lose_answer(cast, backend, order_id="A-1", amount=60)
    approved(cast, order_id="A-2", amount=61), propose(cast, order_id="A-3", amount=62)

    page = text_of(cast.admin, url_of(cast.reviewer))

    assert "will not be sent, unless asked for again: 1." in page
    assert "too few reviewers: 1." in page
    assert "No other active reviewer is in: finance." in page
    assert "The standing approval small" in page
    leave(cast, cast.reviewer)
    assert "Nobody can settle it. Add a reviewer to finance." in leave(cast, cast.requester)


def test_a_request_that_they_edited_stays_and_their_erasure_waits_for_it(cast):
    call = propose(cast)
    cast.reviewer.decide(call, arguments={"amount": 150}, comment=MARK)
    leave(cast, cast.reviewer, erases="on")
    let_the_scheduler_run()
    page = text_of(cast.admin, url_of(cast.reviewer))
    assert "the erasure waits for 1" in page
    assert "It can be decided by: second, third." in page

    assert cast.second.decide(call, "reject").status_code == 200
    let_the_scheduler_run()
    assert (Erasure.objects.get().is_done, tables_holding(MARK)) == (True, set())


def test_only_what_another_role_lets_them_read_is_linked(cast):
    link = f'href="/admin/calls/{propose(cast)["call_id"]}/"'
    assert link not in cast.admin.console.get(url_of(cast.requester)).text
    alter(cast.admin, roles=["admin", "auditor"])
    assert link in cast.admin.console.get(url_of(cast.requester)).text


def test_the_persons_own_form_withdraws_at_once(cast):
    call = propose(cast)
    form = Form(cast.admin, admin_url("accounts_person_change", cast.requester.holder))
    assert "work was withdrawn" in form.submit(is_active=False).text
    assert "no longer has access" in cast.agent.result(call)["message"]
    assert ending(cast.agent.result(call)) == ("failed", "cancelled")


@pytest.mark.parametrize("by_the_provider", [True, False])
def test_the_scheduler_withdraws_however_access_was_lost(cast, by_the_provider):
    call = propose(cast)
    if by_the_provider:
        nothing = {"roles": [], "groups": [], "full_name": "", "email": ""}
        synchronise_person(cast.requester.holder, actor=OPERATOR, **nothing)
    else:  # as an earlier release did
        Person.objects.filter(username="requester").update(is_active=False)
    sweep()
    assert ending(cast.agent.result(call)) == ("failed", "cancelled")


def test_a_locked_row_holds_up_only_itself_and_coming_back(cast):
    held, free = propose(cast, amount=1), propose(cast, amount=2)
    with locking(Approval.objects.filter(pk=held["approval_id"])):
        assert "Being withdrawn 1" in leave(cast, cast.requester)
        assert ending(cast.agent.result(free)) == ("failed", "cancelled")
        with pytest.raises(Refused, match="busy"):
            alter(cast.requester, is_active=True)

    alter(cast.requester, is_active=True)

    assert ending(cast.agent.result(held)) == ("failed", "cancelled")


def test_switched_on_again_they_keep_new_work_and_the_erasure_goes_on(cast, backend):
    unknown = lose_answer(cast, backend, order_id=MARK)
    command("requester", "--erase")
    form = Form(cast.admin, admin_url("accounts_person_change", cast.requester.holder))
    assert "does not stop that" in form.submit(is_active="on").text
    new = propose(cast, order_id="Afterwards")

    reconcile(cast.second, unknown, "success")
    let_the_scheduler_run()

    assert (Erasure.objects.get().is_done, tables_holding(MARK)) == (True, set())
    cast.reviewer.decide(new)
    assert deliver(cast, new)["status"] == "success"


def test_in_a_race_with_the_last_vote_nothing_is_sent(cast, backend):
    backend.on(PAY, PAID)
    for amount in range(1, 6):
        call = propose(cast, amount=amount)
        together(
            lambda call=call: cast.reviewer.decide(call),
            lambda: offboard(cast.requester.holder, erases=False, actor=OPERATOR),
        )
        sweep()
        assert ending(deliver(cast, call)) == ("failed", "cancelled")
        alter(cast.requester, is_active=True)
    assert backend.got(PAY) == []


def test_a_restore_repeats_it_all_and_leaves_what_may_have_been_sent_to_a_reviewer(cast, model):
    call = propose(cast, order_id=MARK)
    model.will(calls(("ask_user", {"question": "Which?"})))
    cast.requester.ask(f"Help {MARK}"), work_off(), seal()
    backup = {table: rows_of(table) for table in all_tables()}
    assert "Their records are erased." in command("requester", "--erase")
    seal()

    put_back(backup, replacing=True)
    guard_if_put_back()
    audit("restored", "--reason", "A disk failed.")
    let_the_scheduler_run()

    assert cast.agent.result(call)["status"] == "unknown"
    assert not Erasure.objects.get().is_done
    reconcile(cast.second, call, "success")
    let_the_scheduler_run()
    assert (Erasure.objects.get().is_done, tables_holding(MARK)) == (True, set())


def test_an_erasure_that_an_earlier_release_left_half_done_is_finished(cast):
    call = propose(cast, order_id=MARK)
    erase(person_id=cast.requester.holder.id)
    Erasure.objects.update(followed=[], awaited=[])
    cast.reviewer.decide(call, "reject")
    draft(cast, "Afterwards", on_behalf_of="requester")

    with connection.cursor() as cursor:
        cursor.execute(import_module("audit.migrations.0010_finish_spared_erasures").AGAIN)
    let_the_scheduler_run()

    assert (Erasure.objects.get().is_done, tables_holding(MARK)) == (True, set())
    assert tables_holding("Afterwards")


def test_what_is_refused_changes_nothing(people):
    assert "Another administrator" in text_of(people.admin, url_of(people.admin), {"erases": "on"})
    for name, why in (("admin", "administrator must remain"), ("nobody", "no person named")):
        with pytest.raises(CommandError, match=why):
            command(name, "--erase")
    leave(people, people.colleague)
    assert "is required" in text_of(people.admin, url_of(people.colleague), {"do": "erase"})
    assert (Person.objects.filter(is_active=False).count(), Erasure.objects.count()) == (1, 0)
