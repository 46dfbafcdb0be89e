"""Replays a model's writes to an airline through the gate, under examples/airline.yaml.

Each line of the file has a `tool`, its `arguments`, the `reservation`, `user` and `flights` as they
stood, and the clauses that it `breaks`. Exits with 1 unless just those that break one are refused.
"""

import argparse
import json
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from benchmarks.measuring import report
from benchmarks.site import Site, new_site

Write = dict[str, Any]

EXAMPLE = Path(__file__).parents[1] / "examples" / "airline.yaml"
EXAMPLE_URL = "http://127.0.0.1:9000"
PRESENT = datetime.fromisoformat(
    "2024-05-15T15:00"
)  # when the records were taken, by their own clock
# By the code of the result, and the number of writes that reached the airline.
OUTCOMES = {("ok", 1): "sent", ("rule_violated", 0): "refused"}


class Airline(HTTPServer):
    """Serves the records of one write at a time, and accepts whatever is sent to it."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.write: Write = {}
        self.received = 0  # writes

    @property
    def definitions(self) -> str:
        return EXAMPLE.read_text().replace(EXAMPLE_URL, f"http://127.0.0.1:{self.server_port}")

    def record_at(self, path: str) -> object:
        reservation, user = self.write["reservation"], self.write["user"]
        flights = {(it["flight_number"], it["date"]): it for it in self.write["flights"]}
        match [unquote(part) for part in path.split("/")[1:]]:
            case ["users", id] if user and id == user["user_id"]:
                return user
            case ["reservations", id] if reservation and id == reservation["reservation_id"]:
                return reservation | {"created_at": _as_long_ago(reservation["created_at"])}
            case ["flights", number, date]:
                return flights.get((number, date))
        return None


def _as_long_ago(time: str) -> str:
    """The records count whole seconds, so the present is the end of this one."""
    now = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
    return (now - (PRESENT - datetime.fromisoformat(time))).isoformat()


class Handler(BaseHTTPRequestHandler):
    server: Airline

    def do_GET(self) -> None:
        self._answer(self.server.record_at(self.path))

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received += 1
        self._answer({"done": True})

    do_PUT = do_POST

    def _answer(self, record: object) -> None:
        body = json.dumps(record or {"code": "not_found"}).encode()
        self.send_response(200 if record else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def standing_in() -> Iterator[Airline]:
    with Airline() as airline:
        threading.Thread(target=airline.serve_forever, args=[0.01]).start()
        try:
            yield airline
        finally:
            airline.shutdown()


def writes_in(path: Path) -> list[Write]:
    """`path` is a file of writes, or a folder that has one named writes.jsonl."""
    lines = (path / "writes.jsonl" if path.is_dir() else path).read_bytes().splitlines()
    return [json.loads(line) for line in lines if line.strip()]


def replay(writes: list[Write]) -> list[tuple[str, str]]:
    """What came of each write, and the gate's message."""
    outcomes = []
    with standing_in() as airline, new_site() as site, site.up():
        (site.folder / EXAMPLE.name).write_text(airline.definitions)
        site.run("apply", site.folder / EXAMPLE.name, "--publish")
        site.keys["agent"] = site.run("token", "--agent=airline")
        for role in ("requester", "reviewer"):
            site.add_person(role)
        for write in writes:
            airline.write, before = write, airline.received
            result = _carry_through(site, write)
            outcome = OUTCOMES.get((result["code"], airline.received - before), result["code"])
            outcomes.append((outcome, result["message"]))
    return outcomes


def _carry_through(site: Site, write: Write) -> Any:
    """Whoever is asked says yes, so only the policy can stop a write."""
    call = {"skill": write["tool"], "arguments": write["arguments"], "on_behalf_of": "requester"}
    result = site.request("agent", "calls", call).json()
    if result["status"] != "needs_confirmation":
        return result
    who, route = decider_of(write), f"approvals/{result['approval_id']}"
    vote = {"decision": "approve", "digest": site.ask(who, route)["digest"]}
    site.ask(who, f"{route}/decisions", vote)
    site.await_none("calls_call WHERE state IN ('queued', 'running')")
    return site.request("agent", f"calls/{result['call_id']}").json()


def decider_of(write: Write) -> str:
    return "reviewer" if write["tool"] == "send_certificate" else "requester"


def main() -> None:
    data = os.environ.get("COUNTERSIGN_TEST_DATA")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("writes", type=Path, nargs="?", default=data and Path(data) / "airline")
    parser.add_argument("--messages", action="store_true", help="print each refusal")
    options = parser.parse_args()
    if not (options.writes and options.writes.exists()):
        parser.error("name a file of writes or its folder, or set COUNTERSIGN_TEST_DATA")
    writes = writes_in(options.writes)
    counts, wrong = dict[str, Counter[str]](), 0
    for number, (write, (outcome, said)) in enumerate(zip(writes, replay(writes), strict=True), 1):
        label = ", ".join(write["breaks"]) or "nothing"
        counts.setdefault(label, Counter())[outcome] += 1
        is_wrong = outcome != ("refused" if write["breaks"] else "sent")
        wrong += is_wrong
        if is_wrong or (options.messages and outcome == "refused"):
            print(f"Write {number}, {write['tool']}, breaks {label}: {outcome}. {said}")
    report("Breaks", "Writes", "Refused by a rule", "Sent")
    for label, outcomes in sorted(counts.items()):
        report(label, outcomes.total(), outcomes["refused"], outcomes["sent"])
    if wrong:
        sys.exit(f"The gate and the labels disagree on {wrong} of {len(writes)} writes.")


if __name__ == "__main__":
    main()
