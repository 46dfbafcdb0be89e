"""One logged read of a made-up customer list, with and without three sensitive fields in a row.

CPU is that of all processes, sealing and indexing included, as the median of three calls.
"""

import json
import statistics

from starlette.responses import JSONResponse

from benchmarks.measuring import report
from benchmarks.processes import costing, medians
from benchmarks.site import new_site
from benchmarks.standins import customer_rows, standing_in

ROUNDS = 3
SKILLS = {"plain": [], "masked": ["phone", "email", "address"]}


def skill(name: str, sensitive: list[str]) -> dict[str, object]:
    return {
        "kind": "skill",
        "name": name,
        "description": "Lists customers.",
        "risk": "low",
        "parameters": {"properties": {"rows": {"type": "integer"}}},
        "sensitive": sensitive,
        "action": {"http": {"connection": "crm", "method": "GET", "path": "/customers"}},
    }


def seconds(name: str, rows: int) -> float:
    with costing(site.pids, 1) as cost:
        result = site.ask("agent", "calls", {"skill": name, "arguments": {"rows": rows}})
        site.await_the_log()
    assert len(result["data"]) == rows
    return medians([cost])[0] / 1000


with standing_in() as standins, new_site() as site, site.up():
    library = [
        {"kind": "connection", "name": "crm", "base_url": standins},
        *(skill(*it) for it in SKILLS.items()),
        {"kind": "agent", "name": "support", "skills": list(SKILLS)},
    ]
    (path := site.folder / "library.json").write_text(json.dumps(library))
    site.run("apply", path, "--publish")
    site.keys["agent"] = site.run("token", "--agent=support")
    seconds("masked", 10)  # warms up
    report("Reply, MB", "CPU unmasked, s", "CPU masked, s")
    for rows in (2_400, 4_800, 9_600):
        size = len(JSONResponse(customer_rows(rows)).body) / 1e6
        costs = (statistics.median(seconds(it, rows) for _ in range(ROUNDS)) for it in SKILLS)
        report(f"{size:.2f}", *(f"{it:.2f}" for it in costs))
