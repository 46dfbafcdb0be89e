"""What reviewers see of a standing approval, how they revoke it, and when they are warned."""

from contextlib import closing
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from skills.calls.models import StandingAlert
from skills.calls.standing import alerts
from skills.calls.totals import note_lost_work
from skills.catalog.models import StandingApproval
from tests.support.authoring import publish, skill_of
from tests.support.calls import alter, answer, ending, look
from tests.support.cast import events, together
from tests.support.library import LIST_REFUNDS, changed, define
from tests.support.notifications import Receiver, send, send_after
from tests.support.policy import (
    REFUND_WITH_POLICY,
    SENT,
    SMALL,
    WAITS,
    age_totals,
    given_by,
    small,
    text_of,
    with_policy,
    with_standing,
)
from tests.support.statements import counting

LIST, REVOKE = "skills/issue_refund/standing", "skills/issue_refund/standing/small/revoke"


def its_page():
    return f"/admin/standing/{StandingApproval.objects.get().id}/"


def listed(cast):
    [it] = cast.reviewer.get(LIST).json()["results"]
    return it


def in_days(days):
    return str(timezone.localdate() + timedelta(days=days))


def told():
    alerts.sweep(), alerts.sweep()
    return [
        it["message"]
        for it in events()
        if it["type"] in ("standing.running_out", "standing.lapsed")
    ]


def test_revoking_over_rest_works_at_once_and_can_be_repeated(cast, shop, settings):
    with_standing()
    settings.SECOND_FACTOR_ROLES = ["reviewer"]

    first = cast.reviewer.post(REVOKE, {"reason": "Too many."})
    again = cast.admin.post(REVOKE)

    assert (first.status_code, again.status_code) == (200, 200)
    assert (again.json()["state"], again.json()["revoked_by"]) == ("revoked", "reviewer")
    assert [it["reason"] for it in events("standing.revoked")] == ["Too many."]
    assert ending(small(cast)) == WAITS


def test_revoking_refuses_strangers_and_unknown_names(cast, shop):
    with_standing()

    for caller in (cast.outsider, cast.author, cast.agent):
        assert answer(caller.post(REVOKE)) == (403, "forbidden")
    for route in (REVOKE.replace("small", "large"), REVOKE.replace("issue_", "")):
        assert answer(cast.reviewer.post(route)) == (404, "not_found")
    assert ending(small(cast)) == SENT


def test_the_list_and_the_page_show_its_terms_givers_use_and_calls(cast, shop):
    given_by(cast, cast.second)
    small(cast, amount=10.5), small(cast, "A-2", amount=20)

    it, page = listed(cast), text_of(cast.reviewer, its_page())

    assert (it["state"], it["given_by"]) == ("in_force", ["second"])
    assert (it["use"], it["warnings"]) == ({"calls": 2, "sum": 30.5}, ["near_cap"])
    for words in ("Amount is at most 50", "Given by second", "2 / 3", "30.5 / 120", "order A-2"):
        assert words in page
    assert "order A-2" not in text_of(cast.author, its_page())


def test_the_sum_of_a_sensitive_amount_is_not_shown(cast, shop):
    with_policy(approval__standing=[SMALL], sensitive=["amount"])
    small(cast, amount=43.21)

    assert listed(cast)["use"] == {"calls": 1, "sum": None}
    assert "43.21" not in text_of(cast.author, its_page())


def test_a_double_click_revokes_it_once(cast, shop):
    with_standing()
    browser, url = cast.reviewer.console, its_page() + "revoke/"

    answers = together(*[lambda: browser.post(url, {"reason": "No."})] * 2)

    assert [it.url for it in answers] == [its_page()] * 2
    assert len(events("standing.revoked")) == 1
    assert "Revoke it" not in text_of(cast.reviewer, its_page())


def test_after_publishing_its_author_sees_that_it_stays_revoked(cast, shop):
    with_standing()
    cast.reviewer.post(REVOKE)

    given_by(cast, cast.second, description="Reworded.")

    versions = f"/admin/catalog/skill/{skill_of(REFUND_WITH_POLICY).id}/versions/"
    assert "reviewer revoked it." in text_of(cast.author, versions)


