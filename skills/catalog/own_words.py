"""Showing a skill's own text: as written, but translated if the skill is built in."""

from countersign.messages import as_shipped
from skills.catalog.definitions.skill import SkillDefinition


def of_skill(text: str, skill: SkillDefinition | None) -> str:
    is_built_in = skill and str(skill.action.python).startswith("countersign.")
    return as_shipped(text) if is_built_in else text
