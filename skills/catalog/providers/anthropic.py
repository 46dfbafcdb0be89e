"""A skill as a tool of Anthropic's Messages API."""

import re
from typing import Any

from django.utils.translation import gettext as _

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.tools import Unfit, guidance_of, parameters_of

PARAMETER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def as_anthropic_tool(skill: SkillDefinition) -> dict[str, Any]:
    if odd := [name for name in skill.inputs if not PARAMETER_NAME.fullmatch(name)]:
        message = _("Anthropic takes no parameter named %(names)s.")
        raise Unfit(message % {"names": ", ".join(odd)})
    return {
        "name": skill.name,
        "description": guidance_of(skill),
        "input_schema": parameters_of(skill),
    }
