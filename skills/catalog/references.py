"""Whether a skill fits the rest of the catalog: where its calls go, and the skills it calls."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from countersign.messages import gettext as _
from skills.catalog import plugins
from skills.catalog.definitions.actions import HttpAction, McpAction
from skills.catalog.definitions.problems import Path, Problem, suggesting
from skills.catalog.definitions.skill import Companion, SkillDefinition
from skills.catalog.models import Connection, Entry, LanguageModel, Skill
from skills.catalog.snapshot import Snapshot
from skills.catalog.workflows.members import Members

DEFAULT_MODEL = "default"


@dataclass(frozen=True)
class Destination:
    """Where a skill's calls go, as things stand now."""

    name: str
    address: str = ""  # an approval is bound to it
    is_write: bool = False
    idempotent: bool = False
    timeout: float = 0  # seconds for which a request may still be on its way
    connection: Connection | None = None
    problem: str = ""  # why nothing can go there


def destination_of(skill: SkillDefinition, snapshot: Snapshot | None = None) -> Destination:
    """Where the skill's calls go. Given a snapshot, this makes no query."""
    action, name = skill.action, skill.action.target
    if action.remote:
        connection = snapshot.connections.get(name) if snapshot else Connection.named(name)
        assert connection, "a connection that a skill uses cannot be deleted"
        return _backend(connection, action.remote)
    if action.workflow:
        members = (
            it for it in Members(snapshot=snapshot).reached_by(skill) if not it.action.workflow
        )
        return Destination(
            name, is_write=any(destination_of(it, snapshot).is_write for it in members)
        )
    if action.caller:  # nothing here can tell what it does
        return Destination(name, address="caller", is_write=True)
    if action.prompt and (
        model := snapshot.models.get(name) if snapshot else LanguageModel.named(name)
    ):
        return Destination(name, model.definition.base_url)
    return _plugin(name, skill) if action.python else Destination(name)


def _backend(connection: Connection, action: HttpAction | McpAction) -> Destination:
    terms = connection.definition
    return Destination(
        name=connection.name,
        address=terms.base_url,
        is_write=not terms.only_reads(action),
        idempotent=terms.idempotent,
        timeout=terms.timeout_seconds,
        connection=connection,
    )


def _plugin(name: str, skill: SkillDefinition) -> Destination:
    is_read = plugins.is_read(name)
    return Destination(
        name=name,
        address=f"python:{name}",
        # If the plug-in is gone, go by the risk, which was checked against the plug-in on saving.
        is_write=skill.risk != "low" if is_read is None else not is_read,
        timeout=plugins.time_limit(name),
        problem=plugins.why_unusable(name) if is_read is None else "",
    )


def missing(table: type[Entry] | type[Skill], name: str, at: Path) -> Iterator[Problem]:
    if not table.objects.filter(name=name).exists():
        words = {"kind": table._meta.verbose_name, "name": name}
        message = _("There is no %(kind)s named %(name)s.") % words
        yield Problem(at, suggesting(message, name, table.objects.values_list("name", flat=True)))


def connection_problems(skill: SkillDefinition) -> Iterator[Problem]:
    """Check that the skill's connection, model or plug-in exists, and suits its risk."""
    if absent := list(_absent(skill)):
        yield from absent
    elif skill.risk == "low" and not skill.action.workflow and destination_of(skill).is_write:
        yield Problem(("risk",), _why_not_low(skill))


def _absent(skill: SkillDefinition) -> Iterator[Problem]:
    action, name = skill.action, skill.action.target
    if action.remote:
        yield from missing(Connection, name, ("action", action.kind, "connection"))
    elif action.prompt and name != DEFAULT_MODEL:  # which may come later, from the environment
        yield from missing(LanguageModel, name, ("action", "prompt", "model"))
    elif action.python and plugins.is_read(name) is None:
        yield Problem(("action", "python"), plugins.why_unusable(name))


def _why_not_low(skill: SkillDefinition) -> str:
    if skill.action.caller:
        return _("What an agent carries out itself counts as a write, and cannot be low risk.")
    if not (remote := skill.action.remote):
        return _("%s is a write, and a write cannot be low risk.") % skill.action.target
    return (
        _(
            "%s is a write, and a write cannot be low risk. If it changes nothing, an "
            "administrator can list it under the connection's reads."
        )
        % remote.operation
    )


def only_for_its_caller(skill: SkillDefinition) -> str:
    message = _("%(skill)s runs in its agent's own process, so only that agent can call it.")
    return message % {"skill": skill.name}


def companion_problems(skill: SkillDefinition, along: Collection[str] = ()) -> Iterator[Problem]:
    """Check the undo, preview and check skills by their live versions. The draft is used for one
    that is unpublished or named in `along`."""
    for role, companion in skill.companions.items():
        other = Skill.objects.select_related("live").filter(name=companion.skill).first()
        if other:
            live = None if other.name in (skill.name, *along) else other.live
            yield from _companion_mismatches(
                role, companion, live.definition if live else other.draft
            )
        else:
            yield from missing(Skill, companion.skill, (role, "skill"))


def _companion_mismatches(
    role: str, companion: Companion, other: SkillDefinition
) -> Iterator[Problem]:
    if other.action.caller:
        yield Problem((role, "skill"), only_for_its_caller(other))
    elif role != "undo" and (other.risk != "low" or destination_of(other).is_write):
        yield Problem((role, "skill"), _("%s must be a low-risk read.") % other.name)
    elif role != "undo" and other.action.workflow:
        yield Problem(
            (role, "skill"), _("%s is a workflow, and cannot answer at once.") % other.name
        )
    for name in companion.arguments:
        if name not in other.inputs:
            words = {"skill": other.name, "name": name}
            message = _("%(skill)s has no parameter named %(name)s.") % words
            yield Problem((role, "with", name), suggesting(message, name, other.inputs))
    for name in other.needed:
        if name not in companion.arguments:
            words = {"skill": other.name, "name": name}
            yield Problem((role, "with"), _("%(skill)s needs %(name)s.") % words)
