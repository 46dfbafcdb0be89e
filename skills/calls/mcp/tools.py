"""What `tools/list` holds: an agent's skills, and the tools that Countersign adds to them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from approvals import questions
from countersign.errors import Refused
from skills.calls.results import STATUS as STATUS_OF_STATE
from skills.catalog.definitions.contracts import Contract, Schema, closed, with_defaults
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.references import destination_of
from skills.catalog.search import SkillIndex
from skills.catalog.snapshot import current_snapshot
from skills.catalog.tools import fitted_guidance_of, parameters_of

PREFIX = "countersign_"
LONGEST_WAIT = 30  # seconds; clients commonly give up after 60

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
        "retry_after": {"type": ["integer", "null"], "description": "Seconds to wait first."},
        "call_id": {"type": "string"},
        "repeated": {"type": "boolean"},
        "approval_id": {"type": ["string", "null"]},
        "approval_url": {"type": ["string", "null"], "description": "Where a person decides."},
        "skill": {"type": "string"},
        "version": {"type": ["string", "null"]},
    },
}
RESULT["required"] = list(RESULT["properties"])


@dataclass(frozen=True, eq=False)
class OwnTool:
    verb: str
    title: str
    description: str
    properties: Schema
    required: tuple[str, ...]
    only_reads: bool = True

    def name_beside(self, skill_names: Collection[str]) -> str:
        """This tool's name, with underscores added until it clashes with no skill's."""
        name = PREFIX + self.verb
        while name in skill_names:
            name += "_"
        return name

    @cached_property
    def input(self) -> Contract:
        schema = {"properties": self.properties, "required": list(self.required)}
        return Contract(closed(schema), "the arguments")

    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        if problems := self.input.problems(given):
            raise Refused("invalid_arguments", "; ".join(problems) + ".")
        return dict(with_defaults(self.input.schema, given))


STATUS = OwnTool(
    "status",
    "Collect a call's result",
    "Gives the present result of a call that answered needs_confirmation, running or unknown. "
    "Use this, and do not make the call again, which may do it twice. "
    "A person may take hours to decide, so if it still waits, tell the user and look again later.",
    {
        "call_id": {"type": "string", "maxLength": 100, "description": "From the earlier result."},
        "wait_seconds": {
            "type": "number",
            "minimum": 0,
            "maximum": LONGEST_WAIT,
            "default": 0,
            "description": "How long to wait for it to end.",
        },
    },
    required=("call_id",),
)
SEARCH = OwnTool(
    "search",
    "Find skills",
    "Finds the skills that fit a request, best first, each with the schema of its arguments. "
    "Search before you say that something cannot be done.",
    {
        "query": {
            "type": "string",
            "maxLength": 2000,
            "description": "What the user wants. Empty lists a domain's skills by name.",
        },
        "domain": {"type": "string", "maxLength": 200, "default": ""},
        "limit": {"type": "integer", "minimum": 1, "maximum": 20, "default": 5},
    },
    required=("query",),
)
CALL = OwnTool(
    "call",
    "Call a skill",
    "Calls a skill that a search found. A high-risk one waits for a person's approval.",
    {
        "skill": {"type": "string", "description": "Its name."},
        "arguments": {
            "type": "object",
            "additionalProperties": True,
            "default": {},
            "description": "As its inputSchema describes them.",
        },
    },
    required=("skill",),
    only_reads=False,
)
ANSWER = OwnTool(
    "answer",
    "Answer a reviewer's question",
    "Passes on the user's answer to one of the questions in a waiting call's result. "
    "Ask the user, and never make an answer up. It can be given only once.",
    {
        "question_id": {"type": "string", "maxLength": 100},
        "text": {"type": "string", "maxLength": questions.LONGEST},
    },
    required=("question_id", "text"),
    only_reads=False,
)
OWN_TOOLS = (STATUS, SEARCH, CALL, ANSWER)


def tools_on(skill_index: SkillIndex, *, is_asked: bool = False) -> list[dict[str, Any]]:
    if len(skill_index.names) <= MOST_LISTED:
        tools = [*described(skill_index.search("", limit=MOST_LISTED)), _own(STATUS, skill_index)]
    else:
        tools = [
            _own(SEARCH, skill_index, _contents(skill_index)),
            _own(CALL, skill_index),
            _own(STATUS, skill_index),
        ]
    if is_asked:
        tools.append(_own(ANSWER, skill_index))
    return [tool | {"outputSchema": RESULT} for tool in tools]


def described(skills: list[SkillDefinition]) -> list[dict[str, Any]]:
    snapshot = current_snapshot()
    return [_skill(it, is_write=destination_of(it, snapshot).is_write) for it in skills]


def _skill(skill: SkillDefinition, *, is_write: bool) -> dict[str, Any]:
    return {
        "name": skill.name,
        "title": skill.label,
        "description": fitted_guidance_of(skill),
        "inputSchema": parameters_of(skill),
        "annotations": {
            "readOnlyHint": not is_write,
            "destructiveHint": is_write and skill.risk != "medium",  # which has an undo
        },
    }


def _own(tool: OwnTool, skill_index: SkillIndex, more: str = "") -> dict[str, Any]:
    return {
        "name": tool.name_beside(skill_index.names),
        "title": tool.title,
        "description": tool.description + more,
        "inputSchema": tool.input.schema,
        "annotations": {"readOnlyHint": tool.only_reads, "destructiveHint": not tool.only_reads},
    }


def _contents(skill_index: SkillIndex) -> str:
    largest = islice(skill_index.domains.items(), DOMAINS_NAMED)
    domains = ", ".join(f"{domain} ({size})" for domain, size in largest)
    return f"\nThere are {len(skill_index.names)} skills." + (domains and f" Domains: {domains}")
