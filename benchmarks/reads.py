"""One governed read over REST, fully logged, beside IBM ContextForge.

A read is one `POST calls`: key, grant, both schemas, the request and its events. CPU is that of
every process but the stand-ins and the clients, and includes sealing and indexing. ContextForge
checks no schema, and has its rate limit off. Each figure is the median of the rounds.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measuring import report
from benchmarks.peers.contextforge import gateway, gateway_on_postgresql
from benchmarks.processes import Cost, costing, medians
from benchmarks.site import CLIENTS, new_site
from benchmarks.standins import standing_in

parser = argparse.ArgumentParser()
parser.add_argument("--calls", type=int, default=2000, help="in a round; the peer makes 1/8")
parser.add_argument("--rounds", type=int, default=5)
options = parser.parse_args()


def repeat(action: Callable[[int], None], times: int) -> None:
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(action, range(times)))


def read(number: int) -> None:
    call = {"skill": "get_order", "arguments": {"order_id": f"A-{number}"}}
    assert site.ask("agent", "calls", call)["status"] == "success"


with (
    standing_in() as standins,
    new_site() as site,
    site.up(),
    gateway(standins) as on_sqlite,
    gateway_on_postgresql(standins) as on_postgresql,
):
    site.furnish(standins)
    peers = {"ContextForge": on_sqlite, "ContextForge on PostgreSQL": on_postgresql}
    costs: dict[str, list[Cost]] = {name: [] for name in ("Countersign", *peers)}
    # They take turns, so that a change in the machine's speed meets both. The first round warms up.
    for _round in range(1 + options.rounds):
        with costing(site.pids, options.calls) as cost:
            repeat(read, options.calls)
            site.await_the_log()
        costs["Countersign"].append(cost)
        for name, (pids, theirs) in peers.items():
            with costing(pids, options.calls // 8) as cost:
                repeat(theirs, options.calls // 8)
            costs[name].append(cost)

report("One read", "CPU, ms", "Of it PostgreSQL", "Wall, ms", "Calls a second")
for name, (_warming, *rounds) in costs.items():
    cpu, database, wall = medians(rounds)
    report(name, cpu, database, wall, round(1000 / wall))
