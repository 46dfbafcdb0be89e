"""The static check. Every problem names its step and its field."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.problems import Path, Problem
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import Step, name_and_pin
from skills.catalog.models import LanguageModel, Skill, VersionStatus
from skills.catalog.pins import resolve
from skills.catalog.references import DEFAULT_MODEL, missing, only_for_its_caller
from skills.catalog.releases.safeguards import loosenings
from skills.catalog.workflows.members import Members
from skills.catalog.workflows.scopes import Place, Scope, places_in, reads_in
from skills.catalog.workflows.values import Values

ROOT: Path = ("action", "workflow")
DEEPEST = 5  # workflows inside workflows


def workflow_problems(skill: SkillDefinition, along: Collection[str] = ()) -> Iterator[Problem]:
    if not (workflow := skill.action.workflow):
        return
    if not workflow.steps:
        yield Problem((*ROOT, "steps"), _("A workflow needs at least one step."))
    check = _Check(skill, Members(along))
    places, end = places_in(workflow.steps, (*ROOT, "steps"))
    for place in places:
        for problem in dict.fromkeys(check.step(place)):
            yield replace(problem, step=place.step.id, field=problem.path[len(place.path) :])
    output = {} if workflow.output is None else workflow.output
    at, returns = (*ROOT, "output"), skill.returns or {}
    if isinstance(output, dict):
        yield from check.values.fields(output, returns, end, at)
    else:
        yield from check.values.value(output, returns, end, at)


class _Check:
    def __init__(self, skill: SkillDefinition, members: Members) -> None:
        self._skill, self._members = skill, members
        self.values = Values(skill, members)

    def step(self, place: Place) -> Iterator[Problem]:
        step, at, values = place.step, place.path, self.values
        scope = place.scope.knowing(step.condition)
        yield from values.condition(step.condition, place.scope, (*at, "if"))
        if step.skill:
            yield from self._call(step.skill, step.arguments, scope, at)
        elif step.agent:
            yield from values.value(step.agent.goal, {}, scope, (*at, "agent", "goal"))
            yield from values.fields(step.arguments, {}, scope, (*at, "with"))
            yield from self._delegated_secrets(step, at)
            for pinned in step.agent.skills:
                yield from self._member(pinned, (*at, "agent", "skills"))
            if step.agent.model not in (None, DEFAULT_MODEL):
                yield from missing(LanguageModel, str(step.agent.model), (*at, "agent", "model"))
        elif step.confirm:
            yield from values.value(step.confirm.summary, {}, scope, (*at, "confirm", "summary"))
            yield from values.fields(step.confirm.preview, {}, scope, (*at, "confirm", "preview"))
        elif not step.inner:
            yield Problem((*at, *step.inner_path), _("It has no steps inside."))
        elif step.repeat:
            yield from values.condition(
                step.repeat.until, place.at_the_end, (*at, "repeat", "until")
            )
            if (gather := step.repeat.gather) is not None:
                yield from values.value(gather, {}, place.at_the_end, (*at, "repeat", "gather"))
        if spare := step.fallback:
            yield from self._call(spare.skill, spare.arguments, scope, (*at, "fallback"))

    def _call(
        self, pinned: str, given: dict[str, Any], scope: Scope, at: Path
    ) -> Iterator[Problem]:
        yield from self._member(pinned, (*at, "skill"))
        member = self._members.get(pinned)
        yield from self.values.fields(
            given, member.input.schema if member else {}, scope, (*at, "with")
        )
        for name in given.keys() & (member.sensitive if member else ()):
            yield from self._unmarked(self._arguments_in(given[name]), (*at, "with", name))

    def _delegated_secrets(self, step: Step, at: Path) -> Iterator[Problem]:
        """Check the sensitive inputs of an agent step. Nobody can tell where its model will put a
        value, so they are matched by name."""
        assert step.agent
        members = filter(None, map(self._members.get, step.agent.skills))
        sensitive = {name for member in members for name in member.sensitive}
        for key, given in {"": step.agent.goal, **step.arguments}.items():
            reads = (it for it in self._arguments_in(given) if sensitive & {key, *it.path})
            yield from self._unmarked(reads, (*at, "with", key) if key else (*at, "agent", "goal"))

    def _arguments_in(self, given: Any) -> Iterator[expressions.Reference]:
        reads = (it for code in expressions.inside(given) for it in reads_in(code))
        return (read for read in reads if read.root == "args")

    def _unmarked(self, reads: Iterable[expressions.Reference], at: Path) -> Iterator[Problem]:
        for read in reads:
            if not set(read.path) & set(self._skill.sensitive):
                yield Problem(at, _("It is sensitive, so mark %s as sensitive too.") % read)

    def _member(self, pinned: str, at: Path) -> Iterator[Problem]:
        name, pin = name_and_pin(pinned)
        row, member = self._members.row(pinned), self._members.get(pinned)
        if cycle := self._cycle_or_deep_chain(pinned, [self._skill.name]):
            is_cycle = len(set(cycle)) < len(cycle)
            message = _("This is a cycle: %s.") if is_cycle else _("Workflows nest too deeply: %s.")
            yield Problem(at, message % " → ".join(cycle))
        elif not row:
            yield from missing(Skill, name, at)
        elif not member:
            yield Problem(at, _("%s is not published.") % pinned)
        elif member.action.caller:
            yield Problem(at, only_for_its_caller(member))
        elif row.successor:
            yield Problem(
                at,
                _("%(skill)s is retired. Use %(heir)s.") % {"skill": name, "heir": row.successor},
            )
        elif (
            pin
            and (version := resolve(row, pin))
            and version.state == VersionStatus.State.ROLLED_BACK
        ):
            yield Problem(at, _("%s was rolled back, so it cannot be asked for.") % version)
        elif pin and (newest := self._members.get(name)) and loosenings(newest, member):
            message = _("%s has weaker safeguards than the live version.") % pinned
            yield Problem(at, message, is_left_to_the_gate=True)

    def _cycle_or_deep_chain(self, pinned: str, way: list[str]) -> list[str]:
        """The chain of skill names that forms a cycle or nests too deeply, or [] if none does."""
        name, member = name_and_pin(pinned)[0], self._members.get(pinned)
        inner = member.step_skills if member else []
        if name in way or (inner and len(way) >= DEEPEST):
            return [*way, name]
        return next(filter(None, (self._cycle_or_deep_chain(it, [*way, name]) for it in inner)), [])
