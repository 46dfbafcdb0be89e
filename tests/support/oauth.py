"""An MCP client's side of OAuth, step by step."""

import base64
import hashlib
import json
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.test import Client
from django.utils import timezone

from tests.support.library import SUPPORT

VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:43]
DESK = {
    "kind": "agent",
    "name": "desk",
    "title": "Help desk",
    "skills": SUPPORT["skills"],
    "allowed_groups": ["support", "finance"],
    "oauth": True,
}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
PASSWORD = "a long and unlikely phrase"
CALLBACK = "http://127.0.0.1:4000/callback"


class Program:
    """One copy of a client. `host` is the one by which it reaches the server."""

    def __init__(self, host="testserver", *, client_id=None, **metadata):
        self.host, self.resource = host, f"http://{host}/mcp"
        self.metadata = {"client_name": "Desk", "redirect_uris": [CALLBACK]} | metadata
        self.client_id = client_id or self.register().json()["client_id"]
        self.redirect_uri = self.metadata["redirect_uris"][0]

    def register(self, **changes):
        body = json.dumps(self.metadata | changes)
        return Client(headers={"host": self.host}).post("/oauth/register", body, "application/json")

    def consent_url(self, **changes):
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": self.redirect_uri,
            "state": "a b&c",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": self.resource,
        } | changes
        return f"/admin/connect/?{urlencode({k: v for k, v in query.items() if v is not None})}"

    def consent(self, person, form=None, **changes):
        """The consent page or, with a `form`, what follows from sending it."""
        send = person.console.get if form is None else person.console.post
        return send(self.consent_url(**changes), form, headers={"host": self.host})

    def code(self, person, agent="desk", **changes):
        return answer_in(self.consent(person, {"agent": agent}, **changes))["code"]

    def post(self, route, **form):
        body = urlencode({"client_id": self.client_id, "resource": self.resource} | form)
        kind = "application/x-www-form-urlencoded"
        return Client(headers={"host": self.host}).post(f"/oauth/{route}", body, kind)

    def exchange(self, code, **changes):
        form = {"code": code, "code_verifier": VERIFIER, "redirect_uri": self.redirect_uri}
        return self._keeping(self.post("token", grant_type="authorization_code", **form | changes))

    def refresh(self, token=None, **more):
        token = token or self.refresh_token
        response = self.post("token", grant_type="refresh_token", refresh_token=token, **more)
        return self._keeping(response)

    def connect(self, person, agent="desk", **changes):
        response = self.exchange(self.code(person, agent, **changes))
        assert response.status_code == 200, response.text
        return self

    def _keeping(self, response):
        if response.status_code == 200:
            tokens = response.json()
            self.token, self.refresh_token = tokens["access_token"], tokens["refresh_token"]
        return response


def answer_in(redirect):
    assert redirect.status_code == 302, redirect.text
    return dict(parse_qsl(urlsplit(redirect.url).query))


def ago(**span):
    return timezone.now() - timedelta(**span)


def error_of(response):
    return response.status_code, response.json()["error"]
