"""The events that depart from the usual controls, and that an auditor should look at."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from audit.models import Event, Flag


@dataclass(frozen=True)
class Kind:
    title: StrOrPromise
    meaning: StrOrPromise
    types: tuple[str, ...]
    fact: str = ""  # that must be set, if the type alone is not enough
    ignores_period: bool = False


KINDS = {
    "self_approval": Kind(
        _("Self-approvals"),
        _("Someone reviewed their own request, which only solo mode allows."),
        ("approval.voted",),
        "self_approved",
    ),
    "lowered_risk": Kind(
        _("Lowered risk"),
        _("A skill went live at a lower risk level than it had."),
        ("skill.published", "version.promoted", "version.rolled_back"),
        "lowered_risk",
    ),
    "weakened": Kind(
        _("Weakened safeguards"),
        _("A rollback or a forced publish lost a rule, a vote, a limit or another safeguard."),
        ("skill.published", "version.promoted", "version.rolled_back"),
        "loosened",
    ),
    "forced_publish": Kind(
        _("Forced publishes"),
        _("A version was published from the command line, with no review or evaluation."),
        ("skill.published", "version.promoted"),
        "forced",
    ),
    "forced_standing": Kind(
        _("Standing approvals by the operator"),
        _("A standing approval was published from the command line, so no reviewer gave it."),
        ("standing.given",),
        "forced",
    ),
    "wrong_spot_check": Kind(
        _("Failed spot checks"),
        _("A reviewer would not have approved a call that a standing approval covered."),
        ("call.spot_checked",),
        "wrong",
    ),
    "override": Kind(
        _("Evaluation overrides"),
        _("An administrator let a draft be published without passing its cases."),
        ("evaluation.overridden",),
    ),
    "unknown_outcome": Kind(
        _("Unknown outcomes"),
        _("A write may or may not have happened."),
        ("call.unknown", "call.answered_late"),
    ),
    "expiry": Kind(_("Expiries"), _("Nobody decided in time."), ("approval.expired",)),
    "own_access": Kind(
        _("Access given to oneself"),
        _("An administrator took a role, or joined a group."),
        ("person.changed",),
        "self_granted",
    ),
    "impersonation": Kind(
        _("Ways in as someone else"),
        _("An administrator set another person's password, key, link or second factor."),
        ("person.password_set", "key.issued", "person.linked", "person.second_factor_removed"),
        "for_another",
    ),
    "erasure": Kind(
        _("Erasures and restores"),
        _("Payloads were erased, or the database was put back. Shown whatever their date."),
        (
            "log.erased",
            "log.retention_set",
            "log.restored",
            "instance.restored",
            "instance.put_back",
        ),
        ignores_period=True,  # a forged one could claim any date
    ),
    "failed_verification": Kind(
        _("Failed verifications"),
        _("The log did not match its checkpoints."),
        ("log.verified",),
        "message",
    ),
}


FLAGGED_TYPES = {type for kind in KINDS.values() if kind.fact for type in kind.types}


def kinds_of(event: Event) -> Iterator[str]:
    yield from event.known.get("exceptions", ())
    for name, kind in KINDS.items():
        if event.type in kind.types and (not kind.fact or event.facts_or_known.get(kind.fact)):
            yield name


def flag(event_id: str, event_type: str, facts: Mapping[str, Any]) -> None:
    """As an event is written, note each kind that it is only because of one of its facts."""
    if event_type in FLAGGED_TYPES:
        kinds = (
            name for name, it in KINDS.items() if event_type in it.types and facts.get(it.fact)
        )
        Flag.objects.bulk_create(Flag(event_id=event_id, kind=name) for name in kinds)


def describe(events: Sequence[Event]) -> Iterator[tuple[Event, dict[str, Any]]]:
    """The kinds that erased events were flagged as."""
    erased = {it.id: it for it in events if it.type in FLAGGED_TYPES and it.is_erased}
    flags = Flag.objects.filter(event_id__in=erased).values_list("event_id")
    for id, kinds in flags.annotate(kinds=ArrayAgg("kind", order_by="kind")):
        yield erased[id], {"exceptions": kinds}
