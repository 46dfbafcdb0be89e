"""Carrying an import out. Each item is saved, or rejected with a reason, by itself."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from audit.actors import Actor
from audit.errors import Refused
from skills.catalog import publishing
from skills.catalog.drafting import save_draft
from skills.catalog.models import Skill
from skills.imports import watching
from skills.imports.models import Origin
from skills.imports.planning import Step


def carry_out(steps: Iterable[Step], *, actor: Actor, publish: bool = False) -> Iterator[Step]:
    """Each step as it turned out. `publish` is the operator's shortcut past review."""
    for step in steps:
        try:
            yield _save(step, actor, publish) if step.draft else step
        except Refused as refusal:
            yield replace(step, state="rejected", reason=" ".join(refusal.message.splitlines()))
        except IntegrityError:
            yield replace(step, state="rejected", reason=_("Someone else has just imported it."))


@transaction.atomic
def _save(step: Step, actor: Actor, publish: bool) -> Step:
    assert step.draft
    item, extras = step.item, dict(step.item.extras)
    skill = save_draft(step.draft, actor=actor, revision=step.revision)
    if tool := extras.pop("tool", None):
        watching.accept(skill, item.connection, tool, actor=actor)
    known = {"connection": item.connection, "key": item.key, "alias": item.alias}
    Origin(skill=skill, data=item.data, extras=extras, **known).save(force_insert=not step.revision)
    if step.state != "unchanged":
        _record(skill, step, actor)
    version = publishing.force(skill.name, actor=actor) if publish else None
    return replace(step, published=str(version)) if version else step


def _record(skill: Skill, step: Step, actor: Actor) -> None:
    facts = {"source": step.item.source, "connection": step.item.connection, "notes": step.notes}
    skill.trail.record("skill.imported", actor=actor, revision=skill.revision, **facts)
