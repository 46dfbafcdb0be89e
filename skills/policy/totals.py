"""What a call adds to a total, or to the caps of a standing approval."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from hashlib import sha256
from typing import Any

from countersign import jsontext
from countersign.errors import Refused
from countersign.jsontext import Number
from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.parts import span
from skills.catalog.definitions.policy import Fact
from skills.catalog.definitions.skill import SkillDefinition
from skills.expressions import numbers
from skills.policy.facts import needed_for


@dataclass(frozen=True)
class Meter:
    """One way of adding up a skill's recent calls: a total, or a standing approval's use."""

    name: str
    sum: str  # with none, each call is 1
    by: str
    per: timedelta
    facts: Mapping[str, Fact]  # those that `sum` and `by` need
    is_cap: bool = False  # it takes in only the calls that the standing approval covered
    key: str = field(default="", compare=False)  # the same in every version that has it


@dataclass(frozen=True)
class Share:
    """What one call adds to a meter."""

    group: str  # the value of `by`
    amount: Number


@dataclass(frozen=True)
class Use:
    """What other calls have put on a meter, in one group."""

    calls: int = 0
    amount: Number = 0
    uncounted: int = 0  # calls of any group whose share could not be worked out
    is_incomplete: bool = False  # a restore may have lost some of its calls

    def plus(self, share: Share) -> Number:
        return numbers.as_decimal(numbers.exact(self.amount) + numbers.exact(share.amount))


def meters_of(skill: SkillDefinition, renamed: SkillDefinition | None = None) -> list[Meter]:
    """`renamed` is the same definition in the parameter names of the calls to be counted."""
    meters = zip(_meters(skill), _meters(renamed or skill), strict=True)
    return [replace(it, key=_key(skill.name, own)) for own, it in meters]


def _meters(skill: SkillDefinition) -> list[Meter]:
    def meter(name: str, sum: str, by: str, per: str, *, is_cap: bool = False) -> Meter:
        return Meter(name, sum, by, span(per), needed_for([sum, by], skill.facts), is_cap)

    caps = (
        meter(name, it.sum.of if it.sum else "", "", it.per, is_cap=True)
        for name, it in skill.standing.items()
    )
    return [*(meter(name, it.sum, it.by, it.per) for name, it in skill.totals.items()), *caps]


def _key(skill: str, meter: Meter) -> str:
    """Stored tallies are found by this, so what goes into it must never change."""
    facts = {name: fact.as_data() for name, fact in meter.facts.items()}
    seconds = int(meter.per.total_seconds())
    parts = [skill, meter.name if meter.is_cap else None, meter.sum, meter.by, seconds, facts]
    return sha256(jsontext.canonical(parts).encode()).hexdigest()[:32]


def share_of(meter: Meter, names: expressions.Names) -> Share:
    """Raises Refused if the call cannot be counted."""
    try:
        amount = expressions.evaluate(meter.sum, names) if meter.sum else 1
        if not jsontext.is_number(amount):
            raise expressions.ExpressionError(_("its amount is not a number"))
        if amount < 0:  # which would make room for other calls
            raise expressions.ExpressionError(_("its amount is below zero"))
        return Share(_group(expressions.evaluate(meter.by, names)) if meter.by else "", amount)
    except expressions.ExpressionError as error:
        message = _("This call cannot be counted toward the total %(name)s, because %(why)s.")
        raise Refused("rule_violated", message % {"name": meter.name, "why": error}) from None


def _group(value: Any) -> str:
    if isinstance(value, str) and (text := loosely(value)):  # as most are
        return jsontext.dumps(text)
    parts = value if isinstance(value, list) else [value]
    if not parts or any(it is None or loosely(it) in ("", {}, []) for it in parts):
        raise expressions.ExpressionError(_("the value that it is counted by is empty"))
    return jsontext.canonical(loosely(value))


def loosely(value: Any) -> Any:
    """One spelling for what a backend may take as one id: 1001 and "1001", "Ａ-1 " and "a-1"."""
    if isinstance(value, dict):
        return {key: loosely(it) for key, it in value.items()}
    if isinstance(value, list):
        return [loosely(it) for it in value]
    return unicodedata.normalize("NFKC", jsontext.as_key(value)).strip().casefold()
