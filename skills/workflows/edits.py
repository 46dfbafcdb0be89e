"""Keeping a workflow's later steps true once a reviewer has edited an earlier one.

"We refunded ${args.amount}" must not go out with the amount that was asked for.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from audit.errors import Refused
from audit.jsontext import is_number
from skills import expressions
from skills.calls.changes import edited_names
from skills.expressions import Reference


@dataclass(frozen=True)
class Edit:
    """One input of one step, which was sent with another value than the step gave it."""

    step: str
    name: str
    value: Any  # None if it was removed
    argument: str | None  # the workflow's own, if the input was nothing more than that
    sources: frozenset[str]  # otherwise, what the old value was made from

    def is_known_to(self, reads: list[Reference]) -> bool:
        """Whoever reads what was really sent means the old value where they read that too."""
        own = (self.step, self.name)
        return any(it.root in ("sent", "steps") and it.path[:2] == own for it in reads)


def edits_in(
    step: str, given: dict[str, Any], names: expressions.Names, asked: Any, sent: Any
) -> Iterator[Edit]:
    """`given` is the step's `with`, from which these names made `asked`."""
    for name in edited_names(asked, sent):
        template = given.get(name)
        argument = expressions.lone_argument(template)
        sources = () if argument else _sources(template, asked.get(name), names)
        yield Edit(step, name, sent.get(name), argument, frozenset(sources))


def as_edited(names: expressions.Names, edits: Sequence[Edit], templates: Any) -> expressions.Names:
    """An argument that went straight into an edited input has the edited value from then on."""
    if not edits:
        return names
    reads, arguments = _reads(templates), dict(names["args"])
    for edit in edits:
        if edit.argument and not edit.is_known_to(reads):
            arguments[edit.argument] = edit.value
            if edit.value is None:
                del arguments[edit.argument]
    return {**names, "args": arguments}


def check_not_outdated(edits: Sequence[Edit], templates: Any) -> None:
    """An order's total is still its total, so no edited value can be put in its place."""
    reads = _reads(templates) if edits else []
    for edit in edits:
        outdated = edit.sources.intersection(map(str, reads))
        if outdated and not edit.is_known_to(reads):
            message = _(
                "It reads %(old)s, which a reviewer replaced in the step %(step)s. "
                "It must read %(new)s to go on."
            )
            words = {
                "old": min(outdated),
                "step": edit.step,
                "new": f"sent.{edit.step}.{edit.name}",
            }
            raise Refused("outdated_input", message % words)


def _sources(template: Any, asked: Any, names: expressions.Names) -> Iterator[str]:
    """The value itself, or the numbers behind a number. Not the order id inside a sentence."""
    for read in _reads(template):
        with suppress(expressions.ExpressionError):
            value = expressions.evaluate(str(read), names)
            if value == asked or (is_number(asked) and is_number(value)):
                yield str(read)


def _reads(templates: Any) -> list[Reference]:
    trees = map(expressions.tree_of, expressions.inside(templates))
    return [it for tree in trees for it in expressions.references_in(tree) if not it.is_test]
