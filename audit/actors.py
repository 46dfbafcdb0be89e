"""Who did something. Every change names its actor; the system is one too."""

from dataclasses import astuple, dataclass
from typing import Any, Literal

from countersign.jsontext import JSONTextField


@dataclass(frozen=True)
class Actor:
    kind: Literal["person", "agent", "system"]
    id: str
    name: str


SYSTEM = Actor("system", "system", "system")
OPERATOR = Actor("system", "operator", "operator")  # whoever has the command line
EVALUATOR = Actor("system", "evaluation", "evaluation")  # a model, while a skill is tested
VISITOR = Actor("system", "visitor", "visitor")  # whoever is at the sign-in page


class ActorField(JSONTextField):
    """Stores the Actor who asked for work that is done later."""

    def get_prep_value(self, value: Any) -> str | None:
        return super().get_prep_value(astuple(value))

    def from_db_value(self, value: str | None, *_: object) -> Actor:
        return Actor(*super().from_db_value(value))
