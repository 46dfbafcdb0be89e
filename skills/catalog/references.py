"""Whether a skill fits the rest of the catalog: its connection and the skills it calls."""

from collections.abc import Collection, Iterator

from django.utils.translation import gettext as _

from skills.catalog.definitions.problems import Path, Problem, suggesting
from skills.catalog.definitions.skill import Companion, SkillDefinition
from skills.catalog.models import Connection, Entry, Skill


def connection_of(skill: SkillDefinition) -> Connection:
    connection: Connection = Connection.objects.get(name=skill.action.http.connection)
    return connection


def is_write(skill: SkillDefinition, connection: Connection) -> bool:
    return not connection.definition.only_reads(skill.action.http)


def missing(table: type[Entry] | type[Skill], name: str, at: Path) -> Iterator[Problem]:
    if not table.objects.filter(name=name).exists():
        words = {"kind": table._meta.verbose_name, "name": name}
        message = _("There is no %(kind)s named %(name)s.") % words
        yield Problem(at, suggesting(message, name, table.objects.values_list("name", flat=True)))


def connection_problems(skill: SkillDefinition) -> Iterator[Problem]:
    action = skill.action.http
    if absent := list(missing(Connection, action.connection, ("action", "http", "connection"))):
        yield from absent
    elif skill.risk == "low" and is_write(skill, connection_of(skill)):
        message = _(
            "%(method)s %(path)s is a write, and a write cannot be low risk. If it changes "
            "nothing, an administrator can list it under the connection's reads."
        )
        yield Problem(("risk",), message % {"method": action.method, "path": action.path})


def companion_problems(skill: SkillDefinition, along: Collection[str] = ()) -> Iterator[Problem]:
    """Each companion is judged as it is live, unless it never was or its draft comes `along`."""
    for role, companion in skill.companions.items():
        other = Skill.objects.select_related("live").filter(name=companion.skill).first()
        if other:
            live = None if other.name in (skill.name, *along) else other.live
            yield from _misfits(role, companion, live.definition if live else other.draft)
        else:
            yield from missing(Skill, companion.skill, (role, "skill"))


def _misfits(role: str, companion: Companion, other: SkillDefinition) -> Iterator[Problem]:
    if role != "undo" and (other.risk != "low" or is_write(other, connection_of(other))):
        yield Problem((role, "skill"), _("%s must be a low-risk read.") % other.name)
    for name in companion.arguments:
        if name not in other.inputs:
            words = {"skill": other.name, "name": name}
            message = _("%(skill)s has no parameter named %(name)s.") % words
            yield Problem((role, "with", name), suggesting(message, name, other.inputs))
    for name in other.parameters.get("required", []):
        if name not in companion.arguments and "default" not in other.inputs[name]:
            words = {"skill": other.name, "name": name}
            yield Problem((role, "with"), _("%(skill)s needs %(name)s.") % words)
