"""What to build next: the requests for which no skill was found, grouped and counted."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from skills.catalog.models import UnmetRequest

MOST_REQUESTS = 3000  # the newest
ALIKE = 0.3
EXAMPLES = 4
# Filler that makes up much of a short Chinese request, and would otherwise decide its group.
FILLER = re.compile(
    r"请问|麻烦|能不能|能否|可以|我[想要们]|[帮给替]我|帮忙|怎么|如何|一[下个张份条笔次]|[这那]个|[请吗呢吧的了把我]"
)


class Request(NamedTuple):
    text: str
    requester_id: str | None
    agent: str
    created_at: datetime


@dataclass(frozen=True)
class Wish:
    requests: list[Request]  # the most typical first

    @property
    def examples(self) -> list[str]:
        return list(dict.fromkeys(it.text for it in self.requests))[:EXAMPLES]

    @property
    def people(self) -> int:
        return len({it.requester_id for it in self.requests} - {None})

    @property
    def agents(self) -> list[str]:
        return sorted({it.agent for it in self.requests})

    @property
    def last_asked(self) -> datetime:
        return max(it.created_at for it in self.requests)


def wishes_since(start: datetime) -> list[Wish]:
    """The groups of unmet requests since `start`, largest first."""
    recent = UnmetRequest.objects.filter(created_at__gte=start).order_by("-created_at")
    by_text = defaultdict(list)
    for row in recent.values_list("text", "requester", "agent__name", "created_at")[:MOST_REQUESTS]:
        by_text[row[0]].append(Request(*row))
    groups = _grouped(tuple((text, len(its)) for text, its in by_text.items()))
    wishes = [Wish([it for text in texts for it in by_text[text]]) for texts in groups]
    return sorted(wishes, key=lambda it: (-len(it.requests), -it.last_asked.timestamp()))


@lru_cache(maxsize=4)  # one for each period
def _grouped(counted: tuple[tuple[str, int], ...]) -> list[list[str]]:
    """Cluster similar texts, starting from the one with the most near neighbours."""
    import numpy as np  # which few processes need

    from skills.evals.similarity import Likeness

    likeness = Likeness([[FILLER.sub("", text)] for text, _count in counted])
    counts, left = np.array([count for _text, count in counted]), set(range(len(counted)))
    near = []
    for row in range(len(counted)):
        is_near = likeness.to_row(row) >= ALIKE
        is_near[row] = True
        near.append(is_near.nonzero()[0])
    groups = []
    for centre in sorted(left, key=lambda row: -counts[near[row]].sum()):
        if centre in left:
            rows = left.intersection(near[centre].tolist())
            in_order = sorted(rows, key=lambda it: (it != centre, -counts[it], it))
            groups.append([counted[row][0] for row in in_order])
            left -= rows
    return groups
