"""What a user might say to a skill. Samples are shown to models; further cases only test it."""

from hashlib import sha256
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field, model_validator

from countersign import jsontext
from skills.catalog.definitions.parts import Filled, Part

MOST_CASES, MOST_TURNS = 500, 20
LARGEST_SET = 500_000  # characters of all a skill's cases
ANY = "*"  # as an expected argument


class Turn(Part):
    role: Literal["user", "assistant"]
    content: Filled


def _turns(history: Any) -> Any:
    """A turn that is plain text is the user's."""
    if not isinstance(history, list | tuple):
        return history
    return [{"role": "user", "content": it} if isinstance(it, str) else it for it in history]


class Sample(Part):
    user_input: Filled
    history: Annotated[tuple[Turn, ...], Field(max_length=MOST_TURNS), BeforeValidator(_turns)] = ()
    params: dict[str, Any] | None = None
    trigger: bool = True

    @property
    def key(self) -> str:
        """The same for two that say the same thing, whatever they expect."""
        return _digest([self.user_input, [turn.as_data() for turn in self.history]])


class Case(Sample):
    asks: bool = False  # a detail is missing or unclear, so the agent should ask for it
    result: Any = None  # an example of what comes back
    kind: Literal["plain", "shorthand", "missing", "ambiguous"] = "plain"
    real: bool = False  # someone really said it

    @model_validator(mode="after")
    def _expects_one_thing(self) -> Self:
        if self.asks and not self.trigger:
            raise ValueError(_("A near miss cannot also expect a question about this skill."))
        return self

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could turn a failure into a pass."""
        return _digest([self.key, self.params, self.trigger, self.asks, self.result])


def _digest(value: Any) -> str:
    return sha256(jsontext.canonical(value).encode()).hexdigest()[:16]
