"""While a reviewer is away, their notices go to a colleague who could act on them anyway."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from accounts.models import Person
from approvals import absences
from approvals.models import Absence, Approval, Occasion
from approvals.notifications.outbox import notice_of, people_to_tell
from tests.support.absences import away, days
from tests.support.calls import alter, lose_answer, propose
from tests.support.cast import events
from tests.support.forms import Form
from tests.support.library import ISSUE_REFUND, changed, define
from tests.support.log import erase
from tests.support.notifications import reach, send, send_after


def told(call, occasion=Occasion.OPENED):
    """Each recipient, with those whom they stand in for."""
    notice = notice_of(Approval.objects.get(pk=call["approval_id"]), occasion)
    return {str(it.person): [*map(str, it.on_behalf_of)] for it in people_to_tell(notice)}


def letters_to(name, mail):
    return [letter.get_body(["plain"]).get_content() for to, letter in mail.letters if to == name]


def test_the_colleague_gets_one_notice_that_says_on_whose_behalf(cast, mail):
    away(cast.reviewer, cast.second)
    propose(cast), send()

    assert mail.readers() == ["second"]
    assert "On behalf of reviewer (away)" in letters_to("second", mail)[0]


def test_a_colleague_in_another_group_gets_neither_the_notice_nor_a_right(cast):
    away(cast.reviewer, cast.outsider)
    call = propose(cast)

    assert told(call) == {"reviewer": [], "second": [], "third": []}
    assert cast.outsider.decide(call).status_code == 403
    assert "outsider is not in finance" in cast.second.console.get("/admin/away/").text
    assert cast.reviewer.decide(call).json()["state"] == "approved"


def test_it_stays_if_the_colleague_asked_has_voted_or_is_switched_off(cast):
    define(changed(ISSUE_REFUND, approval__quorum=2))
    away(cast.reviewer, cast.second)
    assert told(propose(cast, person="second")) == {"reviewer": [], "third": []}

    call = propose(cast, order_id="A-2")
    assert told(call, Occasion.REMINDED) == {"second": ["reviewer"], "third": []}
    cast.second.decide(call)
    assert told(call, Occasion.REMINDED) == {"reviewer": [], "second": [], "third": []}

    alter(cast.second, is_active=False)
    assert told(propose(cast, order_id="A-3")) == {"reviewer": [], "third": []}


def test_it_stays_if_the_colleague_has_no_address(cast, mail):
    away(cast.reviewer, cast.third)
    propose(cast), send()

    assert mail.readers() == ["reviewer", "second"]


def test_a_colleague_who_is_away_too_passes_it_on_unless_that_leads_back(cast):
    away(cast.reviewer, cast.second), away(cast.second, cast.third)
    assert told(call := propose(cast)) == {"third": ["reviewer", "second"]}

    away(cast.second, cast.reviewer)
    assert told(call) == {"reviewer": [], "second": [], "third": []}


def test_an_escalation_goes_to_a_colleague_in_the_first_group(cast, mail):
    define(changed(ISSUE_REFUND, approval__escalate={"after": "1h", "to": "legal"}))
    away(cast.outsider, cast.second)
    propose(cast), send()
    reach("escalate_at")

    assert mail.readers("Escalated") == ["second"]
    assert "On behalf of outsider" in letters_to("second", mail)[-1]


def test_an_unknown_outcome_is_passed_on(cast, backend, mail):
    away(cast.reviewer, cast.second)
    lose_answer(cast, backend), send()

    assert mail.readers("Outcome unknown") == ["second"]
    assert "On behalf of reviewer" in letters_to("second", mail)[0]


def test_their_own_confirmation_is_not_passed_on(cast, mail):
    define(changed(ISSUE_REFUND, approval={"by": "requester", "summary": "${args.order_id}"}))
    propose(cast, person="reviewer"), send()
    away(cast.reviewer, cast.second)
    propose(cast, person="reviewer", order_id="A-2"), send_after(minutes=2)

    assert mail.readers() == ["reviewer", "reviewer"]


def test_what_waits_is_handed_over_once_when_the_period_begins(cast, mail, chat, hook):
    away(cast.reviewer, cast.second, starts_at=days(1))
    propose(cast), propose(cast, person="second", order_id="A-2"), absences.sweep(), send()
    assert mail.readers() == ["reviewer", "second"]

    Absence.objects.update(starts_at=timezone.now())
    absences.sweep(), absences.sweep(), send_after(minutes=2)
    away(cast.reviewer, cast.second, ends_at=days(9)), send_after(minutes=2)

    assert mail.readers("Now waiting for you") == ["second"]
    assert "A-1001" in (letter := letters_to("second", mail)[-1])
    assert "On behalf of reviewer" in letter
    assert (len(chat.received), len(hook.received)) == (1, 2)
    assert [it["handed_over"] for it in events("person.away")] == [1]


@pytest.mark.parametrize("who", ["reviewer", "system"])
def test_on_their_return_they_hear_of_what_came_up_and_still_waits(cast, mail, who):
    away(cast.reviewer, cast.second)
    call = propose(cast)
    cast.second.decide(propose(cast, order_id="A-2"))
    if who == "reviewer":
        cast.reviewer.console.post(f"/admin/away/{cast.reviewer.holder.id}/end/")
    else:
        Absence.objects.update(ends_at=timezone.now())
    absences.sweep(), send()

    assert mail.readers("Now waiting for you") == ["reviewer"]
    assert told(call) == {"reviewer": [], "second": [], "third": []}
    assert [it["actor"]["kind"] == "person" for it in events("person.back")] == [who == "reviewer"]


def test_times_are_in_the_zone_that_the_form_named(cast):
    console, year = cast.admin.console, timezone.now() + timedelta(days=200)
    console.cookies["time_zone"] = "Asia/Shanghai"
    form = Form(cast.admin, f"/admin/away/{cast.reviewer.holder.id}/")
    console.cookies["time_zone"] = "UTC"
    day = f"{year:%Y-%m-%d}"
    page = form.submit(
        starts_at=f"{day}T09:00", ends_at=f"{day}T18:00", stand_in=cast.second.holder.id
    )

    assert "Times are in Asia/Shanghai" in form.text
    assert Absence.objects.get().ends_at == datetime(*year.timetuple()[:3], 10, tzinfo=UTC)
    assert f"{day} 01:00 – {day} 10:00 UTC" in page.text
    [event] = events("person.away_set")
    assert (event["actor"]["name"], event["person"], event["stand_in"]) == (
        ("admin", "reviewer", "second")
    )


def test_a_period_that_makes_no_sense_is_refused_beside_its_field(cast):
    form = Form(cast.reviewer, f"/admin/away/{cast.reviewer.holder.id}/")
    soon, later = (f"{days(it):%Y-%m-%dT%H:%M}" for it in (2, 4))

    for typed, field in [
        ({"ends_at": "0001-01-01T00:00", "zone": "Asia/Tokyo"}, "ends_at"),
        ({"ends_at": "9999-12-31T23:59", "zone": "../nowhere"}, "ends_at"),
        ({"starts_at": later, "ends_at": soon}, "ends_at"),
        ({"ends_at": soon, "stand_in": cast.reviewer.holder.id}, "stand_in"),
        ({"ends_at": soon, "stand_in": cast.author.holder.id}, "stand_in"),
    ]:
        assert [*form.submit(**typed).errors] == [field], typed
    assert not Absence.objects.exists()


def test_a_form_does_not_overwrite_what_an_administrator_set_meanwhile(cast):
    form = Form(cast.reviewer, f"/admin/away/{cast.reviewer.holder.id}/")
    away(cast.reviewer, cast.second)

    page = form.submit(ends_at=f"{days(2):%Y-%m-%dT%H:%M}")

    assert "changed after you opened it" in page.errors["__all__"]
    assert Absence.objects.get().stand_in == cast.second.holder


def test_a_leavers_period_is_hidden_and_then_erased(cast):
    away(cast.reviewer, cast.second)
    alter(cast.reviewer, is_active=False)
    assert "Nobody is away" in cast.second.console.get("/admin/away/").text

    erase(person_id=Person.objects.get(username="reviewer").id)
    assert not Absence.objects.exists()
