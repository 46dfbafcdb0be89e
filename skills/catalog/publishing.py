"""Turning a draft into the next immutable version, and making that one live."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Person
from audit import jsontext
from audit.actors import Actor
from audit.errors import Refused
from audit.log import Trail
from skills.catalog.contracts import with_defaults
from skills.catalog.definitions.problems import Problem, raise_for
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafting import check_may_author, locked_skill, loggable
from skills.catalog.models import Skill, Version
from skills.catalog.numbering import Change, Level, Number, contract_changes, level_of, raised
from skills.catalog.references import companion_problems, connection_problems


@dataclass(frozen=True)
class Release:
    """What publishing the draft now would make."""

    parts: Number
    level: Level | None  # None for the first version
    changes: list[Change]

    @property
    def number(self) -> str:
        return ".".join(map(str, self.parts))


def has_changes(skill: Skill) -> bool:
    return not skill.live or jsontext.dumps(skill.live.data) != jsontext.dumps(skill.data)


def next_release(skill: Skill) -> Release:
    if not (latest := skill.versions.first()):
        return Release((1, 0, 0), None, [])
    changes = contract_changes(latest.definition, skill.draft)
    level = level_of(changes)
    return Release(raised((latest.major, latest.minor, latest.patch), level), level, changes)


def publish_problems(draft: SkillDefinition, along: Collection[str] = ()) -> Iterator[Problem]:
    yield from connection_problems(draft)
    yield from companion_problems(draft, along)
    for index, sample in enumerate(draft.samples):
        if sample.trigger and sample.params is not None:
            for problem in draft.input.problems(with_defaults(draft.parameters, sample.params)):
                yield Problem(("samples", index, "params"), f"{problem}.")


@transaction.atomic
def publish(
    name: str,
    *,
    actor: Actor,
    note: str,
    revision: int | None = None,
    forced: bool = False,
    along: Collection[str] = (),
) -> Version | None:
    """Publish the draft, or return None if it is live already.

    `revision` is the draft that the publisher looked at. `forced` marks the operator's shortcut.
    `along` names the skills that are published in the same transaction.
    """
    skill = locked_skill(name)
    assert skill is not None
    if revision is not None and revision != skill.revision:
        raise Refused("conflict", _("The draft has changed since you opened this page."))
    if not has_changes(skill):
        return None
    raise_for(publish_problems(skill.draft, along))
    if actor.kind == "person":
        check_may_author(Person.objects.get(pk=actor.id), skill.draft)
    release = next_release(skill)
    major, minor, patch = release.parts
    version = Version.objects.create(
        skill=skill,
        major=major,
        minor=minor,
        patch=patch,
        data=skill.data,
        sensitive=list(skill.draft.sensitive),
        note=note,
        published_by=actor.name,
    )
    Skill.objects.filter(pk=skill.pk).update(live=version)
    Trail({"skill": skill.id, "version": version.id}, {"skill": name}).record(
        "skill.published",
        actor=actor,
        version=version.number,
        risk=skill.draft.risk,
        note=note,
        forced=forced,
        changes=[change.sentence for change in release.changes],
        definition=loggable(skill.draft),
    )
    return version
