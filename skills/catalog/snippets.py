"""Code that connects an agent that runs elsewhere. It reads the key from the environment."""

import shlex
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from audit.masking import Mask
from countersign import jsontext
from skills.catalog.definitions.contracts import is_file
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.search import SkillIndex

MOST_TOOLS = 128  # that OpenAI takes in one request
KINDS = {
    "client.py": (
        _("Python client"),
        _(
            "Needs countersign-client, from clients/python in Countersign's source. It also has "
            "tools for LangGraph, the OpenAI Agents SDK and Pydantic AI."
        ),
    ),
    "mcp.json": (
        _("An MCP client's settings"),
        _("For a client that reads mcpServers. If it does not fill in variables, paste the key."),
    ),
    "mcp.py": (_("MCP, in Python"), _("Needs the package mcp, version 2.4 or newer.")),
    "openai.py": (
        _("OpenAI SDK"),
        _("Needs the packages openai and urllib3, and OPENAI_API_KEY and OPENAI_MODEL."),
    ),
    "curl.sh": (_("curl"), _("The same two requests work from any language.")),
}


@dataclass(frozen=True)
class Snippet:
    name: str
    title: StrOrPromise
    note: StrOrPromise
    code: str


def snippets_for(skill_index: SkillIndex, url: str) -> list[Snippet]:
    """Render the snippets. Names and samples are an author's text, so each value is quoted."""
    values = {
        "is_large": len(skill_index.names) > MOST_TOOLS,
        "url": jsontext.dumps(url),
        "mcp_url": jsontext.dumps(f"{url}/mcp"),
        "api_url": jsontext.dumps(f"{url}/api/v1"),
        "shell_tools_url": shlex.quote(f"{url}/api/v1/tools?format=openai"),
        "shell_calls_url": shlex.quote(f"{url}/api/v1/calls"),
    }
    if example := _example_on(skill_index):
        values |= {
            "skill": jsontext.dumps(example["skill"]),
            "arguments": repr(example["arguments"]),
            "shell_body": shlex.quote(jsontext.dumps(example)),
        }
    return [
        Snippet(name, title, note, render_to_string(f"catalog/snippets/{name}.txt", values).strip())
        for name, (title, note) in KINDS.items()
    ]


def _example_on(skill_index: SkillIndex) -> dict[str, Any] | None:
    """A call that is safe to paste: a low-risk skill that is no workflow, and so only reads."""
    for skill in skill_index.search("", limit=len(skill_index.names)):
        if skill.risk == "low" and not skill.action.workflow:
            for arguments in _arguments_for(skill):
                if not skill.problems_with(arguments):
                    return {"skill": skill.name, "arguments": arguments}
    return None


def _arguments_for(skill: SkillDefinition) -> list[dict[str, Any]]:
    """Arguments to try: the samples' that are not sensitive, then each required field's first
    choice."""
    if any(map(is_file, skill.inputs.values())):
        return []
    mask = Mask(frozenset(skill.sensitive))
    sampled = [it.params for it in skill.samples if it.params and mask.hide(it.params) == it.params]
    required = {name: skill.inputs[name] for name in skill.parameters.get("required", [])}
    return [*sampled, {name: it["enum"][0] for name, it in required.items() if it.get("enum")}]
