"""How long `up` takes to be healthy when it has been set up before, and its memory then.

Memory is the proportional set size of every process, PostgreSQL included. Figures are medians.
"""

import argparse
import statistics
import time

from benchmarks.measuring import report
from benchmarks.processes import memory_mb
from benchmarks.site import new_site
from benchmarks.standins import standing_in

parser = argparse.ArgumentParser()
parser.add_argument("--rounds", type=int, default=5)
options = parser.parse_args()

with standing_in() as standins, new_site() as site:
    with site.up():
        site.furnish(standins)
    rounds = []
    for _round in range(options.rounds):
        began = time.monotonic()
        with site.up():
            seconds, fresh = time.monotonic() - began, memory_mb(site.pids)
            site.carry_runs_through(1)
            rounds.append((seconds, fresh, memory_mb(site.pids)))

report("Seconds until healthy", "MB then", "MB after a run")
report(*(statistics.median(column) for column in zip(*rounds, strict=True)))
