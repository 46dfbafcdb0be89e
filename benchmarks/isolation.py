"""What everyone else notices while backends, a model, a plug-in and clients hang."""

import argparse
import json
import socket
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psycopg
import urllib3

from benchmarks.measuring import report
from benchmarks.processes import family_of, wait_until
from benchmarks.site import new_site
from benchmarks.standins import standing_in

parser = argparse.ArgumentParser()
parser.add_argument("--hanging", type=int, default=32, choices=range(33), metavar="0..32")
parser.add_argument("--samples", type=int, default=100)
options = parser.parse_args()

BACKENDS = ("first", "second", "third")
ORDER = {"properties": {"order_id": {"type": "string"}}}
PLUGIN = """
import time
from skills.plugin import time_limit

@time_limit(3600)
def hang(arguments, call_id):
    time.sleep(3600)
"""


def install_plugin(folder: Path) -> None:
    (info := folder / "hanging-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: hanging\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[countersign.actions]\nhang = hanging:hang\n")
    (folder / "hanging.py").write_text(PLUGIN)


def hanging_library() -> list[dict[str, Any]]:
    def skill(name: str, risk: str, **action: object) -> dict[str, Any]:
        terms = {"description": "Hangs.", "risk": risk, "parameters": ORDER, "action": action}
        return {"kind": "skill", "name": name, **terms}

    def http(connection: str, method: str) -> dict[str, str]:
        return {"connection": connection, "method": method, "path": "/hang"}

    terms = {"base_url": standins, "timeout_seconds": 300}
    skills = [
        *(skill(name, "low", http=http(name, "GET")) for name in BACKENDS),
        skill("pay", "high", http=http("payments", "POST")),
        skill("stamp", "high", python="hang"),
        skill("sum_up", "low", prompt={"model": "slow", "template": "${args.order_id}"}),
    ]
    return [
        *({"kind": "connection", "name": name, **terms} for name in (*BACKENDS, "payments")),
        {"kind": "model", "name": "slow", "base_url": f"{standins}/v1", "model": "170000"},
        *skills,
        {"kind": "agent", "name": "unlucky", "skills": [it["name"] for it in skills]},
    ]


def call_of(skill: str) -> dict[str, Any]:
    return {"skill": skill, "arguments": {"order_id": site.new_order()}}


def leave_hanging(skill: str, *, bytes_withheld: int = 0) -> None:
    body = json.dumps(call_of(skill))
    head = (
        f"POST /api/v1/calls HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        f"Authorization: Bearer {site.keys['unlucky']}\r\n"
        f"Content-Length: {len(body) + bytes_withheld}\r\n\r\n"
    )
    client = clients.enter_context(socket.create_connection(("127.0.0.1", site.port)))
    client.sendall((head + body).encode())


def count(rows: str) -> int:
    with psycopg.connect(site.database_url) as database:
        return database.execute(f"SELECT FROM {rows}").rowcount


def lasting(action: Callable[[], object]) -> Callable[[], float]:
    def timed() -> float:
        started = time.monotonic()
        action()
        return time.monotonic() - started

    return timed


def fetch(path: str) -> None:
    assert urllib3.request("GET", site.url + path, timeout=60).status == 200


def read() -> None:
    assert site.ask("agent", "calls", call_of("get_order"))["status"] == "success"


def vote_to_request() -> float:
    refund = {"skill": "issue_refund", "arguments": {"order_id": site.new_order(), "amount": 1}}
    call = site.ask("agent", "calls", refund)
    approval = site.ask("reviewer", f"approvals/{call['approval_id']}")
    voted = time.monotonic()
    site.approve(approval)
    while (result := site.ask("agent", f"calls/{call['call_id']}"))["status"] != "success":
        time.sleep(0.05)
    return float(result["data"]["received"]) - voted


def measure(label: str) -> None:
    pages = (lasting(lambda: fetch("/admin/login/")), lasting(lambda: fetch("/healthz")))
    figures = []
    for sample in (lasting(read), *pages, vote_to_request):
        _warming, *seconds = (sample() for _sample in range(1 + options.samples))
        figures.append(statistics.quantiles(seconds, n=20, method="inclusive")[-1] * 1000)
    threads = sum(process.num_threads() for process in family_of(site.pids[:1]))
    sessions = count("pg_stat_activity WHERE backend_type = 'client backend'")
    running = count("calls_call WHERE state = 'running'")
    report(label, running, *figures, threads, sessions)


with standing_in() as standins, new_site() as site, ExitStack() as clients:
    install_plugin(site.folder / "plugins")
    site.env["PYTHONPATH"] = str(site.folder / "plugins")
    with site.up():
        site.furnish(standins)
        (site.folder / "hanging.json").write_text(json.dumps(hanging_library()))
        site.run("apply", site.folder / "hanging.json", "--publish")
        site.keys["unlucky"] = site.run("token", "--agent=unlucky")
        p95 = ("A read", "Sign-in page", "/healthz", "Vote to request")
        report("p95, ms", "Calls that hang", *p95, "Threads", "Database sessions")
        measure("All is well")
        for _each in range(options.hanging):
            for name in (*BACKENDS, "sum_up"):
                leave_hanging(name)
            leave_hanging("first", bytes_withheld=1)
            for name in ("pay", "stamp"):
                site.ask("unlucky", "calls", call_of(name))
        site.approve_all()
        hanging = (len(BACKENDS) + 3) * options.hanging
        wait_until(lambda: count("calls_call WHERE state = 'running'") == hanging)
        measure("Others hang")
