"""What a seed decides: the writes, their fates and the faults. Their timing is the machine's."""

from dataclasses import dataclass
from itertools import count, islice
from random import Random

from tests.faults.soak import credits

# Each choice, with its weight.
ROUTES = {"call": 9, "run": 7, "workflow": 2, "draft": 2}
VERDICTS = {
    "approved": 12,
    "approved by two": 2,
    "lowered and approved": 1,
    "rejected": 2,
    "never decided": 1,
    "one vote short": 1,
}
REPLIES = {"done": 30, "declined": 1, "done, then hangs up": 1, "done, then 503": 1}

APPROVING = ("approved", "approved by two", "lowered and approved")
LAPSING = ("never decided", "one vote short")
UNASKED = "needs no approval"  # a draft is of medium risk, so the web process sends it

WORKERS = ("worker-1", "worker-2")
PROCESSES = ("web", *WORKERS, "scheduler")
DATABASE = "PostgreSQL"
EVERYTHING = (*PROCESSES, DATABASE)
LONGEST_ANSWER_SECONDS = 0.5


@dataclass(frozen=True)
class Write:
    order: str
    route: str
    verdict: str
    reply: str
    seconds: float  # that the backend takes to answer
    is_asked_twice: bool  # as by a client that lost a perfectly good answer

    @property
    def is_approved(self):
        return self.verdict in APPROVING

    @property
    def is_to_be_sent(self):
        return self.is_approved or self.verdict == UNASKED

    @property
    def skill(self):
        if self.route == "draft":
            return "draft_reply"
        return "offer_refund" if self.verdict in LAPSING else "issue_refund"

    @property
    def asked(self):
        if self.route == "draft":
            return {"text": self.order}
        needs_two = self.verdict in ("approved by two", "one vote short")
        return {"order_id": self.order, "amount": 900 if needs_two else 100}

    @property
    def allowed(self):
        """The arguments that the backend should get."""
        return self.asked | ({"amount": 60} if self.verdict == "lowered and approved" else {})


@dataclass(frozen=True)
class Round:
    """A batch of writes, and the fault that strikes while the backend holds one of them."""

    writes: list[Write]
    credits: list[credits.Credit]  # asked for all at once, as the fault is about to strike
    victims: tuple[str, ...]
    freezes: bool  # for longer than a lease, instead of killing
    after: int  # so many of the writes have reached the backend
    delay: float  # and then so many seconds have passed


def order_in(arguments):
    return arguments.get("order_id") or arguments.get("text")


def plan(seed, *, approved, faults):
    random = Random(seed)
    writes, strikes = [], islice(_faults(random), faults)
    source = _writes(random)
    while sum(it.is_approved for it in writes) < approved:
        writes.append(next(source))
    rounds, other = [], Random(seed)
    source = credits.batches(other, _dealt(other, REPLIES), LONGEST_ANSWER_SECONDS)
    batches = list(islice(source, max(faults, credits.FEWEST_BATCHES)))
    for number, (victims, freezes) in enumerate(strikes):
        batch = writes[number::faults]
        after = random.randint(1, max(1, sum(it.is_to_be_sent for it in batch) // 2))
        delay = random.choice([0, random.uniform(0, LONGEST_ANSWER_SECONDS)])
        rush = [it for some in batches[number::faults] for it in some]
        rounds.append(Round(batch, rush, victims, freezes, after, delay))
    return rounds


def _writes(random):
    routes, verdicts, replies = (_dealt(random, it) for it in (ROUTES, VERDICTS, REPLIES))
    for number in count(1):
        route = next(routes)
        verdict = UNASKED if route == "draft" else next(verdicts)
        if route == "workflow" and verdict in LAPSING:
            route = "call"  # the workflow's refund has a day to be decided
        seconds = random.uniform(0.1, 1) * LONGEST_ANSWER_SECONDS
        yield Write(f"A-{number}", route, verdict, next(replies), seconds, random.random() < 0.2)


def _faults(random):
    kills = {((it,), False): 1 for it in EVERYTHING}
    return _dealt(random, kills | {(EVERYTHING, False): 1, (WORKERS[:1], True): 1})


def _dealt(random, weights):
    """Deal from one shuffled deck after another, so that even a short soak meets every card."""
    deck = [card for card, weight in weights.items() for _ in range(weight)]
    while True:
        yield from random.sample(deck, len(deck))
