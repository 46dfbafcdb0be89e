"""A governed function runs once, with what was approved, and says only what it knows."""

import asyncio
import functools
import os
import subprocess
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum

import pytest
import yaml
from countersign_client import (
    CallFailed,
    Countersign,
    CountersignError,
    NothingDone,
    Rejected,
    StillWaiting,
    Waiting,
    arguments,
    jsontext,
)
from countersign_client.toolbox import Toolbox
from django.utils import timezone
from pydantic import BaseModel

from skills.calls.models import Call, State
from skills.catalog.models import Agent
from tests.support.calls import PAY, grant
from tests.support.cast import Caller, events, together
from tests.support.client import EXAMPLES, GIVE_CREDIT, LOST, agents_python, waiting
from tests.support.instance import wait_for
from tests.support.library import REFUND, define
from tests.support.servers import Answer


@pytest.fixture(autouse=True)
def skill(cast):
    grant(GIVE_CREDIT)


@pytest.fixture
def ran():
    return []


@pytest.fixture
def govern(countersign, cast, ran):
    """A governed `give_credit`, on which the reviewer votes as soon as it waits."""

    def governed(does=lambda: {"ok": True}, *, vote="approve", edit=None, via=None, **options):
        def decide(result):
            if vote:
                more = {"arguments": edit} if edit else {"comment": "Looked at it."}
                (voted,) = together(lambda: cast.reviewer.decide(vars(result), vote, **more))
                assert voted.status_code == 200, voted.json()

        @(via or countersign).governed(**{"on_waiting": decide, "timeout": 60} | options)
        def give_credit(customer: str, amount: Decimal, note: str | None = "Sorry"):
            ran.append((customer, amount, note))
            return does()

        return give_credit

    return governed


def ending(cast):
    return cast.agent.result({"call_id": Call.objects.latest("created_at").id})


def test_it_runs_with_the_reviewers_edit_and_reports_what_it_returns(govern, cast, ran):
    receipt = {"balance": Decimal("60.10"), "on": date(2026, 3, 2)}

    returned = govern(lambda: receipt, edit={"amount": 60})("lin", Decimal("99.90"))

    assert returned is receipt
    assert ran == [("lin", 60, "Sorry")]
    assert isinstance(ran[0][1], Decimal)
    assert Call.objects.get().data == {"balance": Decimal("60.10"), "on": "2026-03-02"}


def test_an_async_method_is_governed_too(countersign, cast, meanwhile):
    class Ledger:
        @countersign.governed("give_credit", timeout=60)
        async def add(self, customer: str, amount: float):
            await asyncio.sleep(0)
            self.balance = amount * 1.0

    ledger = Ledger()
    done = meanwhile(asyncio.run, ledger.add("lin", 19.9))
    (call,) = waiting()
    assert not vars(ledger)
    cast.reviewer.decide(call)

    assert (done.result(), ledger.balance, ending(cast)["status"]) == (None, 19.9, "success")


def test_it_does_not_run_unless_approved(govern, ran):
    with pytest.raises(Rejected):
        govern(vote="reject")("lin", 10)
    with pytest.raises(CallFailed, match="invalid_arguments"):
        govern()("lin", 501)
    with pytest.raises(StillWaiting):
        govern(vote=None, timeout=0)("lin", 10)

    assert not ran


def test_an_exception_leaves_the_outcome_unknown_and_holds_a_repeat(govern, cast, ran):
    def time_out():
        raise TimeoutError("https://ledger.example/?key=hunter2")

    with pytest.raises(TimeoutError, match="is unknown"):
        govern(time_out)("lin", 10)
    result = ending(cast)
    with pytest.raises(CallFailed, match="held"):
        govern()("lin", 10)

    assert (result["status"], len(ran)) == ("unknown", 1)
    assert "TimeoutError" in result["message"]
    assert "hunter2" not in result["message"]


def test_a_function_can_say_that_it_did_nothing(govern, cast):
    def refuse():
        raise NothingDone("The account is closed.", code="closed_account")

    with pytest.raises(NothingDone):
        govern(refuse)("lin", 10)

    assert (ending(cast)["status"], ending(cast)["code"]) == ("failed", "closed_account")
    assert "The account is closed" in ending(cast)["message"]


def test_arguments_that_the_function_cannot_take_fail_the_call(countersign, cast, meanwhile):
    @countersign.governed(timeout=60)
    def give_credit(customer: str, amount: int):
        pytest.fail("It ran.")

    done = meanwhile(give_credit, "lin", 10)
    cast.reviewer.decide(waiting()[0], arguments={"amount": 9.5})

    assert isinstance(done.exception(), NothingDone)
    assert ending(cast)["status"] == "failed"


@pytest.mark.parametrize("value", [object(), float("nan"), "x" * 2**21], ids=["odd", "nan", "huge"])
def test_a_value_that_cannot_be_sent_is_still_a_success(govern, cast, value):
    assert govern(lambda: value)("lin", 10) is value
    assert ending(cast)["status"] == "success"


def test_of_several_processes_that_wait_for_one_call_one_runs_it(govern, cast, ran, meanwhile):
    told = []
    runs = [meanwhile(govern(on_waiting=told.append), "lin", 10) for _ in range(3)]
    wait_for(lambda: len(told) == 3)

    cast.reviewer.decide(vars(told[0]))

    assert [it.result() for it in runs] == [{"ok": True}] * 3
    assert (len(ran), Call.objects.count()) == (1, 1)


