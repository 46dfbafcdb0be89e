"""Where a workflow stands, worked out from its definition and its moves. This stores nothing."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import accumulate
from typing import Any, Literal

from django.utils import timezone

from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.sql import Select
from skills import expressions
from skills.calls.models import Call, with_catalog
from skills.catalog.definitions.workflow import Step, Workflow, placed
from skills.catalog.snapshot import MARKER
from skills.workflows.edits import Begun, Edits, Scope
from skills.workflows.models import Flow, Move

MOST_KEPT = 128_000_000  # bytes in one process, as estimated from what the moves hold
BYTES_OF_A_MOVE = 16_000  # besides its arguments and its result
KEPT_SECONDS = 600  # since its last move here. It may wait for days, or have ended elsewhere.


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
    what: Literal["step", "fallback", "skip", "gather", "wait"] = "step"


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


@dataclass(frozen=True)
class _Passed:
    """What holds after a part of the workflow that has ended and let it go on."""

    known: Known
    edits: Edits
    is_last: bool = False  # of a round
    gathered: list[Any] = field(default_factory=list)  # by a round and those before it


class Progress:
    """A workflow's moves, and what walks have made of those that have ended, which is final."""

    def __init__(self, moves: Iterable[Move] = ()) -> None:
        self.moves: dict[str, Move] = {}  # by key, in the order in which they were made
        self.entered: set[str] = set()  # for the move page#2#5: page, page#2 and page#2#5
        self.rounds: dict[str, int] = {}  # that each repeat has begun
        self.begun: dict[str, Begun] = {}  # by the key of a move that has ended
        self.edits = Edits()  # in those moves
        self.passed: dict[str, _Passed] = {}  # by the key of a step, a group or a round
        self._open: dict[str, Move] = {}
        for move in moves:
            self.add(move)

    @property
    def open(self) -> list[Move]:
        return list(self._open.values())

    def add(self, move: Move) -> None:
        """A new move, or an open one as it stands now."""
        self.moves[move.key] = self._open[move.key] = move
        if move.state != Move.State.OPEN:
            del self._open[move.key]
        self.entered.update(accumulate(move.key.split("#"), "{}#{}".format))


class Walk:
    """One pass over the definition. It goes straight past whatever an earlier one has passed."""

    def __init__(
        self,
        workflow: Workflow,
        names: expressions.Names,
        progress: Progress,
        edits: Edits | None = None,
    ) -> None:
        self._names, self._all_edits, self._progress = names, edits, progress
        self._moves: Mapping[str, Move] = progress.moves
        self._before = Edits()  # on the way to where the walk is
        self._open: list[Begun] = []
        self.next: list[Next] = []
        self.failures: list[Failure] = []
        self.rounds = progress.rounds
        self.end = self._sequence(workflow.steps, _Where(Known()))  # None until all have ended
        self.edits: Edits = edits or reduce(Edits.after, self._open, progress.edits)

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
        before, ends, known = self._before, [], where.known
        for step in steps:
            self._before = before
            if (end := self._step(step, where)) is not None:
                ends.append((end, self._before))
        if len(ends) < len(steps):
            return None
        self._before = before
        for end, branch in ends:
            known = known.adding(end)
            self._before = reduce(Edits.after, branch.steps_since(before), self._before)
        return known

    def _step(self, step: Step, where: _Where) -> Known | None:
        if not (passed := self._progress.passed.get(key := step.id + where.rounds)):
            if (known := self._enter(step, where)) is None:
                return None
            passed = self._progress.passed[key] = _Passed(known, self._before)
        self._before = passed.edits
        return passed.known

    def _enter(self, step: Step, where: _Where) -> Known | None:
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
        if any(it.id + where.rounds in self._progress.entered for _at, it in placed([step], ())):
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
            sent = {step.id: self._progress.begun[key].sent[0].arguments} if move.call else {}
            return _with_result(where.known, step, move.result).adding(Known(sent=sent))
        elif move.state == Move.State.FAILED:
            return self._failed(step, move.code, move.message, where)
        return None

    def _note(
        self, step: Step, move: Move, given: dict[str, Any], known: Known, result: Any = None
    ) -> None:
        progress, goal = self._progress, step.agent.goal if step.agent and move.run_id else ""
        if not (begun := progress.begun.get(move.key)):
            names = self._names_with(known)
            begun = Begun(step.id, given, goal, names, move.calls, result or move.result)
            if move.state == Move.State.OPEN:
                self._open.append(begun)
                return
            progress.begun[move.key], progress.edits = begun, progress.edits.after(begun)
        self._before = self._before.after(begun)

    def _repeat(self, step: Step, where: _Where) -> Known | None:
        assert step.repeat
        terms = step.repeat
        previous: dict[str, Any] = {}
        gathered: list[Any] = []
        for number in range(1, terms.max + 1):
            self.rounds[step.id] = number
            start = replace(where.known, previous=previous)
            inside = replace(where, known=start, rounds=f"{where.rounds}#{number}")
            if not (passed := self._progress.passed.get(key := step.id + inside.rounds)):
                if (end := self._sequence(step.inner, inside)) is None:
                    return None
                if terms.gather is not None:
                    if (longer := self._gather(step, key, gathered, end, where)) is None:
                        return None
                    gathered = longer
                is_last = self._is_over(terms.until, end) if terms.until else number == terms.max
                has_a_next = not is_last and number < terms.max
                if terms.wait and has_a_next and not self._ended(step, key, "wait", end):
                    return None
                passed = _Passed(end, self._before, is_last, gathered)
                self._progress.passed[key] = passed
            self._before, previous, gathered = passed.edits, passed.known.steps, passed.gathered
            known = where.known.adding(passed.known)
            if passed.is_last:
                more = {} if terms.gather is None else {"gathered": gathered}
                return _with_result(known, step, {"rounds": number, **more})
        message = _("It was repeated %d times, and its condition never held.") % terms.max
        return self._failed(step, "business_failure", message, replace(where, known=known))

    def _gather(
        self, step: Step, round: str, before: list[Any], known: Known, where: _Where
    ) -> list[Any] | None:
        assert step.repeat
        if not (move := self._ended(step, round, "gather", known)):
            return None
        if move.state == Move.State.FAILED:
            self.failures.append(Failure(step, move.code, move.message, where.undoes))
            return None
        gathered = [*before, *move.data]
        # So that a copy of a value which a reviewer changes is known for one.
        self._note(step, move, {"gather": step.repeat.gather}, known, {"gathered": gathered})
        return gathered

    def _ended(
        self, step: Step, round: str, what: Literal["gather", "wait"], known: Known
    ) -> Move | None:
        """The move that follows a round, once it has been made and has ended."""
        if not (move := self._moves.get(key := f"{round}/{what}")):
            self.next.append(Next(key, step, known, what))
        return move if move and move.state != Move.State.OPEN else None

    def _failed(self, step: Step, code: str, message: str, where: _Where) -> Known | None:
        if step.on_failure == "continue":
            return where.known.adding(Known(errors={step.id: code}))
        self.failures.append(Failure(step, code, message, where.undoes))
        return None

    def _is_over(self, until: str, known: Known) -> bool:
        """Only the edits that came before it count, so that it has one answer on every walk."""
        return Scope(self._names_with(known), self._before).holds(until)


