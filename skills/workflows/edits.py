"""What a workflow really sent once reviewers have edited its steps, and what that outdates.

Say that `pay` asked for 169 and was sent with 50. Every template of the workflow is filled in
through a `Scope`, and one that would read that 169 either gets 50 or is refused.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills import expressions
from skills.calls.actions.templates import filled_fields
from skills.calls.actions.workflow import Sent
from skills.calls.changes import edited_names
from skills.calls.edit_words import label_of_input
from skills.calls.models import Call, State
from skills.calls.sent import sent_by
from skills.catalog.own_words import as_message
from skills.expressions import Names, Reference

Path = tuple[str | int, ...]
Values = dict[Path, Any]  # single values, by where they are read: ("steps", "order", "total")

NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# 169 or 1,200.50 in a sentence, but not in A-169 or in a date.
FIGURE = re.compile(r"(?<![\w./-])[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?(?![0-9/-])", re.ASCII)
UNIT = re.compile(r"\b[A-Z]{3}\b|人民币|[美欧日港]?[元圆]")


@dataclass(frozen=True, eq=False)
class Begun:
    """A skill or agent step that has begun, in one round."""

    step: str
    given: dict[str, Any]  # its `with`
    goal: str  # if it is an agent step
    names: Names  # as they were then
    calls: list[Call]
    result: Any

    @cached_property
    def sent(self) -> list[Sent]:
        return [*map(sent_by, self.calls)]

    @cached_property
    def edited(self) -> list[tuple[Call, str, Any, Sent]]:
        """Each input that went with another value: its call, name and old value, and what went."""
        found = []
        for call, sent in zip(self.calls, self.sent, strict=True):
            asked = call.arguments if call.unedited is None else call.unedited
            if asked is not sent.arguments:
                names = edited_names(asked, sent.arguments)
                found += [(call, it, asked.get(it), sent) for it in names]
        return found

    @property
    def writes(self) -> list[Call]:
        return [it for it in self.calls if it.is_write and it.state != State.REFUSED]

    @cached_property
    def read(self) -> Values:
        return _values_read([self.given, self.goal], self.names)


Chain = tuple[Begun, "Chain"] | None  # the latest step, and those before it


@dataclass(frozen=True, eq=False)
class Edit:
    """One input of one call, which went with another value than it was given."""

    by: Begun
    call: Call
    name: str
    gone: list[Any]  # the single values of the old one that the new one lacks
    new: Any  # None if it was removed, or if a nested workflow cannot say
    argument: str | None  # the workflow's own, if the input was nothing more than that
    outdated: Values
    is_alone: bool = True  # whether every write that acted on the argument went with `new`

    def is_read_by(self, template: str, names: Names) -> str:
        """The first of the template's references to the old value, if it has one."""
        for it in _references(template):
            is_its_argument = it.root == "args" and it.path[:1] in ((), (self.argument,))
            values = {} if it.is_test else _values_at(it, names)
            if (self.argument and is_its_argument) or values.items() & self.outdated.items():
                return str(it)
        return ""

    def is_known_to(self, template: str, names: Names) -> bool:
        """A template that reads the new value means the old one too: "Paid 50 of 169"."""
        return any(
            (it.root == "sent" and it.path[1:2] == (self.name,))
            or any(_states(value, self.new) for value in _values_at(it, names).values())
            for it in _references(template)
            if it.root != "args" and it.path[:1] == (self.by.step,) and not it.is_test
        )


class Edits:
    """Those in the calls of some steps. It never changes: `after` makes another."""

    def __init__(self, all: Sequence[Edit] = (), chain: Chain = None) -> None:
        self.all, self._chain = all, chain
        # The new value of each of the workflow's arguments about which there is no doubt.
        self.followed = {it.argument: it.new for it in all if it.argument and it.is_alone}

    def after(self, step: Begun) -> "Edits":
        """A step comes after those that it reads. Only an edited one looks back over them all."""
        chain = (step, self._chain)
        begun = _steps_in(chain) if step.edited else []
        own = list(_edits_in(step, begun))
        earlier = [replace(it, outdated=it.outdated | _copies_in(step, it)) for it in self.all]
        every = [*earlier, *own]
        judged = [_judged(it, [step], own) for it in earlier]
        return Edits([*judged, *(_judged(it, begun, every) for it in own)], chain)

    def steps_since(self, earlier: "Edits") -> list[Begun]:
        return _steps_in(self._chain, earlier._chain)

    def __bool__(self) -> bool:
        return bool(self.all)

    def applied_to(self, arguments: dict[str, Any]) -> Sent:
        touched = {str(path[1]) for it in self.all for path in it.outdated if path[0] == "args"}
        touched |= {it.argument for it in self.all if it.argument}
        in_doubt = touched - self.followed.keys()
        sent = _with(arguments, self.followed | dict.fromkeys(in_doubt))
        return Sent(sent, frozenset(in_doubt))


