"""A skill as a tool definition, in the form that each model provider takes."""

from collections.abc import Callable
from typing import Any

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.providers.anthropic import as_anthropic_tool
from skills.catalog.providers.gemini import as_gemini_tool
from skills.catalog.tools import as_openai_tool

# Each raises Unfit for a skill that would make its provider refuse the whole request.
FORMATS: dict[str, Callable[[SkillDefinition], dict[str, Any]]] = {
    "openai": as_openai_tool,
    "anthropic": as_anthropic_tool,
    "gemini": as_gemini_tool,
}
