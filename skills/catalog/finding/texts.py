"""Which of a skill's texts say what it is for. Those that say what it is not for are left out."""

import re
from collections.abc import Iterator

from skills.catalog.definitions.schemas import walk
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.tools import inputs_of_samples

# Authors are asked what a skill does not do, and that must not attract any more than avoid_when.
DISCLAIMER = re.compile(
    r"(?:^|(?<=[.;!。；！，\n]))\s*"
    r"(?:(?:it )?(?:does not|doesn't|do not use|don't use|not for|never)\b"
    r"|不(?:会|用于|负责|适用|支持))"
    r"[^.;!。；！，\n]*",
    re.IGNORECASE,
)


def purpose_of(skill: SkillDefinition) -> list[str]:
    return [skill.title, skill.domain, DISCLAIMER.sub("", skill.description), skill.use_when]


def triggers_of(skill: SkillDefinition) -> list[str]:
    return [text for text, trigger in inputs_of_samples(skill) if trigger]


def parameter_texts(skill: SkillDefinition) -> Iterator[str]:
    for _at, schema in walk(skill.parameters):
        yield from schema.get("properties", {})
        yield from (str(schema.get(key, "")) for key in ("title", "description"))
        yield from (it for it in schema.get("enum", []) if isinstance(it, str))
