"""Publishing a file's skills: past review or through it, and under the numbers that it gives."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from approvals.models import Approval, Vote
from audit.actors import Actor
from countersign import jsontext
from countersign.messages import gettext as _
from skills.catalog.definitions.files import Document
from skills.catalog.definitions.labels import Labels, spelled
from skills.catalog.definitions.problems import Invalid, Problem, raise_for
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import locked_skill, pending_request, withdraw_publication
from skills.catalog.models import Skill, Version, VersionStatus
from skills.catalog.releases.changes import in_words, safeguards_kept
from skills.catalog.releases.numbers import check_number
from skills.catalog.releases.publication import Plan, publish_problems, release
from skills.catalog.releases.publish_requests import publish_or_ask
from skills.catalog.releases.rollout import make_live
from skills.catalog.workflows.checks import workflow_problems

State = VersionStatus.State


@dataclass(frozen=True)
class Released:
    """A version that was made or went live, or a request for one."""

    outcome: Version | Approval
    changes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def says_the_same(
    version: Version | None, given: SkillDefinition, *, in_order: bool = False
) -> bool:
    """As it was written, or as an export gives it, with the pins that publishing added."""
    if not version:
        return False
    spelling = jsontext.as_key if in_order else jsontext.canonical
    return spelling(given.as_data()) in map(spelling, (version.data, version.definition.as_data()))


def is_live(skill: Skill, given: SkillDefinition, labels: Labels) -> bool:
    """New order is a change, unless the number says otherwise: many tools sort a file's keys."""
    return says_the_same(skill.live, given, in_order=not labels.version)


def is_to_go_live(skill: Skill, document: Document) -> bool:
    """Whether it differs from the live version, if only by a higher number."""
    given, labels = document.definition, document.labels
    assert isinstance(given, SkillDefinition)
    is_higher = skill.live and labels.number and labels.number > skill.live.parts
    return not labels.pinned and (bool(is_higher) or not is_live(skill, given, labels))


def awaits_its_steps(skill: Skill) -> bool:
    """Whether the draft is a workflow that cannot run on what is published."""
    return any(workflow_problems(skill.draft, ()))


def is_the_draft(skill: Skill, given: SkillDefinition) -> bool:
    return jsontext.canonical(skill.data) == jsontext.canonical(given.as_data())


def publish_document(
    definition: SkillDefinition,
    labels: Labels,
    *,
    actor: Actor,
    is_reviewed: bool,
    along: Collection[str],
) -> Released | None:
    """None if nothing is left to do. `along` names the skills whose drafts are still to follow."""
    skill = locked_skill(definition.name)
    changes = in_words(skill.published, definition)
    changes += [_("Unchanged: %s") % it for it in safeguards_kept(skill.published, definition)]
    if numbered := _numbered(skill, labels):
        if not _must_go_live(skill, numbered, definition, labels):
            return None
        _check_is_forced(is_reviewed, _("%s is published already. Promote it.") % numbered)
        make_live(skill, numbered, actor=actor)
        return Released(numbered, changes)
    if not _is_new(skill, definition, labels):
        return None
    is_live_already = is_live(skill, definition, labels)
    if labels.pinned:
        message = _("Only --publish can add a version that is not to go live.")
        _check_is_forced(is_reviewed, message)
        skill = _with_draft(skill, definition.as_data())
    elif is_live_already and not is_the_draft(skill, definition):  # only a draft can be reviewed
        message = _("Only its number is new, and the draft holds other work. Use --publish.")
        _check_is_forced(is_reviewed, message)
        skill = _with_draft(skill, definition.as_data())
    if labels.number:
        check_number(skill, labels.number, goes_live=not labels.pinned)
    note = _("Published from a definition file.")
    plan = Plan(note, number=labels.number, percent=0 if labels.pinned else 100)
    if is_reviewed:
        return _through_review(skill, plan, changes, actor)
    raise_for(_problems(definition, labels, along))
    if not labels.pinned:
        withdraw_publication(skill, _("It was published from a file."), actor=actor)
    version = release(skill, plan, actor=actor, forced=True, along=along)
    return Released(version, [] if labels.pinned or is_live_already else changes, version.notes)


