"""The names that pages show, and whom or what one means when it is typed into a filter."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from django import forms
from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from accounts.models import Person
from skills.catalog.models import Agent, Skill
from skills.catalog.models.skills import read_definitions
from skills.catalog.own_words import title_of
from skills.catalog.snapshot import Snapshot, current_snapshot

MOST_LISTED = 10


def skill_titles(snapshot: Snapshot) -> Mapping[str, str]:
    """By name, of every skill that has a version, in the active language."""
    return _titles(snapshot, translation.get_language())


@lru_cache(maxsize=len(settings.LANGUAGES))
def _titles(snapshot: Snapshot, _language: str) -> Mapping[str, str]:
    skills = snapshot.skills.items()
    versions = {name: it.live or it.loaded_versions[0] for name, it in skills if it.loaded_versions}
    read_definitions(versions.values())
    return {name: title_of(it.definition) for name, it in versions.items()}


def person_named(text: str, among: QuerySet[Person] | None = None) -> Person:
    """By username, full name or id. Raises ValidationError unless that is exactly one person."""
    return only_one(people_named(text, among))


def people_named(text: str, among: QuerySet[Person] | None = None) -> list[Person]:
    people = Person.objects.all() if among is None else among
    # A username comes first, as it is the way to tell namesakes apart.
    exactly = list(people.filter(Q(username=text) | Q(pk=text)))
    spellings = Q(full_name__iexact=text) | Q(full_name__iexact=" ".join(text.split()))
    return exactly or list(people.filter(Q(username__iexact=text) | spellings)[:MOST_LISTED])


def only_one(people: list[Person]) -> Person:
    if not people:
        raise forms.ValidationError(_("Nobody by this name. Write a full name or a username."))
    if len(people) > 1:
        message = _("Several people have this name. Write one of their usernames: %s.")
        raise forms.ValidationError(message % ", ".join(it.username for it in people))
    return people[0]


def agents_named(text: str) -> list[Agent]:
    if exactly := list(Agent.objects.filter(Q(name=text) | Q(pk=text))):
        return exactly
    agents = list(Agent.objects.all())
    titled = {
        it
        for _language in each_language()
        for it in agents
        if _is_called(text, it.name, title_of(it.definition))
    }
    return [it for it in agents if it in titled]


def skill_names(text: str) -> tuple[str, ...]:
    """The names of the skills with this name or title, or else the text: calls make names up.

    A call is shown under the title of its own version, so an earlier title will do.
    """
    if text in (snapshot := current_snapshot()).skills:
        return (text,)
    read_definitions(versions := snapshot.versions.values())
    names = {text}
    for _language in each_language():
        names.update(it.skill.name for it in versions if _is_called(text, title_of(it.definition)))
    drafts = Skill.objects.filter(data__icontains=text)
    names.update(it.name for it in drafts if _is_called(text, it.name, it.draft.label))
    return tuple(sorted(names))


def each_language() -> Iterator[str]:
    """Activates each in turn, as a search may be shared with someone who reads another."""
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            yield language


def _is_called(text: str, *names: str) -> bool:
    return text.casefold() in map(str.casefold, names)
