"""A skill as a model sees it."""

from typing import Any

from audit.masking import Mask
from skills.catalog.definitions.skill import SkillDefinition

SAMPLES_SHOWN = 3


def as_openai_tool(skill: SkillDefinition) -> dict[str, Any]:
    waits = "\nWaits for approval." if skill.risk == "high" else ""
    function = {
        "name": skill.name,
        "description": description_of(skill) + waits,
        "parameters": skill.input.schema,
    }
    return {"type": "function", "function": function}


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
