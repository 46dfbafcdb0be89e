"""What each step can read: the workflow's arguments, and the results of steps that have ended."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from skills.catalog.contracts import Schema
from skills.catalog.definitions.problems import Path
from skills.catalog.definitions.workflow import Step, placed
from skills.catalog.workflows.guards import Facts, facts_against, facts_of, has
from skills.expressions import Node, parse, tree_of

TEXT: Schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
OWN_RESULTS: dict[str, Schema] = {
    "agent": TEXT,
    "confirm": {"properties": {"by": {"type": "string"}, "comment": {"type": "string"}}},
    "repeat": {"properties": {"rounds": {"type": "integer"}}},
}


@dataclass(frozen=True)
class Source:
    step: Step
    needs: Facts  # it has a result just when all of these hold


@dataclass(frozen=True)
class Scope:
    earlier: dict[str, Source] = field(default_factory=dict)
    previous: dict[str, Step] = field(default_factory=dict)  # of the repeat that this is inside
    facts: Facts = frozenset()

    def knowing(self, condition: str) -> "Scope":
        return replace(self, facts=self.facts | facts_of(tree_of(condition)))

    def is_certain(self, id: str, facts: Facts) -> bool:
        """Whether an earlier step must have a result, given these facts."""
        for other, source in self.earlier.items():
            if has("steps", other) in facts:
                facts |= source.needs
            elif _skipped(other) <= facts and len(open := source.needs - facts) == 1:
                facts |= facts_against(*open)
        # And the other way round, for a step whose own condition is that another ran, or did not.
        for other, source in self.earlier.items():
            if source.needs <= facts:
                facts |= {has("steps", other)}
            elif any(facts_against(need) <= facts for need in source.needs):
                facts |= _skipped(other)
        return has("steps", id) in facts


@dataclass(frozen=True)
class Place:
    path: Path
    step: Step
    scope: Scope  # for its condition; all else in it also knows that the condition holds
    at_the_end: Scope  # after the steps inside it


def places_in(steps: Sequence[Step], at: Path) -> tuple[list[Place], Scope]:
    """Every step with what it can read, and what the output can."""
    places: list[Place] = []
    return places, _walk(steps, at, Scope(), places, is_parallel=False)


def _walk(
    steps: Sequence[Step], at: Path, start: Scope, places: list[Place], *, is_parallel: bool
) -> Scope:
    end = start
    for index, step in enumerate(steps):
        path, before = (*at, index), start if is_parallel else end
        inside, position = before.knowing(step.condition), len(places)
        if step.repeat:
            inside = replace(inside, previous={it.id: it for _at, it in placed(step.inner, ())})
        inner_path = (*path, *step.inner_path)
        after = _walk(step.inner, inner_path, inside, places, is_parallel=step.kind == "parallel")
        places.insert(position, Place(path, step, before, after))
        after = _once_it_holds(step, inside, after)
        own = Source(step, inside.facts.union(_unless_it_fails(step)))
        end = replace(end, earlier=end.earlier | after.earlier | {step.id: own})
    return end


def _once_it_holds(step: Step, inside: Scope, after: Scope) -> Scope:
    """A repeat ends well only once its `until` holds, which may prove that a step has a result."""
    if not step.repeat or step.on_failure == "continue":
        return after
    facts = inside.facts | facts_of(tree_of(step.repeat.until))
    proved = (id for id in inside.previous if after.is_certain(id, facts))
    return replace(
        after,
        earlier=after.earlier | {id: Source(inside.previous[id], inside.facts) for id in proved},
    )


def _unless_it_fails(step: Step) -> Iterator[Node]:
    if step.on_failure == "continue":
        yield parse(f"errors.{step.id} == ''")


def _skipped(id: str) -> Facts:
    return facts_against(has("steps", id))