def rejection_of(skill: Skill, labels: Labels) -> Vote | None:
    """The vote that turned down this very draft, in place of the version that is still live."""
    rejected = skill.publications.filter(
        approval__state=Approval.State.REJECTED, base=skill.live, target=None
    )
    same = [
        it.approval_id
        for it in rejected
        if jsontext.canonical(it.data) == jsontext.canonical(skill.data)
        if labels.version in ("", it.number)
    ]
    return Vote.objects.filter(approval__in=same, decision=Vote.Decision.REJECT).last()


def _numbered(skill: Skill, labels: Labels) -> Version | None:
    if not labels.number:
        return None
    major, minor, patch = labels.number
    return skill.versions.filter(major=major, minor=minor, patch=patch).first()


def _must_go_live(skill: Skill, version: Version, given: SkillDefinition, labels: Labels) -> bool:
    """For a document whose number this instance has already."""
    if not says_the_same(version, given):
        message = _("%s is published with another definition. Raise version, or leave it out.")
        raise _about_the_version(message % version)
    if labels.pinned or version == skill.live:
        return False
    if version.state in (State.ROLLED_BACK, State.RETIRED):
        raise _taken_back(version)
    if skill.live and version.parts < skill.live.parts:
        if says_the_same(skill.live, given) and version.major == skill.live.major:
            return False
        message = _(
            "%(old)s is older than the live %(live)s. To go back, roll back in the console."
        )
        raise _about_the_version(message % {"old": version, "live": skill.live.number})
    return True


def _is_new(skill: Skill, given: SkillDefinition, labels: Labels) -> bool:
    live = skill.live
    if labels.pinned:
        return True
    if labels.number:  # a new one, and so its author means it, even after a rollback
        is_behind = live and live.major == labels.number[0] and live.parts > labels.number
        return not (is_behind and says_the_same(live, given))
    if is_live(skill, given, labels) or says_the_same(skill.candidate, given, in_order=True):
        return False
    check_was_not_rolled_back(skill, given)
    return True


def check_was_not_rolled_back(skill: Skill, given: SkillDefinition) -> None:
    live = skill.live
    for version in skill.versions.select_related("status").exclude(status=None):
        # A version that was rolled back may have been retired since.
        was_taken_back = version.state == State.ROLLED_BACK or (
            version.state == State.RETIRED and live and version.published_at > live.published_at
        )
        if was_taken_back and says_the_same(version, given) and not says_the_same(live, given):
            raise _taken_back(version)


def _with_draft(skill: Skill, data: dict[str, Any]) -> Skill:
    """A copy to publish from. Those who edited the real draft stay its editors."""
    skill = copy(skill)
    vars(skill).pop("draft", None)
    skill.data, skill.revision = data, skill.live.revision if skill.live else 0
    return skill


def _problems(given: SkillDefinition, labels: Labels, along: Collection[str]) -> Iterator[Problem]:
    """A numbered version was published elsewhere, perhaps before what it pins was replaced."""
    found = publish_problems(given, along)
    return (it for it in found if not (labels.version and it.is_left_to_the_gate))


def _through_review(skill: Skill, plan: Plan, changes: list[str], actor: Actor) -> Released | None:
    if waiting := pending_request(skill):
        asked = waiting.publication
        if asked.target_id:
            message = _("Another request for this skill is waiting. Withdraw it.")
            raise Invalid([Problem((), message)])
        if not plan.number or asked.number == spelled(plan.number):
            return None  # saving another draft would have withdrawn it
        withdraw_publication(skill, _("Another request took its place."), actor=actor)
    outcome = publish_or_ask(skill, plan, author=None, actor=actor)
    return Released(outcome, changes, outcome.notes if isinstance(outcome, Version) else [])


def _check_is_forced(is_reviewed: bool, otherwise: str) -> None:
    if is_reviewed:
        raise _about_the_version(otherwise)


def _taken_back(version: Version) -> Invalid:
    message = _(
        "This is %s, which was rolled back here. Change the file, or give it a new version to "
        "publish it again."
    )
    return Invalid([Problem((), message % version)])


def _about_the_version(message: str) -> Invalid:
    return Invalid([Problem(("version",), message)])
