"""The definition of a skill."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from countersign import jsontext
from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.actions import PLACEHOLDER as PLACEHOLDER
from skills.catalog.definitions.actions import Action as Action
from skills.catalog.definitions.actions import HttpAction as HttpAction
from skills.catalog.definitions.actions import Kind as Kind
from skills.catalog.definitions.actions import NextPage, Page
from skills.catalog.definitions.actions import PromptAction as PromptAction
from skills.catalog.definitions.contracts import Contract, Schema, closed, with_defaults
from skills.catalog.definitions.nulls import without_nulls
from skills.catalog.definitions.parts import (
    NUMBER,
    Duration,
    Filled,
    FilledLine,
    Line,
    Name,
    Part,
    Text,
)
from skills.catalog.definitions.policy import MOST_STANDING, Facts, StandingTerms, Totals
from skills.catalog.definitions.policy import Rule as Rule
from skills.catalog.definitions.schemas import REVIEWER_ONLY
from skills.catalog.definitions.workflow import Step

MOST_CASES, MOST_TURNS = 500, 20
LARGEST_SET = 500_000  # characters of all a skill's cases
ANY = "*"  # as an expected argument

REFERENCE = "reference"  # the parameter that picks one of a skill's references

Risk = Literal["low", "medium", "high"]
RISKS: tuple[Risk, ...] = get_args(Risk)  # from the lowest up
Quorum = Annotated[int, Field(ge=1, le=20), NUMBER]


class Turn(Part):
    role: Literal["user", "assistant"]
    content: Filled


def _turns(history: Any) -> Any:
    """A turn that is plain text is the user's."""
    if not isinstance(history, list | tuple):
        return history
    return [{"role": "user", "content": it} if isinstance(it, str) else it for it in history]


class Sample(Part):
    user_input: Filled
    history: Annotated[tuple[Turn, ...], Field(max_length=MOST_TURNS), BeforeValidator(_turns)] = ()
    params: dict[str, Any] | None = None
    trigger: bool = True

    @property
    def key(self) -> str:
        """The same for two that say the same thing, whatever they expect."""
        return _digest([self.user_input, [turn.as_data() for turn in self.history]])


class Case(Sample):
    asks: bool = False  # a detail is missing or unclear, so the agent should ask for it
    result: Any = None  # an example of what comes back
    kind: Literal["plain", "shorthand", "missing", "ambiguous"] = "plain"
    real: bool = False  # someone really said it

    @model_validator(mode="after")
    def _expects_one_thing(self) -> Self:
        if self.asks and not self.trigger:
            raise ValueError(_("A near miss cannot also expect a question about this skill."))
        return self

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could turn a failure into a pass."""
        return _digest([self.key, self.params, self.trigger, self.asks, self.result])


def _digest(value: Any) -> str:
    return sha256(jsontext.canonical(value).encode()).hexdigest()[:16]


class RateLimit(Part):
    calls: Annotated[int, Field(ge=1, le=1_000_000), NUMBER]
    per: Duration


class Tier(Part):
    when: Filled
    quorum: Quorum


class Escalation(Part):
    to: FilledLine
    after: Duration


class ApprovalTerms(Part):
    summary: Text = ""
    reviewers: Line = ""
    by: Literal["reviewer", "requester"] = "reviewer"
    quorum: Quorum = 1
    tiers: tuple[Tier, ...] = ()
    may_lower: tuple[str, ...] = ()
    objects: tuple[str, ...] | None = None
    expires_after: Duration = "24h"
    remind_after: Duration | None = None
    escalate: Escalation | None = None
    console_only: bool = False
    standing: Annotated[tuple[StandingTerms, ...], Field(max_length=MOST_STANDING)] = ()


class Companion(Part):
    """Another skill that is called on this one's behalf."""

    skill: Name
    arguments: dict[str, Any] = Field(default={}, alias="with")


class Check(Companion):
    done_when: Text = ""
    result: Any = None  # what stands in for the write's lost answer


