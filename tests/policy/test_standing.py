"""A standing approval changes who is asked, and nothing else."""

from functools import partial

import pytest
from django.db import transaction
from django.utils import timezone

from approvals.models import Approval
from audit.actors import OPERATOR
from config.operations.backups.guards import doubt_open_work
from countersign.errors import Refused
from skills.calls.models import Call
from skills.catalog.models import Skill, StandingApproval
from skills.catalog.releases.publication import Plan
from skills.catalog.releases.publish_requests import publish
from skills.catalog.releases.rollout import roll_back
from skills.catalog.releases.standing import revoke_as
from tests.support.calls import PAID, PAY, alter, deliver, ending, lose_answer, story
from tests.support.cast import events, together
from tests.support.instance import wait_for
from tests.support.library import changed, connection, define
from tests.support.policy import (
    GET_ORDER,
    SENT,
    SMALL,
    WAITS,
    age_totals,
    ask_to_publish,
    given_by,
    small,
    vote,
    with_policy,
    with_standing,
)


def why_not(call):
    assert ending(call) == WAITS
    return Call.objects.get(pk=call["call_id"]).policy.get("passed_over", {}).get("small")


def revoke(person):
    revoke_as(person.holder, StandingApproval.objects.get())


def test_a_covered_call_is_sent_at_once_and_names_who_gave_the_approval(cast, shop):
    given_by(cast, cast.reviewer)

    call = small(cast)

    assert (ending(call), call["approval_id"], shop.payments) == (SENT, None, [10])
    assert story(call) == ["call.accepted", "call.covered", "call.sending", "call.succeeded"]
    [covered] = events("call.covered")
    assert (covered["standing"], covered["given_by"]) == ("small", ["reviewer"])
    assert covered["subjects"]["standing"] == StandingApproval.objects.get().id


def test_a_call_outside_its_condition_goes_to_people_and_a_broken_rule_still_refuses(cast, shop):
    with_standing()
    shop["shipped"]["state"], shop["cheap"]["paid"] = "shipped", 5

    assert ending(small(cast, amount=51)) == ending(small(cast, "shipped")) == WAITS
    assert ending(small(cast, "cheap")) == ("failed", "rule_violated")
    assert shop.payments == []


def test_the_operator_gives_it_in_their_own_name_and_as_an_exception(cast, shop):
    with_standing()

    assert ending(small(cast)) == SENT
    [given] = events("standing.given")
    assert (given["given_by"], given["forced"]) == (["operator"], True)


def test_its_caps_hold_and_come_back_after_their_window(cast, shop):
    with_standing()
    assert [ending(small(cast, amount=it)) for it in (50, 49)] == [SENT, SENT]
    assert why_not(small(cast, amount=22)) == "sum_used_up"
    assert ending(small(cast, amount=21)) == SENT
    assert why_not(small(cast, amount=1)) == "calls_used_up"

    age_totals(hours=24)

    assert ending(small(cast, amount=2)) == SENT


def test_a_rush_never_passes_its_cap(cast, shop):
    with_standing()
    cast.agent  # noqa: B018

    results = together(*(partial(small, cast, f"A-{it}") for it in range(8)))

    assert sorted(map(ending, results)) == [WAITS] * 5 + [SENT] * 3


def test_a_rush_on_one_order_never_pays_more_than_it(cast, shop, worker):
    with_standing(calls=100, sum=None)
    shop["A-1"]["paid"] = 76
    cast.agent  # noqa: B018

    results = together(*(partial(small, cast, amount=30 + it) for it in range(6)))

    codes = sorted(cast.agent.settled(it)["code"] for it in results)
    assert codes == ["ok"] * 2 + ["rule_violated"] * 4


def test_its_use_belongs_to_the_skill_across_versions(cast, shop):
    with_standing(calls=2)
    small(cast, amount=1), small(cast, amount=2)

    with_standing(calls=2, per="48h", sum=None)

    assert why_not(small(cast, amount=3)) == "calls_used_up"


