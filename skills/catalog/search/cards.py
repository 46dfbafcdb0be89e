"""What search knows about one skill, and the one line in which a model is shown it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from countersign import jsontext
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.tools import as_openai_tool, inputs_of_samples
from skills.llm.tokens import count_tokens, start_of

LONGEST_BRIEF = 100  # tokens

if TYPE_CHECKING:
    from skills.catalog.search.ranking import Wording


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


@dataclass(eq=False)
class Card:
    skill: SkillDefinition
    version_id: str = ""
    vector: bytes = b""  # of one that is no version, and so has none stored

    @cached_property
    def tokens(self) -> int:
        """What it costs to send in full."""
        return count_tokens(jsontext.dumps(as_openai_tool(self.skill)))

    @cached_property
    def brief(self) -> str:
        return brief_of(self.skill)

    @cached_property
    def wording(self) -> "Wording":
        from skills.catalog.search.ranking import wording_of

        return wording_of(self.skill)
