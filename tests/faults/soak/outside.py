"""The world outside: a slow backend that de-duplicates nothing, and a model with no memory."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from tests.faults.soak.credits import Ledger
from tests.faults.soak.plan import order_in
from tests.support.servers import Answer, Backend, Model, calls, says

ANSWERS = {
    "done": Answer({"state": "paid", "id": 7}),
    "declined": Answer({"code": "already_refunded"}, 409),
    "done, then hangs up": Answer(status=None),
    "done, then 503": Answer({}, 503),
}


@dataclass(frozen=True)
class Arrival:
    order: str
    arguments: dict
    call_id: str
    was_approved: bool  # by then, on the word of the reviewers and not of Countersign


class Shop(Backend):
    def __init__(self, writes, credits):
        super().__init__()
        self.writes, self.ledger = writes, Ledger(credits)
        self.approved = set()  # orders, each added just before its last vote is cast
        self.arrivals = []
        self.news = threading.Condition()
        self.on("GET /refunds", {"refunds": []})
        self.on("POST /refunds", self._take)
        self.on("POST /drafts", self._take)
        self.on("GET /order", self.ledger.order)
        self.on("POST /credits", self._credit)

    def has_done(self, arguments):
        if "credit" in arguments:
            return self.ledger.has_paid(arguments["credit"])
        order = order_in(arguments)
        arrived = any(it.order == order for it in self.arrivals)
        return arrived and self.writes[order].reply != "declined"

    def _credit(self, request):
        if (arguments := _whole(request)) is None:
            return Answer(status=None)
        return ANSWERS[self.ledger.pay(arguments["credit"], request.headers["Idempotency-Key"])]

    def _take(self, request):
        arguments = _whole(request)
        if arguments is None:
            return Answer(status=None)
        order, call_id = order_in(arguments), request.headers["Idempotency-Key"]
        with self.news:
            self.arrivals.append(Arrival(order, arguments, call_id, order in self.approved))
            self.news.notify_all()
        time.sleep(self.writes[order].seconds)
        return ANSWERS[self.writes[order].reply]


class Clerk(Model):
    """Looks the order up, proposes its write, and reports. Asked again, it says the same."""

    def __init__(self, writes):
        super().__init__()
        self.writes = writes
        self.will(self._reply)

    def _reply(self, request):
        prompt = _whole(request)
        if prompt is None:
            return Answer(status=None)
        messages = prompt["messages"]
        write = self.writes[next(it for it in messages if it["role"] == "user")["content"]]
        time.sleep(write.seconds / 4)
        turns = [
            calls(("find_refund", {"order_id": write.order})),
            calls((write.skill, write.asked)),
            says("That is all."),
        ]
        return turns[sum(it["role"] == "tool" for it in messages)]


def _whole(request):
    """The body, unless its sender died before it was all written."""
    with suppress(ValueError):
        return request.json
