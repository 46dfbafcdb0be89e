"""Noticing that a remote MCP tool has changed. Only a person carries a change into a skill."""

import logging
from collections import defaultdict
from typing import Any

from django.db import DatabaseError, InterfaceError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Person
from audit.actors import SYSTEM, Actor
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.places import Mark, Marked, marking
from countersign.workers import wake
from skills.calls.actions.mcp import tools_of
from skills.calls.models import Call
from skills.calls.proposals import fingerprint_in_format_1
from skills.catalog.definitions.actions import McpAction
from skills.catalog.drafts import check_may_change, locked_skill, save_draft
from skills.catalog.models import Connection, Skill, Version
from skills.imports.functions import tool_item
from skills.imports.models import Origin, RemoteTool
from skills.imports.plans import step_onto

logger = logging.getLogger(__name__)

Tool = dict[str, Any]

COMPARED = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
CALLS_A_TOOL = '"action":{"mcp":'


def flagged() -> QuerySet[RemoteTool]:
    changed = RemoteTool.objects.exclude(changed_at=None).filter(skill__successor=None)
    return changed.select_related("skill").order_by("changed_at")


def check_tool(call: Call) -> None:
    """Refuse a call whose tool has changed since review. A draft may try it, so as to be fixed."""
    if call.draft or not (action := call.definition.action.mcp):
        return
    if _known(call.skill_id, action.connection, action.tool).exclude(changed_at=None).exists():
        raise _refusal_of(call)


class WriteBaseline:
    """What a write's tool is compared with, in the visit that would send the write."""

    def __init__(self, call: Call) -> None:
        assert call.definition.action.mcp
        self._call, self._action = call, call.definition.action.mcp
        self._known = _known(call.skill_id, self._action.connection, self._action.tool).first()
        self.exists = self._known is not None

    def objection_to(self, tool: Tool) -> Refused | None:
        is_same = not self._known or _are_same(self._known.accepted, _compared_fields(tool))
        return None if is_same else _refusal_of(self._call)

    def note(self, tool: Tool) -> None:
        if self._known and not self.objection_to(tool):
            return
        assert self._call.skill
        try:
            compare(self._call.skill, self._action.connection, tool)
        except (DatabaseError, InterfaceError):
            # The write's outcome must not be lost over this. The next check notes the same.
            logger.exception(
                "What %s's tool looks like could not be stored.", self._call.skill_name
            )


def watch_published(version: Version) -> list[str]:
    """A skill that was not imported is compared with its tool as it is on publishing."""
    action = version.definition.action.mcp
    if action and not _known(version.skill_id, action.connection, action.tool).exists():
        wake("skills.imports.tasks.check_server", action.connection)
    return []


def sweep() -> None:
    """Queue a check of each server for a worker, as the scheduler must never wait for one."""
    for name in watched():
        wake("skills.imports.tasks.check_server", name)


def watched() -> dict[str, list[tuple[Skill, McpAction]]]:
    """By connection, each skill with each tool that it calls now, or will once it is published."""
    calls_one = Q(data__contains=CALLS_A_TOOL) | Q(live__data__contains=CALLS_A_TOOL)
    calls_one |= Q(candidate__data__contains=CALLS_A_TOOL)
    skills = Skill.objects.filter(calls_one, successor=None).select_related("live", "candidate")
    found = defaultdict(list)
    for skill in skills:
        versions = [it.definition for it in (skill.live, skill.candidate) if it]
        for definition in [it for it in versions if it.action.mcp] or [skill.draft]:
            if action := definition.action.mcp:
                found[action.connection].append((skill, action))
    return found


def check_quietly(name: str) -> None:
    """Unless a check of it is under way, so that those of a hanging server do not pile up."""
    if (job := f"check of {name}") in Marked(Mark.RUNNING):
        return
    try:
        with marking(Mark.RUNNING, job):
            check(Connection.objects.get(name=name))
    except Refused as refusal:
        logger.warning("%s", refusal.message)


def check(connection: Connection) -> None:
    tools = {tool["name"]: tool for tool in tools_of(connection)}
    for skill, action in watched()[connection.name]:
        compare(skill, connection.name, tools.get(action.tool, {"name": action.tool}))


@transaction.atomic
def accept(skill: Skill, connection: str, tool: Tool, *, actor: Actor) -> None:
    """Make this definition of the tool the baseline against which changes are detected."""
    skill = locked_skill(skill.name)
    if actor.kind == "person":  # this lets its calls through again
        check_may_change(Person.objects.get(pk=actor.id), skill)
    known, tool = _known(skill.id, connection, tool["name"]).first(), _compared_fields(tool)
    RemoteTool.objects.update_or_create(
        skill=skill,
        connection=connection,
        name=tool["name"],
        defaults={"accepted": tool, "seen": tool, "changed_at": None},
    )
    if known and known.accepted != tool:
        skill.trail.record("skill.tool_accepted", actor=actor, before=known.accepted, after=tool)


@transaction.atomic
def review(skill: Skill, seen: str, *, update: bool, actor: Actor) -> list[str]:
    """Accept the change whose fingerprint is `seen`, perhaps into the draft. Returns any notes."""
    skill, notes = locked_skill(skill.name), []
    remote = next((it for it in flagged().filter(skill=skill) if fingerprint(it) == seen), None)
    if not remote or (update and not remote.is_the_drafts):
        raise Refused("conflict", _("This has changed since the page was shown. Look again."))
    if update:
        connection = Connection.objects.get(name=remote.connection).definition
        before, item = (tool_item(it, connection) for it in (remote.accepted, remote.seen))
        origin = Origin.objects.filter(skill=skill, connection=item.connection, key=item.key)
        base = origin.values_list("data", flat=True).first() or before.data
        step = step_onto(skill, base, item)
        if remote.is_gone or item.reason or not step.draft:
            raise Refused("conflict", item.reason or step.reason or _("The tool is gone."))
        save_draft(step.draft, actor=actor, revision=step.revision)
        origin.update(data=item.data)
        notes = step.notes
    accept(skill, remote.connection, remote.seen, actor=actor)
    return notes


def fingerprint(remote: RemoteTool) -> str:
    return remote.changed_at.isoformat() if remote.changed_at else ""


@transaction.atomic
def compare(skill: Skill, connection: str, tool: Tool) -> None:
    """Note what a tool looks like now. The first sight of it is its baseline."""
    locked_skill(skill.name)
    tool = _compared_fields(tool)
    if not (known := _known(skill.id, connection, tool["name"]).first()):
        RemoteTool.objects.create(
            skill=skill, connection=connection, name=tool["name"], accepted=tool, seen=tool
        )
    elif not _are_same(known.seen, tool):
        before, known.seen = known.seen, tool
        known.changed_at = None if _are_same(known.accepted, tool) else timezone.now()
        known.save()
        skill.trail.record("skill.tool_changed", actor=SYSTEM, before=before, after=tool)


def _known(skill_id: str | None, connection: str, name: str) -> QuerySet[RemoteTool]:
    return RemoteTool.objects.filter(skill=skill_id, connection=connection, name=name)


def _compared_fields(tool: Tool) -> Tool:
    return {key: tool[key] for key in COMPARED if tool.get(key) is not None}


def _are_same(one: Tool, other: Tool) -> bool:
    # As floats, or a tool that format 1 stored with a rounded limit would seem changed.
    return fingerprint_in_format_1(one) == fingerprint_in_format_1(other)


def _refusal_of(call: Call) -> Refused:
    message = _("The tool behind %s has changed, and an author must look at it first.")
    return Refused("paused", message % call.skill_name)