@dataclass(frozen=True)
class Scope:
    """What a step, a condition or the output can read."""

    names: Names
    edits: Edits = field(default_factory=Edits)

    @property
    def followed(self) -> Names:
        return {**self.names, "args": _with(self.names["args"], self.edits.followed)}

    def fields(self, given: dict[str, Any], *, for_a_write: bool = False) -> dict[str, Any]:
        """Each input is judged alone, so that a memo never decides the amount beside it."""
        if not self.edits:
            return filled_fields(given, self.names)
        filled: dict[str, Any] = {}
        with expressions.together(self.names):
            for name, it in given.items():
                filled |= filled_fields({name: it}, self.names_for(it, for_a_write=for_a_write))
        return filled

    def text(self, template: str) -> str:
        return expressions.render(template, self.names_for(template))

    def holds(self, condition: str) -> bool:
        return expressions.holds(condition, self.names_for(f"${{{condition}}}"))

    def names_for(self, template: Any, *, for_a_write: bool = False) -> Names:
        """Only a write's wording follows an edit. Its own amount or payee nobody has edited."""
        followed = {}
        for edit in self.edits.all:
            reading = [it for it in _texts(template) if edit.is_read_by(it, self.names)]
            unaware = [it for it in reading if not edit.is_known_to(it, self.names)]
            if not unaware:
                continue
            may_follow = unaware == reading and not (for_a_write and any(map(_is_bare, unaware)))
            if not (may_follow and edit.argument and edit.argument in self.edits.followed):
                raise _outdated(edit, edit.is_read_by(unaware[0], self.names))
            followed[edit.argument] = edit.new
            # A copy of the old value, such as a draft that was written from it, cannot follow.
            for it in _references(unaware):
                if it.root != "args" and edit.is_read_by(f"${{{it}}}", self.names):
                    raise _outdated(edit, str(it))
        return {**self.names, "args": _with(self.names["args"], followed)}


def _outdated(edit: Edit, read: str) -> Refused:
    """Worded for the requester. The expression is for the author, who must find it."""
    message = _(
        "A reviewer changed %(name)s in “%(skill)s”, "
        "so a value from before that may be wrong here (%(read)s)."
    )
    name, skill = label_of_input(edit.call, edit.name), edit.call.definition
    words = {"name": name, "skill": as_message(skill.label, skill), "read": read}
    return Refused("outdated_input", message % words)


def _steps_in(chain: Chain, until: Chain = None) -> list[Begun]:
    steps = []
    while chain and chain is not until:
        step, chain = chain
        steps.append(step)
    return steps[::-1]


def _edits_in(step: Begun, begun: Sequence[Begun]) -> Iterator[Edit]:
    for call, name, old, sent in step.edited:
        new = sent.arguments.get(name)
        kept = _flattened(new).items()
        gone = [value for path, value in _flattened(old).items() if (path, value) not in kept]
        if step.goal:
            sources = _sources(gone, step.read)
            argument = _argument_handed_on(step, sources, old)
        else:
            template = step.given.get(name)
            bare = [it for it in _texts(template) if _is_bare(it)]
            sources = _sources(gone, _values_read(bare, step.names))
            argument = expressions.lone_argument(template)
        outdated = _with_origins(sources, gone, begun)
        argument = None if name in sent.in_doubt else argument
        edit = Edit(step, call, name, gone, new, argument, outdated)
        for it in begun:
            outdated.update(_copies_in(it, edit))
        yield edit


