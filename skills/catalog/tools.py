"""A skill as a model sees it."""

import copy
import re
from typing import Any

from audit.masking import Mask
from countersign import jsontext
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.schemas import REVIEWER_ONLY, types_of, walk
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.validator import COMBINATIONS

SAMPLES_SHOWN = 3
LONGEST_GUIDANCE = 1024  # characters. Past it, Azure refuses the whole request.
NOT_SENT = "Only for review: it is not sent."
NOT_AT_THE_TOP = (*COMBINATIONS, "not", "enum", "const")


class Unfit(Exception):
    """A provider would refuse this skill as a tool. The message says why."""


def as_openai_tool(skill: SkillDefinition) -> dict[str, Any]:
    function = {
        "name": skill.name,
        "description": fitted_guidance_of(skill),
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
        if part.pop(REVIEWER_ONLY, False):
            part["description"] = f"{part.get('description', '')} {NOT_SENT}".strip()
    return in_words(schema, {key: schema.pop(key) for key in NOT_AT_THE_TOP if key in schema})


def in_words(schema: Schema, limits: Schema) -> Schema:
    """The schema, with these limits in its description, where a model still reads them."""
    if not limits:
        return schema
    said = f"{schema.get('description', '')} Must also fit: {jsontext.dumps(limits)}"
    return schema | {"description": said.strip()}


def guidance_of(skill: SkillDefinition) -> str:
    return description_of(skill) + _warning_of(skill)


def fitted_guidance_of(skill: SkillDefinition) -> str:
    """Within every provider's limit. The examples go first, and then the ends of the longest lines.

    So a long description never pushes out when not to use the skill, or that it waits.
    """
    lines, warning = _lines_of(skill), _warning_of(skill)
    room = LONGEST_GUIDANCE - len(warning) - (len(lines) - 1)
    # Each line gets an equal share, and a short one leaves the rest of its share to the others.
    for place, at in enumerate(sorted(range(len(lines)), key=lambda it: len(lines[it]))):
        lines[at] = _shortened(lines[at], room // (len(lines) - place))
        room -= len(lines[at])
    is_whole = lines == _lines_of(skill)
    for example in _examples_of(skill) if is_whole else ():
        if len(example) < room:
            lines.append(example)
            room -= len(example) + 1
    return "\n".join(lines) + warning


def _shortened(text: str, length: int) -> str:
    """After a sentence, or else a word, unless that gives up more than a third of the room."""
    if len(text) <= length:
        return text
    start, least = text[: length - 1], length * 2 // 3
    for end in (r"[.!?;](?=\s)|[。！？；\n]", r"\s|[，、]"):
        if ends := [it.end() for it in re.finditer(end, start) if it.end() > least]:
            return start[: ends[-1]].rstrip() + "…"
    return start + "…"


def _warning_of(skill: SkillDefinition) -> str:
    return "\nWaits for approval." if skill.risk == "high" else ""


def description_of(skill: SkillDefinition) -> str:
    return "\n".join([*_lines_of(skill), *_examples_of(skill)])


def _lines_of(skill: SkillDefinition) -> list[str]:
    lines = [skill.description]
    if skill.use_when:
        lines.append(f"Use when: {skill.use_when}")
    if skill.avoid_when:
        lines.append(f"Do not use when: {skill.avoid_when}")
    return lines


def _examples_of(skill: SkillDefinition) -> list[str]:
    """Without their arguments, which a small model would copy."""
    shown = inputs_of_samples(skill)[:SAMPLES_SHOWN]
    return [f"{'Example' if trigger else 'Not for'}: {text}" for text, trigger in shown]


def inputs_of_samples(skill: SkillDefinition) -> list[tuple[str, bool]]:
    """What each sample's user says, without sensitive values, and whether it should trigger.

    A follow-up such as "and the south?" would mislead without its history, so it is left out.
    """
    mask = Mask(frozenset(skill.sensitive)).learning([sample.params for sample in skill.samples])
    return [(mask.hide_text(it.user_input), it.trigger) for it in skill.samples if not it.history]
