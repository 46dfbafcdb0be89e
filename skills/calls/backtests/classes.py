"""Finding a plain class of calls that people have long approved unchanged, and terms to cover it.

A class is an amount up to a round number, one value of a choice, or both.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import count
from typing import Any

from django.db.models import Max, Q
from django.utils import timezone

from approvals.models import Approval
from audit.masking import Mask
from countersign import jsontext
from countersign.jsontext import Number
from skills import expressions
from skills.calls.backtests.replay import calls_to_judge
from skills.calls.models import SpotCheck
from skills.catalog.definitions.policy import StandingTerms
from skills.catalog.definitions.schemas import types_of
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Skill
from skills.catalog.releases.renames import former_names
from skills.catalog.snapshot import current_snapshot

LOOKS_BACK = LASTS = timedelta(days=90)
FEWEST_CALLS, FEWEST_DAYS = 30, 10
FEWEST_NEAR_THE_LIMIT = 5  # above the round number before it, so that no outlier sets a limit
SPOT_CHECK = Decimal("0.1")
MOST_CALLS_A_DAY = 1_000_000  # that a cap may be
OBJECTED = Q(approval__state=Approval.State.REJECTED) | Q(unedited__isnull=False)

Choice = tuple[str, str]  # a parameter, and its value in CEL


@dataclass(frozen=True)
class Decided:
    """A call that people decided, in the live version's parameter names."""

    day: date
    arguments: dict[str, Any]  # as proposed, without any that is sensitive
    is_plainly_approved: bool  # unchanged, and by no more people than usual


@dataclass(frozen=True)
class Class:
    calls: list[Decided]
    amount: str = ""  # a parameter
    limit: int = 0
    choice: Choice | None = None

    @property
    def condition(self) -> str:
        parts = [f"{_argument(self.amount)} <= {self.limit}"] if self.amount else []
        parts += [f"{_argument(self.choice[0])} == {self.choice[1]}"] if self.choice else []
        return " && ".join(parts)


def evidence_begins(skill: Skill, not_before: datetime | None) -> datetime:
    """After any revocation, and after any erased call that a person may have objected to."""
    earliest = timezone.now() - LOOKS_BACK
    erased = calls_to_judge(skill).filter(created_at__gte=earliest, is_erased=True)
    times = [
        skill.standing_approvals.aggregate(at=Max("revoked_at"))["at"],
        erased.exclude(approval=None).aggregate(at=Max("created_at"))["at"],
        not_before,
    ]
    return max([earliest, *filter(None, times)])


def terms_to_suggest(skill: Skill, since: datetime) -> StandingTerms | None:
    """For the class with the most calls, and of those the one with the least to say."""
    live = skill.in_force
    classes = _classes(live, [*_decided(skill, since)])
    if not (best := max(classes, key=lambda it: (len(it.calls), not it.choice), default=None)):
        return None
    calls_a_day, sums = Counter(it.day for it in best.calls), defaultdict[date, Number](int)
    for it in best.calls if best.amount else ():
        sums[it.day] += it.arguments[best.amount]
    taken = {*skill.standing_approvals.values_list("name", flat=True), *skill.draft.standing}
    names = (f"routine_{number}" if number > 1 else "routine" for number in count(1))
    cap = {"of": _argument(best.amount), "at_most": round_up(max([best.limit, *sums.values()]))}
    terms = {
        "name": next(it for it in names if it not in taken),
        "when": best.condition,
        "calls": min(round_up(max(calls_a_day.values())), MOST_CALLS_A_DAY),
        "sum": cap if best.amount else None,
        "per": "24h",
        "until": (_day_of(timezone.now()) + LASTS).isoformat(),
        "spot_check": SPOT_CHECK,
    }
    return StandingTerms.model_validate(terms)


def with_standing(skill: SkillDefinition, terms: StandingTerms) -> SkillDefinition:
    data = skill.as_data()
    approval = data.setdefault("approval", {})
    approval["standing"] = [*approval.get("standing", ()), terms.as_data()]
    return SkillDefinition.model_validate(data)


def round_up(number: Number) -> int:
    """The first of 1, 2, 5, 10, 20, 50 and so on that is no smaller."""
    rounds = (int(step * 10**power) for power in count() for step in (1, 2, 5))
    return next(it for it in rounds if it >= number)


