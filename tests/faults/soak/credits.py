"""Writes under a policy. More are asked for than it allows, so a race decides which are paid.

The backend pays whatever reaches it. Only the gate keeps them within their limits.
"""

import time
from collections import Counter
from dataclasses import dataclass
from itertools import count

SKILL = "credit_order"
SMALL, LARGE = 60, 120  # the amounts
BALANCES = {SMALL: 100, LARGE: 500}  # of the orders that each is asked for
DAILY_LIMIT = 300
FEWEST_BATCHES = 6  # that are sure to reach every limit
PAST_THE_TOTAL = "That is past today's limit."


@dataclass(frozen=True)
class Credit:
    id: str
    customer: str
    order: str
    amount: int
    reply: str
    seconds: float  # until the backend has paid it

    @property
    def asked(self):
        return {"credit": self.id, "order_id": self.order, "amount": self.amount}


def batches(random, replies, longest_seconds):
    """Two credits that overdraw one order, and three that take one customer past the total."""
    for number in count(1):
        wanted = [(f"X-{number}", f"S-{number}", SMALL)] * 2
        wanted += [(f"Y-{number}", f"L-{number}-{it}", LARGE) for it in range(3)]
        yield [
            Credit(f"K-{number}-{place}", *it, next(replies), random.random() * longest_seconds)
            for place, it in enumerate(random.sample(wanted, len(wanted)))
        ]


def caps_for(credits):
    """The calls of the standing approval `small`, and the sum of `large`. Each runs out halfway."""
    customers = len({it.customer for it in credits if it.amount == LARGE})
    return customers // 2, customers * LARGE + LARGE // 2


@dataclass(frozen=True)
class Payment:
    credit: Credit
    call_id: str
    was_approved: bool  # by then, on the word of the reviewers


class Ledger:
    """The backend's own records."""

    def __init__(self, credits):
        self.credits = {it.id: it for it in credits}
        self.approved = set()  # ids, each added just before its vote is cast
        self.arrivals = []  # ids
        self.payments = []

    def order(self, request):
        [order] = request.query["order_id"]
        credit = next(it for it in self.credits.values() if it.order == order)
        refunded = sum(it.credit.amount for it in self.payments if it.credit.order == order)
        return {"customer": credit.customer, "paid": BALANCES[credit.amount], "refunded": refunded}

    def pay(self, id, call_id):
        """Slowly, so that a fact which is read meanwhile is out of date. Returns the reply."""
        credit, was_approved = self.credits[id], id in self.approved
        self.arrivals.append(id)
        time.sleep(credit.seconds)
        if credit.reply != "declined":
            self.payments.append(Payment(credit, call_id, was_approved))
        return credit.reply

    def has_paid(self, id):
        return id in self.arrivals and self.credits[id].reply != "declined"

    def unapproved(self, amount):
        return [it for it in self.payments if it.credit.amount == amount and not it.was_approved]


def no_limit_was_exceeded(seen):
    ledger, orders, customers = seen.ledger, Counter(), Counter()
    for id, times in Counter(ledger.arrivals).items():
        if times > 1:
            yield f"{id} reached the backend {times} times."
    for credit in (it.credit for it in ledger.payments):
        orders[credit.order] += credit.amount
        customers[credit.customer] += credit.amount
        if orders[credit.order] > BALANCES[credit.amount]:
            yield f"{credit.id} took the order {credit.order} to {orders[credit.order]}."
        if customers[credit.customer] > DAILY_LIMIT:
            yield f"{credit.id} took {credit.customer}'s total to {customers[credit.customer]}."
    most_calls, most_sum = caps_for(ledger.credits.values())
    if (calls := len(ledger.unapproved(SMALL))) > most_calls:
        yield f"{calls} small credits were paid unasked, under a cap of {most_calls}."
    if (amount := LARGE * len(ledger.unapproved(LARGE))) > most_sum:
        yield f"Large credits of {amount} were paid unasked, under a cap of {most_sum}."


def times_reached(seen):
    """How many credits each limit stopped, or sent to people."""
    events = [it for it in seen.events if it.get("skill") == SKILL]
    said = [it["message"] for it in events if it.get("code") == "rule_violated"]
    passed_over = Counter(
        why
        for it in events
        if it["type"] == "call.accepted"
        for why in it["policy"].get("passed_over", {}).values()
    )
    return {
        "Stopped by an order's balance": sum("left to refund" in it for it in said),
        "Stopped by a customer's total": sum(PAST_THE_TOTAL in it for it in said),
        "Put to people by a cap on calls": passed_over["calls_used_up"],
        "Put to people by a cap on the sum": passed_over["sum_used_up"],
    }


def every_limit_was_reached(seen):
    for what, times in times_reached(seen).items():
        if not times:
            yield f"No credit was {what.lower()}."


def the_tallies_agree_with_the_backend(seen):
    for it in seen.tallies:
        if (it.calls, it.amount) != (it.entries, it.entered):
            yield f"A tally differs from its entries: {it}."
    # Each payment counts toward the total, and toward a cap too unless a person approved it.
    expected = {
        it.call_id: [it.credit.amount] + [{SMALL: 1, LARGE: LARGE}[it.credit.amount]] * is_covered
        for it in seen.ledger.payments
        for is_covered in [not it.was_approved]
    }
    counted = {it.call_id: it.amounts for it in seen.entries}
    for id in sorted({*expected, *counted}):
        if expected.get(id) != counted.get(id):
            yield f"{id} counts as {counted.get(id)}, and by the backend as {expected.get(id)}."
