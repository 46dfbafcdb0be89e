"""`kill -9` for every process, PostgreSQL included, and a broker that forgets its tasks."""

import json
import os
import signal

from tests.support import library
from tests.support.calls import PAY
from tests.support.instance import Instance, wait_for
from tests.support.servers import calls, says


def api(site, *holder):
    headers = {"Authorization": f"Bearer {site.run('token', *holder).stdout.strip()}"}

    def send(route, body=None):
        method = "POST" if body else "GET"
        return site.request(method, f"/api/v1/{route}", json=body, headers=headers).json()

    return send


def crash_and_restart(site, *statements):
    site.kill()
    with site.database() as database:
        for statement in ("DELETE FROM pgmq.q_celery", *statements):
            database.execute(statement)
    site.start()


def test_a_refund_is_paid_once_across_crashes_and_an_overdue_one_never(tmp_path, backend, model):
    definitions = tmp_path / "library.json"
    definitions.write_text(json.dumps(library.standard(backend, model)))
    model.will(calls(("issue_refund", library.REFUND)), says("Refunded."))

    with Instance(tmp_path, env={"COUNTERSIGN_LEASE_SECONDS": "3"}) as site:
        site.run("adduser", "lin", "--role", "reviewer", "--group", "finance")
        site.run("apply", definitions, "--publish")
        agent, reviewer = api(site, "--agent", "support"), api(site, "--user", "lin")

        def approve(approval):
            ballot = {"decision": "approve", "digest": approval["digest"]}
            return reviewer(f"approvals/{approval['id']}/decisions", ballot)

        run = "runs/" + agent("runs", {"agent": "support", "input": "Refund A-1001"})["id"]
        wait_for(lambda: agent(run)["state"] == "waiting_approval")
        agent("calls", {"skill": "issue_refund", "arguments": {"order_id": "A-2", "amount": 5}})
        timely, overdue = reviewer("approvals?state=pending")["results"]

        crash_and_restart(
            site, f"UPDATE approvals_approval SET expires_at = now() WHERE id = '{overdue['id']}'"
        )
        wait_for(lambda: agent(f"calls/{overdue['call_id']}")["code"] == "expired")
        assert approve(overdue)["code"] == "closed"
        os.kill(site.children()["worker"], signal.SIGSTOP)
        assert approve(timely)["state"] == "approved"
        assert backend.got(PAY) == []

        crash_and_restart(site)
        wait_for(lambda: agent(run)["state"] == "succeeded")

    assert [it.json["order_id"] for it in backend.got(PAY)] == ["A-1001"]
    assert (len(model.prompts), model.results[0]["status"]) == (2, "success")
