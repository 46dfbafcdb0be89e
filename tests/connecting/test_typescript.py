"""MCP's own TypeScript programs, against a web process and a worker. See `make interop`."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import urllib3

from tests.support.calls import PAID, PAY, ending
from tests.support.imports import carry_through, grant_all, names_in, run_import
from tests.support.instance import COUNTERSIGN
from tests.support.library import REFUND, define
from tests.support.servers import Answer
from tests.support.workflows import read, waiting

HERE = Path(__file__).parent / "typescript"
PROGRAMS = HERE / "node_modules" / ".bin"
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-simple-text",
    "tools-call-error",
    "json-schema-2020-12",
    "dns-rebinding-protection",
]
WITH_DEFINITIONS = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"address": {"type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"}},
}
# These scenarios would also pass on the refusal of a skill that does not exist.
REACHES = {
    "tools-call-simple-text": ["/test_simple_text"],
    "tools-call-error": ["/test_error_handling"],
}


@pytest.fixture(scope="module", autouse=True)
def node():
    version = shutil.which("node") and subprocess.check_output(["node", "--version"], text=True)
    if not (PROGRAMS.exists() and version and int(version[1:].partition(".")[0]) >= 22):
        pytest.skip("Needs Node.js 22 and `make interop`.")


@pytest.fixture
def with_a_key(cast, web):
    """The address of a proxy that only adds the agent's key, as the suite can send none."""

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = urllib3.request(
                self.command,
                web.url + self.path,
                body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
                headers={**self.headers, "Authorization": f"Bearer {cast.agent.key}"},
                retries=False,
                timeout=60,
            )
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.headers.get("Content-Type", ""))
            self.end_headers()
            self.wfile.write(reply.data)

        do_GET = do_DELETE = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}/mcp"
        proxy.shutdown()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_scenario_of_the_conformance_suite_passes(backend, with_a_key, scenario, tmp_path):
    with_schema = read("json_schema_2020_12_tool") | {"parameters": WITH_DEFINITIONS}
    with_schema["action"] = {"instructions": "Greet ${args.name}."}
    define(read("test_simple_text"), read("test_error_handling"), with_schema)
    grant_all()
    backend.on("GET /test_simple_text", {"text": "Hello"})
    backend.on("GET /test_error_handling", Answer({}, 400))

    options = ["--url", with_a_key, "--scenario", scenario, "--output-dir", tmp_path]
    subprocess.run([PROGRAMS / "conformance", "server", *options], timeout=120)

    [report] = tmp_path.glob("*/checks.json")
    checks = json.loads(report.read_text())
    assert {it["status"] for it in checks} == {"SUCCESS"}, checks
    for path in REACHES.get(scenario, []):
        assert len(backend.got(f"GET {path}")) == 1


@pytest.mark.parametrize(
    ("way", "revision", "first", "decision"),
    [
        ("v1", "2025-11-25", "needs_confirmation", "approve"),
        ("v2", "2026-07-28", "needs_confirmation", "approve"),
        ("tasks", "2026-07-28", "task", "approve"),
        ("tasks", "2026-07-28", "task", "reject"),
    ],
)
def test_the_official_client_gets_a_refunds_result_once_it_is_decided(
    cast, backend, web, worker, way, revision, first, decision
):
    command = ["node", HERE / "refund.js", f"{web.url}/mcp", way, json.dumps(REFUND)]
    env = os.environ | {"KEY": cast.agent.key}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as client:
        try:
            proposed = json.loads(client.stdout.readline())
            assert (proposed["status"], backend.got(PAY)) == (first, [])
            cast.reviewer.decide(waiting(), decision, comment="I have looked.")
            result = json.loads(client.communicate(timeout=120)[0])
        finally:
            client.kill()

    assert (result["revision"], result["call_id"]) == (revision, proposed["call_id"])
    outcome = ending(result), result["isError"], result["data"], len(backend.got(PAY))
    if decision == "approve":
        assert outcome == (("success", "ok"), False, PAID, 1)
    else:
        assert outcome == (("failed", "rejected"), True, {}, 0)


def test_the_reference_file_server_is_imported_and_called_through_the_bridge(
    cast, tmp_path, monkeypatch
):
    monkeypatch.setenv("COUNTERSIGN_BRIDGE_TOKEN", "the-token-of-the-bridge")
    command = [
        COUNTERSIGN,
        "bridge",
        "--port=0",
        "--",
        PROGRAMS / "mcp-server-filesystem",
        tmp_path,
    ]
    report = {"path": str(tmp_path / "report.txt")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bridge:
        try:
            files = {"kind": "connection", "name": "files", "reads": ["read_text_file"]}
            auth = {"type": "bearer", "secret_env": "COUNTERSIGN_BRIDGE_TOKEN"}
            define(files | {"base_url": bridge.stdout.readline().split()[-1], "auth": auth})
            imported = run_import("--connection=files", "--publish")
            grant_all()
            written = carry_through(cast, "write_file", report | {"content": "已退款"})
            text = carry_through(cast, "read_text_file", report)["data"]
        finally:
            bridge.terminate()

    assert (len(names_in(imported)), imported["rejected"]) == (14, [])
    assert (written["status"], text) == ("success", {"content": "已退款"})
    assert ((tmp_path / "report.txt").read_text(), bridge.returncode) == ("已退款", 0)
