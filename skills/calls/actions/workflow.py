"""The `workflow` action. It sends nothing itself: a higher layer takes its steps."""

from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

from audit.actors import Actor
from skills.calls.models import Call
from skills.catalog.references import Destination


@dataclass(frozen=True)
class Sent:
    """A call's arguments after every edit, without those whose value an edit has left in doubt."""

    arguments: Any
    in_doubt: frozenset[str] = frozenset()


class Engine(Protocol):
    def begin(self, call: Call) -> None:
        """In the transaction that sets the call running."""

    def follow(self, call: Call) -> Call:
        """Take a try or an evaluation to its end here, as its caller is waiting."""

    def stop(self, call: Call, *, actor: Actor) -> None:
        """Have it start no further step."""

    def awaited_approval(self, call: Call) -> str | None:
        """The id of an approval that one of its steps waits for, at any depth."""

    def sent_by(self, call: Call) -> Sent:
        """A workflow's arguments, as its steps really went with them."""

    def fields_needed_from(self, step: Call) -> set[str]:
        """Those of the step's result without which its workflow cannot go on."""


ENGINES: list[Engine] = []  # the one that the workflows app plugs in


def engine() -> Engine:
    return ENGINES[0]


def request(call: Call, destination: Destination) -> dict[str, Any]:
    return {"skills": call.definition.step_skills}


def prepare(call: Call, destination: Destination) -> NoReturn:
    raise AssertionError("sending hands a workflow to the engine")
