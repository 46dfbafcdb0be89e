"""What a policy made of a call, as people are shown it: the values that decided, and sentences."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any

from django.utils.text import Truncator

from accounts.models import Person
from accounts.roles import Role
from approvals.cards import PolicyFindings, Row
from audit.masking import MASK
from countersign.messages import gettext as _
from countersign.messages import joined, ngettext
from skills.calls.access import reviews
from skills.calls.decisions import Context, names_of
from skills.calls.descriptions import shown_as
from skills.calls.models import Call, State
from skills.calls.policies import policies_of
from skills.catalog.conditions.fields import Field
from skills.catalog.conditions.sentences import Sentences
from skills.catalog.definitions.skill import Tier
from skills.catalog.snapshot import current_snapshot
from skills.policy.facts import UNAVAILABLE
from skills.policy.rulings import Grounds, Uncovered, rule_on

MOST_VALUES = 100
LONGEST_VALUE = 500

Path = tuple[str | int, ...]
Record = dict[str, Any]  # as in `Call.policy`


def policy_findings(call: Call, viewer: Person | None) -> PolicyFindings | None:
    """None if there is nothing to tell. With no viewer, it tells all."""
    if not call.has_definition or call.is_erased:
        return None
    record, skill = call.policy or {}, call.definition
    if not (record or skill.rules or skill.approval.tiers):
        return None
    findings = PolicyFindings(sent_back=_why_sent_back(call, record))
    if viewer is None or _may_see_values(viewer, call):
        words, tier = _words_for(call, record), _tier_of(call, record)
        has_passed = call.state != State.REFUSED and call.code not in ("rule_violated", UNAVAILABLE)
        findings = replace(
            findings,
            values=_rows(record, words),
            read_at=datetime.fromisoformat(record["read_at"]) if "read_at" in record else None,
            warnings=[*warnings_in(record, lambda name: words.label(("totals", name)))],
            rules=[words.condition(it.require) for it in skill.rules if has_passed],
            tier=words.tier(tier) if tier else "",
            not_covered=[*_why_not_covered(call, record, words)] if call.is_live else [],
        )
    return None if findings == PolicyFindings() else findings


def _words_for(call: Call, record: Record) -> Sentences:
    """A call that waited is also judged by a newer version, which may have more to label."""
    skill = call.definition
    is_known = {*record.get("facts", ())} <= {*skill.facts}
    if is_known and {*record.get("totals", ())} <= {*skill.totals}:
        return Sentences(skill)
    if newer := policies_of(call, current_snapshot()).newer:
        facts, totals = newer.skill.facts | skill.facts, newer.skill.totals | skill.totals
        skill = skill.model_copy(update={"facts": facts, "totals": totals})
    return Sentences(skill)


def _may_see_values(person: Person, call: Call) -> bool:
    """Facts are read with no grant, and totals count other people's calls. So a requester sees
    them only on a try, or in order to confirm the call."""
    if not call.is_live or person.has_role(Role.AUDITOR) or reviews(person, call):
        return True
    return bool(call.approval and call.approval.by_requester and call.requester_id == person.id)


def _rows(record: Record, words: Sentences) -> list[Row]:
    """Totals first, so that a long list among the facts cannot crowd them out."""
    before = dict(_values_in(record.get("sent_back", {})))
    values = _values_in(record)
    rows = [
        Row(
            label=words.label(path),
            value=_text(value, words.field(path)),
            is_sensitive=value == MASK,
            was=_text(before[path], words.field(path))
            if before.get(path, value) != value
            else None,
        )
        for path, value in islice(values, MOST_VALUES)
    ]
    if more := sum(1 for _value in values):
        rows.append(Row("…", _("…and %d more.") % more))
    return rows


def _values_in(record: Record) -> Iterator[tuple[Path, Any]]:
    for part in ("totals", "facts"):
        yield from leaves_of(record.get(part, {}), (part,))


def leaves_of(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value with its path. A list of plain values is one value."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves_of(item, (*path, name))
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from leaves_of(item, (*path, index))
    else:
        yield path, value


def _text(value: Any, field: Field | None) -> str:
    return Truncator(shown_as(value, field.schema if field else {})).chars(LONGEST_VALUE)


def warnings_in(record: Record, label: Callable[[str], str]) -> Iterator[str]:
    for name in record.get("incomplete", ()):
        message = _("“%s” may be too low, as a restore from a backup may have lost calls.")
        yield message % label(name)
    for name, count in record.get("uncounted", {}).items():
        message = ngettext(
            "“%(total)s” may be too low, as %(count)d recent call could not be counted.",
            "“%(total)s” may be too low, as %(count)d recent calls could not be counted.",
            count,
        )
        yield message % {"total": label(name), "count": count}


def _tier_of(call: Call, record: Record) -> Tier | None:
    if record:
        return Tier(**record["tier"]) if "tier" in record else None
    # A call with no facts or totals keeps no record, as its arguments decide.
    quorum = call.approval.quorum if call.approval else None
    if call.state == State.REFUSED or quorum == call.definition.approval.quorum:
        return None
    context = Context(current_snapshot(), call.created_at)
    policy = policies_of(call, context.snapshot).own
    if policy.skill.facts:
        return None
    tier = rule_on(policy, names_of(call, context), Grounds()).tier
    return tier if tier and quorum in (None, tier.quorum) else None


def why_uncovered(reason: str) -> str:
    reasons: dict[str, str] = {
        Uncovered.NOT_IN_FORCE: _("It was not in force for this call."),
        Uncovered.ENDED: _("Its last day had passed."),
        Uncovered.REVOKED: _("It was revoked."),
        Uncovered.GIVER_NOT_ELIGIBLE: _("Someone who gave it can no longer review this skill."),
        Uncovered.OWN_REQUEST: _("The call is for someone who gave it."),
        Uncovered.TOO_FEW_GIVERS: _("The call needs more approvers than gave it."),
        Uncovered.UNKNOWN_WRITE: _("Another write on the same facts had an unknown outcome."),
        Uncovered.SUSPENDED: _("It was suspended after a restore from a backup."),
        Uncovered.NOT_COUNTED: _("Its use could not be counted."),
        Uncovered.CALLS_USED_UP: _("It had reached its cap on calls."),
        Uncovered.SUM_USED_UP: _("The call would have taken it past its cap on the sum."),
    }
    return reasons.get(reason, reason)


def not_covered_by(name: str, why: str) -> str:
    return joined(_("The standing approval %s does not cover this call.") % name, why)


def condition_unmet(when: str, words: Sentences) -> str:
    return _("Its condition is: %s.") % words.condition(when)


def _why_not_covered(call: Call, record: Record, words: Sentences) -> Iterator[str]:
    if call.standing_id:
        return
    for name, reason in record.get("passed_over", {}).items():
        yield not_covered_by(name, why_uncovered(reason))
    for name in record.get("unmet", ()):
        yield not_covered_by(name, condition_unmet(call.definition.standing[name].when, words))


def _why_sent_back(call: Call, record: Record) -> str:
    if call.state != State.WAITING or (before := record.get("sent_back")) is None:
        return ""
    assert call.approval
    if name := before.get("standing"):
        return _("The standing approval %s covered this at first, but no longer does.") % str(name)
    if before.get("was_approved"):
        message = _(
            "This was approved, and then judged again just before sending. With fresh facts and "
            "totals it needs %d approvers. The votes so far still count."
        )
        return message % int(call.approval.quorum)
    return _("This was judged again just before sending, and now needs approval.")
