"""A skill as a model sees it."""

import copy
from typing import Any

from audit.masking import Mask
from countersign import jsontext
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.schemas import types_of, walk
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.validator import COMBINATIONS

SAMPLES_SHOWN = 3
NOT_AT_THE_TOP = (*COMBINATIONS, "not", "enum", "const")


class Unfit(Exception):
    """A provider would refuse this skill as a tool. The message says why."""


def as_openai_tool(skill: SkillDefinition) -> dict[str, Any]:
    function = {
        "name": skill.name,
        "description": guidance_of(skill),
        "parameters": parameters_of(skill),
    }
    return {"type": "function", "function": function}


def parameters_of(skill: SkillDefinition) -> Schema:
    """The parameters' schema, without what makes providers refuse a whole request. The gate still
    checks the full schema."""
    schema = copy.deepcopy(skill.input.schema)
    for _path, part in list(walk(schema)):
        if "array" in types_of(part):
            part.setdefault("items", {})
    return in_words(schema, {key: schema.pop(key) for key in NOT_AT_THE_TOP if key in schema})


def in_words(schema: Schema, limits: Schema) -> Schema:
    """The schema, with these limits in its description, where a model still reads them."""
    if not limits:
        return schema
    said = f"{schema.get('description', '')} Must also fit: {jsontext.dumps(limits)}"
    return schema | {"description": said.strip()}


def guidance_of(skill: SkillDefinition) -> str:
    return description_of(skill) + ("\nWaits for approval." if skill.risk == "high" else "")


def description_of(skill: SkillDefinition) -> str:
    lines = [skill.description]
    if skill.use_when:
        lines.append(f"Use when: {skill.use_when}")
    if skill.avoid_when:
        lines.append(f"Do not use when: {skill.avoid_when}")
    # Without their arguments, which a small model would copy.
    for text, trigger in inputs_of_samples(skill)[:SAMPLES_SHOWN]:
        lines.append(f"{'Example' if trigger else 'Not for'}: {text}")
    return "\n".join(lines)


def inputs_of_samples(skill: SkillDefinition) -> list[tuple[str, bool]]:
    """What each sample's user says, without sensitive values, and whether it should trigger.

    A follow-up such as "and the south?" would mislead without its history, so it is left out.
    """
    mask = Mask(frozenset(skill.sensitive)).learning([sample.params for sample in skill.samples])
    return [(mask.hide_text(it.user_input), it.trigger) for it in skill.samples if not it.history]
