"""A backtest in words, for the publish page, a publish request's card and the command."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Self

from django.utils import timezone

from accounts.models import Person
from approvals.cards import Card
from approvals.models import Approval
from countersign.messages import gettext as _
from countersign.messages import ngettext, retold
from skills.calls.access import visible_to
from skills.calls.backtests import jobs
from skills.calls.backtests.replay import Doubt, pinned, what_decides
from skills.calls.backtests.results import Kind, Result
from skills.calls.models import Backtest, Call, Mode
from skills.catalog.conditions.sentences import Sentences
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Publication, Skill
from skills.catalog.releases.publish_requests import PublicationApprovals

FRESH_FOR = timedelta(minutes=10)  # and then a look at it runs it again, to take in later calls
ALWAYS_SHOWN = (Kind.REJECTED, Kind.REFUSED, Kind.LET_THROUGH)
MOST_SHOWN = 10  # calls of each kind


@dataclass(frozen=True)
class Count:
    reason: str
    calls: int


@dataclass(frozen=True)
class Example:
    call_id: str
    summary: str
    time: datetime
    before: str
    after: str


@dataclass(frozen=True)
class Change:
    """The calls whose fate changes in one way."""

    kind: str
    label: str
    calls: int
    reasons: list[Count]
    examples: list[Example]  # the latest that the viewer may see

    @property
    def is_against_a_person(self) -> bool:
        return self.kind in (Kind.REJECTED, Kind.EDITED)


@dataclass(frozen=True)
class Progress:
    id: str
    done: int
    total: int


@dataclass(frozen=True, kw_only=True)
class Report:
    state: str  # `running` until there is a result, and then `finished` or `failed`
    progress: Progress | None = None  # of the first run, or of one that will replace this result
    since: datetime | None = None  # if there were earlier calls too
    until: datetime | None = None
    calls: int = 0
    changes: list[Change] = field(default_factory=list)
    undecidable: int = 0
    doubts: list[Count] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def for_the_log(self) -> Self:
        """A summary may hold the words of someone who is later erased."""
        changes = [
            replace(it, examples=[replace(call, summary="") for call in it.examples])
            for it in self.changes
        ]
        return replace(self, changes=changes)


def report_on_draft(skill: Skill, viewer: Person) -> Report | None:
    """It starts the backtest if need be. None if the policy is unchanged, or has had no calls."""
    draft = pinned(skill.draft)
    if not _is_worth_testing(skill, draft):
        return None
    return _report(_kept_current(skill, Backtest.Purpose.DRAFT, draft), draft, viewer)


class BacktestedPublications(PublicationApprovals):
    """Adds the backtest to the card of a request that waits."""

    def refresh_facts(self, approval: Approval) -> None:
        if subject := _subject_of(approval.publication):
            _kept_current(*subject)

    def card(self, approval: Approval, viewer: Person) -> Card:
        card = super().card(approval, viewer)
        if not (approval.is_pending and (subject := _subject_of(approval.publication))):
            return card
        return replace(card, backtest=_report(jobs.current(*subject), subject[2], viewer))


def _subject_of(asked: Publication) -> tuple[Skill, Backtest.Purpose, SkillDefinition] | None:
    purpose = Backtest.Purpose.SWITCH if asked.target_id else Backtest.Purpose.DRAFT
    definition = pinned(asked.definition)
    is_wanted = _is_worth_testing(asked.skill, definition)
    return (asked.skill, purpose, definition) if is_wanted else None


def _is_worth_testing(skill: Skill, definition: SkillDefinition) -> bool:
    if not (live := skill.published) or what_decides(live) == what_decides(definition):
        return False
    return bool(Call.objects.filter(skill=skill.id, mode=Mode.LIVE).exists())


def _kept_current(
    skill: Skill, purpose: Backtest.Purpose, definition: SkillDefinition
) -> jobs.Current:
    return jobs.keep_current(skill, purpose, definition, not_before=timezone.now() - FRESH_FOR)


def _report(found: jobs.Current, definition: SkillDefinition, viewer: Person) -> Report | None:
    progress = progress_of(found.under_way) if found.under_way else None
    if not (ended := found.ended):
        return Report(state="running", progress=progress) if progress else None
    if not ended.result:
        return Report(state=ended.state, progress=progress)
    report = report_of(ended.result, definition, viewer)
    return replace(report, progress=progress, since=ended.since, until=ended.created_at)


def progress_of(backtest: Backtest) -> Progress:
    return Progress(backtest.id, backtest.done, backtest.total)


def report_of(result: Result, definition: SkillDefinition, viewer: Person | None) -> Report:
    """With no `viewer`, it has no examples."""
    words, labels, doubts = Sentences(definition), _labels(), _doubts()
    examples = _examples(result, viewer) if viewer else {}
    changes = [
        Change(
            kind.value,
            labels[kind],
            sum(causes.values()),
            [Count(_reason(it, definition, words), calls) for it, calls in causes.items()],
            examples.get(kind, []),
        )
        for kind in Kind
        if (causes := result["changed"].get(kind, {})) or kind in ALWAYS_SHOWN
    ]
    return Report(
        state=Backtest.State.FINISHED.value,
        calls=result["calls"],
        changes=changes,
        undecidable=sum(result["undecidable"].values()),
        doubts=[Count(doubts[Doubt(it)], calls) for it, calls in result["undecidable"].items()],
        notes=_notes(result),
    )


def _examples(result: Result, viewer: Person) -> dict[str, list[Example]]:
    ids = [id for examples in result["examples"].values() for id, *_fates in examples]
    calls = visible_to(viewer).filter(is_erased=False).in_bulk(ids)
    return {
        kind: [
            Example(id, retold(call.summary) or call.definition.label, call.created_at, *fates)
            for id, *fates in examples
            if (call := calls.get(id))
        ][:MOST_SHOWN]
        for kind, examples in result["examples"].items()
    }


def _labels() -> dict[Kind, str]:
    return {
        Kind.REJECTED: _("Rejected by a person, and would now pass"),
        Kind.EDITED: _("Edited by a person, and would now pass unedited"),
        Kind.REFUSED: _("Newly refused"),
        Kind.LET_THROUGH: _("Newly let through"),
        Kind.ASKED: _("Newly put to people"),
        Kind.REGROUNDED: _("Still sent at once, on other grounds"),
    }


def _doubts() -> dict[Doubt, str]:
    return {
        Doubt.FACT: _("A fact that it needs was not read, or was unavailable"),
        Doubt.ERASED: _("The call was erased"),
        Doubt.SENSITIVE: _("The change reads a sensitive value, which its result would reveal"),
        Doubt.ORIGINS: _("Where its values came from was not recorded"),
        Doubt.NOT_KEPT: _("Something else decided it, such as a list that has changed since"),
    }


def _reason(cause: str, definition: SkillDefinition, words: Sentences) -> str:
    kind, _colon, which = cause.partition(":")
    if kind == "rule":
        return _("Breaks the rule: %s") % words.condition(definition.rules[int(which)].require)
    if kind == "standing":
        return _("Covered by the standing approval %s") % which
    return {
        "parameters": _("Its arguments do not fit the parameters"),
        "unworkable": _("A fact, a total or a tier cannot be worked out for it"),
        "nobody_named": _("It names nobody who could confirm it"),
        "asked": _("It would be put to people"),
        "ran": _("It would need no approval"),
    }[kind]


def _notes(result: Result) -> list[str]:
    notes = []
    if earlier := result["had_another_policy"]:
        message = ngettext(
            "%(count)d of the calls that change was made under a version with another policy than"
            " the live one, so the live policy may treat it this way too.",
            "%(count)d of the calls that change were made under versions with another policy than"
            " the live one, so the live policy may treat them this way too.",
            earlier,
        )
        notes.append(message % {"count": earlier})
    if uncounted := result["uncounted"]:
        message = ngettext(
            "%(count)d call could not be counted, so totals after it may be too low.",
            "%(count)d calls could not be counted, so totals after them may be too low.",
            uncounted,
        )
        notes.append(message % {"count": uncounted})
    return notes
