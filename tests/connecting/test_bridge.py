"""`countersign bridge` serves a stdio MCP server to a connection, whatever that server does."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import urllib3

from tests.support.calls import deliver, ending, whole_log
from tests.support.imports import carry_through, grant_all, names_in, run_import
from tests.support.instance import COUNTERSIGN, wait_for
from tests.support.library import define

SERVER = Path(__file__).parents[1] / "support" / "stdio_mcp.py"
TOKEN = "the-token-of-the-bridge"
EXACT = "1.123456789012345678"


class Bridge:
    def __init__(self, folder, era, *options, token=TOKEN, words=()):
        self.journal, self._log, self.token = folder / "journal", folder / "log", token
        self.script = folder / "server"
        self.script.write_text(f'#!/bin/sh\nexec {sys.executable} -P {SERVER} "$@"\n')
        self.script.chmod(0o700)
        env = {"PATH": os.environ["PATH"], "COUNTERSIGN_DATA_DIR": str(folder / "data")}
        env |= {"DATABASE_URL": "no database", "DEPOT_KEY": "the server's own"}
        env |= {"COUNTERSIGN_BRIDGE_TOKEN": token, "DEPOT_TOKEN": token} if token else {}
        command = [self.script, era, self.journal, *words]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [COUNTERSIGN, "bridge", "--port=0", *options, "--", *command],
                env=env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_ready(self):
        wait_for(lambda: "/mcp" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url = re.search(r"http://\S+", self.log)[0]
        self.token = self.token or re.search(r"Token: (\S+)", self.log)[1]

    @property
    def log(self):
        return self._log.read_text()

    def noted(self, kind):
        entries = map(json.loads, self.journal.read_text().splitlines())
        return [detail for name, detail in entries if name == kind]

    def post(self, body, method="POST", timeout=60, **headers):
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        return urllib3.request(
            method, self.url, body=body, headers=headers, retries=False, timeout=timeout
        )

    def call(self, order, **options):
        params = {"name": "ship", "arguments": {"order": order}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return self.post(json.dumps(request), **options)


@pytest.fixture
def start(tmp_path):
    started = []

    def start(era="old", *options, **more):
        started.append(bridge := Bridge(tmp_path, era, *options, **more))
        bridge.wait_until_ready()
        return bridge

    yield start
    for bridge in started:
        bridge.process.terminate()
        bridge.process.wait(60)
        assert "Traceback" not in bridge.log


@pytest.fixture
def connect(cast, monkeypatch):
    def connect(bridge, **more):
        monkeypatch.setenv("DEPOT_TOKEN", bridge.token)
        depot = {"kind": "connection", "name": "depot", "base_url": bridge.url, "reads": ["look"]}
        define(depot | {"auth": {"type": "bearer", "secret_env": "DEPOT_TOKEN"}} | more)
        names = names_in(run_import("--connection=depot", "--publish"))
        grant_all()
        return names

    return connect


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("era", ["old", "new", "sdk"])
def test_a_server_of_either_revision_is_imported_and_called(cast, start, connect, era):
    assert "ship" in connect(bridge := start(era))
    assert carry_through(cast, "ship", {"order": "订单"})["data"]["order"] == "订单"
    assert (bridge.noted("call"), len(bridge.noted("started"))) == (["订单"], 1)
    assert TOKEN not in whole_log() + bridge.log


def test_numbers_keep_every_digit_and_noise_is_no_answer(cast, start, connect):
    connect(bridge := start())
    body = f'{{"skill": "look", "arguments": {{"order": "noisy", "fee": {EXACT}}}}}'
    assert f'"fee":{EXACT}' in cast.agent.post("calls", body).text
    assert "Shipping" in bridge.log
    assert wait_for(lambda: bridge.noted("answer"))[0]["error"]["code"] == -32601
    assert bridge.call("nan").status == 502


def test_callers_who_use_the_same_id_each_get_their_own_answer(start):
    bridge, orders = start(), [f"A-{n}" for n in range(20)]
    with ThreadPoolExecutor(21) as pool:
        waiting = pool.submit(bridge.call, "wait")
        wait_for(lambda: bridge.noted("call"))
        replies = list(pool.map(bridge.call, orders))
        assert not waiting.done()
        bridge.call("release")
    answers = [it.json() for it in [*replies, waiting.result()]]
    assert [it["result"]["structuredContent"]["order"] for it in answers] == [*orders, "wait"]
    assert {it["id"] for it in answers} == {1}


@pytest.mark.parametrize("order", ["crash", "orphan", "hang"])
def test_a_write_in_flight_is_unknown_and_the_next_finds_a_new_server(cast, start, connect, order):
    connect(bridge := start("old", "--timeout=3"), timeout_seconds=2 if order == "hang" else 30)
    assert carry_through(cast, "ship", {"order": order})["status"] == "unknown"
    for pid in [bridge.noted("started")[0]["pid"], *bridge.noted("helper")]:
        wait_for(lambda pid=pid: has_ended(pid))

    connect(bridge)
    assert carry_through(cast, "ship", {"order": "B"})["status"] == "success"
    assert (bridge.noted("call"), len(bridge.noted("started"))) == ([order, "B"], 2)


def test_an_abandoned_call_is_cancelled_and_a_server_that_answers_is_kept(start):
    bridge = start()
    with pytest.raises(urllib3.exceptions.TimeoutError):
        bridge.call("wait", timeout=0.5)
    assert wait_for(lambda: bridge.noted("notifications/cancelled")) == [{"requestId": 2}]
    assert (bridge.call("release").status, len(bridge.noted("started"))) == (200, 1)


def test_while_the_server_cannot_start_an_approved_write_waits_unsent(cast, start, connect):
    connect(bridge := start())
    waiting = cast.agent.call("ship", {"order": "A"}).json()
    assert bridge.call("crash").status == 502
    bridge.script.chmod(0o600)

    assert bridge.call("B").status == 424
    cast.reviewer.decide(waiting)
    assert ending(deliver(cast, waiting)) == ("running", "running")
    bridge.script.chmod(0o700)
    assert (bridge.call("C").status, bridge.noted("call")) == (200, ["crash", "C"])


def test_only_a_message_with_the_token_reaches_the_server(start):
    bridge = start(token=None)
    for header in ("", f"Bearer {TOKEN}", "Bearer é", f"Basic {bridge.token}"):
        assert bridge.call("A", Authorization=header).status == 401
    assert bridge.call("A", Origin="http://127.0.0.1").status == 403
    assert bridge.post(None, "GET").status == 405
    nan = '{"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"n": NaN}}'
    for body in ("", "[]", "null", '{"id": 1}', b"\xff", "[" * 100_000, nan):
        assert bridge.post(body).status == 400
    assert (bridge.call("B").status, bridge.noted("call")) == (200, ["B"])
    listening = psutil.Process(bridge.process.pid).net_connections()
    assert {it.laddr.ip for it in listening} == {"127.0.0.1"}


def test_the_server_gets_its_own_words_and_settings_but_not_the_token(start, tmp_path):
    [started] = start(words=["--help", "--port", "two words", "--", "-h"]).noted("started")
    assert started["arguments"] == ["--help", "--port", "two words", "--", "-h"]
    assert started["env"]["DEPOT_KEY"] == "the server's own"
    assert not re.search(f"{TOKEN}|COUNTERSIGN_|DJANGO_", json.dumps(started["env"]))
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_lets_a_call_end_and_leaves_no_server(start, number):
    bridge = start()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(bridge.call, "slow")
        wait_for(lambda: bridge.noted("call"))
        os.killpg(bridge.process.pid, number)  # as a terminal does
    assert (slow.result().status, bridge.process.wait(60)) == (200, 0)
    assert has_ended(*bridge.noted("closed"))


def test_a_stop_ends_a_server_that_hangs_and_its_call_proves_nothing(start):
    bridge = start()
    with ThreadPoolExecutor() as pool:
        hanging = pool.submit(bridge.call, "hang")
        wait_for(lambda: bridge.noted("call"))
        bridge.process.terminate()
    assert (hanging.result().status, bridge.process.wait(60)) == (502, 0)
    assert has_ended(bridge.noted("started")[0]["pid"])


@pytest.mark.parametrize(
    ("words", "token", "said"),
    [
        (["--port=0", "--", "/no/such/program"], TOKEN, "cannot be run"),
        (["--port=0", "--", "true"], TOKEN, "stopped"),
        (["--port=0", "--timeout=0.2", "--", "sleep", "60"], TOKEN, "within 0.2 s"),
        (["--port=0", "--", "true"], "short", "at least 16"),
        (["--port=TAKEN", "--", "true"], TOKEN, "already in use"),
        (["--port=0"], TOKEN, "required: COMMAND"),
    ],
)
def test_what_keeps_it_from_starting_is_said_plainly(words, token, said):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = [it.replace("TAKEN", str(taken.getsockname()[1])) for it in words]
        env = os.environ | {"COUNTERSIGN_BRIDGE_TOKEN": token}
        ended = subprocess.run(
            [COUNTERSIGN, "bridge", *words], env=env, capture_output=True, text=True, timeout=60
        )
    assert (ended.returncode, ended.stdout) == (1, "")
    assert said in ended.stderr.splitlines()[-1]
    assert "Traceback" not in ended.stderr
