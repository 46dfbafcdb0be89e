"""Where a workflow stands, worked out from its definition and its moves. This changes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from django.utils import timezone
from django.utils.translation import gettext as _

from countersign.errors import Refused
from skills import expressions
from skills.calls.models import Call
from skills.catalog.definitions.workflow import Step, Workflow, placed
from skills.workflows.edits import Begun, Edits, Scope
from skills.workflows.models import Flow, Move


@dataclass(frozen=True)
class Known:
    """What a step can read, besides the arguments."""

    steps: dict[str, Any] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    previous: dict[str, Any] = field(default_factory=dict)
    sent: dict[str, Any] = field(default_factory=dict)  # each call's final arguments

    def adding(self, other: "Known") -> "Known":
        return replace(
            self,
            steps=self.steps | other.steps,
            errors=self.errors | other.errors,
            sent=self.sent | other.sent,
        )


@dataclass(frozen=True)
class Next:
    """A move to make."""

    key: str
    step: Step
    known: Known
    what: Literal["step", "fallback", "skip"] = "step"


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
    def __init__(
        self,
        workflow: Workflow,
        names: expressions.Names,
        moves: Sequence[Move],
        edits: Edits | None = None,
    ) -> None:
        self._names, self._all_edits = names, edits
        self._moves: Mapping[str, Move] = {move.key: move for move in moves}
        self._begun: list[Begun] = []  # on the way to where the walk is
        self.next: list[Next] = []
        self.failures: list[Failure] = []
        self.rounds: dict[str, int] = {}  # that each repeat has begun
        self.end = self._sequence(workflow.steps, _Where(Known()))  # None until all have ended
        self.edits = edits or Edits(self._begun)

    def scope(self, known: Known) -> Scope:
        return Scope(self._names_with(known), self.edits)

    def _names_with(self, known: Known) -> expressions.Names:
        return {**self._names, **vars(known)}

    def _sequence(self, steps: Sequence[Step], where: _Where) -> Known | None:
        for step in steps:
            if (known := self._step(step, where)) is None:
                return None
            where = replace(where, known=known)
        return where.known

    def _parallel(self, steps: Sequence[Step], where: _Where) -> Known | None:
        before, inside, ends, known = self._begun, [], [], where.known
        for step in steps:
            self._begun = [*before]
            ends.append(self._step(step, where))
            inside += self._begun[len(before) :]
        self._begun = before + inside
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
            if step.condition and not self._is_to_run(step, where):
                self.next.append(Next(key, step, where.known, "skip"))
                return None
            if step.repeat:
                return self._repeat(step, where)
        except expressions.ExpressionError as error:
            message = _("Its condition could not be checked, because %s.") % error
            self.failures.append(Failure(step, "rule_violated", message, where.undoes))
            return None
        except Refused as refusal:
            self.failures.append(Failure(step, refusal.code, refusal.message, where.undoes))
            return None
        if step.kind in ("steps", "parallel"):
            known = (self._parallel if step.parallel else self._sequence)(step.inner, where)
            return known and _with_result(known, step, {})
        return self._leaf(step, key, where)

    def _is_to_run(self, step: Step, where: _Where) -> bool:
        """Once anything in it has begun, no later edit can make its condition false."""
        ids = {it.id for _at, it in placed([step], ())}
        in_this_round = (it for it in self._moves.values() if it.step in ids)
        if any(f"{it.key}#".startswith(f"{it.step}{where.rounds}#") for it in in_this_round):
            return True
        return Scope(self._names_with(where.known), self._all_edits or Edits()).holds(
            step.condition
        )

    def _leaf(self, step: Step, key: str, where: _Where) -> Known | None:
        what: Literal["step", "fallback"] = "step"
        if move := self._moves.get(key):
            self._note(step, move, step.arguments, where.known)
        if move and move.may_fall_back and step.fallback:
            key, what = f"{key}/fallback", "fallback"
            if move := self._moves.get(key):
                self._note(step, move, step.fallback.arguments, where.known)
        if not move:
            self.next.append(Next(key, step, where.known, what))
        elif move.state == Move.State.DONE:
            sent = {step.id: self._begun[-1].sent[0].arguments} if move.call else {}
            return _with_result(where.known, step, move.result).adding(Known(sent=sent))
        elif move.state == Move.State.FAILED:
            return self._failed(step, move.code, move.message, where)
        return None

    def _note(self, step: Step, move: Move, given: dict[str, Any], known: Known) -> None:
        goal = step.agent.goal if step.agent and move.run_id else ""
        names = self._names_with(known)
        self._begun.append(Begun(step.id, given, goal, names, move.calls, move.result))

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
            if self._is_over(terms.until, end) if terms.until else number == terms.max:
                return _with_result(known, step, {"rounds": number})
        message = _("It was repeated %d times, and its condition never held.") % terms.max
        return self._failed(step, "business_failure", message, replace(where, known=known))

    def _failed(self, step: Step, code: str, message: str, where: _Where) -> Known | None:
        if step.on_failure == "continue":
            return where.known.adding(Known(errors={step.id: code}))
        self.failures.append(Failure(step, code, message, where.undoes))
        return None

    def _is_over(self, until: str, known: Known) -> bool:
        """Only the edits that came before it count, so that it has one answer on every walk."""
        return Scope(self._names_with(known), Edits(self._begun)).holds(until)


def walk_of(call: Call, moves: list[Move]) -> Walk:
    assert call.definition.action.workflow
    # The day on which it began, so that a condition has one answer however long it waits.
    today = timezone.localdate(call.created_at, timezone.get_default_timezone()).isoformat()
    workflow, names = call.definition.action.workflow, {"args": call.arguments, "today": today}
    walk = Walk(workflow, names, moves)
    # The first walk finds the edits of every branch. The second judges conditions by them.
    return Walk(workflow, names, moves, walk.edits) if walk.edits else walk


def moves_of(flow: Flow) -> list[Move]:
    return list(flow.moves.select_related("call__version", "run", "approval"))


def _with_result(known: Known, step: Step, result: Any) -> Known:
    return known.adding(Known({step.id: result}, {step.id: ""}))
