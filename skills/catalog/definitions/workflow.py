"""The definition of a workflow: a tree of steps."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.parts import NUMBER, Duration, Filled, Line, Name, Part, Text
from skills.catalog.definitions.problems import Path

MOST_STEPS, MOST_ROUNDS, MOST_SKILLS_OF_AN_AGENT = 100, 20, 20
# CEL's keywords and reserved words, which it could not read in `steps.ID`.
RESERVED_IDS = {
    *("true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function"),
    *("if", "import", "let", "loop", "package", "namespace", "return", "var", "void", "while"),
}

StepKind = Literal["skill", "steps", "parallel", "repeat", "agent", "confirm"]


def _id(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", text):
        raise ValueError(_("Use the letters a to z, digits and _, and start with a letter."))
    if text in RESERVED_IDS:
        raise ValueError(_("Expressions reserve this word. Choose another."))
    return text


def _pinned_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}(@[1-9][0-9]{0,5})?", text):
        raise ValueError(_("Write a skill's name, or NAME@1 for one major version."))
    return text


def _unwrap_condition(condition: Any) -> Any:
    """People wrap a condition in ${} too, as they must everywhere else."""
    wrapped = expressions.lone_expression(condition.strip()) if isinstance(condition, str) else None
    return condition if wrapped is None else wrapped


Identifier = Annotated[Line, AfterValidator(_id)]
PinnedName = Annotated[Line, AfterValidator(_pinned_name)]
Condition = Annotated[Text, BeforeValidator(_unwrap_condition)]


class Fallback(Part):
    skill: PinnedName
    arguments: dict[str, Any] = Field(default={}, alias="with")


class Repeat(Part):
    max: Annotated[int, Field(ge=1, le=MOST_ROUNDS), NUMBER]
    until: Condition = ""  # with none, it runs every round
    wait: Duration | None = None  # between two rounds
    gather: Any = None  # a template, for what each round adds to `gathered`
    steps: tuple["Step", ...] = ()


class Delegation(Part):
    goal: Filled
    skills: Annotated[tuple[PinnedName, ...], Field(max_length=MOST_SKILLS_OF_AN_AGENT)] = ()
    returns: Schema | None = None
    model: Name | None = None  # by default the calling agent's


class Confirmation(Part):
    """What it leaves unset comes from the workflow's own `approval`."""

    summary: Filled
    preview: dict[str, Any] = {}
    by: Literal["reviewer", "requester"] | None = None
    reviewers: Line | None = None
    expires_after: Duration | None = None


class Step(Part):
    id: Identifier
    title: Line = ""
    condition: Condition = Field(default="", alias="if")
    skill: PinnedName | None = None
    arguments: dict[str, Any] = Field(default={}, alias="with")
    steps: tuple["Step", ...] | None = None
    parallel: tuple["Step", ...] | None = None
    repeat: Repeat | None = None
    agent: Delegation | None = None
    confirm: Confirmation | None = None
    fallback: Fallback | None = None
    on_failure: Literal["stop", "undo", "continue"] = "stop"

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in get_args(StepKind)) != 1:
            raise ValueError(_("Give exactly one of %s.") % ", ".join(get_args(StepKind)))
        if self.arguments and not (self.skill or self.agent):
            raise ValueError(_("Only a skill or an agent step takes with."))
        if self.fallback and not (self.skill or self.agent):
            raise ValueError(_("Only a skill or an agent step can have a fallback."))
        if self.on_failure == "continue" and self.kind in ("steps", "parallel"):
            raise ValueError(_("Put on_failure: continue on the steps inside."))
        return self

    @property
    def kind(self) -> StepKind:
        kinds: tuple[StepKind, ...] = get_args(StepKind)
        return next(kind for kind in kinds if getattr(self, kind) is not None)

    @property
    def label(self) -> str:
        return self.title or self.id

    @property
    def inner(self) -> tuple["Step", ...]:
        return self.repeat.steps if self.repeat else self.steps or self.parallel or ()

    @property
    def inner_path(self) -> Path:
        return ("repeat", "steps") if self.repeat else (self.kind,)

    @property
    def skills(self) -> list[str]:
        """The skills that this step itself may call, each as NAME or NAME@MAJOR."""
        own = [self.skill, *(self.agent.skills if self.agent else ())]
        return [it for it in (*own, self.fallback and self.fallback.skill) if it]


class Workflow(Part):
    steps: tuple[Step, ...] = ()
    output: Any = None

    @property
    def every_step(self) -> list[Step]:
        return [step for _path, step in placed(self.steps, ())]

    @property
    def skills(self) -> list[str]:
        return list(dict.fromkeys(name for step in self.every_step for name in step.skills))

    def with_pins(self, majors: Mapping[str, int]) -> Self:
        """A copy in which each unpinned skill is pinned to its entry in `majors`."""

        def pinned(name: str) -> str:
            return f"{name}@{majors[name]}" if name in majors else name

        data = self.as_data()
        for path, step in placed(self.steps, ("steps",)):
            found = at_path(data, path)
            if step.skill:
                found["skill"] = pinned(step.skill)
            if step.fallback:
                found["fallback"]["skill"] = pinned(step.fallback.skill)
            if step.agent:
                found["agent"]["skills"] = [*map(pinned, step.agent.skills)]
        return self.model_validate(data)


def placed(steps: Sequence[Step], at: Path) -> Iterator[tuple[Path, Step]]:
    """Every step in file order, each with its path."""
    for index, step in enumerate(steps):
        yield (*at, index), step
        yield from placed(step.inner, (*at, index, *step.inner_path))


def at_path(data: Any, path: Path) -> Any:
    for key in path:
        data = data[key]
    return data


def name_and_pin(pinned: str) -> tuple[str, str]:
    name, _at, pin = pinned.partition("@")
    return name, pin


Repeat.model_rebuild()
