"""Separate processes on an external PostgreSQL and Redis, with two workers."""

import json
import secrets
import stat
from dataclasses import dataclass

import psycopg
import pytest

from tests.support import library
from tests.support.calls import PAY
from tests.support.deployment import PROCESSES, Deployment, new_database
from tests.support.instance import Instance, wait_for
from tests.support.servers import Backend, Model, calls, says

SHOP_TOKEN, MODEL_KEY, CARD = "shop-token-7f3a", "model-key-91c2", "6222020200112233445"
SET_UP = """
from django.core.management import call_command
call_command("apply", "library.json", "--publish")
call_command("adduser", "lin", "--role=reviewer", "--group=finance")
call_command("token", "--agent=support")
call_command("token", "--user=lin")
"""


@dataclass
class Caller:
    site: Instance
    key: str

    def request(self, method, route, **options):
        headers = {"Authorization": f"Bearer {self.key}"}
        return self.site.request(method, f"/api/v1/{route}", headers=headers, **options)

    def __call__(self, route, body=None):
        return self.request("POST" if body else "GET", route, json=body).json()

    def ask_for_refund(self, order):
        return "runs/" + self("runs", {"agent": "support", "input": f"Kindly refund {order}"})["id"]

    def wait(self, run, state):
        return wait_for(lambda: (now := self(run))["state"] == state and now, f"{run}: {state}")

    def pending(self):
        return self("approvals?state=pending")["results"]

    def approve(self, approval):
        ballot = {"decision": "approve", "digest": approval["digest"]}
        return self(f"approvals/{approval['id']}/decisions", ballot)


def refunds_the_order(request):
    last = request.json["messages"][-1]
    if last["role"] == "tool":
        return says("It is paid back.")
    refund = {"order_id": last["content"].split()[-1], "amount": 100, "card": CARD}
    return calls(("issue_refund", refund))


@pytest.fixture(scope="module")
def site(tmp_path_factory, migrated):
    shop, model = Backend(), Model()
    model.will(refunds_the_order)
    connection, _model, *definitions = library.standard(shop, model)
    connection["auth"] = {"type": "bearer", "secret_env": "SHOP_TOKEN"}
    env = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_MODEL": "m", "OPENAI_API_KEY": MODEL_KEY}
    with Deployment(tmp_path_factory.mktemp("deployment"), env=env) as site:
        (site.directory / "library.json").write_text(json.dumps([connection, *definitions]))
        printed = site.run("shell", "-v0", "-c", SET_UP, env={"SHOP_TOKEN": SHOP_TOKEN}).stdout
        site.agent, site.reviewer = (Caller(site, key) for key in printed.split()[-2:])
        site.shop, site.model = shop, model
        yield site
    shop.close()
    model.close()


def payments(site, order):
    return [it for it in site.shop.got(PAY) if it.json["order_id"] == order]


def test_the_main_job_on_redis_with_two_workers_is_logged_and_counted(site):
    orders, before = [f"A-{number}" for number in range(1001, 1007)], site.metrics()
    runs = list(map(site.agent.ask_for_refund, orders))
    for run in runs:
        site.agent.wait(run, "waiting_approval")
    assert site.metrics()["approvals_waiting"] == 6
    assert not any(payments(site, order) for order in orders)

    approvals = site.reviewer.pending()
    assert [site.reviewer.approve(it)["state"] for it in approvals] == ["approved"] * 6

    assert {site.agent.wait(run, "succeeded")["output"] for run in runs} == {"It is paid back."}
    assert [len(payments(site, order)) for order in orders] == [1] * 6
    assert site.run("audit", "verify").stdout.startswith("Verified")

    # Redis carried the tasks, and both workers took some.
    assert site.redis().info("commandstats")["cmdstat_lpush"]["calls"] >= 18
    with psycopg.connect(site.database_url) as database:
        assert database.execute("SELECT count(*) FROM pgmq.q_calls").fetchone() == (0,)
    run_ids = {run.removeprefix("runs/") for run in runs}
    for worker in ("worker-1", "worker-2"):
        assert run_ids & {line.get("run_id") for line in site.lines(worker)}

    lines = [line for name in PROCESSES for line in site.lines(name)]
    paid = [it for it in lines if it["message"] == "call.succeeded" and it["run_id"] in run_ids]
    assert sorted(it["call_id"] for it in paid) == sorted(it["call_id"] for it in approvals)
    assert {(it["skill"], it["code"]) for it in paid} == {("issue_refund", "ok")}
    assert {it["level"] for it in lines} == {"debug", "info"}
    private = [SHOP_TOKEN, MODEL_KEY, CARD, site.agent.key, "Kindly", "A-1001", "paid back"]
    assert [it for it in private if it in site.log] == []

    def growth(name):
        return site.metrics()[name] - before[name]

    wait_for(lambda: growth('calls_total{code="ok",outcome="succeeded"}') == 6, "the count")
    assert growth("call_duration_seconds_count") == growth('runs{state="succeeded"}') == 6
    assert growth('model_tokens_total{by="runs"}') == 120
    assert site.metrics()["approvals_waiting"] == 0


