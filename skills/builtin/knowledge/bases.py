"""Who may query a knowledge base, and changing one."""

import re
from collections.abc import Iterator, Sequence

from django.db import transaction
from django.db.models import F, Q, QuerySet

from accounts.models import Person
from accounts.roles import Role
from audit.actors import Actor
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from skills.builtin.documents.pieces import split
from skills.builtin.models import Document, KnowledgeBase, Passage, Question
from skills.files.documents.reader import text_in
from skills.files.sources import Source

LONGEST_DOCUMENT = 1_000_000  # characters
MOST_PASSAGES, MOST_QUESTIONS = 10_000, 200  # in one base
PASSAGE = 250  # tokens
HEADING = re.compile(
    r"^(#{1,6} .{1,100}|第[一二三四五六七八九十百\d]+[章节条][^。\n]{0,30})$", re.MULTILINE
)


def open_to(person: Person | None) -> QuerySet[KnowledgeBase]:
    groups = list(person.group_names) if person else []
    return KnowledgeBase.objects.filter(Q(is_for_all=True) | Q(groups__overlap=groups))


def kept_by(person: Person) -> QuerySet[KnowledgeBase]:
    """Those whose documents the person may read and change."""
    if person.has_role(Role.ADMIN):
        return KnowledgeBase.objects.all()
    return open_to(person) if person.has_role(Role.AUTHOR) else KnowledgeBase.objects.none()


@transaction.atomic
def save_base(
    name: str, *, description: str, groups: Sequence[str], is_for_all: bool, actor: Actor
) -> KnowledgeBase:
    lock(f"knowledge:{name}")
    terms = {"description": description, "groups": sorted(groups), "is_for_all": is_for_all}
    if not (base := KnowledgeBase.objects.filter(name=name, **terms).first()):
        base, _is_new = KnowledgeBase.objects.update_or_create(name=name, defaults=terms)
        base.trail.record("knowledge.saved", actor=actor, **terms)
    return base


def add_document(base: KnowledgeBase, source: Source, *, actor: Actor) -> Document:
    """It replaces one of the same name."""
    reading = text_in(source, longest=LONGEST_DOCUMENT)
    sections = list(_passages(reading.text))
    with transaction.atomic():
        _change(base)
        base.documents.filter(name=source.name).delete()
        if Passage.objects.filter(document__base=base).count() + len(sections) > MOST_PASSAGES:
            raise Refused(
                "too_large", _("A knowledge base holds at most %d passages.") % MOST_PASSAGES
            )
        document = Document.objects.create(
            base=base, name=source.name, added_by=actor.name, notes=" ".join(reading.notes)
        )
        Passage.objects.bulk_create(
            Passage(document=document, number=number, heading=heading, text=text)
            for number, (heading, text) in enumerate(sections, 1)
        )
        base.trail.record(
            "knowledge.added", actor=actor, document=source.name, passages=len(sections)
        )
    return document


@transaction.atomic
def remove_document(document: Document, *, actor: Actor) -> None:
    _change(document.base)
    if Document.objects.filter(pk=document.pk).delete()[0]:
        document.base.trail.record("knowledge.removed", actor=actor, document=document.name)


@transaction.atomic
def set_question(base: KnowledgeBase, text: str, expected: str | None, *, actor: Actor) -> None:
    """With None, it is removed."""
    lock(f"knowledge:{base.name}")
    base.questions.filter(text=text).delete()
    if expected is not None:
        if base.questions.count() >= MOST_QUESTIONS:
            raise Refused(
                "too_large", _("A knowledge base has at most %d questions.") % MOST_QUESTIONS
            )
        Question.objects.create(base=base, text=text, expected=expected)
    base.trail.record(
        "knowledge.question_set", actor=actor, question=text, removed=expected is None
    )


def _change(base: KnowledgeBase) -> None:
    lock(f"knowledge:{base.name}")
    KnowledgeBase.objects.filter(pk=base.pk).update(revision=F("revision") + 1)


def _passages(text: str) -> Iterator[tuple[str, str]]:
    """None crosses a heading. A heading with nothing under it may be a whole short clause."""
    first, *rest = HEADING.split(text)
    for heading, body in [("", first), *zip(rest[::2], rest[1::2], strict=True)]:
        name = heading.lstrip("# ").strip()
        body = body if body.strip() or heading.startswith("#") else name
        yield from ((name, piece) for piece in split(body, PASSAGE))
