"""The `caller` action. Nothing is sent from here: the agent claims the call, and carries it out."""

from typing import Any, NoReturn

from skills.calls.models import Call
from skills.catalog.references import Destination


def request(call: Call, destination: Destination) -> dict[str, Any]:
    return {"arguments": call.arguments_for_action}


def prepare(call: Call, destination: Destination) -> NoReturn:
    raise AssertionError("no worker takes up a call that its caller carries out")
