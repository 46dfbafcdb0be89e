"""A card for each skill, and which cards a model is shown when the library is too large."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import TYPE_CHECKING, Any, TypeVar

from countersign import jsontext
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.tools import as_openai_tool, inputs_of_samples
from skills.llm.tokens import count_tokens, start_of

if TYPE_CHECKING:
    from skills.catalog.search.ranking import Wording

Item = TypeVar("Item")
LONGEST_BRIEF = 100  # tokens

MOST_WHOLE, LARGEST_WHOLE = 20, 4000  # skills, and their tokens
MOST_IN_FULL, MOST_BRIEFS = 3, 12
# The room depends on the size of a typical skill, never on the number of skills.
ROOM_IN_SKILLS, LEAST_ROOM, MOST_ROOM = 5.5, 300, 1000
SHARE_IN_FULL, SHARE_OF_DOMAINS = 0.7, 0.15
SIZES_SAMPLED = 200

HEADING = (
    "You have %d skills, and only some are among your tools. "
    "find_skills searches them all, by words or domain; load_skills makes them tools."
)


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
    def tool(self) -> dict[str, Any]:
        """Every prompt shares it, so never change it."""
        return as_openai_tool(self.skill)

    @cached_property
    def tokens(self) -> int:
        """The tokens that its full tool definition takes."""
        return count_tokens(jsontext.dumps(self.tool))

    @cached_property
    def brief(self) -> str:
        return brief_of(self.skill)

    @cached_property
    def wording(self) -> "Wording":
        from skills.catalog.search.ranking import wording_of

        return wording_of(self.skill)


@dataclass(frozen=True)
class Offer:
    full: list[SkillDefinition]  # to send as tools
    text: str = ""  # for the system prompt
    is_whole: bool = False
    briefed: tuple[str, ...] = ()  # the names of those in the text


def goes_whole(cards: Sequence[Card]) -> bool:
    return len(cards) <= MOST_WHOLE and sum(card.tokens for card in cards) <= LARGEST_WHOLE


def selection(
    cards: Sequence[Card],
    domains: Mapping[str, int],
    matches: Sequence[Card],
    loaded: Sequence[Card],
) -> Offer:
    """Offer the best matches in full and the next as briefs. Loaded skills do not count against the
    room."""
    room = _room_for(cards)
    lines = [HEADING % len(cards), *_domains(domains, int(room * SHARE_OF_DOMAINS))]
    left = room - count_tokens("\n".join([*lines, "Not loaded:\n"]))
    best = _fitting(((it, it.tokens) for it in matches[:MOST_IN_FULL]), int(left * SHARE_IN_FULL))
    left -= sum(card.tokens for card in best)
    full = list(dict.fromkeys([*best, *loaded]))
    others = [card for card in matches if card not in full][:MOST_BRIEFS]
    if briefed := _fitting(((it, count_tokens(f"- {it.brief}\n")) for it in others), left):
        lines += ["Not loaded:", *(f"- {card.brief}" for card in briefed)]
    names = tuple(card.skill.name for card in briefed)
    return Offer([card.skill for card in full], "\n".join(lines), briefed=names)


def _room_for(cards: Sequence[Card]) -> int:
    typical = median(card.tokens for card in cards[:: len(cards) // SIZES_SAMPLED + 1])
    return min(max(int(typical * ROOM_IN_SKILLS), LEAST_ROOM), MOST_ROOM)


def _domains(sizes: Mapping[str, int], room: int) -> Iterator[str]:
    labels = [f"{' '.join(domain.split())} ({size})" for domain, size in sizes.items()]
    if shown := _fitting(((label, count_tokens(label) + 1) for label in labels), room):
        rest = f", and {len(labels) - len(shown)} more" if shown != labels else ""
        yield f"Domains: {', '.join(shown)}{rest}"


def _fitting(costs: Iterable[tuple[Item, int]], room: int) -> list[Item]:
    taken = []
    for item, cost in costs:
        if cost <= room:
            taken.append(item)
            room -= cost
    return taken
