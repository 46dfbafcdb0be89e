"""Numbers that a float would spoil, and ways to send and read them without one."""

import json
from decimal import Decimal

from audit.actors import OPERATOR
from skills.catalog.definitions.files import read_documents
from skills.catalog.library import apply
from tests.support.calls import refunds_with

FINE = "1.123456789012345678"
FORTY = "12345678901234567890123456789012345678.91"
# Each as it is written, and as people and URLs are to show it.
SHOWN = {
    FINE: FINE,
    FORTY: FORTY,
    "9007199254740993.0": "9007199254740993",
    "19.90": "19.90",
    "1e-7": "0.0000001",
    "1e23": "100000000000000000000000",
    "-0.0": "0",
}


def exactly(text):
    return json.loads(text, parse_float=Decimal)


def unlimited_refunds(**changes):
    """Publish an issue_refund that takes any amount, on one approval."""
    usual = {"approval__tiers": [], "approval__summary": ""}
    refunds_with(parameters__properties__amount={"type": "number"}, **usual | changes)


def refund_of(amount, order="A-1"):
    return f'{{"order_id": "{order}", "amount": {amount}}}'


def ask_for(cast, amount, order="A-1", *, once=None):
    arguments = refund_of(amount, order)
    body = f'{{"skill": "issue_refund", "on_behalf_of": "requester", "arguments": {arguments}}}'
    return cast.agent.post("calls", body, once=once)


def apply_file(text, name="file.yaml"):
    return apply(read_documents(text.encode(), name), actor=OPERATOR, publish=True)