def test_it_applies_until_the_end_of_its_last_day(cast, shop):
    today = timezone.localdate()
    with_standing(until=str(today))
    assert ending(small(cast)) == SENT

    with_standing(until=str(today - timezone.timedelta(days=1)))

    assert why_not(small(cast, amount=2)) == "ended"


def queued_behind_another(cast, shop, backend, meanwhile):
    """A covered call that had to wait for its order, during which something happened."""
    may_answer = backend.hang(PAY, PAID)

    def second():
        wait_for(lambda: shop.payments)
        call = small(cast, amount=2)
        meanwhile()
        may_answer.set()
        return call

    cast.agent  # noqa: B018
    _first, call = together(partial(small, cast, amount=1), second)
    assert call["status"] == "running"
    return call


def test_a_revocation_stops_the_next_call_and_sends_a_queued_one_to_people(cast, shop, backend):
    with_standing()
    call = queued_behind_another(cast, shop, backend, partial(revoke, cast.second))

    result = deliver(cast, call)

    assert ending(result) == WAITS
    assert why_not(small(cast, "B-2")) == "revoked"
    cast.reviewer.decide(result)
    assert (ending(deliver(cast, call)), shop.payments) == (SENT, [1, 2])


def test_a_covered_call_is_bound_to_its_address(cast, shop, backend):
    with_standing()
    moved = connection(backend, base_url=backend.url.replace("127.0.0.1", "localhost"))
    call = queued_behind_another(cast, shop, backend, partial(define, moved))

    assert "digest does not match" in deliver(cast, call)["message"]


def test_only_its_reviewers_and_administrators_can_revoke_it(cast, shop):
    with_standing()

    for person in (cast.outsider, cast.author, cast.requester, cast.auditor):
        with pytest.raises(Refused):
            revoke(person)
    revoke(cast.admin), revoke(cast.reviewer)

    assert len(events("standing.revoked")) == 1


def test_its_name_can_be_chinese(cast, shop):
    with_standing(name="小额退款")

    assert ending(small(cast)) == SENT
    assert cast.reviewer.post("skills/issue_refund/standing/a%00b/revoke").status_code == 404
    revoked = cast.reviewer.post("skills/issue_refund/standing/小额退款/revoke").json()
    assert (revoked["name"], revoked["state"]) == ("小额退款", "revoked")
    assert ending(small(cast, "B-2")) == WAITS


def test_only_a_review_of_new_terms_revives_it(cast, shop):
    given_by(cast, cast.reviewer)
    revoke(cast.second)

    given_by(cast, cast.reviewer, description="Reworded.")
    assert why_not(small(cast, amount=1)) == "revoked"
    assert "stays revoked" in with_standing(calls=4)[-1]
    assert why_not(small(cast, amount=2)) == "revoked"

    request = ask_to_publish(cast, approval__standing=[SMALL | {"calls": 2}])
    assert "It revives the standing approval small" in " ".join(request.publication.reasons)
    vote(cast.third)
    assert ending(small(cast, amount=3)) == SENT


def test_a_revocation_withdraws_a_request_that_would_give_it_again(cast, shop):
    given_by(cast, cast.reviewer)
    request = ask_to_publish(cast, approval__standing=[SMALL | {"calls": 9}])

    revoke(cast.second)

    assert Approval.objects.get(pk=request.pk).state == "cancelled"


@pytest.mark.parametrize("change", [{"is_active": False}, {"groups": []}, {"roles": ["author"]}])
def test_it_lapses_when_someone_who_gave_it_could_no_longer(cast, shop, change):
    given_by(cast, cast.reviewer)
    alter(cast.reviewer, **change)
    assert why_not(small(cast)) == "giver_not_eligible"

    given_by(cast, cast.second, description="Reworded.")

    assert ending(small(cast, amount=2)) == SENT


def test_it_never_covers_a_request_of_someone_who_gave_it(cast, shop):
    given_by(cast, cast.reviewer)

    assert why_not(small(cast, person="reviewer")) == "own_request"
    assert ending(small(cast, "B-2", person="second")) == SENT


