"""What other requests notice while many clients wait for their calls, and how soon those hear.

Each client waits for its own call with `wait=60`, while another makes one read after another.
"""

import argparse
import asyncio
import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measuring import report
from benchmarks.processes import family_of, wait_until
from benchmarks.site import CLIENTS, new_site
from benchmarks.standins import standing_in
from config.operations.process import allow_many_sockets

parser = argparse.ArgumentParser()
parser.add_argument("--waiters", type=int, default=1000)
options = parser.parse_args()

WOKEN = 20
heard: dict[str, float] = {}  # by call, the seconds from its backend's request to its waiter


def propose(_number: int) -> dict[str, str]:
    refund = {"skill": "issue_refund", "arguments": {"order_id": site.new_order(), "amount": 1}}
    return dict(site.ask("agent", "calls", refund))


async def wait_for(call_id: str) -> None:
    """As a client does: it asks again whenever a minute is up."""
    head = (
        f"GET /api/v1/calls/{call_id}?wait=60 HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Authorization: Bearer {site.keys['agent']}\r\nConnection: close\r\n\r\n"
    )
    while call_id not in heard:
        reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
        writer.write(head.encode())
        result = json.loads((await reader.read()).partition(b"\r\n\r\n")[2])
        writer.close()
        if result["status"] == "success":
            heard[call_id] = time.monotonic() - float(result["data"]["received"])


def measure(label: str, seconds: float) -> None:
    times, until = [], time.monotonic() + seconds
    while (started := time.monotonic()) < until:
        read = {"skill": "get_order", "arguments": {"order_id": site.new_order()}}
        assert site.ask("agent", "calls", read)["status"] == "success"
        times.append((time.monotonic() - started) * 1000)
        time.sleep(0.02)
    cuts = statistics.quantiles(times, n=100, method="inclusive")
    threads = sum(process.num_threads() for process in family_of(site.pids[:1]))
    report(label, cuts[49], cuts[94], cuts[98], threads)


allow_many_sockets()
with standing_in() as standins, new_site() as site, site.up():
    site.furnish(standins)
    with ThreadPoolExecutor(CLIENTS) as clients:
        calls = list(clients.map(propose, range(options.waiters)))
    site.await_the_log()
    report("A read, ms", "Median", "p95", "p99", "Threads")
    measure("No waiters", 15)
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    waiting, first_began = [], time.monotonic()
    for call in calls:
        waiting.append(asyncio.run_coroutine_threadsafe(wait_for(call["call_id"]), loop))
        time.sleep(0.005)
    arriving = time.monotonic() - first_began
    time.sleep(2)
    measure(f"{options.waiters:,} wait", first_began + 59 - time.monotonic())
    time.sleep(1)
    measure(f"All ask again within {arriving:.0f} s", arriving)
    time.sleep(15)  # until the last has been answered
    for call in calls[:WOKEN]:
        site.approve(site.ask("reviewer", f"approvals/{call['approval_id']}"))
    wait_until(lambda: len(heard) == WOKEN)
    assert not any(it.done() for it in waiting[WOKEN:])
    print(f"\nA waiter heard after a median of {statistics.median(heard.values()) * 1000:.0f} ms.")
    for it in waiting:
        it.cancel()
