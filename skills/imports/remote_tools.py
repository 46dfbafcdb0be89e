"""Noticing that a remote MCP tool has changed. Only a person carries a change into a skill."""

import logging
from collections import defaultdict
from typing import Any

from django.db import transaction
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
from skills.catalog.models import Connection, Skill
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
    changed = flagged().filter(skill=call.skill_id, connection=action.connection).first()
    if changed and changed.accepted["name"] == action.tool:
        message = _("The tool behind %s has changed, and an author must look at it first.")
        raise Refused("paused", message % call.skill_name)


def sweep() -> None:
    """Queue a check of each server for a worker, as the scheduler must never wait for one."""
    for name in watched():
        wake("skills.imports.tasks.check_server", name)


def watched() -> dict[str, list[tuple[Skill, McpAction]]]:
    """By connection, each skill with the tool that it calls now, or will once it is published."""
    calls_one = Q(data__contains=CALLS_A_TOOL) | Q(live__data__contains=CALLS_A_TOOL)
    found = defaultdict(list)
    for skill in Skill.objects.filter(calls_one, successor=None).select_related("live"):
        if action := (skill.live and skill.live.definition.action.mcp) or skill.draft.action.mcp:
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
    tools = {tool["name"]: _compared_fields(tool) for tool in tools_of(connection)}
    for skill, action in watched()[connection.name]:
        _compare(skill, connection.name, tools.get(action.tool, {"name": action.tool}))


@transaction.atomic
def accept(skill: Skill, connection: str, tool: Tool, *, actor: Actor) -> None:
    """Make this definition of the tool the baseline against which changes are detected."""
    skill = locked_skill(skill.name)
    if actor.kind == "person":  # this lets its calls through again
        check_may_change(Person.objects.get(pk=actor.id), skill)
    known, tool = RemoteTool.objects.filter(skill=skill).first(), _compared_fields(tool)
    RemoteTool(skill=skill, connection=connection, accepted=tool, seen=tool).save()
    if known and known.accepted != tool:
        skill.trail.record("skill.tool_accepted", actor=actor, before=known.accepted, after=tool)


@transaction.atomic
def review(remote: RemoteTool, seen: str, *, update: bool, actor: Actor) -> list[str]:
    """Accept the change whose fingerprint is `seen`, perhaps into the draft. Returns any notes."""
    skill, notes = locked_skill(remote.skill.name), []
    remote.refresh_from_db()
    if not remote.changed_at or fingerprint(remote) != seen:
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


def _compared_fields(tool: Tool) -> Tool:
    return {key: tool[key] for key in COMPARED if tool.get(key) is not None}


@transaction.atomic
def _compare(skill: Skill, connection: str, tool: Tool) -> None:
    locked_skill(skill.name)
    known = RemoteTool.objects.filter(skill=skill, connection=connection).first()
    if not known or known.accepted["name"] != tool["name"]:
        # A skill that was written by hand is compared with what its tool first looked like.
        RemoteTool(skill=skill, connection=connection, accepted=tool, seen=tool).save()
    # Compare as floats, or a tool that format 1 stored with a rounded limit would seem changed.
    elif fingerprint_in_format_1(known.seen) != fingerprint_in_format_1(tool):
        before, known.seen = known.seen, tool
        known.changed_at = None if tool == known.accepted else timezone.now()
        known.save()
        skill.trail.record("skill.tool_changed", actor=SYSTEM, before=before, after=tool)
