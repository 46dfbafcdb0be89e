"""What to build next: the requests for which no skill was found, grouped and counted."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from skills.catalog.models import UnmetRequest

MOST_REQUESTS = 3000  # the newest
ALIKE = 0.3
EXAMPLES = 4
# Short Chinese requests are largely these, and would be grouped by them.
FILLER = re.compile(
    r"请问|麻烦|能不能|能否|可以|我[想要们]|[帮给替]我|帮忙|怎么|如何|一[下个张份条笔次]|[这那]个|[请吗呢吧的了把我]"
)


@dataclass(frozen=True)
class Wish:
    requests: list[UnmetRequest]  # the most typical first

    @property
    def examples(self) -> list[str]:
        return list(dict.fromkeys(it.text for it in self.requests))[:EXAMPLES]

    @property
    def people(self) -> int:
        return len({it.requester_id for it in self.requests} - {None})

    @property
    def agents(self) -> list[str]:
        return sorted({it.agent.name for it in self.requests})

    @property
    def last_asked(self) -> datetime:
        return max(it.created_at for it in self.requests)


def wishes_since(start: datetime) -> list[Wish]:
    """The most asked for first. A group forms around the request that is most like others."""
    from skills.evals.likeness import Likeness  # numpy, which few processes need

    recent = UnmetRequest.objects.filter(created_at__gte=start).prefetch_related("agent")
    by_text = defaultdict(list)
    for request in recent.order_by("-created_at")[:MOST_REQUESTS]:
        by_text[request.text].append(request)
    same = list(by_text.values())
    likeness = Likeness([[FILLER.sub("", text)] for text in by_text])
    near = [
        {row, *(likeness.to_row(row) >= ALIKE).nonzero()[0].tolist()} for row in range(len(same))
    ]
    wishes, left = [], set(range(len(same)))
    for centre in sorted(left, key=lambda row: -sum(len(same[it]) for it in near[row])):
        if centre in left:
            rows = sorted(near[centre] & left, key=lambda it: (it != centre, -len(same[it]), it))
            wishes.append(Wish([request for row in rows for request in same[row]]))
            left -= near[centre]
    return sorted(wishes, key=lambda it: (-len(it.requests), -it.last_asked.timestamp()))
