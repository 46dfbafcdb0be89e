"""Taking a run forward here, as a worker would."""

import pytest

from skills.runs import loop


class Chat:
    def __init__(self, caller):
        self.caller, self.id = caller, None

    def ask(self, text, **more):
        self.id = self.caller.ask(text, **more)["id"]
        return self.advance()

    def post(self, route, body=None):
        response = self.caller.post(f"runs/{self.id}/{route}", body)
        assert response.status_code == 202, response.json()
        return self.advance()

    def reply(self, text):
        return self.post("reply", {"input": text})

    def advance(self):
        loop.advance(self.id)
        return self.caller.get(f"runs/{self.id}").json()

    @property
    def page(self):
        return self.caller.console.get(f"/admin/runs/{self.id}/").text


@pytest.fixture
def chat_as():
    return Chat


@pytest.fixture
def chat(cast):
    return Chat(cast.requester)