def test_the_example_is_killed_while_it_waits_and_then_runs_once(server, cast):
    define(*yaml.safe_load_all((EXAMPLES / "give_credit.yaml").read_text()))
    key = Caller(Agent.objects.get(name="credits")).key
    command = [agents_python(), EXAMPLES / "give_credit.py"]
    terms = {"env": os.environ | {"COUNTERSIGN_URL": server.url, "COUNTERSIGN_KEY": key}}

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **terms) as first:
        printed = first.stdout.readline()
        first.kill()
    cast.reviewer.decide(call := waiting()[0], arguments={"amount": 30})
    output = subprocess.check_output(command, text=True, timeout=60, **terms)

    assert call["approval_id"] in printed
    assert (output, Call.objects.get().data) == ("Giving lin ¥30\n", {"given": 30})


def test_with_a_key_a_finished_call_is_not_run_again(govern, ran):
    give_credit = govern(idempotency_key=lambda given: f"credit:{given['customer']}")

    assert [give_credit("lin", 10), give_credit("lin", 10)] == [{"ok": True}] * 2
    assert len(ran) == 1


def test_a_lost_report_is_sent_again(govern, proxy, cast, ran):
    proxy.faults["/outcome"] = [LOST, Answer(b"", 503)]

    govern(via=Countersign(proxy.url, cast.agent.key))("lin", 10)

    assert (len(ran), ending(cast)["status"], proxy.faults) == (1, "success", {"/outcome": []})


@pytest.mark.parametrize("retry_for", [0, 30])
def test_a_claim_whose_answer_is_lost_runs_nothing(govern, proxy, cast, ran, retry_for):
    proxy.faults["/claim"] = [LOST]

    with pytest.raises(StillWaiting):
        govern(via=Countersign(proxy.url, cast.agent.key, retry_for=retry_for), timeout=2)(
            "lin", 10
        )

    assert (ran, Call.objects.get().state) == ([], State.RUNNING)


def test_a_skill_that_the_server_carries_out_is_not_proposed(countersign, backend):
    @countersign.governed()
    def issue_refund(order_id, amount):
        pytest.fail("It ran.")

    with pytest.raises(CountersignError, match="needs the action `caller`"):
        issue_refund("A-1001", 10)

    assert (Call.objects.count(), backend.got(PAY)) == (0, [])


def test_none_is_left_out_of_the_call_and_still_reaches_the_function(countersign, cast, meanwhile):
    @countersign.governed(timeout=60)
    def give_credit(customer, amount, note="Sorry"):
        return [note]

    done = meanwhile(give_credit, "lin", 10, None)
    cast.reviewer.decide(call := waiting()[0])

    assert ("note" in call, done.result()) == (False, [None])


def test_an_approved_function_does_not_wait_behind_another_call(countersign, govern, cast, ran):
    box = Toolbox(countersign, [govern()], None)
    refund = countersign.call("issue_refund", REFUND)
    credit = countersign.call("give_credit", {"customer": "lin", "amount": 10})
    cast.reviewer.decide(vars(credit))

    with pytest.raises(StillWaiting, match=refund.call_id):
        asyncio.run(box.finish_all(box.in_loop, [Waiting.of(refund), Waiting.of(credit)], 0))

    assert ran == [("lin", 10, None)]


def test_what_cannot_be_governed_is_refused_at_once(countersign):
    def lazily():
        yield

    for function in (lazily, lambda *amounts: None):
        with pytest.raises(TypeError):
            countersign.governed()(function)
    with pytest.raises(TypeError, match="brackets"):
        countersign.governed(print)


def test_tools_are_the_keys_skills_that_this_process_can_carry_out(countersign, govern, cast):
    def names(functions=(), only=None):
        return {it.name for it in Toolbox(countersign, functions, only).skills}

    cast.admin.post("skills/issue_refund/pause")

    assert names() == {"draft_reply", "issue_refund", "list_pending_refunds"}
    assert names([govern()], ["draft_reply"]) == {"draft_reply", "give_credit"}
    with pytest.raises(CountersignError, match="no skill named discard_draft"):
        names(only=["discard_draft"])
    with pytest.raises(CountersignError, match="needs its governed function"):
        names(only=["give_credit"])
    with pytest.raises(TypeError, match="outermost"):
        names([functools.cache(govern())])


class Reason(Enum):
    LATE = "late"


@dataclass
class Line:
    price: Decimal
    weight: float


class Address(BaseModel):
    since: date


def test_arguments_come_back_as_the_types_that_the_function_declares():
    def order(
        lines: list[Line],
        to: Address,
        why: Reason,
        size: tuple[int, float],
        note: "str | None",
        unresolved: "OnlyForTypeCheckers",  # noqa: F821
        **rest,
    ):
        return lines, to, why, size, note, unresolved, rest

    given = (
        [Line(Decimal("0.10"), 0.1)],
        Address(since="2026-03-02"),
        Reason.LATE,
        (1, 0.2),
        None,
        1,
    )
    sent = jsontext.dumps(arguments.by_name(order, given, {"gift": True}))

    assert arguments.bind(order, jsontext.loads(sent))() == (*given, {"gift": True})


def test_it_claims_no_sooner_than_it_is_told_to(govern, cast, ran):
    def put_off(result):
        together(lambda: cast.reviewer.decide(vars(result)))
        Call.objects.update(retry_at=timezone.now() + timedelta(hours=1))

    with pytest.raises(StillWaiting):
        govern(on_waiting=put_off, timeout=4)("lin", Decimal(50))

    assert len(events("call.request_refused")) <= 2  # at the start, and when its time is up
    assert not ran
