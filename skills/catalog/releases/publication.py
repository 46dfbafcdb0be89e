"""Turning a draft into the next immutable version: at once, or after a second person agrees."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from django.db import transaction

from audit.actors import Actor
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.catalog.definitions.labels import Number
from skills.catalog.definitions.problems import Problem, raise_for
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import locked_skill, loggable, withdraw_publication
from skills.catalog.facts import fact_problems
from skills.catalog.idle import idle_problems
from skills.catalog.models import Skill, Version, VersionStatus
from skills.catalog.references import companion_problems, connection_problems
from skills.catalog.releases import standing
from skills.catalog.releases.changes import in_words, safeguards_kept
from skills.catalog.releases.numbers import Level, next_release
from skills.catalog.releases.reviews import review_of_draft
from skills.catalog.releases.safeguards import loosenings, lowers_risk
from skills.catalog.unsent import unsent_problems
from skills.catalog.workflows.checks import workflow_problems
from skills.catalog.workflows.members import Members


@dataclass(frozen=True)
class Plan:
    """What the publisher chose."""

    note: str
    level: Level = Level.PATCH  # at least this; the contract may call for more
    # Of the traffic. With less, the live version stays live beside it. With 0, only a pin gets it.
    percent: int = 100
    number: Number | None = None  # a file's, in place of the next one


@dataclass(frozen=True)
class Findings:
    """The result of one of the `CHECKS` on a draft."""

    obstacles: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the reviewer and the log


# Higher layers add to this. Only the operator's shortcut skips them.
CHECKS: list[Callable[[Skill], Findings]] = []
# And to this. Each is given a new version in its transaction, and returns notes for its publisher.
LISTENERS: list[Callable[[Version], list[str]]] = []


def pass_checks(skill: Skill) -> list[str]:
    """Run the publishing checks on a locked skill's draft. Refuse it, or return their notes."""
    raise_for(publish_problems(skill.draft))
    findings = [check(skill) for check in CHECKS]
    if obstacles := [obstacle for it in findings for obstacle in it.obstacles]:
        raise Refused("conflict", joined(*obstacles, by="\n"))
    return [note for it in findings for note in it.notes]


def has_changes(skill: Skill) -> bool:
    newest = skill.candidate or skill.live
    return not newest or jsontext.as_key(newest.data) != jsontext.as_key(skill.data)


def publish_problems(draft: SkillDefinition, along: Collection[str] = ()) -> Iterator[Problem]:
    """What blocks publishing. `along` names the skills published in the same transaction."""
    yield from connection_problems(draft)
    yield from idle_problems(draft, is_finished=True)
    yield from companion_problems(draft, along)
    yield from fact_problems(draft, along)
    yield from workflow_problems(draft, along)
    yield from unsent_problems(draft, Members(along))
    for index, sample in enumerate(draft.samples):
        if sample.trigger and sample.params is not None:
            for problem in draft.problems_with(sample.params):
                yield Problem(("samples", index, "params"), _("%s.") % problem)


@transaction.atomic
def force(name: str, *, actor: Actor, along: Collection[str] = ()) -> Version | None:
    """Publish as the operator, skipping review and evaluation. None if nothing has changed."""
    skill = locked_skill(name)
    if not has_changes(skill):
        return None
    raise_for(publish_problems(skill.draft, along))
    withdraw_publication(skill, _("It was published from a file."), actor=actor)
    plan = Plan(_("Published from a definition file."))
    return release(skill, plan, actor=actor, forced=True, along=along)


def release(
    skill: Skill,
    plan: Plan,
    *,
    actor: Actor,
    publisher: str = "",
    approval_id: str | None = None,
    forced: bool = False,
    findings: Sequence[str] = (),
    consent: standing.Agreement | None = None,
    along: Collection[str] = (),
) -> Version:
    """Create a version from a locked skill's draft. Any review must already be complete."""
    if 0 < plan.percent < 100 and not skill.live:
        raise Refused("conflict", _("The first version takes all the traffic."))
    draft, old = skill.draft, skill.published
    major, minor, patch = plan.number or next_release(skill, plan.level).parts
    review = review_of_draft(skill, plan.level, major=major)
    version = Version.objects.create(
        skill=skill,
        major=major,
        minor=minor,
        patch=patch,
        data=skill.data,
        revision=skill.revision,
        sensitive=list(draft.sensitive),
        has_totals=bool(draft.totals or draft.standing),
        pins=Members(along).pins_for(draft),
        note=plan.note,
        published_by=publisher or actor.name,
    )
    if plan.percent:
        _send_traffic_to(version, skill, plan.percent)
    version.notes = [note for listener in LISTENERS for note in listener(version)]
    version.trail(approval=approval_id).record(
        "skill.published",
        actor=actor,
        publisher=version.published_by,
        note=plan.note,
        percent=plan.percent,
        forced=forced,
        lowered_risk=bool(old and lowers_risk(old, draft)),
        loosened=loosenings(old, version.definition) if old and forced else [],
        needed_review=review.reasons,
        changes=in_words(old, draft),
        safeguards_kept=safeguards_kept(old, draft),
        findings=list(dict.fromkeys([*findings, *version.notes])),
        definition=loggable(draft),
    )
    assert forced or consent or not review.standing, "people must agree to a standing approval"
    version.notes += standing.give(skill, version, review.standing, consent, actor=actor)
    return version


def _send_traffic_to(version: Version, skill: Skill, percent: int) -> None:
    if skill.candidate:
        VersionStatus.objects.create(version=skill.candidate, state=VersionStatus.State.ROLLED_BACK)
    traffic: dict[str, object] = {"live": version, "candidate": None, "candidate_percent": 0}
    traffic["team"] = version.definition.team
    if percent < 100:
        traffic = {"candidate": version, "candidate_percent": percent}
    Skill.objects.filter(pk=skill.pk).update(**traffic)
