"""A run of four model turns and three calls, one of them approved, beside LangGraph and DBOS.

Countersign's is started and approved over REST. The peers are libraries in one process, with no
sign-in, rules or log. Each has a PostgreSQL of its own, and LangGraph saves each checkpoint before
it goes on. CPU and rounds are as in `reads`.
"""

import argparse
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from benchmarks import peers
from benchmarks.measuring import report
from benchmarks.processes import Cost, costing, medians
from benchmarks.site import new_site
from benchmarks.standins import standing_in
from config.operations import postgres
from countersign import instance

parser = argparse.ArgumentParser()
parser.add_argument("--runs", type=int, default=100, help="in each round")
parser.add_argument("--rounds", type=int, default=5)
options = parser.parse_args()

Contender = tuple[list[int], Callable[[int], None]]  # its processes, and how to make some runs


@contextmanager
def countersign(standins: str) -> Iterator[Contender]:
    def carry_through(runs: int) -> None:
        site.carry_runs_through(runs)
        site.await_the_log()

    with new_site() as site, site.up():
        site.furnish(standins)
        yield site.pids, carry_through


@contextmanager
def peer(script: str, standins: str) -> Iterator[Contender]:
    """On a PostgreSQL of its own, set up as Countersign's is."""

    def carry_through(runs: int) -> None:
        assert process.stdin
        assert process.stdout
        print(runs, file=process.stdin, flush=True)
        assert process.stdout.readline()

    with new_site() as host, postgres.running(host.folder):
        database = f"postgresql://countersign@/countersign?host={instance.socket_dir(host.folder)}"
        command = [str(peers.python_of("durable")), "-m", f"benchmarks.peers.{script}"]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [*command, standins, database], stdin=pipe, stdout=pipe, text=True
        ) as process:
            yield [process.pid, host.database_pid()], carry_through


with standing_in() as standins, ExitStack() as stack:
    contenders = {
        "Countersign": stack.enter_context(countersign(standins)),
        "LangGraph": stack.enter_context(peer("on_langgraph", standins)),
        "DBOS": stack.enter_context(peer("on_dbos", standins)),
    }
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    # They take turns, so that a change in the machine's speed meets all. The first round warms up.
    for _round in range(1 + options.rounds):
        for name, (pids, carry_through) in contenders.items():
            with costing(pids, options.runs) as cost:
                carry_through(options.runs)
            costs[name].append(cost)

report("One run", "CPU, ms", "Of it PostgreSQL", "Wall, ms")
for name, (_warming, *rounds) in costs.items():
    report(name, *medians(rounds))
