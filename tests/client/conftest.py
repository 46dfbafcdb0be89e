"""A real web process for the client to talk to, and a proxy before it that loses answers."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import urllib3
from countersign_client import Countersign

from config.operations import launcher
from tests.support.instance import COUNTERSIGN, wait_for
from tests.support.servers import Answer, Backend


class Server:
    def __init__(self):
        self.port = launcher.check(launcher.LOOPBACK, 0)
        self.url = f"http://{launcher.LOOPBACK}:{self.port}"

    def start(self):
        command = [COUNTERSIGN, "web", f"--port={self.port}"]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        wait_for(self._answers, "the web server")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"{self.url}/healthz", retries=False).status


class Proxy(Backend):
    """Passes each request on. `faults` maps a path's ending to answers to give in turn instead."""

    def __init__(self, server):
        self.target, self.faults = server.url, {}
        super().__init__()

    def _answer(self, request):
        self.received.append(request)
        headers = {name: it for name, it in request.headers.items() if name != "Host"}
        real = urllib3.request(
            request.method, self.target + request.target, body=request.raw, headers=headers
        )
        for ending, answers in self.faults.items():
            if request.operation.endswith(ending) and answers:
                return answers.pop(0)
        return Answer(real.data, real.status)


@pytest.fixture(scope="session")
def server(migrated):
    server = Server()
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
def countersign(server, cast):
    return Countersign(server.url, cast.agent.key)


@pytest.fixture
def proxy(server):
    proxy = Proxy(server)
    yield proxy
    proxy.close()


@pytest.fixture
def meanwhile():
    """Start something that blocks, and get its future."""
    threads = ThreadPoolExecutor()
    yield threads.submit
    threads.shutdown(wait=False)
