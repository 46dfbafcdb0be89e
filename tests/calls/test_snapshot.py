"""The gate decides from a cached catalog, and still misses no change."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from threading import Event

import pytest
from django.db import connection, transaction
from django.utils import timezone

from accounts.models import Key, Person
from audit.actors import OPERATOR
from skills.calls import gate
from skills.calls.decisions import context_of, decide
from skills.calls.models import Call, Entrance
from skills.calls.proposals import Proposal
from skills.catalog import pauses
from skills.catalog.models import Agent, Skill
from skills.catalog.snapshot import current_snapshot
from tests.support.calls import EAST, LOOK, alter, answer, draft, look, propose
from tests.support.cast import events
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, SUPPORT, changed, define
from tests.support.statements import counting

PAUSE, RESUME = "skills/list_pending_refunds/pause", "skills/list_pending_refunds/resume"


@contextmanager
def applying(*definitions, commits=True):
    """An `apply` on another connection, which goes on until the block ends."""
    begun, may_end = Event(), Event()

    def apply():
        try:
            with transaction.atomic():
                define(*definitions)
                current_snapshot()
                begun.set()
                may_end.wait()
                transaction.set_rollback(not commits)
        finally:
            begun.set()
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        applied = pool.submit(apply)
        begun.wait()
        try:
            yield
        finally:
            may_end.set()
        applied.result()


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("UPDATE catalog_skill SET paused = true", "paused"),
        ("UPDATE catalog_agent SET paused = true", "paused"),
        ("UPDATE catalog_skill SET live_id = NULL", "unknown_skill"),
        (
            "UPDATE catalog_agent SET data = replace(data, '\"list_pending_refunds\",', '')",
            "forbidden",
        ),
    ],
)
def test_a_change_by_any_road_stops_the_very_next_call(cast, backend, sql, code):
    assert answer(look(cast)) == (200, "ok")
    with connection.cursor() as cursor:
        cursor.execute(sql)

    assert answer(look(cast))[1] == code
    assert len(backend.got(LOOK)) == 1
    assert Call.objects.count() == len(events("call.accepted") + events("call.refused")) == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda cast: Key.objects.update(revoked_at=timezone.now()),
        lambda cast: Key.objects.update(expires_at=timezone.now() - timedelta(seconds=1)),
        lambda cast: Key.objects.update(skills=["draft_reply"]),
        lambda cast: Person.objects.update(is_active=False),
        lambda cast: Person.objects.update(roles=[]),
        lambda cast: alter(cast.requester, groups=[]),
    ],
    ids=["revoked", "expired", "narrowed", "switched off", "no role", "left the group"],
)
def test_a_key_or_person_that_was_read_earlier_is_checked_as_it_is_now(cast, backend, change):
    define(changed(LIST_REFUNDS, allowed_groups=["support"]))
    agent = cast.agent.holder
    proposal = Proposal(
        skill="list_pending_refunds",
        arguments=EAST,
        actor=agent.actor,
        agent=agent,
        entrance=Entrance.RUN,
        key=Key.objects.get(agent_id=agent.id),
        requester=Person.objects.get(username="requester"),
    )
    assert gate.submit(proposal).code == "ok"
    change(cast)

    assert gate.submit(proposal).code == "forbidden"
    assert len(backend.got(LOOK)) == 1


def test_a_pause_stops_a_write_that_would_have_joined_its_twin(cast):
    propose(cast)
    Skill.objects.update(paused=True)

    assert propose(cast)["code"] == "paused"


def test_only_what_changed_is_read_again(cast):
    before = current_snapshot()
    define(changed(LIST_REFUNDS, description="Lists them."))
    after = current_snapshot()

    assert [it.name for id, it in after.rows.items() if it is not before.rows[id]] == [
        "list_pending_refunds"
    ]
    assert before.skills["list_pending_refunds"].live.number == "1.0.0"
    assert current_snapshot() is after


@pytest.mark.parametrize(("commits", "code"), [(True, "forbidden"), (False, "ok")])
def test_an_apply_counts_once_it_commits_even_after_a_later_change(cast, commits, code):
    with applying(changed(SUPPORT, skills=["draft_reply"]), commits=commits):
        cast.author.post("skills/draft_reply/pause")
        assert (answer(look(cast)), answer(draft(cast))) == ((200, "ok"), (409, "paused"))

    assert answer(look(cast))[1] == code


@pytest.mark.parametrize("commits", [True, False])
def test_a_pause_does_not_wait_for_an_apply_of_the_same_skill(cast, commits):
    with applying(changed(LIST_REFUNDS, description="Lists them."), commits=commits):
        assert [cast.author.post(PAUSE).json()["paused"] for _ in range(2)] == [True, True]
        pauses.sweep()
        assert answer(look(cast)) == (409, "paused")

    assert answer(look(cast)) == (409, "paused")
    pauses.sweep()
    assert Skill.objects.get(paused=True).name == "list_pending_refunds"
    assert (answer(look(cast)), len(events("skill.paused"))) == ((409, "paused"), 1)


def test_a_pause_made_during_an_apply_can_be_lifted_before_the_sweep(cast):
    with applying(changed(LIST_REFUNDS, description="Lists them.")):
        cast.author.post(PAUSE)
    cast.author.post(RESUME)
    pauses.sweep()

    assert (answer(look(cast)), len(events("skill.resumed"))) == ((200, "ok"), 1)


def test_an_agent_paused_during_its_apply_starts_no_run(cast):
    with applying(changed(SUPPORT, instructions="Be brief.")):
        pauses.set_paused(Agent.objects.get(), True, actor=OPERATOR)

        assert cast.requester.ask("Hello")["code"] == answer(look(cast))[1] == "paused"


def test_deciding_reads_no_database_and_changes_no_call(cast):
    rule = {"require": "args.amount < 200 || args.order_id in lists.large", "message": "Too much."}
    large = {"kind": "list", "name": "large", "values": ["A-1001"]}
    define(large, changed(ISSUE_REFUND, rules=[rule]))
    call = Call.objects.get(pk=propose(cast, amount=600)["call_id"])
    listed = context_of(call)
    define(large | {"values": ["A-2002"]})
    unlisted = context_of(call)
    before = dict(vars(call))

    with counting() as cost:
        asked, refused = decide(call, listed), decide(call, unlisted)

    assert (asked.refusal, asked.quorum, asked.terms.group) == (None, 2, "finance")
    assert asked.request["body"]["amount"] == 600
    assert (refused.refusal.code, cost.statements, vars(call)) == ("rule_violated", 0, before)
