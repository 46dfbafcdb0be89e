"""How long one agent's run takes, alone and while another agent's runs crowd a slow model."""

import argparse
import json
import statistics
import time

import psycopg

from benchmarks.measuring import p95, report
from benchmarks.processes import wait_until
from benchmarks.site import Site, new_site
from benchmarks.standins import standing_in

parser = argparse.ArgumentParser()
parser.add_argument("--runs", type=int, default=30, help="that are timed")
parser.add_argument("--slow-runs", type=int, default=200)
parser.add_argument("--model-ms", type=int, default=5000, help="for each turn of a slow run")
options = parser.parse_args()

QUEUED = "SELECT count(*) FROM runs_run WHERE state = 'queued'"


def add_slow_agent(site: Site, standins: str) -> None:
    model = {"kind": "model", "base_url": f"{standins}/v1", "model": str(options.model_ms)}
    agent = {"kind": "agent", "model": "slow", "skills": ["get_order", "get_policy"]}
    file = site.folder / "slow.json"
    file.write_text(json.dumps([it | {"name": "slow"} for it in (model, agent)]))
    site.run("apply", file, "--publish")


def run_ms(site: Site, database: psycopg.Connection[tuple[int, ...]]) -> float:
    """Three turns of the instant model, until the run waits for approval."""
    began = time.monotonic()
    run = site.ask("requester", "runs", {"agent": "support", "input": f"Refund {site.new_order()}"})
    parked = "SELECT FROM runs_run WHERE id = %s AND state = 'waiting_approval'"
    wait_until(lambda: database.execute(parked, [run["id"]]).rowcount, every=0.005)
    return 1000 * (time.monotonic() - began)


with (
    standing_in() as standins,
    new_site() as site,
    site.up(),
    psycopg.connect(site.database_url, autocommit=True) as database,
):
    site.furnish(standins)
    add_slow_agent(site, standins)
    run_ms(site, database)  # loads the model's client
    report("Slow runs begun", "Still queued at the end", "Median, ms", "p95, ms")
    for crowd in (0, options.slow_runs):
        for _run in range(crowd):
            site.ask("requester", "runs", {"agent": "slow", "input": f"See {site.new_order()}"})
        times = [run_ms(site, database) for _ in range(options.runs)]
        [(queued,)] = database.execute(QUEUED)
        report(crowd, queued, statistics.median(times), p95(times))
