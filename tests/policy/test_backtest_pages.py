"""The backtest that the author and the reviewer see before publishing."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from config.celery import BACKGROUND, queue_of
from countersign.leases import take
from skills.calls.backtests import jobs
from skills.calls.models import Backtest
from tests.support.authoring import press, publish, publish_page, request_of, save
from tests.support.backtests import run_queued
from tests.support.calls import propose
from tests.support.cast import events
from tests.support.instance import wait_for
from tests.support.library import ISSUE_REFUND, changed, define
from tests.support.log import erase
from tests.support.policy import SMALL

STANDING = changed(ISSUE_REFUND, approval__standing=[SMALL | {"when": "args.amount <= 50"}])
STRICTER = changed(ISSUE_REFUND, rules=[{"require": "args.amount < 10", "message": "No."}])
REJECTED = "Rejected by a person, and would now pass (1)"
SUMMARY = "Refund ¥20.00 for order A-REJECTED"


@pytest.fixture
def rejected(cast):
    call = propose(cast, order_id="A-REJECTED", amount=20)
    cast.reviewer.decide(call, "reject", comment="No.")
    return call


def card_of(caller):
    return caller.get(f"approvals/{request_of(ISSUE_REFUND)['approval_id']}").json()["card"]


def page_after(cast, definition):
    save(cast.author, definition)
    return publish_page(cast.author, definition).text


def test_it_starts_by_itself_once_and_only_if_the_policy_changes(cast, rejected):
    assert "Backtest" not in page_after(cast, changed(ISSUE_REFUND, title="Refund"))
    assert not Backtest.objects.exists()

    assert "Waiting for a worker" in page_after(cast, STANDING)
    assert "Waiting for a worker" in page_after(cast, changed(STANDING, title="Refund"))
    progress = f"/admin/backtests/{Backtest.objects.get().id}/"
    assert "Waiting for a worker" in cast.author.console.get(progress).text
    run_queued()

    assert "has ended" in cast.author.console.get(progress).text
    assert REJECTED in page_after(cast, STANDING)


def test_the_result_for_another_draft_is_never_shown(cast, rejected):
    page_after(cast, STANDING)
    run_queued()

    assert REJECTED not in page_after(cast, STRICTER)
    run_queued()
    assert "Newly refused (1)" in (text := page_after(cast, STRICTER))
    assert REJECTED not in text


def test_a_later_look_takes_in_later_calls(cast, rejected):
    page_after(cast, STRICTER)
    run_queued()
    propose(cast, amount=30)
    Backtest.objects.update(created_at=timezone.now() - timedelta(minutes=11))

    assert "Taking in later calls" in page_after(cast, STRICTER)
    run_queued()
    assert "Newly refused (2)" in page_after(cast, STRICTER)
    assert Backtest.objects.count() == 1


def test_a_summary_is_shown_only_to_those_who_may_see_the_call_and_is_not_kept(cast, rejected):
    publish(cast.author, STANDING)
    assert card_of(cast.reviewer)["backtest"]["state"] == "running"
    run_queued()

    [found, *_others] = card_of(cast.reviewer)["backtest"]["changes"]
    assert (found["kind"], found["calls"]) == ("rejected", 1)
    assert [(it["call_id"], it["summary"]) for it in found["examples"]] == [
        (rejected["call_id"], SUMMARY)
    ]
    card = reverse("approval", args=[request_of(STANDING)["approval_id"]])
    assert SUMMARY in cast.reviewer.console.get(card).text
    assert REJECTED in (authors := publish_page(cast.author, STANDING).text)
    assert "A-REJECTED" not in authors
    logged = events("approval.viewed")[-1]["card"]["backtest"]
    assert logged["changes"][0]["calls"] == 1
    assert "A-REJECTED" not in f"{logged} {list(Backtest.objects.values())}"

    erase(person_id=cast.requester.holder.id)
    assert card_of(cast.reviewer)["backtest"]["changes"][0]["examples"] == []


def test_a_rollback_is_backtested_on_its_card(cast):
    define(STRICTER)
    assert propose(cast, amount=20)["code"] == "rule_violated"
    press(cast.author, ISSUE_REFUND, "1.0.1", "roll_back")

    card_of(cast.reviewer)
    run_queued()

    changes = {it["kind"]: it["calls"] for it in card_of(cast.reviewer)["backtest"]["changes"]}
    assert changes == {"rejected": 0, "refused": 0, "let_through": 1}


def test_another_worker_finishes_what_a_dead_one_began(cast, rejected, idle_worker):
    page_after(cast, STANDING)
    dead = take(Backtest.objects.all(), Backtest.objects.get().id)
    Backtest.objects.update(lease_until=timezone.now())

    jobs.sweep()
    idle_worker.thaw()

    wait_for(lambda: Backtest.objects.get().state == "finished")
    assert REJECTED in page_after(cast, STANDING)
    assert not dead.while_held()
    assert queue_of(jobs.TASK) == BACKGROUND


def test_one_that_keeps_killing_workers_fails_and_says_so(cast, rejected):
    page_after(cast, STANDING)
    Backtest.objects.update(state="running", lease=jobs.MOST_HOLDERS, lease_until=timezone.now())

    jobs.sweep()

    assert "The backtest could not finish" in page_after(cast, STANDING)
