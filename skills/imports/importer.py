"""Storing a preview until its author has chosen from it, and then importing each item."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from accounts.models import Person
from audit.actors import Actor
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.sweeps import delete_unlocked
from skills.catalog.drafts import save_draft
from skills.catalog.models import Skill
from skills.catalog.releases import publication
from skills.catalog.releases.from_files import check_was_not_rolled_back
from skills.imports import remote_tools
from skills.imports.items import Item
from skills.imports.models import Origin, Preview
from skills.imports.plans import PlannedItem, as_one_line
from skills.imports.sources import Offer

KEPT_FOR = timedelta(days=1)


def carry_out(
    steps: Iterable[PlannedItem], *, actor: Actor, publish: bool = False
) -> Iterator[PlannedItem]:
    """Import the items, yielding each one's outcome. The operator's `publish` skips review."""
    for step in steps:
        try:
            yield _save(step, actor, publish) if step.draft else step
        except Refused as refusal:
            yield replace(step, state="rejected", reason=as_one_line(refusal))
        except IntegrityError:
            yield replace(step, state="rejected", reason=_("Someone else has just imported it."))


@transaction.atomic
def _save(step: PlannedItem, actor: Actor, publish: bool) -> PlannedItem:
    assert step.draft
    item, extras = step.item, dict(step.item.extras)
    skill = save_draft(step.draft, actor=actor, revision=step.revision)
    if tool := extras.pop("tool", None):
        if skill.live_id and not publish:
            # The live version stays as it is, so importing again must not let its calls through.
            remote_tools.compare(skill, item.connection, tool)
        else:
            remote_tools.accept(skill, item.connection, tool, actor=actor)
    known = {"connection": item.connection, "key": item.key, "alias": item.alias}
    Origin(skill=skill, data=item.data, extras=extras, **known).save(force_insert=not step.revision)
    if step.state != "unchanged":
        _record(skill, step, actor)
    if publish:
        check_was_not_rolled_back(skill, skill.draft)
    version = publication.force(skill.name, actor=actor) if publish else None
    return replace(step, published=str(version)) if version else step


def _record(skill: Skill, step: PlannedItem, actor: Actor) -> None:
    facts = {"source": step.item.source, "connection": step.item.connection, "notes": step.notes}
    skill.trail.record("skill.imported", actor=actor, revision=skill.revision, **facts)


def keep(offer: Offer, title: str, person: Person) -> Preview:
    items, title = [asdict(item) for item in offer.items], jsontext.storable(title)[:200]
    return Preview.objects.create(person=person, title=title, items=items, doubts=offer.doubts)


def items_of(preview: Preview) -> list[Item]:
    return [Item(**item) for item in preview.items]


def sweep() -> None:
    delete_unlocked(Preview.objects.filter(created_at__lt=timezone.now() - KEPT_FOR))
