"""From a reviewer's vote to the backend's getting the request, on each broker."""

import argparse
import random
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.measuring import p95, report
from benchmarks.processes import started, wait_until
from benchmarks.site import Site, new_site
from benchmarks.standins import standing_in
from config.operations import launcher

parser = argparse.ArgumentParser()
parser.add_argument("--approvals", type=int, default=100)
options = parser.parse_args()


@contextmanager
def on_redis() -> Iterator[Site]:
    port = launcher.check(launcher.LOOPBACK, 0)
    with new_site(CELERY_BROKER_URL=f"redis://{launcher.LOOPBACK}:{port}") as site:
        command = "redis-server", "--bind", launcher.LOOPBACK, "--port", str(port), "--save", ""
        with started(*command, env=site.env, cwd=site.folder):
            wait_until(lambda: launcher.is_listening(port))
            yield site


def delay_ms(site: Site) -> float:
    refund = {"skill": "issue_refund", "arguments": {"order_id": site.new_order(), "amount": 10}}
    call = site.ask("agent", "calls", refund)
    approval = site.ask("reviewer", f"approvals/{call['approval_id']}")
    time.sleep(random.uniform(0, 0.1))  # so that votes keep no step with the periodic jobs
    voted = time.monotonic()
    site.approve(approval)
    time.sleep(0.1)  # looking sooner would take a core from the worker
    site.await_none("calls_call WHERE state <> 'succeeded'")
    received: float = site.ask("agent", f"calls/{call['call_id']}")["data"]["received"]
    return 1000 * (received - voted)


report("Vote to request", "Median, ms", "p95, ms")
for name, made in (("The default broker", new_site()), ("Redis", on_redis())):
    with standing_in() as standins, made as site, site.up():
        site.furnish(standins)
        delays = [delay_ms(site) for _ in range(options.approvals)]
    report(name, statistics.median(delays), p95(delays))
