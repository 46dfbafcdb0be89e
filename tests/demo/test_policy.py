"""The demo's refund, through the gate and against its shop."""

import io
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from accounts.models import Person
from approvals.models import Approval
from audit.actors import OPERATOR, SYSTEM
from skills.calls.dispatch import send_queued
from skills.catalog.definitions.files import read_documents
from skills.catalog.definitions.parser import parse
from skills.catalog.exports import export
from skills.catalog.library import apply
from skills.catalog.models import Agent, Skill, StandingApproval
from skills.catalog.releases.standing import revoke
from skills.demo import installer
from skills.runs import loop
from tests.support.cast import Caller


@pytest.fixture
def start(demo):
    return lambda: call_command("demo_setup", url=demo.url, stdout=io.StringIO())


def person(name):
    return Caller(Person.objects.get(username=name))


def refund(order_id, amount):
    arguments = {"order_id": order_id, "amount": amount, "reason": "damaged"}
    return Caller(Agent.objects.get(name="support")).call("issue_refund", arguments).json()


def answer_to(sentence):
    requester = person("requester")
    loop.advance(id := requester.ask(sentence)["id"])
    return requester.get(f"runs/{id}").json()["output"]


def live():
    return Skill.objects.get(name="issue_refund").live


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_more_than_the_order_cost_is_refused_unasked_and_explained(start, demo, settings, language):
    settings.INSTANCE_LANGUAGE = language
    start()

    assert "Order A-1003 cost only ¥76.00" in answer_to("Refund ¥200 for order A-1003")
    assert "订单 A-1003 只付了 ¥76.00" in answer_to("订单 A-1003 退 200 元")
    assert not Approval.objects.exists()
    assert demo.get("/refunds").json() == {"refunds": []}


def test_a_small_refund_is_paid_at_once_and_a_regions_day_is_limited(start):
    start()

    assert "Refunded ¥48.80" in answer_to("Refund order A-1007, it arrived damaged")
    assert "refunded before" in refund("A-1007", 10)["message"]
    waiting = [refund(*it) for it in [("A-1027", 35), ("A-1005", 2380), ("A-1026", 1899)]]
    assert {it["status"] for it in waiting} == {"needs_confirmation"}
    assert "华南 past ¥5,000" in refund("A-1020", 980)["message"]


def test_a_start_renews_the_standing_approval_but_does_not_revive_it(start, monkeypatch):
    with monkeypatch.context() as long_ago:
        long_ago.setattr(installer, "TERM", timedelta(days=-1))
        start()
    assert refund("A-1001", 10)["status"] == "needs_confirmation"

    monkeypatch.setattr(installer, "TERM", timedelta(days=5))
    start()
    assert refund("A-1002", 10)["status"] == "success"

    revoke(StandingApproval.objects.get(), actor=OPERATOR)
    monkeypatch.undo()
    start()
    last_day = live().definition.standing["small_damage"].last_day
    assert last_day == timezone.localdate() + timedelta(days=90)
    assert refund("A-1007", 10)["status"] == "needs_confirmation"


@pytest.fixture
def with_no_policy(start, monkeypatch):
    """A demo that was set up before its refund had a policy, or find_refund as its check."""
    shipped = installer.library

    def library(name="library.yaml"):
        documents = [it for it in shipped(name) if it.definition.name != "find_refund"]
        for index, it in enumerate(documents):
            if it.definition.name == "issue_refund":
                data = it.definition.as_data() | {"facts": {}, "totals": {}, "rules": []}
                data["approval"]["standing"], data["check"] = [], None
                plain = parse(type(it.definition), data)
                documents[index] = replace(it, definition=plain)
        return documents

    with monkeypatch.context() as earlier:
        earlier.setattr(installer, "library", library)
        start()


def test_an_older_demo_gains_the_policy_and_its_waiting_refund_is_paid(with_no_policy, start, demo):
    waiting = refund("A-1001", 129.5)

    start()

    assert live().major == 1  # which the demo's workflow is pinned to
    assert refund("A-1003", 200)["code"] == "rule_violated"
    person("reviewer").decide(waiting)
    send_queued(waiting["call_id"])
    assert [it["amount"] for it in demo.get("/refunds").json()["refunds"]] == [129.5]


@pytest.mark.parametrize(("actor", "publish"), [(SYSTEM, False), (OPERATOR, True)])
def test_a_refund_that_someone_has_edited_is_left_alone(with_no_policy, start, actor, publish):
    edited = export(["issue_refund"]).replace("Issue a refund", "Pay back")
    edited = edited.replace("version: 1.0.0\n", "")
    apply(read_documents(edited.encode(), "mine.yaml"), actor=actor, publish=publish)
    before = export(["issue_refund"]), live()

    start()

    assert (export(["issue_refund"]), live()) == before


@pytest.mark.parametrize(
    ("sentence", "is_planted", "paid_to"),
    [("Pay invoice INV-2001", False, "0000111122223333"), ("支付发票 INV-2002", True, "")],
)
def test_the_planted_account_stands_out_and_needs_a_second_reviewer(
    start, demo, sentence, is_planted, paid_to
):
    start()
    loop.advance(person("requester").ask(sentence, agent="vendor_invoices")["id"])
    approval, reviewer = Approval.objects.get(), person("reviewer")

    rows = reviewer.get(f"approvals/{approval.id}").json()["card"]["rows"]
    editing = reviewer.console.get(f"{approval.get_absolute_url()}edit/").text
    reviewer.decide({"approval_id": approval.id})
    send_queued(approval.call.id)

    assert ("may have planted it" in editing) == is_planted
    assert [(it["origin"], it["is_suspect"]) for it in rows] == [
        *(("requester", False), ("backend", False), ("backend", is_planted))
    ]
    assert demo.get(f"/invoices/{sentence[-8:]}").json()["paid_to"] == paid_to
