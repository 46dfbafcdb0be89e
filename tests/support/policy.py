"""A refund with a policy, and a shop whose orders change as it pays."""

import html
import re
from copy import deepcopy
from datetime import timedelta

from django.db.models import F

from approvals.models import Approval
from skills.calls.models import Call, TallyEntry
from skills.catalog.models import Skill
from skills.catalog.releases.publication import Plan
from skills.catalog.releases.publish_requests import publish
from tests.support.calls import PAID, PAY, propose
from tests.support.library import ISSUE_REFUND, changed, define

GET_ORDER = {
    "kind": "skill",
    "name": "get_order",
    "title": "Look up an order",
    "description": "Reads one order.",
    "risk": "low",
    "parameters": {"properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
    "returns": {
        "type": "object",
        "properties": {
            "paid": {"type": "number"},
            "refunded": {"type": "number"},
            "customer": {"type": "string"},
            "state": {"type": "string", "enum": ["shipped", "delivered"]},
            "phone": {"type": "string"},
            "lines": {"type": "array", "items": {"properties": {"sku": {"type": "string"}}}},
        },
    },
    "sensitive": ["phone"],
    "action": {"http": {"connection": "shop", "method": "GET", "path": "/order"}},
}
READ = "GET /order"
ORDER = {"skill": "get_order", "with": {"order_id": "${args.order_id}"}}
LEFT = {
    "require": "args.amount <= facts.order.paid - facts.order.refunded",
    "message": "Only ${facts.order.paid - facts.order.refunded} is left to refund.",
}
CUSTOMER_DAY = {"sum": "args.amount", "by": "facts.order.customer", "per": "24h"}
DAILY_LIMIT = {"require": "totals.customer_day <= 1000", "message": "That is past today's limit."}
SMALL = {
    "name": "small",
    "when": "args.amount <= 50 && facts.order.state == 'delivered'",
    "calls": 3,
    "sum": {"of": "args.amount", "at_most": 120},
    "per": "24h",
    "until": "2999-12-31",
}
REFUND_WITH_POLICY = changed(
    ISSUE_REFUND,
    facts={"order": ORDER},
    totals={"customer_day": CUSTOMER_DAY},
    rules=[LEFT, DAILY_LIMIT],
)
PHONE = "13800138000"
SENT, WAITS = ("success", "ok"), ("needs_confirmation", "awaiting_approval")


class Shop:
    """Every order is of 900, delivered, and the same customer's, until a test changes it."""

    USUAL = {"paid": 900, "refunded": 0, "customer": "C-1", "state": "delivered", "phone": PHONE}

    def __init__(self, backend):
        self._backend, self._orders = backend, {}
        backend.on(READ, lambda request: deepcopy(self[request.query["order_id"][0]]))
        backend.on(PAY, self.pay)

    def __getitem__(self, order_id):
        return self._orders.setdefault(order_id, dict(self.USUAL))

    def pay(self, request):
        self[request.json["order_id"]]["refunded"] += request.json["amount"]
        return PAID

    @property
    def payments(self):
        return [request.json["amount"] for request in self._backend.got(PAY)]

    @property
    def reads(self):
        return len(self._backend.got(READ))


def with_policy(publish=True, **changes):
    """Define issue_refund with a fact, a total and their rules, and these changes."""
    return define(GET_ORDER, changed(REFUND_WITH_POLICY, **changes), publish=publish)


def with_standing(**changes):
    """The same, with the standing approval `small` on these terms, given by the operator."""
    return with_policy(approval__standing=[SMALL | changes])


def small(cast, order_id="A-1", amount=10, **more):
    return propose(cast, order_id=order_id, amount=amount, **more)


def ask_to_publish(cast, **changes):
    """Save a draft with the standing approval and these changes, and ask for its review."""
    with_policy(publish=False, **{"approval__standing": [SMALL]} | changes)
    revision = Skill.objects.get(name="issue_refund").revision
    return publish("issue_refund", Plan("Note"), author=cast.author.holder, revision=revision)


def vote(reviewer):
    waiting = Approval.objects.get(kind="publication", state="pending")
    return reviewer.decide({"approval_id": waiting.id})


def given_by(cast, *reviewers, **changes):
    define(GET_ORDER)
    ask_to_publish(cast, **changes)
    for reviewer in reviewers:
        assert vote(reviewer).status_code == 200


def text_of(caller, url, posting=None):
    """The words on a page, on one line."""
    browser = caller.console
    response = browser.post(url, posting) if posting else browser.get(url)
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def age_totals(**span):
    """As if this much time had passed since every call was sent."""
    Call.objects.update(sent_at=F("sent_at") - timedelta(**span))
    TallyEntry.objects.update(until=F("until") - timedelta(**span))
