"""Records what a release stores, by using its demo as people would. All of it is made up.

python -m tests.releases.recording NAME
"""

import json
import lzma
import subprocess
import sys
import tempfile
from base64 import urlsafe_b64encode
from contextlib import closing
from pathlib import Path

from config.operations import postgres_binaries
from tests.releases import fractions
from tests.support.instance import Instance, wait_for
from tests.support.servers import Answer, Backend

SAFE = """
kind: skill
name: open_safe
description: Gives the made-up safe's code.
risk: high
parameters: {properties: {why: {type: string, x-reviewer-only: true}}}
action: {instructions: The code is 1234.}
---
{kind: agent, name: keeper, skills: [open_safe, csv_cleaner, handle_ticket], acts_for: ["*"]}
"""


def write_keys(folder):
    for name in ("audit", "django", "encryption"):
        (folder / f"{name}.key").write_bytes(urlsafe_b64encode(bytes(32)))


def use(site):
    (site.directory / "safe.yaml").write_text(SAFE)
    site.run("apply", "safe.yaml", "--publish")
    holders = [("--user", "requester"), ("--user", "reviewer"), ("--agent", "keeper")]
    keys = {name: site.run("token", kind, name).stdout.strip() for kind, name in holders}

    def ask(who, route, **content):
        headers = {"Authorization": f"Bearer {keys[who]}"}
        reply = site.request(
            "POST" if content else "GET", f"/api/v1/{route}", headers=headers, **content
        )
        assert reply.status < 300, reply.data
        return reply.json()

    def call(skill, **arguments):
        body = {"skill": skill, "arguments": arguments, "on_behalf_of": "requester"}
        return ask("keeper", "calls", json=body)

    def reach(run, state):
        wait_for(lambda: ask("requester", f"runs/{run['id']}")["state"] == state)

    def start(text, state, agent="support"):
        reach(run := ask("requester", "runs", json={"agent": agent, "input": text}), state)
        return run

    refund = start("订单 A-1001 坏了，请退款", "waiting_approval")
    [approval] = ask("reviewer", "approvals?state=pending")["results"]
    vote = {"decision": "approve", "digest": approval["digest"]}
    ask("reviewer", f"approvals/{approval['id']}/decisions", json=vote)
    reach(refund, "succeeded")
    call("handle_ticket", order_id="A-1003", ticket="水壶到货就坏了")
    wait_for(lambda: ask("requester", "approvals?state=pending")["results"])
    start("Draft a reply for order A-1003", "succeeded")
    start("Refund ¥899 for order A-1002", "waiting_approval")
    table = ask("keeper", "files", fields={"file": ("a.csv", "名,数\n甲,1\n甲,1\n".encode())})
    call("csv_cleaner", file=table["id"], rules=["dedupe"])
    call("open_safe", why="盘点")
    start("Refund order A-1007, it arrived damaged", "succeeded")  # under a standing approval
    start("Pay invoice INV-2002", "waiting_approval", agent="vendor_invoices")
    [planted] = ask("reviewer", "approvals?state=pending&skill=pay_invoice")["results"]
    ask("reviewer", f"approvals/{planted['id']}/questions", json={"text": "账号为什么变了？"})
    [question] = ask("requester", "questions")["results"]
    ask("requester", f"questions/{question['id']}/answer", json={"text": "我不知道"})
    [large] = ask("reviewer", "approvals?state=pending&skill=issue_refund")["results"]
    edit = {"digest": large["digest"], "arguments": {"amount": 800}, "comment": "Less the box"}
    ask("reviewer", f"approvals/{large['id']}/decisions", json=vote | edit)


def use_fractions(site, bank):
    """Leaves each amount in a waiting write, an unknown one, an approval and a confirmation."""
    bank.on("POST /transfers", Answer({}, 503))
    (site.directory / "bank.yaml").write_text(
        fractions.marked(bank.url).replace("name: treasurer,", 'name: treasurer, acts_for: ["*"],')
    )
    site.run("apply", "bank.yaml", "--publish")
    site.run("shell", "-c", fractions.ASK_TO_PUBLISH)
    holders = [("--user", "reviewer"), ("--agent", "treasurer")]
    reviewer, agent = (site.run("token", kind, name).stdout.strip() for kind, name in holders)

    def ask(key, route, body=None, once=""):
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        headers |= {"Idempotency-Key": once} if once else {}
        reply = site.request(
            "POST" if body else "GET", f"/api/v1/{route}", body=body, headers=headers
        )
        assert reply.status < 300, reply.data
        return reply.json()

    def lose(call):
        route = f"approvals/{call['approval_id']}"
        vote = {"decision": "approve", "digest": ask(reviewer, route)["digest"]}
        ask(reviewer, f"{route}/decisions", json.dumps(vote))
        wait_for(lambda: ask(agent, f"calls/{call['call_id']}")["status"] == "unknown")

    def confirmations():
        pending = ask(reviewer, "approvals?state=pending")["results"]
        return [it for it in pending if it["summary"].endswith(" right?")]

    for amount in fractions.AMOUNTS:
        ask(agent, "calls", fractions.request("transfer", amount), once=amount)
        lose(ask(agent, "calls", fractions.request("transfer", amount, to="lost")))
        ask(agent, "calls", fractions.request("quote", amount))
        ask(agent, "calls", fractions.request("confirm_amount", amount))
    wait_for(lambda: len(confirmations()) == len(fractions.AMOUNTS))


def record(name):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # as root, PostgreSQL runs as another user
        site = Instance(folder, demo=True)
        site.data_dir.mkdir()
        write_keys(site.data_dir)
        with site, closing(Backend()) as bank:
            use(site)
            use_fractions(site, bank)
        with site.database():
            options = ["--no-owner", "--no-privileges", "--inserts", site.database_url]
            dump = subprocess.check_output([postgres_binaries.client("pg_dump", 15), *options])
    # Only psql knows the two lines that fence a dump.
    lines = (
        it for it in dump.splitlines(True) if not it.startswith((rb"\restrict", rb"\unrestrict"))
    )
    Path(__file__).with_name(f"{name}.sql.xz").write_bytes(lzma.compress(b"".join(lines)))


if __name__ == "__main__":
    record(*sys.argv[1:])
