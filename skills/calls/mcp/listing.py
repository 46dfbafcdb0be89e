"""What `tools/list` holds: every skill of a small library, or the way into a large one."""

from itertools import islice
from typing import Any

from skills.calls.mcp.own_tools import CALL, SEARCH, STATUS, OwnTool
from skills.calls.results import STATUS as STATUS_OF_STATE
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.finding import Shelf
from skills.catalog.models import Connection
from skills.catalog.references import destination_of
from skills.catalog.tools import guidance_of, parameters_of

MOST_LISTED = 40  # a client adds other servers' tools, and providers take 128 in all
DOMAINS_NAMED = 30
RESULT: dict[str, Any] = {
    "type": "object",
    "properties": {
        "status": {"type": "string", "enum": sorted(set(STATUS_OF_STATE.values()))},
        "code": {"type": "string"},
        "message": {"type": "string"},
        "data": {"description": "What the skill returned, once the status is success."},
        "usage_notes": {"type": "string"},
        "retryable": {"type": "boolean"},
        "call_id": {"type": "string"},
        "approval_id": {"type": ["string", "null"]},
        "skill": {"type": "string"},
        "version": {"type": ["string", "null"]},
    },
}
RESULT["required"] = list(RESULT["properties"])


def tools_on(shelf: Shelf) -> list[dict[str, Any]]:
    if len(shelf.names) <= MOST_LISTED:
        tools = [*described(shelf.search("", limit=MOST_LISTED)), _own(STATUS, shelf)]
    else:
        tools = [_own(SEARCH, shelf, _contents(shelf)), _own(CALL, shelf), _own(STATUS, shelf)]
    return [tool | {"outputSchema": RESULT} for tool in tools]


def described(skills: list[SkillDefinition]) -> list[dict[str, Any]]:
    connections = Connection.objects.in_bulk(field_name="name")
    return [_skill(it, is_write=destination_of(it, connections).is_write) for it in skills]


def _skill(skill: SkillDefinition, *, is_write: bool) -> dict[str, Any]:
    return {
        "name": skill.name,
        "title": skill.label,
        "description": guidance_of(skill),
        "inputSchema": parameters_of(skill),
        "annotations": {
            "readOnlyHint": not is_write,
            "destructiveHint": is_write and skill.risk != "medium",  # which has an undo
        },
    }


def _own(tool: OwnTool, shelf: Shelf, more: str = "") -> dict[str, Any]:
    return {
        "name": tool.name_beside(shelf.names),
        "title": tool.title,
        "description": tool.description + more,
        "inputSchema": tool.input.schema,
        "annotations": {"readOnlyHint": tool.only_reads, "destructiveHint": not tool.only_reads},
    }


def _contents(shelf: Shelf) -> str:
    largest = islice(shelf.domains.items(), DOMAINS_NAMED)
    domains = ", ".join(f"{domain} ({size})" for domain, size in largest)
    return f"\nThere are {len(shelf.names)} skills." + (domains and f" Domains: {domains}")
