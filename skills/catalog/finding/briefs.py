"""A skill in one line: enough for a model to decide whether to load it."""

from bisect import bisect_right

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.tokens import count_tokens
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
        parts[label] = shortened(parts[label], room // (len(parts) - place))
        room -= count_tokens(parts[label])
    return "".join(label + text for label, text in parts.items())


def shortened(text: str, tokens: int) -> str:
    if count_tokens(text) <= tokens:
        return text
    end = bisect_right(range(len(text)), tokens - 1, key=lambda it: count_tokens(text[: it + 1]))
    start = text[:end]
    if text[end].isascii() and text[end].isalpha():
        start = start.rpartition(" ")[0] or start  # not in the middle of a word
    return start.rstrip() + "…"
