"""An agent that has every built-in skill, and a way to hand it a file."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from skills.builtin.installer import install
from tests.support.library import SUPPORT, changed, define
from tests.support.snapshots import Snapshot


class Office:
    def __init__(self, cast):
        self.agent = cast.agent

    def upload(self, data, name="table.csv", caller=None):
        headers = {"Authorization": f"Bearer {(caller or self.agent).key}"}
        return Client().post(
            "/api/v1/files", {"file": SimpleUploadedFile(name, data)}, headers=headers
        )

    def call(self, skill, data=None, name="table.csv", *, person="", **arguments):
        if data is not None:
            arguments["file"] = self.upload(data, name).json()["id"]
        return self.agent.call(skill, arguments, on_behalf_of=person).json()

    def made(self, result):
        assert result["status"] == "success", result
        return self.agent.get(f"files/{result['data']['file']}").getvalue()


@pytest.fixture(scope="session")
def saved_builtins(saved_library):
    return Snapshot(install)


@pytest.fixture
def office(cast, saved_builtins):
    saved_builtins.restore()
    define(changed(SUPPORT, skills=["*"]))
    return Office(cast)