def _decided(skill: Skill, since: datetime) -> Iterator[Decided]:
    snapshot, live = current_snapshot(), skill.in_force
    sensitive, renamed = snapshot.sensitive_in([skill.name]), dict[str, dict[str, str]]()
    calls = calls_to_judge(skill).filter(created_at__gte=since, is_erased=False)
    found_wrong = Q(pk__in=SpotCheck.objects.filter(verdict=SpotCheck.Verdict.WRONG).values("pk"))
    calls = calls.filter(OBJECTED | found_wrong | Q(approval__state=Approval.State.APPROVED))
    rows = calls.values_list(
        *("created_at", "version_id", "arguments", "unedited", "policy", "hidden", "hidden_names"),
        *("approval__state", "approval__quorum"),
        named=True,
    )
    for row in rows.iterator():
        called, record = snapshot.versions[row.version_id].definition, row.policy or {}
        is_plain = row.approval__state == Approval.State.APPROVED and row.unedited is None
        is_plain = is_plain and row.approval__quorum <= live.approval.quorum
        # A standing approval may be meant for it already, and a second would only lift its caps.
        was_passed_over = record.get("passed_over") or record.get("once_passed_over")
        if is_plain and (was_passed_over or live.standing.keys() - called.standing.keys()):
            continue
        if row.version_id not in renamed:
            renamed[row.version_id] = former_names(live.parameters, called.parameters)
        proposed = row.arguments if row.unedited is None else row.unedited
        mask = Mask(sensitive.union(row.hidden_names), frozenset(row.hidden))
        arguments = {
            now: value
            for name, value in proposed.items()
            if mask.names.isdisjoint([name, now := renamed[row.version_id].get(name, name)])
            and mask.hide(value) == value
        }
        yield Decided(_day_of(row.created_at), arguments, is_plain)


def _classes(skill: SkillDefinition, decided: list[Decided]) -> Iterator[Class]:
    """A call that lacks a value counts against every class that it might be in, and for none."""
    amounts = _amounts_of(skill)
    for choice in (None, *_choices_of(skill)):
        approved = [it for it in decided if it.is_plainly_approved and _has(it, choice)]
        against = [it for it in decided if not it.is_plainly_approved and _may_have(it, choice)]
        found = [_up_to_a_limit(it, approved, against, choice) for it in amounts]
        if choice and not (amounts or against):
            found = [Class(approved, choice=choice)]
        yield from (it for it in found if it and _is_enough(it.calls))


def _up_to_a_limit(
    name: str, approved: list[Decided], against: list[Decided], choice: Choice | None
) -> Class | None:
    def amount_of(call: Decided) -> Number | None:
        amount: Number | None = call.arguments.get(name)
        return amount if amount is not None and jsontext.is_number(amount) else None

    ceiling = min((amount_of(it) or 0 for it in against), default=None)
    steps = [(round_up(n), it) for it in approved if (n := amount_of(it)) is not None and n >= 0]
    limits = [
        limit
        for limit, calls in Counter(limit for limit, _call in steps).items()
        if calls >= FEWEST_NEAR_THE_LIMIT and (ceiling is None or limit < ceiling)
    ]
    if not limits:
        return None
    highest = max(limits)
    return Class([call for limit, call in steps if limit <= highest], name, highest, choice)


def _amounts_of(skill: SkillDefinition) -> list[str]:
    """The parameters likely to say how much is at stake. If there is any, a class bounds one."""
    numbers = {
        name: types
        for name, schema in skill.inputs.items()
        if (types := types_of(schema) & {"number", "integer"}) and name not in skill.object_names
    }
    may_be_lowered = [it for it in numbers if it in skill.approval.may_lower]
    return may_be_lowered or [it for it in numbers if "number" in numbers[it]] or [*numbers]


def _choices_of(skill: SkillDefinition) -> Iterator[Choice]:
    for name, schema in skill.inputs.items():
        values = schema.get("enum", [True, False] if types_of(schema) == {"boolean"} else [])
        yield from ((name, _literal(it)) for it in values if isinstance(it, str | int))


def _has(call: Decided, choice: Choice | None) -> bool:
    return not choice or _literal(call.arguments.get(choice[0])) == choice[1]


def _may_have(call: Decided, choice: Choice | None) -> bool:
    return not choice or choice[0] not in call.arguments or _has(call, choice)


def _is_enough(calls: list[Decided]) -> bool:
    return len(calls) >= FEWEST_CALLS and len({it.day for it in calls}) >= FEWEST_DAYS


def _literal(value: Any) -> str:
    return jsontext.dumps(value)


def _argument(name: str) -> str:
    return f"args{expressions.selector(name)}"


def _day_of(time: datetime) -> date:
    return timezone.localdate(time, timezone.get_default_timezone())