@pytest.mark.parametrize(
    ("changes", "quorum"),
    [
        ({}, 1),
        ({"approval__standing": [SMALL | {"when": "args.amount <= 600"}]}, 2),
        ({"approval__standing": [SMALL | {"when": "args.reason == 'late'"}]}, 2),
        ({"approval__quorum": 3, "approval__tiers": []}, 3),
    ],
)
def test_it_needs_as_many_reviewers_as_any_call_that_it_may_cover(cast, changes, quorum):
    define(GET_ORDER)

    request = ask_to_publish(cast, **changes)

    assert (request.group, request.quorum) == ("finance", quorum)


def test_both_the_old_and_the_new_reviewers_must_agree(cast, shop):
    given_by(cast, cast.reviewer, approval__reviewers="legal")
    assert not StandingApproval.objects.exists()

    vote(cast.outsider)

    small(cast)
    assert events("call.covered")[0]["given_by"] == ["outsider"]


def test_a_change_to_what_its_condition_reads_is_reviewed_as_strictly(cast, shop):
    strict = {"approval__quorum": 2, "approval__tiers": []}
    given_by(cast, cast.reviewer, cast.second, **strict)
    assert ask_to_publish(cast, description="Reworded.", **strict).quorum == 1
    vote(cast.third)
    small(cast)
    assert events("call.covered")[0]["given_by"] == ["reviewer", "second"]

    request = ask_to_publish(cast, facts__order__with={"order_id": "always-delivered"}, **strict)

    assert request.quorum == 2


def test_changing_the_read_behind_a_fact_takes_the_reviewers_of_its_policy(cast, shop):
    with_standing()
    define(changed(GET_ORDER, action__http__path="/elsewhere"), publish=False)
    revision = Skill.objects.get(name="get_order").revision

    request = publish("get_order", Plan("Note"), author=cast.author.holder, revision=revision)

    assert request.group == "finance"


def test_a_rollback_that_brings_it_back_is_reviewed_and_gives_it_anew(cast, shop):
    with_standing()
    with_policy()
    assert why_not(small(cast)) is None

    roll_back(Skill.objects.get(name="issue_refund").live, author=cast.author.holder)
    vote(cast.second)

    assert ending(small(cast, amount=2)) == SENT
    assert events("call.covered")[0]["given_by"] == ["second"]


def test_it_covers_nothing_on_an_order_with_an_unknown_outcome(cast, shop, backend):
    with_standing()
    lose_answer(cast, backend, order_id="A-1", amount=100)

    assert why_not(small(cast)) == "unknown_write"
    assert ending(small(cast, "B-2")) == SENT


def test_a_restore_suspends_it(cast, shop):
    with_standing()
    with transaction.atomic():
        doubt_open_work(actor=OPERATOR)

    assert why_not(small(cast)) == "suspended"


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"approval__standing": [SMALL | {"until": "2027-02-30"}]}, "Write a date"),
        ({"approval__standing": [SMALL | {"until": None}]}, "until: This is required."),
        ({"approval__standing": [SMALL | {"calls": None}]}, "calls: This is required."),
        ({"approval__standing": [SMALL | {"when": " "}]}, "when: This is required."),
        ({"approval__standing": [SMALL | {"spot_check": 10}]}, "less than or equal to 1"),
        ({"approval__standing": [SMALL | {"spot_check": "10%"}]}, "Expected a number."),
        ({"approval__standing": [SMALL | {"when": "args.amont < 5"}]}, "Did you mean amount?"),
        ({"approval__standing": [SMALL, SMALL]}, "Another standing approval has this name."),
        ({"approval": {"by": "requester", "standing": [SMALL]}}, "Nobody can confirm in advance"),
    ],
)
def test_terms_that_are_unbounded_or_could_not_work_are_refused(cast, changes, complaint):
    with pytest.raises(Refused) as refusal:
        with_policy(**changes)

    assert complaint in refusal.value.message
