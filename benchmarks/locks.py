"""What others notice while one approval stays locked and sixteen clients keep voting on it."""

import argparse
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
import urllib3

from benchmarks.measuring import p95, report
from benchmarks.site import new_site
from benchmarks.standins import standing_in

parser = argparse.ArgumentParser()
parser.add_argument("--seconds", type=float, default=20, help="of each spell")
options = parser.parse_args()

VOTERS = 16
EXPIRE = "UPDATE approvals_approval SET expires_at = now() WHERE id = %s"


def propose() -> Any:
    asked = {"skill": "issue_refund", "arguments": {"order_id": site.new_order(), "amount": 100}}
    return site.ask("reviewer", f"approvals/{site.ask('agent', 'calls', asked)['approval_id']}")


def keep_voting(approval: Any, stopped: threading.Event) -> None:
    url = f"{site.url}/api/v1/approvals/{approval['id']}/decisions"
    vote = {"decision": "approve", "digest": approval["digest"]}
    key = {"Authorization": f"Bearer {site.keys['reviewer']}"}
    with urllib3.PoolManager(retries=False) as client:
        while not stopped.is_set():
            reply = client.request("POST", url, json=vote, headers=key)
            assert (reply.status, reply.json()["code"]) == (503, "busy")
            stopped.wait(float(reply.headers["Retry-After"]))


def measure(name: str) -> None:
    times, end = list[float](), time.monotonic() + options.seconds
    while len(times) < 2 or time.monotonic() < end:
        started = time.monotonic()
        site.ask("agent", "calls", {"skill": "get_order", "arguments": {"order_id": "A-1"}})
        times.append(1000 * (time.monotonic() - started))
        time.sleep(0.05)
    other, started = propose()["id"], time.monotonic()
    database.execute(EXPIRE, [other])
    site.await_none(f"approvals_approval WHERE id = '{other}' AND state = 'pending'")
    report(name, statistics.median(times), p95(times), max(times), time.monotonic() - started)


with (
    standing_in() as standins,
    new_site() as site,
    site.up(),
    psycopg.connect(site.database_url, autocommit=True) as database,
    psycopg.connect(site.database_url) as frozen,
    ThreadPoolExecutor(VOTERS) as voters,
):
    site.furnish(standins)
    report("", "A read, median, ms", "p95, ms", "Slowest, ms", "Another approval expires in, s")
    measure("Nothing locked")
    stuck, stopped = propose(), threading.Event()
    database.execute(EXPIRE.replace("now()", "now() + interval '1s'"), [stuck["id"]])
    frozen.execute("SELECT FROM approvals_approval WHERE id = %s FOR NO KEY UPDATE", [stuck["id"]])
    votes = [voters.submit(keep_voting, stuck, stopped) for _ in range(VOTERS)]
    try:
        measure("Locked, with 16 voting")
    finally:
        stopped.set()
    for vote in votes:
        vote.result()