def test_the_deployment_check_is_clean(site):
    checked = site.run("check", "--deploy", "--fail-level=WARNING")
    assert checked.stdout == "System check identified no issues (2 silenced).\n"


def test_browsers_are_held_to_tls_and_to_the_policy(site):
    def get(scheme):
        headers = {"Host": "countersign.example", "X-Forwarded-Proto": scheme}
        return site.request("GET", "/admin/login/", headers=headers)

    assert get("http").headers["Location"] == "https://countersign.example/admin/login/"
    headers = get("https").headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert "Secure" in headers["Set-Cookie"]
    # A proxy that names no scheme must not be sent round in circles.
    assert site.request("GET", "/admin/login/").status == 200


def test_a_process_with_other_keys_names_them_and_does_not_start(site):
    others = {"COUNTERSIGN_ENCRYPTION_KEY_FILE": "", "COUNTERSIGN_DJANGO_KEY": "d" * 50}
    refused = site.run("worker", env=others, check=False)

    [line] = refused.stderr.splitlines()
    assert refused.returncode == 1
    assert "django (from COUNTERSIGN_DJANGO_KEY)" in line
    assert f"encryption (from {site.data_dir}/encryption.key)" in line
    assert "audit" not in line


def test_the_encryption_key_is_rotated_while_everything_runs(site):
    old, new = site.key_file.read_text(), secrets.token_urlsafe(32)
    only_here = {"COUNTERSIGN_ENCRYPTION_KEY_FILE": "", "COUNTERSIGN_ENCRYPTION_KEY": old + new}
    too_soon = site.run("keys", "rotate", env=only_here, check=False)
    assert too_soon.returncode == 1
    assert too_soon.stderr.count("a worker process") == 2

    with site.key_file.open("a") as file:
        file.write(new)
    assert site.run("keys", "rotate").stdout == "Moved 2 secrets to the new key.\n"
    (draft := site.directory / "next.key").write_text(new)
    draft.replace(site.key_file)

    run = site.agent.ask_for_refund("B-1")
    site.agent.wait(run, "waiting_approval")
    site.reviewer.approve(*site.reviewer.pending())
    site.agent.wait(run, "succeeded")
    assert [it.headers["Authorization"] for it in payments(site, "B-1")] == [f"Bearer {SHOP_TOKEN}"]
    assert f"Bearer {MODEL_KEY}" in site.model.received[-1].headers.values()


def test_a_backup_alone_brings_everything_back_and_nothing_is_paid_twice(site, tmp_path):
    file = site.agent.request("POST", "files", fields={"file": ("a.csv", "订单\n1\n")}).json()
    runs = {order: site.agent.ask_for_refund(order) for order in ("C-paid", "C-unpaid")}
    for run in runs.values():
        site.agent.wait(run, "waiting_approval")
    paid, unpaid = sorted(site.reviewer.pending(), key=lambda it: it["arguments"]["order_id"])
    (site.data_dir / "demo-shop.key").write_text("as if this were the demo")
    site.run("backup", archive := tmp_path / "backup.tar")
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    site.reviewer.approve(paid)
    site.agent.wait(runs["C-paid"], "succeeded")

    with new_database() as url:
        # Nothing of the old instance is here: no key, no file, no witness and no Redis.
        restored = Instance(tmp_path, env={"DATABASE_URL": url})
        assert "asked afresh with a warning: 2" in restored.run("restore", archive).stdout
        assert (restored.data_dir / "demo-shop.key").read_text() == "as if this were the demo"
        with restored:
            agent, reviewer = (Caller(restored, it.key) for it in (site.agent, site.reviewer))
            assert agent.request("GET", f"files/{file['id']}").data.decode() == "订单\n1\n"
            assert reviewer.approve(paid)["code"] == "stale_digest"
            afresh = reviewer(f"approvals/{unpaid['id']}")
            assert afresh["summary"].startswith("Restored from a backup")
            reviewer.approve(afresh)
            agent.wait(runs["C-unpaid"], "succeeded")
            assert restored.run("audit", "verify").stdout.startswith("Verified")

    for order in runs:
        sent = [it.headers["Authorization"] for it in payments(site, order)]
        assert sent == [f"Bearer {SHOP_TOKEN}"]
    site.reviewer(
        f"approvals/{unpaid['id']}/decisions",
        {"decision": "reject", "comment": "No.", "digest": unpaid["digest"]},
    )


def test_a_worker_that_is_told_to_stop_finishes_the_write_that_it_holds(site):
    """Last, as it leaves no worker."""
    answer = site.shop.hang(PAY, {"state": "paid"})
    refund = {"skill": "issue_refund", "arguments": {"order_id": "D-1", "amount": 5}}
    call = site.agent("calls", refund)
    site.reviewer.approve(site.reviewer(f"approvals/{call['approval_id']}"))
    wait_for(lambda: payments(site, "D-1"), "the request")

    workers = [it for it in site.processes if "worker" in it.args]
    for worker in workers:
        worker.terminate()
    wait_for(lambda: site.log.count("Warm shutdown") == 2, "both to hear")
    answer.set()

    assert [worker.wait(60) for worker in workers] == [0, 0]
    assert site.agent(f"calls/{call['call_id']}")["status"] == "success"
