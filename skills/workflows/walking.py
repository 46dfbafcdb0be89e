"""Where a workflow stands, worked out from its definition and its moves. This changes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from django.utils import timezone
from django.utils.translation import gettext as _

from skills import expressions
from skills.calls.changes import changes_inside
from skills.calls.models import Call
from skills.catalog.definitions.workflow import Step, Workflow, placed
from skills.workflows.edits import Edit, as_edited, edits_in
from skills.workflows.models import Flow, Move


@dataclass(frozen=True)
class Known:
    """What a step can read, besides the arguments."""

    steps: dict[str, Any] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    previous: dict[str, Any] = field(default_factory=dict)
    sent: dict[str, Any] = field(default_factory=dict)  # each call's final arguments
    edits: tuple[Edit, ...] = ()

    def adding(self, other: "Known") -> "Known":
        return replace(
            self,
            steps=self.steps | other.steps,
            errors=self.errors | other.errors,
            sent=self.sent | other.sent,
            edits=(*self.edits, *(it for it in other.edits if it not in self.edits)),
        )


@dataclass(frozen=True)
class Next:
    """A move to make."""

    key: str
    step: Step
    names: expressions.Names
    what: Literal["step", "fallback", "skip"] = "step"
    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class Failure:
    step: Step
    code: str
    message: str
    undoes: bool


@dataclass(frozen=True)
class _Where:
    known: Known
    rounds: str = ""  # such as #2, inside the second round of a repeat
    undoes: bool = False


class Walk:
    def __init__(self, workflow: Workflow, names: expressions.Names, moves: Sequence[Move]) -> None:
        self._names = names
        self._moves: Mapping[str, Move] = {move.key: move for move in moves}
        self.next: list[Next] = []
        self.failures: list[Failure] = []
        self.rounds: dict[str, int] = {}  # that each repeat has begun
        self.end = self._sequence(workflow.steps, _Where(Known()))  # None until all have ended

    def names(self, known: Known, templates: Any = None) -> expressions.Names:
        """What these templates read."""
        names = {name: it for name, it in vars(known).items() if name != "edits"}
        return as_edited({**self._names, **names}, known.edits, templates)

    def _sequence(self, steps: Sequence[Step], where: _Where) -> Known | None:
        for step in steps:
            if (known := self._step(step, where)) is None:
                return None
            where = replace(where, known=known)
        return where.known

    def _parallel(self, steps: Sequence[Step], where: _Where) -> Known | None:
        ends, known = [self._step(step, where) for step in steps], where.known
        for end in ends:
            if end is None:
                return None
            known = known.adding(end)
        return known

    def _step(self, step: Step, where: _Where) -> Known | None:
        where = replace(where, undoes=where.undoes or step.on_failure == "undo")
        move = self._moves.get(key := step.id + where.rounds)
        if move and move.state == Move.State.SKIPPED:
            return where.known.adding(Known(errors={it.id: "" for _at, it in placed([step], ())}))
        try:
            if not (move or self._holds(step.condition or "true", where.known)):
                self.next.append(Next(key, step, {}, "skip"))
                return None
            if step.repeat:
                return self._repeat(step, where)
        except expressions.ExpressionError as error:
            message = _("Its condition could not be checked, because %s.") % error
            self.failures.append(Failure(step, "rule_violated", message, where.undoes))
            return None
        if step.kind in ("steps", "parallel"):
            known = (self._parallel if step.parallel else self._sequence)(step.inner, where)
            return known and _with_result(known, step, {})
        return self._leaf(step, key, where)

    def _leaf(self, step: Step, key: str, where: _Where) -> Known | None:
        move = self._moves.get(key)
        what: Literal["step", "fallback"] = "step"
        if move and move.may_fall_back and step.fallback:
            key, what = f"{key}/fallback", "fallback"
            move = self._moves.get(key)
        if not move:
            names = self.names(where.known, step.as_data() if where.known.edits else None)
            self.next.append(Next(key, step, names, what, where.known.edits))
        elif move.state == Move.State.DONE:
            known = _with_result(where.known, step, move.result)
            if not move.call:
                return known
            given = step.fallback if what == "fallback" and step.fallback else step
            return known.adding(self._sent(step.id, given.arguments, move.call, where.known))
        elif move.state == Move.State.FAILED:
            return self._failed(step, move.code, move.message, where)
        return None

    def _sent(self, id: str, given: dict[str, Any], call: Call, known: Known) -> Known:
        asked, sent = call.unedited or call.arguments, _as_sent(call)
        edits = () if asked is sent else edits_in(id, given, self.names(known, given), asked, sent)
        return Known(sent={id: sent}, edits=tuple(edits))

    def _repeat(self, step: Step, where: _Where) -> Known | None:
        assert step.repeat
        terms = step.repeat
        previous: dict[str, Any] = {}
        for number in range(1, terms.max + 1):
            self.rounds[step.id] = number
            start = replace(where.known, previous=previous)
            inside = replace(where, known=start, rounds=f"{where.rounds}#{number}")
            if (end := self._sequence(step.inner, inside)) is None:
                return None
            known, previous = where.known.adding(end), end.steps
            if self._holds(terms.until, end) if terms.until else number == terms.max:
                return _with_result(known, step, {"rounds": number})
        message = _("It was repeated %d times, and its condition never held.") % terms.max
        return self._failed(step, "business_failure", message, replace(where, known=known))

    def _failed(self, step: Step, code: str, message: str, where: _Where) -> Known | None:
        if step.on_failure == "continue":
            return where.known.adding(Known(errors={step.id: code}))
        self.failures.append(Failure(step, code, message, where.undoes))
        return None

    def _holds(self, condition: str, known: Known) -> bool:
        return condition == "true" or expressions.holds(
            condition, self.names(known, f"${{{condition}}}")
        )


def walk_of(call: Call, moves: list[Move]) -> Walk:
    assert call.definition.action.workflow
    # The day on which it began, so that a condition has one answer however long it waits.
    today = timezone.localdate(call.created_at, timezone.get_default_timezone()).isoformat()
    return Walk(call.definition.action.workflow, {"args": call.arguments, "today": today}, moves)


def moves_of(flow: Flow) -> list[Move]:
    return list(flow.moves.select_related("call__version", "run", "approval"))


def _as_sent(call: Call) -> Any:
    """A workflow's arguments follow the edits that were made to its steps."""
    if call.is_workflow and any(it.call.unedited for it in changes_inside(call)):
        walk = walk_of(call, moves_of(call.flow))
        return walk.names(walk.end)["args"] if walk.end else call.arguments
    return call.arguments


def _with_result(known: Known, step: Step, result: Any) -> Known:
    return known.adding(Known({step.id: result}, {step.id: ""}))
