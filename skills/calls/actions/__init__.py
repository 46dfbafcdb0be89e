"""What a call does once the gate has let it through. To add a kind, add its module to ACTIONS.

An action only makes attempts. Whether and how often it may is decided in sender.py.
"""

from typing import Any, Protocol

from skills.calls.actions import caller, http, instructions, mcp, prompt, python, workflow
from skills.calls.actions.attempts import SendOnce
from skills.calls.models import Call
from skills.catalog.references import Destination


class Action(Protocol):
    def request(self, call: Call, destination: Destination) -> dict[str, Any]:
        """What would be sent, with no secret. Raises Refused if the arguments cannot make it."""

    def prepare(self, call: Call, destination: Destination) -> SendOnce:
        """Do whatever comes before sending, and return what sends once. May raise NotReady."""


ACTIONS: dict[str, Action] = {
    "http": http,
    "prompt": prompt,
    "instructions": instructions,
    "python": python,
    "mcp": mcp,
    "workflow": workflow,
    "caller": caller,
}


def action_of(call: Call) -> Action:
    return ACTIONS[call.definition.action.kind]


def logged_request(call: Call, destination: Destination) -> dict[str, Any]:
    if call.mask and call.definition.action.http:
        # Once they are spelt out in an address or a header, values have lost their names.
        return http.masked_request(call, destination)
    return call.request or action_of(call).request(call, destination)
