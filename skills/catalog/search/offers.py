"""What a model is shown of a library that is too large to send whole."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.search.cards import Card
from skills.llm.tokens import count_tokens

Item = TypeVar("Item")

MOST_WHOLE, LARGEST_WHOLE = 20, 4000  # skills, and their tokens
MOST_IN_FULL, MOST_BRIEFS = 3, 12
# The room in tokens follows the size of a typical skill, and never the number of skills.
ROOM_IN_SKILLS, LEAST_ROOM, MOST_ROOM = 5.5, 300, 1000
SHARE_IN_FULL, SHARE_OF_DOMAINS = 0.7, 0.15
SIZES_SAMPLED = 200

HEADING = (
    "You have %d skills, and only some are among your tools. "
    "find_skills searches them all, by words or domain; load_skills makes them tools."
)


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
    """The best matches in full and the next as briefs. What is loaded comes on top of the room."""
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
