"""A real web process on the tests' own database, and ways to talk MCP to it."""

import asyncio
import json
import os
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import urllib3
from mcp import Client
from mcp.client.oauth import BearerAuth

from config.operations import launcher
from skills.catalog.models import Agent
from tests.support.instance import COUNTERSIGN, wait_for
from tests.support.library import define
from tests.support.oauth import DESK, Program


class Web:
    def __init__(self):
        port = launcher.check(launcher.LOOPBACK, 0)
        self.url = f"http://{launcher.LOOPBACK}:{port}"
        self.process = subprocess.Popen(
            [COUNTERSIGN, "web", f"--port={port}"],
            env=os.environ | {"PGAPPNAME": "web under test"},
            stdin=subprocess.DEVNULL,
        )

    def answers(self):
        assert self.process.poll() is None
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"{self.url}/healthz", retries=False).status

    def session(self, key, talk, **options):
        """Run `talk` with the official client."""

        async def connected():
            async with Client(f"{self.url}/mcp", auth=BearerAuth(key), **options) as client:
                return await talk(client)

        return asyncio.run(connected())

    def post(self, key, body, *, path="/mcp", method="POST", **headers):
        usual = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        usual |= {"Authorization": f"Bearer {key}"} if key else {}
        usual |= {name.replace("_", "-"): value for name, value in headers.items()}
        body = body if isinstance(body, str) else json.dumps(body)
        return urllib3.request(
            method, self.url + path, body=body, headers=usual, retries=False, timeout=60
        )

    def ask(self, key, method, params=None, **headers):
        """One JSON-RPC request, as a client of an older revision sends it."""
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        return self.post(key, body, **headers).json()

    def tools(self, key, **headers):
        return {it["name"]: it for it in self.ask(key, "tools/list", **headers)["result"]["tools"]}

    def call(self, key, name, arguments, meta=None, **headers):
        meta = {f"countersign/{term}": value for term, value in (meta or {}).items()}
        params = {"name": name, "arguments": arguments, "_meta": meta}
        reply = self.ask(key, "tools/call", params, **headers)
        return reply["result"]["structuredContent"] if "result" in reply else reply["error"]


@pytest.fixture(scope="session")
def web(migrated):
    server = Web()
    try:
        wait_for(server.answers, "the web server")
        yield server
    finally:
        server.process.kill()
        server.process.wait()


@pytest.fixture
def desk(cast):
    define(DESK)
    return Agent.objects.get(name="desk")


@pytest.fixture
def program(desk, web):
    return Program(urlsplit(web.url).netloc)


@pytest.fixture
def connected(cast, program):
    return program.connect(cast.requester)
