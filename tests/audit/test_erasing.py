"""Retention: payloads and their copies go, the tree stays."""

from datetime import timedelta

import pytest
from django.core.management import CommandError

from accounts.people import add_person
from audit import erasure as erasing
from audit.actors import OPERATOR
from audit.models import Erasure, Event
from skills.calls.models import Call
from tests.support.calls import answer, draft, ending, pay, propose
from tests.support.cast import events
from tests.support.forms import Form
from tests.support.library import REFUND
from tests.support.log import audit, days_ago, erase, tables_holding
from tests.support.servers import calls, says


def test_retention_is_off_until_someone_sets_it(record):
    with days_ago(4000):
        record(order="A-1001")
    erasing.sweep()
    assert "audit_payload" in tables_holding("A-1001")
    assert not Erasure.objects.exists()


def test_the_sweep_erases_by_age_once_a_day_and_the_log_verifies(record, monkeypatch):
    monkeypatch.setattr(erasing, "BATCH", 2)
    for age in (40, 31, 29, 35, 33, 32):
        with days_ago(age):
            record(order=f"aged {age}")
    erasing.set_retention(30, actor=OPERATOR)
    erasing.sweep()
    erasing.sweep()
    assert [it.get("order") for it in events("list.saved")] == [None, None, "aged 29", *[None] * 3]
    assert [it["positions"] for it in events("log.erased")] == [[[0, 1]], [[3, 4]], [[5, 5]]]
    assert Erasure.objects.get().payloads == 5
    assert "(5 erased)" in audit("verify")


def test_the_record_of_an_erasure_is_never_erased(record):
    with days_ago(400):
        record()
    with days_ago(200):
        erase(days=30)
    assert erase(days=30).payloads == 0
    assert "(1 erased)" in audit("verify")


def test_a_persons_erasure_reaches_every_copy_and_nobody_elses(cast, model, worker):
    model.will(
        calls(("issue_refund", REFUND | {"card": "6222-7"}), content="For 张伟"),
        says("张伟 is paid"),
    )
    run = cast.requester.run_when(cast.requester.ask("Refund 张伟 for A-1001"), "waiting_approval")
    call = run["steps"][-1]["result"]
    cast.reviewer.console.get(f"/admin/queue/{call['approval_id']}/")
    cast.reviewer.decide(call, comment="张伟 sent photos")
    cast.requester.run_when(run, "succeeded")
    draft(cast, "Dear 王芳", on_behalf_of="colleague")
    assert len(tables_holding("张伟")) >= 5

    assert "Spared 0" in audit("erase", "--person", "requester")
    assert tables_holding("张伟") == tables_holding("A-1001") == tables_holding("6222-7") == set()
    assert {"audit_payload", "calls_call"} <= tables_holding("王芳")
    assert audit("verify")

    assert ending(cast.requester.result(call)) == ("success", "ok")
    assert answer(cast.requester.post(f"runs/{run['id']}/reply", {"input": "Again"})) == (
        409,
        "conflict",
    )
    pages = [f"calls/{call['call_id']}/", f"queue/{call['approval_id']}/", f"runs/{run['id']}/"]
    for page in [*pages, f"timeline/{run['id']}/", f"timeline/{call['call_id']}/", "audit/"]:
        assert "erased" in cast.auditor.console.get(f"/admin/{page}").text.lower(), page
    (vote,) = cast.auditor.get("audit/events", type="approval.voted").json()["results"]
    assert (vote["actor"], vote["payload"], vote["erased"]) == ("reviewer", {}, True)


def test_a_reviewers_erasure_reaches_their_comments_on_other_peoples_calls(cast):
    cast.reviewer.decide(propose(cast), "reject", comment="I was off sick")
    erase(person_id=cast.reviewer.holder.id)
    assert tables_holding("off sick") == set()
    assert Call.objects.get().arguments["order_id"] == "A-1001"