def walk_of(call: Call, progress: Progress) -> Walk:
    assert call.definition.action.workflow
    # The day on which it began, so that a condition has one answer however long it waits.
    today = timezone.localdate(call.created_at, timezone.get_default_timezone()).isoformat()
    workflow, names = call.definition.action.workflow, {"args": call.arguments, "today": today}
    walk = Walk(workflow, names, progress)
    # The first walk finds the edits of every branch. The second judges conditions by them.
    return Walk(workflow, names, progress, walk.edits) if walk.edits else walk


def moves_of(flow: Flow) -> list[Move]:
    return list(flow.moves.select_related("call__version", "run", "approval"))


def _with_result(known: Known, step: Step, result: Any) -> Known:
    return known.adding(Known({step.id: result}, {step.id: ""}))


# Keeping a workflow's progress in memory between moves, so that each reads only what is new.
#
# The stored moves are the truth. A process that has none of them in memory reads them all, once.


@dataclass
class _Kept:
    progress: Progress = field(default_factory=Progress)
    newest: int = 0  # the primary key of the last move read
    size: int = 0
    used_at: float = 0


_kept: dict[str, _Kept] = {}  # by the workflow's call, from the one that was used longest ago
_guard = threading.Lock()


@contextmanager
def progress_of(flow: Flow) -> Iterator[Progress]:
    """For whoever holds the workflow's lock, and has stored no move in this transaction."""
    with _guard:
        kept = _kept.pop(flow.pk, None) or _Kept()
    if not _catch_up(kept, flow):
        _catch_up(kept := _Kept(), flow)
    yield kept.progress
    kept.used_at = time.monotonic()
    with _guard:
        size = kept.size + sum(it.size for it in _kept.values()) if _kept else 0
        for id, oldest in list(_kept.items()):
            if size <= MOST_KEPT and kept.used_at - oldest.used_at < KEPT_SECONDS:
                break
            size -= _kept.pop(id).size
        _kept[flow.pk] = kept


def forget(call_id: str) -> None:
    with _guard:
        _kept.pop(call_id, None)


_newer_or_open = Select(
    Move,
    """WHERE flow_id = $1 AND (it.id >= $2 OR it.id = ANY($3::bigint[]) OR it.state = 'open')
        ORDER BY it.id""",
    related=["call", "run", "approval"],
    size="coalesce(length(call.data) + length(call.arguments), 0) + coalesce(length(it.data), 0)",
    marker=MARKER,
)


def _catch_up(kept: _Kept, flow: Flow) -> bool:
    """False if what is stored does not follow from what is kept, as after a database failover."""
    progress = kept.progress
    was_open = {it.pk for it in progress.open}
    moves = _newer_or_open(flow.pk, kept.newest, list(was_open))
    if kept.newest and not any(it.pk == kept.newest and it.key in progress.moves for it in moves):
        return False
    for move in moves:
        is_open = move.state == Move.State.OPEN
        if move.pk <= kept.newest and move.pk not in was_open:
            if is_open:
                return False
            continue
        if move.call:
            with_catalog(move.call, vars(move)["marker"])
        if is_open:
            move.flow = flow
        else:
            kept.size += BYTES_OF_A_MOVE + vars(move)["size"]
        progress.add(move)
    kept.newest = moves[-1].pk if moves else 0
    return True
