"""The `instructions` action: the result is Markdown that tells the model how to go on."""

from typing import Any

from skills.calls import verdicts
from skills.calls.actions.attempts import Attempt, SendOnce
from skills.calls.models import Call
from skills.catalog.definitions.skill import REFERENCE
from skills.catalog.references import Destination


def request(call: Call, destination: Destination) -> dict[str, Any]:
    return {}


def prepare(call: Call, destination: Destination) -> SendOnce:
    skill = call.definition
    asked_for = skill.references and skill.references.get(call.arguments.get(REFERENCE, ""))
    data = {"instructions": asked_for or skill.action.instructions}
    return lambda _may_send: Attempt(verdicts.of_data(call, data))
