"""Calls and approvals under random orders of events, compared with a plain account of them.

The other fault tests kill and freeze real workers. Here that is acted out around the request,
which is quick enough to do hundreds of times.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from unittest.mock import patch
from uuid import uuid4

from django.db import transaction
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from approvals import lifecycle
from audit.actors import OPERATOR
from countersign import outbound
from skills.calls import recovery
from skills.calls.cancellations import cancel_unsent
from skills.calls.models import UNSETTLED, Call
from skills.calls.tasks import send_call
from tests.support.calls import PAID, PAY, pass_time, propose, reconcile
from tests.support.cast import together
from tests.support.servers import Answer

# Whether the backend pays, and what it answers.
BEHAVIOURS = {
    "pays": (True, Answer(PAID)),
    "pays and answers 503": (True, Answer({}, 503)),
    "pays and drops the connection": (True, Answer(status=None)),
    "pays and answers nonsense": (True, Answer(b"<html>")),
    "is down": (False, Answer({}, 503)),
    "declines": (False, Answer({"state": "declined"})),
    "refuses": (False, Answer({"code": "already_refunded"}, 409)),
}
AMOUNTS = st.sampled_from([100, 300, 600])
REVIEWERS = st.sampled_from(["reviewer", "second", "third"])
BACKENDS = st.sampled_from(list(BEHAVIOURS))
PICKS = st.sampled_from(range(3))


class Killed(BaseException):
    pass


@dataclass
class Account:
    """What people did about one call, kept without asking the product."""

    call: dict
    amount: int
    requesters: set
    voters: set = field(default_factory=set)
    stopped: bool = False
    paid: bool = False

    @property
    def approved(self):
        quorum = 2 if self.amount > 500 else 1
        return not self.stopped and len(self.voters - self.requesters) >= quorum


def when(*states):
    return precondition(lambda self: self.having(*states))


class Refunds(RuleBasedStateMachine):
    def __init__(self, cast, backend, seen):
        super().__init__()
        self.cast, self.seen, self.order = cast, seen, uuid4().hex
        self.accounts, self.states, self.requests = {}, {}, []
        self.behaviour, self.paused = "pays", False
        cast.author.post("skills/issue_refund/resume")
        backend.on(PAY, self.receive)

    def receive(self, request):
        account = self.accounts[request.headers["Idempotency-Key"]]
        allowed = account.approved and request.json["amount"] == account.amount and not self.paused
        self.requests.append((account.call["call_id"], allowed))
        pays, answer = BEHAVIOURS[self.behaviour]
        account.paid |= pays
        return answer

    def having(self, *states):
        return [it for id, it in self.accounts.items() if self.states[id] in states]

    def choose(self, pick, *states):
        accounts = self.having(*states) if states else list(self.accounts.values())
        return accounts[-1 - pick % len(accounts)]

    @initialize(amount=AMOUNTS)
    def begin(self, amount):
        self.propose_or_repeat(amount, "requester")

    @rule(amount=AMOUNTS, person=st.sampled_from(["requester", "third"]))
    def propose_or_repeat(self, amount, person):
        twins = [it for it in self.having(*UNSETTLED) if it.amount == amount]
        call = propose(self.cast, person=person, order_id=self.order, amount=amount)
        if call["approval_id"] and call["call_id"] not in self.accounts:
            assert not twins, "an identical write was accepted beside an unsettled one"
            self.accounts[call["call_id"]] = Account(call, amount, {person})
            self.states[call["call_id"]] = "waiting"

    @when("waiting")
    @rule(pick=PICKS, names=st.lists(REVIEWERS, min_size=1, max_size=3))
    def vote(self, pick, names):
        account = self.choose(pick, "waiting")
        for name in names:
            getattr(self.cast, name).decide(account.call)
            account.voters.add(name)

    @rule(amount=AMOUNTS)
    def propose_and_agree(self, amount):
        """A short cut, so that the later states are reached often."""
        self.propose_or_repeat(amount, "requester")
        if self.having("waiting"):
            self.vote(0, ["reviewer", "second"])

    @rule(pick=PICKS, name=REVIEWERS, amount=AMOUNTS)
    def edit(self, pick, name, amount):
        account = self.choose(pick)
        arguments = {"order_id": self.order, "amount": amount}
        if getattr(self.cast, name).decide(account.call, arguments=arguments).status_code != 200:
            return
        if account.approved:
            is_a_repeat = amount == account.amount and name in account.voters
            assert is_a_repeat, "it was edited after it was approved"
        if amount != account.amount:
            account.voters.clear()
        (account.requesters if amount > account.amount else account.voters).add(name)
        account.amount = amount

    @rule(pick=PICKS, how=st.sampled_from(["reject", "cancel", "expire"]))
    def stop(self, pick, how):
        account = self.choose(pick)
        state = self.states[account.call["call_id"]]
        if how == "reject":
            account.stopped |= self.cast.second.decide(account.call, "reject").status_code == 200
        elif how == "cancel":
            with transaction.atomic():
                cancel_unsent(Call.objects.filter(pk=account.call["call_id"]), actor=OPERATOR)
            account.stopped |= state in ("waiting", "queued")
        else:
            pass_time(account.call, "expires_at")
            account.stopped |= state == "waiting"

    @when("waiting")
    @rule(pick=PICKS)
    def reject_in_time(self, pick):
        """`stop` seldom meets a call that can still be rejected."""
        account = self.choose(pick, "waiting")
        account.stopped |= self.cast.second.decide(account.call, "reject").status_code == 200

    @when("queued")
    @rule(pick=PICKS)
    def pause_until_after_a_delivery(self, pick):
        self.paused = self.cast.author.post("skills/issue_refund/pause").status_code == 200
        send_call(self.choose(pick, "queued").call["call_id"])
        self.paused = self.cast.author.post("skills/issue_refund/resume").status_code != 200

    @rule(behaviour=BACKENDS, copies=st.sampled_from([1, 2]))
    def deliver_every_task(self, behaviour, copies):
        self.behaviour = behaviour
        together(*[lambda: list(map(send_call, self.accounts))] * copies)

    @when("queued")
    @rule(pick=PICKS, behaviour=BACKENDS, after_sending=st.booleans())
    def kill_a_worker(self, pick, behaviour, after_sending):
        def die(send):
            if after_sending:
                send()
            raise Killed

        with suppress(Killed):
            self.deliver_through(die, self.choose(pick, "queued"), behaviour)

    @when("queued")
    @rule(pick=PICKS, behaviour=BACKENDS, settled=st.booleans())
    def freeze_a_worker_just_before_it_sends(self, pick, behaviour, settled):
        account = self.choose(pick, "queued")

        def freeze(send):
            self.sweep()
            if settled:
                self.settle_truthfully(account)
            return send()

        self.deliver_through(freeze, account, behaviour)

    def deliver_through(self, mishap, account, behaviour):
        self.behaviour, exchange = behaviour, outbound.exchange
        with patch.object(outbound, "exchange", lambda *a, **k: mishap(lambda: exchange(*a, **k))):
            send_call(account.call["call_id"])

    @rule()
    def sweep(self):
        for account in self.having("queued", "running"):
            pass_time(account.call, "lease_until")
        lifecycle.sweep()
        recovery.sweep()

    @when("unknown")
    @rule(pick=PICKS)
    def settle(self, pick):
        self.settle_truthfully(self.choose(pick, "unknown"))

    def settle_truthfully(self, account):
        pass_time(account.call, "not_done_after")
        reconcile(self.cast.second, account.call, "success" if account.paid else "failed")

    def teardown(self):
        """In the end, someone settles whatever is still unknown."""
        for account in self.having("unknown"):
            self.settle_truthfully(account)
        self.nothing_is_misreported()

    @invariant()
    def nothing_is_sent_twice(self):
        assert all(times == 1 for times in Counter(id for id, _ in self.requests).values())

    @invariant()
    def only_what_was_approved_is_sent(self):
        assert all(allowed for _, allowed in self.requests)
        queued = Call.objects.filter(pk__in=self.accounts, state="queued")
        assert all(self.accounts[id].approved for id in queued.values_list("pk", flat=True))

    @invariant()
    def nothing_is_misreported(self):
        for id, state, code in Call.objects.filter(pk__in=self.accounts).values_list(
            "pk", "state", "code"
        ):
            self.states[id] = state
            self.seen.add(code)
            paid = self.accounts[id].paid
            assert state in ("running", "unknown") or paid == (state == "succeeded"), (state, code)


def test_no_order_of_events_sends_twice_sends_unapproved_or_misreports(cast, backend):
    seen = set()
    assert cast.agent

    run_state_machine_as_test(
        seed(1)(lambda: Refunds(cast, backend, seen)),
        settings=settings(max_examples=30, stateful_step_count=25, phases=[Phase.generate]),
    )

    assert {"ok", "outcome_unknown", "not_done", "rejected", "cancelled", "paused"} <= seen
