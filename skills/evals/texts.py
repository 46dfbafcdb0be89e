"""The texts by which two skills are compared. They leave out what a skill is not for."""

import re

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.search.terms import DISCLAIMER, triggers_of

# Words that nearly every skill uses. A small library is too small to show that they are common.
FORMULA = re.compile(r"\b(?:users?|asks?|wants?)\b|当?用户|想要?|询问|需要", re.IGNORECASE)


def trigger_wording(skill: SkillDefinition) -> list[str]:
    return [_gist(skill.use_when), *triggers_of(skill)]


def whole_wording(skill: SkillDefinition) -> list[str]:
    return [skill.title, _gist(skill.description), *trigger_wording(skill)]


def when_wording(skill: SkillDefinition) -> list[str]:
    """Only the skill's "use when" line, which may overlap however much else differs."""
    return [_gist(skill.use_when)]


def names_other(skill: SkillDefinition, other: str) -> bool:
    return bool(re.search(rf"(?<![A-Za-z0-9_-]){other}(?![A-Za-z0-9_-])", skill.avoid_when))


def are_separated(one: SkillDefinition, other: SkillDefinition) -> bool:
    return names_other(one, other.name) and names_other(other, one.name)


def _gist(text: str) -> str:
    return FORMULA.sub(" ", DISCLAIMER.sub("", text))