class SkillDefinition(Part):
    name: Name
    title: Line = ""
    domain: Line = ""
    team: Line = ""
    description: Filled
    use_when: Text = ""
    avoid_when: Text = ""
    risk: Risk
    parameters: Schema = {}
    returns: Schema | None = None
    sensitive: tuple[str, ...] = ()
    errors: dict[str, Text] = {}
    allowed_groups: tuple[Line, ...] = ()
    facts: Facts = {}
    totals: Totals = {}
    rules: tuple[Rule, ...] = ()
    rate_limit: RateLimit | None = None
    approval: ApprovalTerms = ApprovalTerms()
    undo: Companion | None = None
    preview: Companion | None = None
    check: Check | None = None
    action: Action
    references: dict[str, Page] = {}
    usage_notes: Text = ""
    when_empty: Text = ""
    samples: tuple[Sample, ...] = ()
    cases: Annotated[tuple[Case, ...], Field(max_length=MOST_CASES)] = ()

    @property
    def label(self) -> str:
        return self.title or self.name

    @property
    def reviewers(self) -> str:
        """The group that answers for it while it is live, or "" for any reviewer."""
        return self.approval.reviewers or self.team

    @cached_property
    def input(self) -> Contract:
        return Contract(closed(self.parameters), "arguments")

    @cached_property
    def output(self) -> Contract:
        return Contract(self.returns or {}, "the reply")

    @cached_property
    def inputs(self) -> dict[str, Schema]:
        """Each parameter's schema, by name."""
        return fields_of(self.parameters)

    @cached_property
    def needed(self) -> list[str]:
        """The parameters that a caller must give: the required ones with no default."""
        required = self.parameters.get("required", [])
        return [name for name in required if "default" not in self.inputs[name]]

    @property
    def next_page(self) -> NextPage | None:
        return self.action.remote.next_page if self.action.remote else None

    @cached_property
    def cursor(self) -> str:
        """The parameter that asks for the next page, if it is text."""
        name = self.next_page.parameter if self.next_page else ""
        return name if self.inputs.get(name, {}).get("type") == "string" else ""

    def may_lack(self, name: str) -> bool:
        """Whether a call can be without this parameter, even with the defaults filled in."""
        is_required = name in self.parameters.get("required", [])
        return not is_required and "default" not in self.inputs[name]

    def final_arguments(self, given: Any) -> Any:
        """As the gate takes them: without nulls that mean left out, and with the defaults."""
        return with_defaults(self.parameters, without_nulls(self.parameters, given))

    @cached_property
    def reviewer_only(self) -> list[tuple[str | None, ...]]:
        """The marked fields, each by its path, in which None stands for a list's items."""
        return list(_marked(self.parameters))

    def arguments_for_action(self, arguments: Any) -> Any:
        """Without what is only for the reviewer."""
        return _without_marked(self.parameters, arguments) if self.reviewer_only else arguments

    def problems_with(self, arguments: Any) -> list[str]:
        """Why the gate's schema check would refuse these arguments."""
        return self.input.problems(self.final_arguments(arguments))

    @cached_property
    def all_cases(self) -> list[Case]:
        """Samples are cases too. A case that says what a sample says takes its place."""
        samples = (Case.model_validate(sample.as_data()) for sample in self.samples)
        return list({case.key: case for case in (*samples, *self.cases)}.values())

    @cached_property
    def step_skills(self) -> list[str]:
        """Those that a workflow's steps name, each perhaps with its pin."""
        return self.action.workflow.skills if self.action.workflow else []

    @cached_property
    def pinned_skills(self) -> list[str]:
        """Those that its steps and facts call. Publishing pins each to a major version."""
        return [*self.step_skills, *(fact.skill for fact in self.facts.values())]

    @cached_property
    def standing(self) -> dict[str, StandingTerms]:
        """Its standing approvals, by name."""
        return {terms.name: terms for terms in self.approval.standing}

    @cached_property
    def conditions(self) -> dict[tuple[str | int, ...], str]:
        """Those of its rules, tiers and standing approvals, by where each is written."""
        terms = self.approval
        return {
            **{("rules", at, "require"): it.require for at, it in enumerate(self.rules)},
            **{("approval", "tiers", at, "when"): it.when for at, it in enumerate(terms.tiers)},
            **{
                ("approval", "standing", at, "when"): it.when
                for at, it in enumerate(terms.standing)
            },
        }

    @cached_property
    def policy_expressions(self) -> list[tuple[tuple[str | int, ...], str]]:
        """Every expression that is worked out to decide a call, with where it is written."""
        found: list[tuple[tuple[str | int, ...], str]] = [*self.conditions.items()]
        templates: dict[tuple[str | int, ...], Any] = {
            ("approval", "summary"): self.approval.summary,
            **{("rules", at, "message"): it.message for at, it in enumerate(self.rules)},
        }
        for name, fact in self.facts.items():
            found.append((("facts", name, "each"), fact.each))
            templates["facts", name, "with"] = fact.arguments
        for name, total in self.totals.items():
            found += [(("totals", name, "sum"), total.sum), (("totals", name, "by"), total.by)]
        for at, terms in enumerate(self.approval.standing):
            found += (
                [(("approval", "standing", at, "sum", "of"), terms.sum.of)] if terms.sum else []
            )
        found += [(at, code) for at, it in templates.items() for code in expressions.inside(it)]
        return [(at, code) for at, code in found if code]

    @cached_property
    def confirm_steps(self) -> list[Step]:
        steps = self.action.workflow.every_step if self.action.workflow else []
        return [step for step in steps if step.confirm]

    @cached_property
    def reads_origins(self) -> bool:
        trees = (expressions.tree_of(code) for _at, code in self.policy_expressions)
        return any(it.root == "origins" for tree in trees for it in expressions.references_in(tree))

    @property
    def may_ask_people(self) -> bool:
        terms = self.approval
        wants_votes = terms.quorum > 1 or terms.by == "requester" or bool(terms.tiers)
        return self.risk == "high" or wants_votes or bool(self.confirm_steps)

    def with_pins(self, majors: Mapping[str, int]) -> Self:
        if not majors:
            return self
        data = self.as_data()
        if self.action.workflow:
            data["action"] = {"workflow": self.action.workflow.with_pins(majors).as_data()}
        for fact in data.get("facts", {}).values():
            fact["skill"] += f"@{majors[fact['skill']]}" if fact["skill"] in majors else ""
        return self.model_validate(data)

    @property
    def companions(self) -> dict[str, Companion]:
        named = {"undo": self.undo, "preview": self.preview, "check": self.check}
        return {role: companion for role, companion in named.items() if companion}

    @cached_property
    def object_names(self) -> tuple[str, ...]:
        """The parameters that say which things a call affects."""
        names = self.approval.objects
        if names is None:
            names = tuple(name for name in self.inputs if re.search(r"(^id|_id|Id)s?$", name))
        return names


def fields_of(schema: Schema | None) -> dict[str, Schema]:
    declared = (schema or {}).get("properties", {})
    return {name: field if isinstance(field, dict) else {} for name, field in declared.items()}


def _marked(schema: Schema) -> Iterator[tuple[str | None, ...]]:
    for name, field in fields_of(schema).items():
        yield from [(name,)] if field.get(REVIEWER_ONLY) is True else []
        yield from ((name, *inner) for inner in _marked(field))
    if items := items_of(schema):
        yield from ((None, *inner) for inner in _marked(items))


def _without_marked(schema: Schema, value: Any) -> Any:
    if isinstance(value, list):
        return [_without_marked(items_of(schema), item) for item in value]
    if not (isinstance(value, dict) and (fields := fields_of(schema))):
        return value
    return {
        name: _without_marked(fields.get(name, {}), item)
        for name, item in value.items()
        if fields.get(name, {}).get(REVIEWER_ONLY) is not True
    }


def items_of(schema: Schema) -> Schema:
    items: Any = schema.get("items")
    return items if isinstance(items, dict) else {}
