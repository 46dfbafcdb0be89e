"""A skill in one line: enough for a model to decide whether to load it."""

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.tokens import count_tokens, start_of
from skills.catalog.tools import inputs_of_samples

LONGEST_BRIEF = 100  # tokens


def brief_of(skill: SkillDefinition, most: int = LONGEST_BRIEF) -> str:
    """Its name and purpose, with one example for and one against where the author gave them."""
    samples = inputs_of_samples(skill)
    parts = {
        f"{skill.name}: ": skill.description,
        " | For: ": next((text for text, trigger in samples if trigger), skill.use_when),
        " | Not for: ": next((text for text, trigger in samples if not trigger), skill.avoid_when),
    }
    parts = {label: " ".join(text.split()) for label, text in parts.items() if text}
    room = most - sum(map(count_tokens, parts))
    # Each part gets an equal share, and a short one leaves the rest of its share to the others.
    for place, label in enumerate(sorted(parts, key=lambda it: count_tokens(parts[it]))):
        parts[label] = _shortened(parts[label], room // (len(parts) - place))
        room -= count_tokens(parts[label])
    return "".join(label + text for label, text in parts.items())


def _shortened(text: str, tokens: int) -> str:
    return text if count_tokens(text) <= tokens else start_of(text, tokens - 1).rstrip() + "…"
