"""The CPU that a step of a workflow costs, as loops grow to the limit of 1,000 steps."""

import argparse
import json
from typing import Any

from benchmarks.measuring import report
from benchmarks.processes import costing, wait_until
from benchmarks.site import new_site
from benchmarks.standins import standing_in

parser = argparse.ArgumentParser()
parser.add_argument("--rounds", type=int, nargs="+", default=[1, 5, 20], help="of 48 steps each")
options = parser.parse_args()

Definition = dict[str, Any]

READ = {"skill": "get_policy", "with": {"topic": "Refunds of ${args.amount} yuan"}}
NOTE = {"skill": "add_note", "with": {"text": "Checked"}}
PAY = {"skill": "issue_refund", "with": {"order_id": "A-1", "amount": "${args.amount}"}}
FAIL = {"skill": "get_order", "with": {"order_id": "${string(args.amount)}"}, "on_failure": "undo"}


def write(name: str, **more: Any) -> Definition:
    return {
        "kind": "skill",
        "name": name,
        "description": "Changes a note.",
        "risk": "medium",
        "parameters": {"properties": {"text": {"type": "string"}}},
        "action": {"http": {"connection": "shop", "method": "POST", "path": f"/{name}"}},
        **more,
    }


def loop(name: str, step: Definition, *rounds: int) -> Definition:
    if not rounds:
        return {"id": name, **step}
    return {
        "id": name,
        "repeat": {"max": rounds[0], "steps": [loop(f"{name}_", step, *rounds[1:])]},
    }


def shapes(rounds: int) -> dict[str, list[Definition]]:
    reads = loop("reads", READ, rounds, 6, 8)
    return {
        "loop": [reads],
        "parallel": [{"id": "both", "parallel": [loop(it, READ, rounds, 3, 8) for it in "ab"]}],
        "edited": [{"id": "pay", **PAY}, reads],
        "undone": [loop("notes", NOTE, rounds, 3, 8), {"id": "fail", **FAIL}],
    }


def workflow(name: str, steps: list[Definition]) -> Definition:
    return {
        "kind": "skill",
        "name": name,
        "description": "Goes round.",
        "risk": "low",
        "parameters": {"properties": {"amount": {"type": "number"}}, "required": ["amount"]},
        "action": {"workflow": {"steps": steps}},
    }


def cpu_ms(shape: str, rounds: int) -> float:
    with costing(site.pids, 48 * rounds) as cost:
        asked = {"skill": f"{shape}_{rounds}", "arguments": {"amount": 169}}
        id = site.ask("agent", "calls", asked)["call_id"]
        if shape == "edited":
            wait_until(lambda: site.ask("reviewer", "approvals?state=pending")["results"])
            [approval] = site.ask("reviewer", "approvals?state=pending")["results"]
            vote = {"decision": "approve", "digest": approval["digest"]}
            vote["arguments"] = {"order_id": "A-1", "amount": 50}
            site.ask("reviewer", f"approvals/{approval['id']}/decisions", vote)
            edited = site.ask("second", f"approvals/{approval['id']}")
            vote = {"decision": "approve", "digest": edited["digest"]}
            site.ask("second", f"approvals/{approval['id']}/decisions", vote)
        site.await_none(f"calls_call WHERE id = '{id}' AND state = 'running'")
        site.await_the_log()
    result = site.ask("agent", f"calls/{id}")
    if shape == "undone":
        assert [it["state"] for it in result["changes"]] == ["undone"] * 24 * rounds, result
    else:
        assert result["status"] == "success", result
    return cost.cpu


with standing_in() as standins, new_site() as site, site.up():
    site.furnish(standins)
    site.run("adduser", "second", "--role=reviewer")  # approves what the first has edited
    site.keys["second"] = site.run("token", "--user=second")
    flows = {f"{name}_{n}": it for n in {1, *options.rounds} for name, it in shapes(n).items()}
    library = [
        write("add_note", undo={"skill": "remove_note", "with": {"text": "${args.text}"}}),
        write("remove_note", undo={"skill": "add_note", "with": {"text": "${args.text}"}}),
        *(workflow(*it) for it in flows.items()),
        {"kind": "agent", "name": "support", "skills": list(flows)},
    ]
    (path := site.folder / "workflows.json").write_text(json.dumps(library))
    site.run("apply", path, "--publish")
    cpu_ms("loop", 1)  # warms up
    report("Steps", *(f"CPU for each, {it}, ms" for it in shapes(1)))
    for rounds in options.rounds:
        report(48 * rounds, *(cpu_ms(it, rounds) for it in shapes(rounds)))
