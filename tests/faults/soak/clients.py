"""Those who ask and those who decide. All use the REST API, and repeat what goes unanswered."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import urllib3

from tests.faults.soak import credits
from tests.faults.soak.plan import order_in
from tests.faults.soak.rig import repeating
from tests.support.instance import PATIENCE_SECONDS

AT_ONCE = 4
VOTERS = {
    "approved by two": ["reviewer", "second"],
    "never decided": [],
}


class Clients:
    def __init__(self, rig, keys, shop):
        self.rig, self.keys, self.shop = rig, keys, shop
        self.ids = defaultdict(list)  # of the call or run in each answer about an order
        self.retries = []  # why each was needed
        self.surprises = []  # answers that no fault excuses
        self._seen, self._jobs = set(), []
        self._askers, self._deciders = ThreadPoolExecutor(AT_ONCE), ThreadPoolExecutor(AT_ONCE)

    @contextmanager
    def working(self):
        try:
            with repeating(self._work_off_the_queue, every=0.4):
                yield
        finally:
            for threads in (self._askers, self._deciders):
                threads.shutdown(cancel_futures=True)

    def ask_for(self, writes):
        self._jobs += [self._askers.submit(self._ask, write) for write in writes]

    def ask_for_credits(self, wanted):
        self._jobs += [self._askers.submit(self._ask_for_credit, it) for it in wanted]

    def ask_again(self, writes):
        """Long after the first time, when only the Idempotency-Key can tell."""
        self.ask_for(it for it in writes if it.is_asked_twice)

    def settle(self, call_id, arguments):
        """As a reviewer would, after a look at the backend. "Not done" may be too early."""
        body = {"outcome": "success" if self.shop.has_done(arguments) else "failed"}
        self.send("reviewer", f"calls/{call_id}/reconcile", body, may_be=["conflict"])

    def let_go_on(self, run_id):
        self.send("requester", f"runs/{run_id}/continue", {}, may_be=["conflict"])

    def are_idle(self):
        return all(it.done() and not it.result() for it in list(self._jobs))

    def send(self, who, route, body=None, *, once=None, may_be=()):
        headers = {"Authorization": f"Bearer {self.keys[who]}"}
        headers |= {"Idempotency-Key": once} if once else {}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (reply := self._attempt(route, body, headers)):
            assert time.monotonic() < deadline, f"Gave up on {route}."
            time.sleep(0.3)
        if reply.status >= 400 and reply.json()["code"] not in may_be:
            self.surprises.append(f"{route} {body} was answered {reply.status} {reply.json()}")
        return reply.json()

    def _attempt(self, route, body, headers):
        reply = None
        with suppress(urllib3.exceptions.HTTPError):
            method = "GET" if body is None else "POST"
            reply = self.rig.request(method, f"/api/v1/{route}", json=body, headers=headers)
        if reply and reply.status < 500:
            return reply
        if reply and reply.status != 503:
            self.surprises.append(f"{route} was answered {reply.status} {reply.data[:80]}")
        if body is not None:
            self.retries.append("503" if reply else "no answer")
        return None

    def _ask(self, write):
        if write.route == "run":
            body = {"agent": "support", "input": write.order}
            found = self.send("requester", "runs", body, once=write.order).get("id")
        else:
            skill = "flow" if write.route == "workflow" else write.skill
            body = {"skill": skill, "arguments": write.asked, "on_behalf_of": "requester"}
            found = self.send("agent", "calls", body, once=write.order).get("call_id")
        self.ids[write.order].append(found)

    def _ask_for_credit(self, credit):
        body = {"skill": credits.SKILL, "arguments": credit.asked, "on_behalf_of": "requester"}
        refusals = ["rule_violated", "fact_unavailable"]
        self.send("agent", "calls", body, once=credit.id, may_be=refusals)

    def _work_off_the_queue(self):
        """A second approval for one order would be granted too, and so show as a second write."""
        waiting = self.send("reviewer", "approvals?state=pending&limit=100")["results"]
        fresh = [it for it in waiting if it["id"] not in self._seen]
        self._seen.update(it["id"] for it in fresh)
        list(self._deciders.map(self._decide, fresh))

    def _decide(self, approval):
        route = f"approvals/{approval['id']}/decisions"
        if credit := approval["arguments"].get("credit"):
            self.shop.ledger.approved.add(credit)
            self.send("reviewer", route, {"decision": "approve", "digest": approval["digest"]})
            return
        write = self.shop.writes[order_in(approval["arguments"])]
        decision = "reject" if write.verdict == "rejected" else "approve"
        ballot = {"decision": decision, "digest": approval["digest"]}
        if write.allowed != write.asked:
            ballot["arguments"] = write.allowed
        may_be = ["closed"] if write.verdict == "one vote short" else []
        voters = VOTERS.get(write.verdict, ["reviewer"])
        for voter in voters:
            if write.is_approved and voter == voters[-1]:
                self.shop.approved.add(write.order)
            for _ in range(1 + write.is_asked_twice):
                self.send(voter, route, ballot, may_be=may_be)
