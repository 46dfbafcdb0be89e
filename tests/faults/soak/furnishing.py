"""The soak's library and people. This runs inside the instance, under `countersign shell`."""

import json
from types import SimpleNamespace

from tests.faults.soak.credits import DAILY_LIMIT, PAST_THE_TOTAL, SKILL, SMALL
from tests.support import library
from tests.support.calls import FIND_REFUND
from tests.support.cast import Cast
from tests.support.library import ISSUE_REFUND, SUPPORT, changed
from tests.support.policy import CUSTOMER_DAY, GET_ORDER, LEFT, ORDER
from tests.support.workflows import workflow

HOLDERS = ("agent", "requester", "reviewer", "second", "auditor")
SKILLS = ("find_refund", "issue_refund", "offer_refund", "draft_reply", "flow")


def furnish(backend_url, model_url, timeout_seconds, caps):
    """Prints everybody's keys."""
    order = {"order_id": "${args.order_id}"}
    cast = Cast()
    library.define(
        library.connection(SimpleNamespace(url=backend_url), timeout_seconds=timeout_seconds),
        {"kind": "model", "name": "default", "base_url": f"{model_url}/v1", "model": "scripted"},
        changed(FIND_REFUND, action__http__path="/refunds"),
        ISSUE_REFUND,
        changed(ISSUE_REFUND, name="offer_refund", approval__expires_after="5s"),
        library.DRAFT_REPLY,
        library.DISCARD_DRAFT,
        workflow(
            {"id": "look", "skill": "find_refund", "with": order},
            {"id": "pay", "skill": "issue_refund", "with": order | {"amount": "${args.amount}"}},
            parameters={
                "properties": {"order_id": {"type": "string"}, "amount": {"type": "number"}},
                "required": ["order_id", "amount"],
            },
        ),
        *_with_a_policy(*caps),
        changed(SUPPORT, skills=[*SKILLS, SKILL]),
    )
    print(json.dumps({name: getattr(cast, name).key for name in HOLDERS}))


def _with_a_policy(most_calls, most_sum):
    terms = {"per": "24h", "until": "2999-12-31"}
    small = {"name": "small", "when": f"args.amount <= {SMALL}", "calls": most_calls}
    large = {"name": "large", "when": f"args.amount > {SMALL}", "calls": 1_000_000}
    large["sum"] = {"of": "args.amount", "at_most": most_sum}
    text, number = {"type": "string"}, {"type": "number"}
    credit = {
        "kind": "skill",
        "name": SKILL,
        "description": "Credits a part of an order.",
        "risk": "high",
        "parameters": {
            "properties": {"credit": text, "order_id": text, "amount": number},
            "required": ["credit", "order_id", "amount"],
        },
        "facts": {"order": ORDER},
        "totals": {"day": CUSTOMER_DAY},
        "rules": [LEFT, {"require": f"totals.day <= {DAILY_LIMIT}", "message": PAST_THE_TOTAL}],
        "approval": {"standing": [small | terms, large | terms]},
        "action": {"http": ISSUE_REFUND["action"]["http"] | {"path": "/credits"}},
    }
    return GET_ORDER, credit