def test_a_publisher_is_told_what_a_new_total_could_not_count(cast):
    look(cast)
    counted = changed(LIST_REFUNDS, totals={"each": {"by": "caller.user", "per": "1h"}})
    counted["rules"] = [{"require": "totals.each < 9", "message": "Too many."}]

    assert "1 recent call could not be counted toward each." in publish(cast.author, counted).text


LAPSES = {
    "revoked": (lambda cast: cast.reviewer.post(REVOKE), "reviewer revoked it."),
    "ended": (lambda cast: with_standing(until="2020-01-31"), "Its last day was 2020-01-31."),
    "giver_not_eligible": (
        lambda cast: alter(cast.second, groups=[]),
        "second gave it, and can no longer review this skill.",
    ),
    "suspended": (
        lambda cast: note_lost_work(),
        "A backup was restored, so some of its use may have been lost.",
    ),
    "not_live": (lambda cast: with_policy(), "The live version no longer has it."),
}


@pytest.mark.parametrize("state", LAPSES)
def test_a_lapse_is_explained_told_once_and_kept_on_today_for_a_week(cast, shop, state):
    given_by(cast, cast.second)
    lapse, why = LAPSES[state]
    assert told() == []

    lapse(cast)

    assert (listed(cast)["state"], ending(small(cast)), told()) == (state, WAITS, [why])
    assert why in text_of(cast.reviewer, its_page())
    assert why in text_of(cast.reviewer, "/admin/")
    assert why not in text_of(cast.outsider, "/admin/")
    StandingAlert.objects.update(told_at=F("told_at") - timedelta(days=8))
    assert why not in text_of(cast.reviewer, "/admin/")


def test_it_warns_once_near_a_cap_and_once_at_it_however_use_goes_up_and_down(cast, shop):
    with_standing(calls=5, per="1h")
    for amount in (1, 2, 3):
        small(cast, amount=amount)
    assert told() == []
    small(cast, amount=4)
    assert told() == ["It is near a cap."]
    assert "It is near a cap." in text_of(cast.reviewer, "/admin/")
    small(cast, amount=5)
    assert told() == ["It is near a cap.", "It has reached a cap."]

    age_totals(hours=1)
    assert len(told()) == 2
    assert "near a cap" not in text_of(cast.reviewer, "/admin/")
    small(cast, amount=49), small(cast, amount=48)
    assert len(told()) == 2

    age_totals(hours=1)
    StandingAlert.objects.update(told_at=F("told_at") - timedelta(days=1))
    assert len(told()) == 2
    small(cast, amount=47), small(cast, amount=50)
    assert told()[2:] == ["It is near a cap."]


def test_it_warns_a_week_before_its_last_day_and_again_once_renewed(cast, shop):
    with closing(Receiver("shared")) as chat, closing(Receiver("webhook")) as hook:
        with_standing(until=in_days(8))
        assert told() == []
        with_standing(until=in_days(6))
        told(), send()
        with_standing(until=in_days(7))
        told(), send_after(minutes=2)

        assert chat.titles == ["Standing approval running out"] * 2
        assert f"small of Issue a refund: Its last day is {in_days(7)}." in chat.text
        assert chat.text.endswith(its_page())
        assert "Asked by" not in chat.text
        sent = [(it["type"], it["data"]["reasons"]) for it in hook.verified]
        assert sent == [("standing.running_out", ["ends_soon"])] * 2


def test_more_standing_approvals_take_no_more_queries(cast, shop):
    def queries():
        cast.reviewer.console.get("/admin/"), alerts.sweep()  # so that what changed is loaded
        with counting() as cost:
            lines = cast.reviewer.console.get("/admin/standing/").context["lines"]
            cast.reviewer.console.get("/admin/"), alerts.sweep()
        return len(lines), cost.statements

    ending_soon = SMALL | {"until": in_days(1)}
    with_policy(approval__standing=[ending_soon])
    _one, few = queries()
    two = [ending_soon, ending_soon | {"name": "tiny"}]
    define(*(changed(REFUND_WITH_POLICY, name=it, approval__standing=two) for it in ("a", "b")))

    assert queries() == (5, few)
