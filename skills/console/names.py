"""From a name that a page shows, typed into a filter, to whom or what it means."""

from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from accounts.models import Person
from skills.catalog.models import Agent, Skill

MOST_LISTED = 10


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
    return [it for it in Agent.objects.all() if _is_called(text, it.name, it.definition.label)]


def skill_names(text: str) -> tuple[str, ...]:
    """The names of the skills with this name or title, or else the text: calls make names up."""
    if Skill.objects.filter(name=text).exists():
        return (text,)
    holding = Q(data__icontains=text) | Q(live__data__icontains=text)
    skills = Skill.objects.filter(holding).select_related("live")
    return (text, *(it.name for it in skills if _is_called(text, it.name, it.in_force.label)))


def _is_called(text: str, *names: str) -> bool:
    return text.casefold() in map(str.casefold, names)
