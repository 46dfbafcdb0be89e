"""Runs a second with one worker and with two, when the model is slow."""

import argparse
from contextlib import ExitStack

import psycopg

from benchmarks.measuring import PROGRAM, report
from benchmarks.processes import costing, started, wait_until
from benchmarks.site import Site, new_site
from benchmarks.standins import standing_in

parser = argparse.ArgumentParser()
parser.add_argument("--model-ms", type=int, default=1000, help="for each of a run's four turns")
parser.add_argument("--runs", type=int, default=96, help="for each worker")
parser.add_argument("--workers", type=int, default=2, help="at most")
options = parser.parse_args()

WORKERS = "SELECT FROM pg_stat_activity WHERE application_name LIKE 'countersign worker%'"


def await_workers(site: Site, number: int) -> None:
    with psycopg.connect(site.database_url, autocommit=True) as database:
        wait_until(lambda: database.execute(WORKERS).rowcount == number)


with standing_in() as standins, new_site() as site, site.up(), ExitStack() as others:
    site.furnish(standins, model_ms=options.model_ms)
    report("Workers", "Runs a second", "Cores in use")
    for workers in range(1, options.workers + 1):
        if workers > 1:
            worker = started(PROGRAM, "worker", env=site.env, cwd=site.folder)
            site.pids.append(others.enter_context(worker))
            await_workers(site, workers)
        site.carry_runs_through(16 * workers)  # warms up
        with costing(site.pids, options.runs * workers) as cost:
            site.carry_runs_through(options.runs * workers)
        report(workers, 1000 / cost.wall, cost.cpu / cost.wall)
