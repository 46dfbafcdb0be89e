"""A team is the group that owns a skill or a connection. Without one, it is every author's.

A skill's owner is `Skill.team`: that of its live version, or of its draft until it has one.
"""

from collections.abc import Iterator

from django.db.models import Q

from accounts.models import Group, Person
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions.problems import Invalid, Problem, suggesting
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Connection, Skill
from skills.catalog.workflows.members import Members


def is_open_to(person: Person, team: str) -> bool:
    return not team or team in person.group_names


def open_to(person: Person, field: str = "team") -> Q:
    """The query form of `is_open_to`."""
    return Q(**{f"{field}__in": ["", *person.group_names]})


def check_is_open_to(person: Person, skill: Skill) -> None:
    if not is_open_to(person, skill.team):
        message = _("%(skill)s belongs to the team %(team)s, and you are not in it.")
        raise Refused("forbidden", message % {"skill": skill.name, "team": skill.team})


def check_may_name(author: Person, team: str, skill: Skill) -> None:
    """A published skill may be offered to any group, as that is reviewed. Any other would move
    at once, so only to a group of its author's."""
    if team in ("", skill.team):
        return
    if team not in (groups := list(Group.objects.values_list("name", flat=True))):
        message = suggesting(_("There is no group named %s.") % team, team, groups)
        raise Invalid([Problem(("team",), message)])
    if not (skill.live_id or is_open_to(author, team)):
        message = _("You are not in %s. Only a published skill can be handed to another team.")
        raise Invalid([Problem(("team",), message % team)])


def team_for_new_skill(author: Person, wanted: str = "") -> str:
    """`wanted` if the author is in it, or else the one group of theirs that owns something."""
    if wanted in author.group_names:
        return wanted
    if not author.group_names:
        return ""
    theirs = author.group_names & {*teams_of_skills(), *teams_of_connections()}
    return min(theirs) if len(theirs) == 1 else ""


def teams_of_skills() -> list[str]:
    owned = Skill.objects.exclude(team="").order_by("team")
    return list(owned.values_list("team", flat=True).distinct())


def teams_of_connections() -> list[str]:
    return sorted({it.team for it in Connection.objects.all()} - {""})


def borrowed_by(skill: SkillDefinition) -> Iterator[Skill]:
    """Other teams' skills that this one calls: as steps at any depth, facts or companions."""
    members = Members()
    names = [*skill.pinned_skills, *(it.skill for it in skill.companions.values())]
    names += [it.name for it in members.reached_by(skill)]
    for other in dict.fromkeys(filter(None, map(members.row, names))):
        if other.name != skill.name and other.team not in ("", skill.team):
            yield other


def why_not_replaced(stored: Skill | Connection, team: str) -> str:
    """Why a file that is for `team` may not replace this unasked, or "" if it may."""
    if stored.team in ("", team):
        return ""
    words = {"name": stored.name, "owner": stored.team, "team": team}
    if team:
        return _("%(name)s belongs to the team %(owner)s, and this is for %(team)s.") % words
    return _("%(name)s belongs to the team %(owner)s, and this is for no team.") % words
