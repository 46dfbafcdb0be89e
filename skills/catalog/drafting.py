"""Saving a skill's draft. This never changes what agents call."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from accounts.models import Person
from audit import jsontext
from audit.actors import Actor
from audit.errors import Refused
from audit.masking import Mask
from skills.catalog.definitions.problems import Invalid, Problem, raise_for
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.holding import locked_if_any, reserve, withdraw_publication
from skills.catalog.idle import idle_problems
from skills.catalog.models import Connection, Skill
from skills.catalog.references import connection_problems, destination_of
from skills.catalog.workflows.members import Members


@transaction.atomic
def save_draft(draft: SkillDefinition, *, actor: Actor, revision: int | None = None) -> Skill:
    """Create or update the draft. `revision` is the one that the edit began from; 0 if new."""
    raise_for(connection_problems(draft))
    raise_for(idle_problems(draft, is_finished=False))
    author = Person.objects.get(pk=actor.id) if actor.kind == "person" else None
    if author:
        check_may_author(author, draft)
    if revision == 0 and not reserve(draft.name):
        raise Invalid([Problem(("name",), _("A skill with this name exists already."))])
    skill = (revision != 0 and locked_if_any(draft.name)) or Skill(name=draft.name)
    if revision is not None and revision != skill.revision:
        raise Refused("conflict", _("Someone else saved this draft while you were editing it."))
    data = draft.as_data()
    if skill.revision:
        if author:
            check_may_change(author, skill)
        if jsontext.as_key(data) == jsontext.as_key(skill.data):
            return skill
        reason = gettext_noop("The draft was changed.")
        withdraw_publication(skill, reason, actor=actor, only_of_the_draft=True)
    skill.data, skill.revision = data, skill.revision + 1
    skill._history_user = author  # type: ignore[attr-defined]
    skill.save()
    skill.trail.record(
        "skill.saved", actor=actor, revision=skill.revision, definition=loggable(draft)
    )
    return skill


def check_may_change(author: Person, skill: Skill) -> None:
    """Whatever its draft says, a skill belongs to the connections that its calls reach today."""
    check_may_author(author, skill.in_force)
    if skill.candidate:
        check_may_author(author, skill.candidate.definition)


def check_may_author(author: Person, skill: SkillDefinition) -> None:
    """A workflow lends its steps to whoever is granted it, so their connections count too."""
    at = (
        ("action", "workflow")
        if skill.action.workflow
        else ("action", skill.action.kind, "connection")
    )
    for reaching in (it for it in (skill, *Members().reached_by(skill)) if it.action.remote):
        connection = destination_of(reaching).connection
        groups = connection.definition.author_groups if connection else ()
        if not author.is_within(groups):
            message = _("Only members of %s may write skills for this connection.")
            raise Invalid([Problem(at, message % ", ".join(groups))])


def connections_open_to(author: Person) -> list[Connection]:
    return [it for it in Connection.objects.all() if author.is_within(it.definition.author_groups)]


def loggable(skill: SkillDefinition) -> dict[str, Any]:
    """The definition for an event: samples may hold sensitive values; cases and files are many."""
    data = skill.as_data()
    if samples := data.get("samples"):
        data["samples"] = Mask(frozenset(skill.sensitive)).learning(samples).hide(samples)
    if skill.cases:
        data["cases"] = len(skill.cases)
    if skill.references:
        data["references"] = {path: len(text) for path, text in skill.references.items()}
    return data
