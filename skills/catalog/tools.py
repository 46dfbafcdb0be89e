"""A skill as a model sees it."""

from typing import Any

from audit.masking import Mask
from skills.catalog.definitions.skill import Sample, SkillDefinition

SAMPLES_SHOWN = 3


def as_openai_tool(skill: SkillDefinition) -> dict[str, Any]:
    function = {"name": skill.name, "description": brief(skill), "parameters": skill.input.schema}
    return {"type": "function", "function": function}


def brief(skill: SkillDefinition) -> str:
    lines = [skill.description]
    if skill.use_when:
        lines.append(f"Use when: {skill.use_when}")
    if skill.avoid_when:
        lines.append(f"Do not use when: {skill.avoid_when}")
    mask = Mask(frozenset(skill.sensitive)).learning([sample.params for sample in skill.samples])
    lines += [mask.hide_text(_example(sample)) for sample in skill.samples[:SAMPLES_SHOWN]]
    return "\n".join(lines)


def _example(sample: Sample) -> str:
    # Without its arguments, which a small model would copy.
    return f"{'Example' if sample.trigger else 'Not for'}: {sample.user_input}"
