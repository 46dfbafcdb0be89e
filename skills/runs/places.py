"""A worker's places for runs, and which queued run gets the next.

The fuller a worker is, the fewer places one agent or one model may hold, and the last place goes
only to an agent and a model that hold none. So slow ones leave room for the rest.
"""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass

from countersign import jsontext
from countersign.sql import execute
from skills.catalog.references import DEFAULT_MODEL

PLACES = 20
# How many places one may already hold, for each that would still be free. Alone on a worker, an
# agent gets 16 and a model 18.
OF_AN_AGENT, OF_A_MODEL = 4, 9
SLICE_SECONDS = 1.0  # a run keeps its place for this long, as handing it over costs two commits

# Each agent's longest queued run, at one look into the index for each agent that has any.
NEXT_AGENT = """
    SELECT id, coalesce(agent_id, '') AS agent, brief, lease_until FROM runs_run
    WHERE state = 'queued' AND id <> ALL($1::text[]) {}
    ORDER BY coalesce(agent_id, ''), lease_until LIMIT 1
"""
FIRST_OF_EACH_AGENT = f"""
    WITH RECURSIVE first AS (
        ({NEXT_AGENT.format("")})
        UNION ALL
        SELECT next.* FROM first,
            LATERAL ({NEXT_AGENT.format("AND coalesce(agent_id, '') > first.agent")}) next
    )
    SELECT id, agent, brief, (SELECT data FROM catalog_agent WHERE id = agent)
    FROM first ORDER BY lease_until
"""


@dataclass(frozen=True)
class Claim:
    run_id: str
    agent: str  # empty for the steps of workflows that people started, which count as one
    model: str

    def fits(self, held: Collection["Claim"]) -> bool:
        spare = PLACES - len(held) - 1
        of_agent, of_model = self.shares_of(held)
        return of_agent <= OF_AN_AGENT * spare and of_model <= OF_A_MODEL * spare

    def shares_of(self, held: Collection["Claim"]) -> tuple[int, int]:
        return (
            sum(it.agent == self.agent for it in held),
            sum(it.model == self.model for it in held),
        )


_held: dict[Claim, float] = {}  # and since when
_lock = threading.Lock()


def take(*, but: Collection[str] = ()) -> Claim | None:
    """A place for a queued run: of the agents that hold the fewest, the one that waited longest."""
    with _lock:
        fitting = [it for it in _waiting(but) if it.fits(_held)]
        if claim := min(fitting, key=lambda it: it.shares_of(_held)[0], default=None):
            _held[claim] = time.monotonic()
        return claim


def give_back(claim: Claim) -> None:
    with _lock:
        del _held[claim]


def could_take_more() -> bool:
    with _lock:
        return any(it.fits(_held) for it in _waiting())


def is_wanted(claim: Claim) -> bool:
    """Whether this run has had its slice, and another waits that could have only its place."""
    if time.monotonic() - _held[claim] < SLICE_SECONDS:
        return False
    with _lock:
        if all(it.fits(_held) for it in _held):
            return False
        others = _held.keys() - {claim}
        return any(it.fits(others) and not it.fits(_held) for it in _waiting())


def _waiting(but: Collection[str] = ()) -> list[Claim]:
    firsts = execute(FIRST_OF_EACH_AGENT, [*but, *(it.run_id for it in _held)])
    return [Claim(id, agent, _model_in(*texts)) for id, agent, *texts in firsts]


def _model_in(*brief_and_agent: str | None) -> str:
    named = (jsontext.loads(text).get("model") for text in brief_and_agent if text)
    return next(filter(None, named), DEFAULT_MODEL)
