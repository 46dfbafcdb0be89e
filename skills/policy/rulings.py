"""What a policy says of a call: which rules it breaks, how many must approve it, and whether a
standing approval already has. The gate, tries, evaluations and backtests all ask here.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum, auto
from functools import cached_property
from typing import Any

from audit.masking import MASK, Mask
from countersign.errors import Refused
from countersign.jsontext import Number
from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.policy import Rule, StandingTerms
from skills.catalog.definitions.skill import SkillDefinition, Tier
from skills.catalog.releases.renames import former_parameters, with_parameters_named
from skills.catalog.releases.standing import Given
from skills.policy.facts import Facts, Reply, among, gather, parts_read
from skills.policy.totals import Meter, Use, meters_of, share_of


@dataclass(frozen=True, eq=False)
class Policy:
    skill: SkillDefinition  # in the parameter names of the calls that it judges
    totals: Mapping[str, Meter]
    caps: Mapping[str, Meter]  # by the name of the standing approval

    @property
    def meters(self) -> list[Meter]:
        return [*self.totals.values(), *self.caps.values()]

    @cached_property
    def lists_read(self) -> set[str] | None:
        """Their names. None if it picks one as it goes, as in lists[args.team]."""
        named = [expressions.fields_read(it, "lists") for _at, it in self.skill.policy_expressions]
        return None if None in named else {name for names in named for name in names or ()}

    @cached_property
    def paths_read(self) -> set[expressions.ReadPath]:
        """Within its facts."""
        trees = (expressions.tree_of(code) for _at, code in self.skill.policy_expressions)
        paths = (path for tree in trees for path in expressions.paths_read(tree))
        return {path[1:] for path in paths if path[0] == "facts"}

    @cached_property
    def names_read(self) -> dict[str, set[str]]:
        """For each condition, the names that it starts from, such as `args` and `facts`."""
        return {
            code: {it.root for it in expressions.references_in(expressions.tree_of(code))}
            for code in self.skill.conditions.values()
        }


def policy_of(skill: SkillDefinition, called_as: SkillDefinition | None = None) -> Policy:
    """`called_as` is the version whose calls it is to judge, if that is another."""
    names = former_parameters(called_as, skill) if called_as else {}
    renamed = with_parameters_named(skill, names)
    meters = meters_of(skill, renamed)
    totals, caps = ({it.name: it for it in meters if it.is_cap == cap} for cap in (False, True))
    return Policy(renamed, totals, caps)


@dataclass(frozen=True)
class Grounds:
    """What was read for a call."""

    replies: Mapping[str, Reply] = field(default_factory=dict)  # by the key of the request
    uses: Mapping[str, Use] = field(default_factory=dict)  # by the key of the meter
    given: Mapping[str, Given] = field(default_factory=dict)  # the standing approvals in force
    shares_an_unknown: bool = False  # a write on one of the same facts has an unknown outcome


@dataclass
class Ruling:
    policy: Policy
    names: expressions.Names  # with the facts and the totals, this call included
    facts: Facts
    problem: Refused | None = None  # a fact or a total could not be had, or the quorum
    broken: list[tuple[Rule, expressions.ExpressionError | None]] = field(default_factory=list)
    quorum: int = 1
    tier: Tier | None = None  # that raised the quorum

    @property
    def refuses(self) -> bool:
        return bool(self.broken or self.problem)

    def shown(self, mask: Mask) -> dict[str, Any]:
        """What the policy read of its facts, and its totals, without whatever is sensitive."""
        mask = (mask | self.facts.mask).learning(self.facts.values)
        hidden = {name: mask.hide_keys(mask.hide(it)) for name, it in self.facts.values.items()}
        totals = dict(self.names["totals"])
        if mask:
            blind = {**self.names, "args": mask.hide(self.names["args"]), "facts": hidden}
            for name, meter in ((it, self.policy.totals[it]) for it in totals):
                if meter.sum and _value(meter.sum, blind) != _value(meter.sum, self.names):
                    totals[name] = MASK
        return {"facts": parts_read(hidden, self.policy.paths_read), "totals": totals}


def rule_on(
    policy: Policy, names: expressions.Names, grounds: Grounds, facts: Facts | None = None
) -> Ruling:
    """`names` are all but `facts` and `totals`. Raises Unread if a fact's reply is missing.

    A caller that has gathered the `facts` already passes them in place of the grounds' replies.
    """
    skill, totals = policy.skill, dict[str, Number]()
    facts = facts or gather(skill.facts, names, among(grounds.replies))
    ruling = Ruling(
        policy, {**names, "facts": facts.values, "totals": totals}, facts, facts.problem
    )
    try:
        for name, meter in policy.totals.items() if not facts.problem else ():
            totals[name] = grounds.uses.get(meter.key, Use()).plus(share_of(meter, ruling.names))
    except Refused as refusal:
        ruling.problem = refusal
    for rule in skill.rules:
        # Without its facts, a call can still break a rule that reads none, and should hear that.
        if ruling.problem and policy.names_read[rule.require] & {"facts", "totals"}:
            continue
        try:
            ruling.broken += [] if _holds(rule.require, ruling) else [(rule, None)]
        except expressions.ExpressionError as error:
            ruling.broken.append((rule, error))
    if not ruling.refuses:
        _set_quorum(ruling)
    return ruling


def _set_quorum(ruling: Ruling) -> None:
    terms = ruling.policy.skill.approval
    try:
        matching = [tier for tier in terms.tiers if _holds(tier.when, ruling)]
    except expressions.ExpressionError as error:
        message = _("The number of approvers could not be worked out, because %s.")
        ruling.problem = Refused("rule_violated", message % error)
    else:
        ruling.quorum = max([terms.quorum, *(tier.quorum for tier in matching)])
        ruling.tier = next(
            (it for it in matching if terms.quorum < it.quorum == ruling.quorum), None
        )


def asks_people(skill: SkillDefinition, quorum: int) -> bool:
    """A stored version below high risk may ask for votes too, and then it gets them."""
    asks_requester = skill.approval.by == "requester" and not skill.confirm_steps
    return skill.risk == "high" or asks_requester or quorum > 1


def _holds(condition: str, ruling: Ruling) -> bool:
    """No schema need have checked a fact, so "1" for 1 must not slip past a `!=`. Nor must a list
    of origins."""
    is_strict = ruling.policy.names_read[condition] & {"facts", "origins"}
    return (expressions.surely_holds if is_strict else expressions.holds)(condition, ruling.names)


def _value(code: str, names: expressions.Names) -> Any:
    with suppress(expressions.ExpressionError):
        return expressions.evaluate(code, names)
    return None


class Uncovered(StrEnum):
    """Why a standing approval does not cover a call that meets its condition."""

    NOT_IN_FORCE = auto()  # the live version has other terms, or none
    ENDED = auto()
    REVOKED = auto()
    GIVER_NOT_ELIGIBLE = auto()
    OWN_REQUEST = auto()
    TOO_FEW_GIVERS = auto()
    UNKNOWN_WRITE = auto()
    SUSPENDED = auto()  # after a restore
    NOT_COUNTED = auto()
    CALLS_USED_UP = auto()
    SUM_USED_UP = auto()


@dataclass(frozen=True)
class Cover:
    name: str = ""  # of the standing approval that covers the call, if one does
    passed_over: Mapping[str, Uncovered] = field(default_factory=dict)


def cover_for(ruling: Ruling, grounds: Grounds, *, quorum: int, requester: str | None) -> Cover:
    """The first standing approval that covers a call which would otherwise wait for people."""
    skill, passed_over = ruling.policy.skill, dict[str, Uncovered]()
    for name, terms in skill.standing.items() if skill.approval.by == "reviewer" else ():
        with suppress(expressions.ExpressionError):
            if not expressions.surely_holds(terms.when, ruling.names):
                continue
            why = _why_not_given(terms, ruling, grounds, quorum, requester)
            if not (why := why or _why_past_its_caps(terms, ruling, grounds)):
                return Cover(name, passed_over)
            passed_over[name] = why
    return Cover("", passed_over)


def _why_not_given(
    terms: StandingTerms, ruling: Ruling, grounds: Grounds, quorum: int, requester: str | None
) -> Uncovered | None:
    if not (given := grounds.given.get(terms.name)):
        return Uncovered.NOT_IN_FORCE
    reasons = {
        Uncovered.REVOKED: given.is_revoked,
        Uncovered.ENDED: date.fromisoformat(ruling.names["today"]) > terms.last_day,
        Uncovered.GIVER_NOT_ELIGIBLE: given.no_longer_eligible,
        Uncovered.OWN_REQUEST: requester in given.people,
        Uncovered.TOO_FEW_GIVERS: 0 < len(given.people) < quorum,
        Uncovered.UNKNOWN_WRITE: grounds.shares_an_unknown,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _why_past_its_caps(terms: StandingTerms, ruling: Ruling, grounds: Grounds) -> Uncovered | None:
    policy = ruling.policy
    meter = policy.caps[terms.name]
    use, *totals = (grounds.uses.get(it.key, Use()) for it in (meter, *policy.totals.values()))
    if any(it.is_incomplete for it in (use, *totals)):
        return Uncovered.SUSPENDED
    try:
        share = share_of(meter, ruling.names)
    except Refused:
        return Uncovered.NOT_COUNTED
    if use.uncounted:
        return Uncovered.NOT_COUNTED
    if use.calls >= terms.calls:
        return Uncovered.CALLS_USED_UP
    return Uncovered.SUM_USED_UP if terms.sum and use.plus(share) > terms.sum.at_most else None
