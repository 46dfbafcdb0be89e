"""The demo server on a real socket, with a new shop for each test."""

import threading
from contextlib import contextmanager
from datetime import date

import pytest
import urllib3

from countersign import instance, jsontext
from skills.demo.server import TOKEN_NAME, DemoServer
from skills.demo.shop.records import Store


class Client:
    def __init__(self, server):
        self.url = f"http://127.0.0.1:{server.server_port}"
        self.headers = {"Authorization": f"Bearer {server.token}"}

    def get(self, path, **query):
        return urllib3.request("GET", self.url + path, fields=query, headers=self.headers)

    def post(self, path, **content):
        body, headers = jsontext.dumps(content), self.headers | {"Content-Type": "application/json"}
        return urllib3.request("POST", self.url + path, body=body.encode(), headers=headers)


@pytest.fixture
def open_shop(tmp_path):
    @contextmanager
    def serve(today=date(2025, 3, 20)):
        store = Store(tmp_path / "shop.json", today=today)
        with DemoServer(0, store, instance.secret(TOKEN_NAME)) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            try:
                yield Client(server)
            finally:
                server.shutdown()

    return serve


@pytest.fixture
def demo(open_shop):
    with open_shop() as client:
        yield client