def test_what_is_still_open_is_spared_and_can_still_be_paid(cast):
    call = propose(cast)
    erasure = erase(person_id=cast.requester.holder.id)
    assert (erasure.spared, erasure.copies) == (2, 0)
    assert pay(cast)["call_id"] == call["call_id"]
    assert erase(person_id=cast.requester.holder.id).copies == 1


def test_an_erasure_by_age_comes_back_to_what_it_spared(cast, monkeypatch):
    with days_ago(40):
        call = propose(cast)
    assert "The scheduler erases them" in audit("erase", "--older-than", "30d")
    assert not Event.objects.get(type="call.accepted").is_erased
    assert cast.agent.post(f"calls/{call['call_id']}/cancel").status_code == 200

    erasing.resume_spared()
    assert Erasure.objects.get().finished_at
    monkeypatch.setattr(erasing, "REST", timedelta(0))
    erasing.resume_spared(), erasing.sweep()

    assert Event.objects.get(type="call.accepted").is_erased
    assert Erasure.objects.get().is_done


@pytest.mark.parametrize(
    ("route", "named", "asked"),
    [
        *(("audit/export", it, {"q": "zeppelin"}) for it in ("person", "actor")),
        *(("audit/calls/export", it, {"agent": "zeppelin"}) for it in ("requester", "approver")),
    ],
)
def test_a_persons_erasure_reaches_the_filters_of_exports_about_them(cast, route, named, asked):
    for username in ("colleague", "reviewer"):
        assert (
            cast.auditor.get(route, format="csv", **asked, **{named: username}).status_code == 200
        )
    erase(person_id=cast.reviewer.holder.id)

    kept, erased = Event.objects.filter(type="log.exported").order_by("number")
    assert ("zeppelin" in str(kept.facts), erased.is_erased) == (True, True)
    assert erased.actor_id == cast.auditor.holder.id


def test_old_calls_are_erased_by_age_and_a_repeat_is_still_not_sent_again(cast, backend):
    with days_ago(40):
        old = draft(cast, "Dear 张伟", once="1", on_behalf_of="requester").json()
    draft(cast, "Dear 王芳")
    audit("erase", "--older-than", "30d")
    assert (tables_holding("张伟"), "calls_call" in tables_holding("王芳")) == (set(), True)
    assert (
        draft(cast, "Dear 张伟", once="1", on_behalf_of="requester").json()["call_id"]
        == old["call_id"]
    )
    assert answer(cast.requester.post(f"calls/{old['call_id']}/undo")) == (409, "conflict")
    assert len(backend.received) == 2


@pytest.mark.parametrize("arguments", [[], ["--older-than", "0"], ["--person", "nobody"]])
def test_an_erasure_with_no_clear_scope_is_refused(record, arguments):
    record()
    with pytest.raises(CommandError):
        audit("erase", *arguments)
    assert not Event.objects.get().is_erased


def test_an_administrator_erases_in_the_console_once_they_confirm(people):
    def post(**data):
        return Form(people.admin, "/admin/retention/").submit(**data).response

    assert "Tick this" in post(form="age", days=30).text
    assert "Nobody has this username" in post(form="person", person="nobody", sure="on").text
    assert "is required" in post(form="person", person="colleague").text
    assert (erasing.retention_days(), Erasure.objects.count()) == (None, 0)

    post(form="age", days=30, understood="on")
    post(form="age", days=60)
    post(form="age", days="")
    post(form="person", person="colleague", sure="on")
    erasing.sweep()
    assert [it["days"] for it in events("log.retention_set")] == [30, 60, None]
    assert "Payloads: 2" in people.admin.console.get("/admin/retention/").text
    assert {it["actor"]["name"] for it in events("log.erased")} == {"admin"}


def test_an_administrator_cannot_erase_what_they_did_to_others_or_themselves(people):
    add_person(actor=people.admin.holder.actor, username="accomplice", roles=["reviewer"])
    own = {"form": "person", "person": "admin", "sure": "on"}
    assert "Another administrator" in people.admin.console.post("/admin/retention/", own).text
    assert erase(person_id=people.admin.holder.id).payloads == 2
    assert events("person.added")[-1]["roles"] == ["reviewer"]
