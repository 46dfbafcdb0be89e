"""Filters and tags for the console's templates."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.timesince import timesince, timeuntil
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from countersign import messages
from countersign.messages import is_english
from skills.calls.descriptions import shown
from skills.calls.models import Call
from skills.calls.value_boxes import sensitive_paths_of
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Skill
from skills.catalog.own_words import notice_of, of_skill, title_of
from skills.catalog.snapshot import current_snapshot
from skills.catalog.workflows.members import Members
from skills.console.names import skill_titles

register = template.Library()


@register.filter
def ago(time: datetime) -> str:
    if timezone.now() - time < timedelta(minutes=1):
        return _("just now")
    return _("%s ago") % timesince(time, depth=1)


@register.filter
def time_left(deadline: datetime, units: int = 2) -> str:
    """The time until a deadline, without the comma that Django puts in Chinese."""
    return timeuntil(deadline, depth=units).replace("，", " ")


@register.filter
def is_soon(deadline: datetime) -> bool:
    return deadline - timezone.now() < timedelta(hours=1)


@register.filter
def retold(text: object) -> str:
    """A message in the viewer's language. Any other text stays as it is."""
    return messages.retold(str(text or ""))


register.filter(of_skill)
register.filter(title_of)
register.filter(notice_of)
register.filter(shown)


@register.filter
def with_titles(names: Iterable[str]) -> list[tuple[str, str]]:
    """Skills' names, each with its title. One that is gone, or shares its title, keeps its name."""
    names, published = list(names), skill_titles(current_snapshot())
    drafts = Skill.objects.filter(name__in=[it for it in names if it not in published])
    titles = {it: published[it] for it in names if it in published}
    titles |= {it.name: title_of(it.draft) for it in drafts}
    uses = Counter(titles.values())
    return [(it, titles[it] if uses[titles.get(it, "")] == 1 else it) for it in names]


@register.filter
def skill_title(name: str) -> str:
    return with_titles([name])[0][1]


@register.filter
def headline(call: Call) -> str:
    """A call's summary, or its skill's title if it has none, as a refused call does not."""
    if not call.has_definition:
        return str(call)
    return messages.retold(call.summary) or title_of(call.definition)


@register.filter
def listed(items: Iterable[object]) -> str:
    return pgettext("between the items of a list", ", ").join(map(str, items))


@register.filter
def readable_first(sentences: Iterable[str]) -> list[str]:
    """Sort sentences in the viewer's language first, judging by their first character."""
    return sorted(sentences, key=lambda it: it[:1].isascii() != is_english())


@register.simple_tag
def languages() -> list[tuple[str, str]]:
    """The languages, each named in itself so that its speakers can find it."""
    return settings.LANGUAGES


@register.filter
def sensitive_boxes(skill: SkillDefinition) -> str:
    """For a form's data-sensitive: the names whose boxes the browser must not keep."""
    names = {*skill.sensitive, *sensitive_paths_of(skill)}
    # Any of a workflow's arguments may become a step's sensitive one, and a sentence may hold any.
    if skill.action.workflow and any(it.sensitive for it in Members().reached_by(skill)):
        names.update(skill.inputs)
    return json.dumps(sorted({*names, "sentence"}) if names else [])


@register.simple_tag(takes_context=True)
def inherited(context: template.Context) -> str:
    """As `{{ block.super }}`, which would turn an undefined name anywhere inside into a blank."""
    return str(context["block"].super())