def _judged(edit: Edit, steps: Sequence[Begun], edits: Sequence[Edit]) -> Edit:
    """It stays alone if each of these writes that acted on its argument went with its value."""
    for step in (it for it in steps if it.writes) if edit.argument and edit.is_alone else ():
        own = [it for it in edits if it.by is step and it.argument == edit.argument]
        if any(it.new != edit.new for it in own):
            return replace(edit, is_alone=False)
        if step.goal and own:
            continue
        rest = [it for name, it in step.given.items() if name not in {e.name for e in own}]
        acted_on = [*filter(None, [step.goal]), *(it for it in _texts(rest) if _is_bare(it))]
        if any(_is_unaware(edit, it, step.names) for it in acted_on):
            return replace(edit, is_alone=False)
    return edit


def _sources(gone: list[Any], read: Values) -> Values:
    """Those that the old values repeat. Failing that, a number may come from any number."""
    if repeated := {at: it for at, it in read.items() if any(_states(old, it) for old in gone)}:
        return repeated
    is_a_sum = any(_number(old) is not None for old in gone)
    return {at: it for at, it in read.items() if is_a_sum and _number(it) is not None}


def _argument_handed_on(step: Begun, sources: Values, old: Any) -> str | None:
    """A model chose the input. It is an argument only if nothing else could explain it."""
    match list(sources.items()):
        case [(("args", str(name)), value)] if value == old and len(step.writes) == 1:
            return name
    return None


def _with_origins(sources: Values, gone: list[Any], begun: Sequence[Begun]) -> Values:
    """Also the old value as it went into the steps that gave it."""
    outdated = dict(sources)
    for step in reversed(begun):
        if any(path[:2] == ("steps", step.step) for path in outdated):
            outdated |= {at: it for at, it in step.read.items() if it in gone}
    return outdated


def _copies_in(step: Begun, edit: Edit) -> Values:
    """The old value as a step that read it repeats it."""
    is_receipt = step.writes and not step.goal  # which says what was done, whatever it says
    if is_receipt or not (step is edit.by or step.read.items() & edit.outdated.items()):
        return {}
    return {
        at: it
        for at, it in _flattened(step.result, ("steps", step.step)).items()
        if any(_states(it, old) for old in edit.gone) and not _states(it, edit.new)
    }


def _is_unaware(edit: Edit, template: str, names: Names) -> bool:
    return bool(edit.is_read_by(template, names)) and not edit.is_known_to(template, names)


def _is_bare(template: str) -> bool:
    """Whether it is a value, such as ${args.amount} CNY or acct-${args.to}, and no sentence."""
    own = UNIT.sub("", expressions.rewritten(template, lambda it: ""))
    words = "".join(filter(str.isalpha, own))
    return not (words and (re.search(r"\s", own) or not words.isascii()))


def _states(value: Any, other: Any) -> bool:
    """Whether a value is the other, or is text with the other in it."""
    if (number := _number(other)) is not None:
        figures = FIGURE.findall(value) if isinstance(value, str) else ()
        return number in (_number(value), *(Decimal(it.replace(",", "")) for it in figures))
    if isinstance(value, str) and isinstance(other, str):
        return bool(other) and other in value
    return value is other


def _number(value: Any) -> Decimal | None:
    is_spelt_out = isinstance(value, str) and NUMBER.fullmatch(value)
    return Decimal(value) if is_spelt_out or jsontext.is_number(value) else None


def _with(arguments: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """None removes one."""
    merged = (arguments | changes).items()
    return {name: it for name, it in merged if it is not None or name not in changes}


def _texts(template: Any) -> list[str]:
    return [it for it in jsontext.leaves(template) if isinstance(it, str)]


def _references(templates: Any) -> list[Reference]:
    trees = map(expressions.tree_of, expressions.inside(templates))
    return [it for tree in trees for it in expressions.references_in(tree)]


def _values_read(templates: Any, names: Names) -> Values:
    read = (_values_at(it, names) for it in _references(templates) if not it.is_test)
    return {path: value for values in read for path, value in values.items()}


def _values_at(reference: Reference, names: Names) -> Values:
    root = "steps" if reference.root == "previous" else reference.root
    with suppress(expressions.ExpressionError):
        return _flattened(expressions.evaluate(str(reference), names), (root, *reference.path))
    return {}


def _flattened(value: Any, at: Path = ()) -> Values:
    if not isinstance(value, dict | list):
        return {} if value is None else {at: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {path: it for key, item in items for path, it in _flattened(item, (*at, key)).items()}
