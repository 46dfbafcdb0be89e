"""The tools that Countersign lists beside an agent's skills. Models read this text."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from audit.errors import Refused
from skills.catalog.contracts import Contract, Schema, closed, with_defaults

PREFIX = "countersign_"
LONGEST_WAIT = 30  # seconds; clients commonly give up after 60


@dataclass(frozen=True, eq=False)
class OwnTool:
    verb: str
    title: str
    description: str
    properties: Schema
    required: tuple[str, ...]
    only_reads: bool = True

    def name_beside(self, skill_names: Collection[str]) -> str:
        """A skill always keeps its name, so it is this tool that steps aside."""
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
    "Use this, and do not make the call again: once it has ended, the same call is a new one. "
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
OWN_TOOLS = (STATUS, SEARCH, CALL)
