"""When too few people can vote, those who can mend that are told at once, and only once."""

import pytest
from django.conf import settings

from accounts.people import add_person, synchronise_person
from approvals import shortfalls
from approvals.absences import end_away
from approvals.eligibility import is_short_of_voters
from approvals.models import Approval, Shortfall
from audit.actors import OPERATOR
from countersign.sql import execute
from tests.support.absences import away
from tests.support.calls import alter, propose, story
from tests.support.cast import events
from tests.support.library import ISSUE_REFUND, changed, define
from tests.support.notifications import reach, send, send_after

ESCALATING = {"after": "1h", "to": "legal"}


@pytest.fixture(autouse=True)
def all_three(cast):
    define(
        changed(ISSUE_REFUND, approval__quorum=3, approval__tiers=[], approval__escalate=ESCALATING)
    )


def is_short():
    """After a sweep, whose query must agree with what the card works out."""
    shortfalls.sweep()
    approval = Approval.objects.get()
    assert Shortfall.objects.exists() == is_short_of_voters(approval)
    assert execute(shortfalls.CHANGED, settings.SOLO) == []
    return Shortfall.objects.exists()


def from_the_provider(cast, _call):
    profile = {"roles": [], "groups": ["finance"], "full_name": "", "email": ""}
    synchronise_person(cast.third.holder, actor=OPERATOR, **profile)


CAUSES = {
    "an edit": lambda cast, call: cast.third.decide(call, arguments={"order_id": "A-2"}),
    "a raised quorum": lambda cast, call: Approval.objects.update(quorum=4),
    "a switch-off": lambda cast, call: alter(cast.third, is_active=False),
    "a group change": lambda cast, call: alter(cast.third, groups=[]),
    "the identity provider": from_the_provider,
    "time away": lambda cast, call: away(cast.third, cast.second),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_it_is_noticed_once_and_clears_when_a_reviewer_is_added(cast, cause):
    call = propose(cast)
    assert not is_short()

    CAUSES[cause](cast, call)
    assert (is_short(), is_short()) == (True, True)

    add_person(actor=OPERATOR, username="new", roles=["reviewer"], groups=["finance"])
    assert not is_short()
    assert story(call)[-2:] == ["approval.short_of_voters", "approval.enough_voters"]
    assert len(events("approval.short_of_voters")) == 1


def test_those_told_learn_the_skill_and_the_counts_but_nothing_of_the_request(cast, mail, hook):
    call = propose(cast, person="reviewer")
    send(), is_short(), send_after(minutes=2)

    assert mail.readers("Too few") == ["admin", "outsider", "reviewer"]
    address = f"/admin/shortfalls/{call['approval_id']}/"
    letter = dict(mail.letters)["admin"].get_body(["plain"]).get_content()
    pages = [it.console.get(address).text for it in (cast.admin, cast.outsider)]
    for text in (letter, *pages, hook.verified[-1]["data"]["summary"]):
        assert "Issue a refund: 3 needed, 2 available. Its reviewers are in finance." in text
        assert "A-1001" not in text
    assert address in letter
    assert "reviewers in legal can decide it too" in pages[1]
    assert cast.outsider.decide(call).status_code == 403
    assert "Too few reviewers" in cast.agent.result(call)["message"]


def test_it_does_not_displace_the_request_to_decide(cast, chat):
    propose(cast, person="reviewer"), is_short(), send()

    assert "Approval needed" in chat.text
    assert "Too few reviewers" in chat.text


def test_one_that_ends_before_its_notice_goes_is_not_sent_and_the_next_is(cast, mail):
    propose(cast), away(cast.third), is_short()
    end_away(cast.third.holder, actor=OPERATOR)
    is_short(), send()
    assert mail.readers("Too few") == []

    away(cast.third), is_short(), send_after(minutes=2)
    assert mail.readers("Too few") == ["admin", "outsider", "requester"]


def test_the_vote_of_someone_who_is_away_counts(cast):
    call = propose(cast)
    away(cast.third)
    assert is_short()

    cast.third.decide(call)
    assert not is_short()


def test_escalation_ends_it_and_so_does_closing(cast):
    call = propose(cast, person="reviewer")
    assert is_short()
    reach("escalate_at")
    assert not is_short()

    away(cast.outsider)
    assert is_short()
    cast.second.decide(call, "reject")
    assert not is_short()
    assert len(events("approval.enough_voters")) == 1


def test_a_requester_who_may_vote_is_counted(cast, settings):
    settings.SOLO = True
    propose(cast, person="reviewer")

    assert not is_short()


def test_today_and_the_calls_page_say_so_while_it_lasts(cast):
    def shown_to():
        people = ("admin", "outsider", "requester", "colleague", "second")
        pages = {it: getattr(cast, it).console.get("/admin/").text for it in people}
        assert "A-1001" not in pages["admin"] + pages["outsider"]
        return [name for name, page in pages.items() if "1 request cannot be approved" in page]

    call = propose(cast)
    away(cast.third, cast.second), is_short()
    assert shown_to() == ["admin", "outsider", "requester"]
    assert "Too few" in cast.requester.console.get(f"/admin/calls/{call['call_id']}/").text
    assert "You stand in." in cast.second.console.get("/admin/").text

    end_away(cast.third.holder, actor=OPERATOR), is_short()
    assert shown_to() == []


def test_someone_who_is_away_is_not_told_that_a_card_lacks_the_vote_that_they_can_give(cast):
    card = f"/admin/queue/{propose(cast)['approval_id']}/"

    def is_warned(caller):
        return "Too few people may vote" in caller.console.get(card).text

    away(cast.reviewer)
    assert (is_warned(cast.reviewer), is_warned(cast.second)) == (False, True)
    assert "You are away until" in cast.reviewer.console.get("/admin/").text
    away(cast.third)
    assert is_warned(cast.reviewer)
