"""What each step can read: the workflow's arguments, and the results of steps that have ended."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.problems import Path
from skills.catalog.definitions.workflow import Step, placed
from skills.expressions import Node, Reference, parse, references_in, tree_of

TEXT: Schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
OWN_RESULTS: dict[str, Schema] = {
    "agent": TEXT,
    "confirm": {"properties": {"by": {"type": "string"}, "comment": {"type": "string"}}},
    "repeat": {"properties": {"rounds": {"type": "integer"}}},
}

Facts = frozenset[Node]

ROOTS = ("args", "steps", "sent", "previous", "errors")
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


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
        # Conversely, infer from the facts which steps ran, for conditions that test whether one
        # did.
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
    """Every step with its scope, and the scope of the workflow's output."""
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
        after = _scope_after_repeat(step, inside, after)
        own = Source(step, inside.facts.union(_unless_it_fails(step)))
        end = replace(end, earlier=end.earlier | after.earlier | {step.id: own})
    return end


def _scope_after_repeat(step: Step, inside: Scope, after: Scope) -> Scope:
    """The scope after a repeat. It succeeds only once its `until` holds, which may prove that an
    inner step has a result."""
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


# The rest works out which conditions are known to hold where an expression reads a value. It
# understands &&, ||, ! and ?: and treats everything else as opaque.


def reads_in(expression: str) -> Iterator[Reference]:
    """The expression's references to the workflow's arguments and to other steps."""
    return (it for it in references_in(tree_of(expression)) if it.root in ROOTS)


def facts_at(read: Reference) -> Facts:
    """The facts that the surrounding expression has established before this reference is read."""
    learnt = (facts_of(it) if held else facts_against(it) for it, held in read.conditions)
    return frozenset().union(*learnt)


def facts_of(condition: Node | None) -> Facts:
    """What holds if the condition does."""
    match condition:
        case None:
            return frozenset()
        case Node("&&", _, (left, right)):
            return facts_of(left) | facts_of(right)
        case Node("!", _, (inner,)):
            return facts_against(inner)
    return frozenset([_normalised(condition)])


def facts_against(condition: Node) -> Facts:
    """What holds if the condition does not."""
    match condition:
        case Node("||", _, (left, right)):
            return facts_against(left) | facts_against(right)
        case Node("!", _, (inner,)):
            return facts_of(inner)
        case Node(operator, _, sides) if operator in OPPOSITES:
            return frozenset([Node(OPPOSITES[operator], parts=sides)])
    return frozenset([Node("!", parts=(_normalised(condition),))])


def has(root: str, field: str | int) -> Node:
    """The fact has(root.field)."""
    return Node("has", parts=(Node("field", field, (Node("name", root),)),))


def _normalised(condition: Node) -> Node:
    match condition:
        case Node("in", _, (Node("string", field), Node("name", root))):
            return _normalised(has(root, field))
        case Node("has", _, (Node("field", field, (Node("name", "sent"),)),)):
            return has("steps", field)  # a step has both or neither
    return condition
