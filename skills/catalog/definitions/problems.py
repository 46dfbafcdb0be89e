"""A problem with a definition, and the path at which it occurs."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    path: Path
    message: str
    step: str = ""  # the id of a workflow's step, which says more than its place in a list
    field: Path = ()  # within that step
    is_left_to_the_gate: bool = False  # it also refuses each call that this would harm

    def __str__(self) -> str:
        where = ".".join(map(str, self.field if self.step else self.path))
        if self.step:
            where = _("step %(step)s, %(field)s") % {"step": self.step, "field": where}
        return jsontext.storable(joined(where, self.message, by=": "))


class Invalid(Refused):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("invalid_definition", joined(*map(str, problems), by="\n"))
        self.problems = problems


def raise_for(problems: Iterable[Problem]) -> None:
    if found := list(problems):
        raise Invalid(found)


def suggesting(message: str, typed: object, known: Iterable[str]) -> str:
    """The message, followed by the known name that is nearest to the typed one."""
    nearest = difflib.get_close_matches(str(typed).lower(), list(known), n=1, cutoff=0.55)
    return joined(message, _("Did you mean %s?") % nearest[0]) if nearest else message
