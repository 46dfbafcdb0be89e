"""Showing a skill's own text: as written, but translated if the skill is built in."""

from collections.abc import Callable

from django.utils import translation

from countersign import messages
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.texts import ARGUMENT, BUILT_IN, as_message_id


def of_skill(text: str, skill: SkillDefinition | None) -> str:
    """For a title, a description or a label."""
    return translation.pgettext(BUILT_IN, text) if text and _is_built_in(skill) else text


def rendered_summary(skill: SkillDefinition, render: Callable[[str], str]) -> str:
    """That of a built-in skill is a message, with the arguments as its parameters."""
    template = skill.approval.summary
    summary = render(template)
    if not _is_built_in(skill) or "%" in template:
        return summary
    parameters = {found[1]: render(found[0]) for found in ARGUMENT.finditer(template)}
    message = messages.pgettext(BUILT_IN, as_message_id(template)) % parameters
    return message if message == summary else summary


def _is_built_in(skill: SkillDefinition | None) -> bool:
    return skill is not None and str(skill.action.python).startswith("countersign.")
