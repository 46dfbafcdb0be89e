"""A refund with line items and an address, for the pages that take or show such values."""

from decimal import Decimal

from countersign import jsontext
from skills.calls.models import Call
from tests.support.library import ISSUE_REFUND, REFUND, changed, define

LINES = {
    "type": "array",
    "title": "Items",
    "maxItems": 400,
    "items": {
        "type": "object",
        "properties": {
            "sku": {"type": "string", "title": "SKU"},
            "quantity": {"type": "integer", "minimum": 1},
            "price": {"type": "number"},
        },
        "required": ["sku", "quantity"],
        "additionalProperties": True,
    },
}
ADDRESS = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "door_code": {"type": "string"}},
}
WITH_ROWS = changed(
    ISSUE_REFUND,
    parameters__properties__lines=LINES,
    parameters__properties__address=ADDRESS,
    samples=[{"user_input": "Refund it", "params": REFUND}],
    sensitive=["card", "door_code"],
)
MUG = {"sku": "MUG-1", "quantity": 2, "price": Decimal("19.90")}
POT = {"sku": "POT-7", "quantity": 1, "price": 60}
ORDERED = REFUND | {"lines": [MUG, POT], "address": {"city": "上海", "door_code": "K-778899"}}


def cells(prefix, **typed):
    return {f"{prefix}.{name}": text for name, text in typed.items()}


def waiting(cast, **changes):
    define(WITH_ROWS)
    body = jsontext.dumps({"skill": "issue_refund", "arguments": ORDERED | changes})
    reply = cast.agent.post("calls", body)
    assert reply.json()["status"] == "needs_confirmation", reply.text
    return Call.objects.get()
