"""What it costs to do nothing, while more and more runs wait for approval."""

import argparse
import time

import psycopg

from benchmarks.measuring import report
from benchmarks.processes import costing, family_of, memory_mb
from benchmarks.site import new_site
from benchmarks.standins import standing_in

parser = argparse.ArgumentParser()
parser.add_argument("--runs", type=int, default=10_000)
parser.add_argument("--seconds", type=int, default=60, help="of each idle spell")
options = parser.parse_args()

WARMING = min(100, options.runs)  # enough to start every thread and open every connection
STATES = """
    SELECT count(*) FILTER (WHERE state = 'waiting_approval'),
        count(*) FILTER (WHERE state IN ('queued', 'running'))
    FROM runs_run
"""

with standing_in() as standins, new_site() as site, site.up():
    site.furnish(standins)
    launcher, postgres = site.pids
    report("Waiting", "On a worker", "CPU, ms a second", "Python, MB", "Threads", "PostgreSQL, MB")
    for more in (WARMING, options.runs - WARMING):
        site.start_runs(more)
        site.await_runs()
        site.await_the_log()
        with psycopg.connect(site.database_url, autocommit=True) as database:
            database.execute("VACUUM ANALYZE")  # or autovacuum would do it in the idle spell
            [counts] = database.execute(STATES)
        with costing(site.pids, options.seconds) as idle:
            time.sleep(options.seconds)
        threads = sum(process.num_threads() for process in family_of([launcher]))
        report(*counts, idle.cpu, memory_mb([launcher]), threads, memory_mb([postgres]))
