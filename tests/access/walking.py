"""Sending one request as one caller, and seeing what came of it."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import urlencode

from django.conf import settings
from django.core.files.base import ContentFile
from django.db import connections
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from starlette.testclient import TestClient

from accounts.keys import issue_key
from accounts.scopes import Scope
from audit.actors import OPERATOR
from audit.models import Event
from config.server import MCP_PATHS
from skills.calls.mcp.endpoint import Endpoint
from tests.access.changes import Watch
from tests.access.table import AGENTS, CALLERS, IN_TEAMS, PEOPLE, PRIVATE_WORDS
from tests.support.forms import Form

SIGN_IN = "/admin/login/"
ONLY_READS = Scope(reads_only=True)
FILES = {"a.txt": b"Hello", "cases.csv": b"user_input\nA new case\n"}
CSRF_TOKEN = "t" * 32
# What even a refusal leaves behind.
RECORDS = {
    *("ledger_entry", "ledger_stale"),  # they only follow the calls
    *("approval.refused", "call.request_refused", "run.refused", "person.sign_in_failed"),
    *("django_session", "accounts_cacheentry"),
}


@dataclass(frozen=True)
class Outcome:
    status: int
    location: str
    changes: frozenset[str]

    def __str__(self):
        return f"{self.status} {self.location} changed {sorted(self.changes) or 'nothing'}"

    @property
    def is_turned_away(self):
        return self.status in (401, 403, 404, 405) or self.location.startswith(SIGN_IN)


class Walker:
    def __init__(self, cast, things, *servers):
        self.cast, self.things = cast, things
        names = [it for it in (*CALLERS, *IN_TEAMS) if it != "nobody"]
        self.keys = {name: getattr(cast, name).key for name in names}
        self.reading_keys = {
            name: issue_key(getattr(cast, name).holder.actor, actor=OPERATOR, scope=ONLY_READS)
            for name in (*PEOPLE, *IN_TEAMS)
        }
        self.sessions = {
            name: getattr(cast, name).console.cookies[settings.SESSION_COOKIE_NAME].value
            for name in self.keys.keys() - AGENTS
        }
        self.readers = defaultdict(set)  # who has been shown each of the private words
        self._client = Client(enforce_csrf_checks=True, raise_request_exception=False)
        self._mcp_thread = ThreadPoolExecutor(1)
        self._watch = Watch(*servers)

    def close(self):
        self._mcp_thread.submit(connections.close_all)
        self._mcp_thread.shutdown()

    def data_of(self, row):
        typed = row.data(self.things)
        if not row.fills_in_a_form:
            return typed
        filler = getattr(self.cast, min(row.admitted, default="author"))
        shown = Form(filler, row.url(self.things)).values
        self._watch.undo()
        return shown | typed | {"csrfmiddlewaretoken": ""}

    def send(self, row, name, data, *, method=None, key=True, session=True, token=True):
        """With all that the caller has, but for what is switched off. A string is another key."""
        key = self.keys.get(name) if key is True else key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        url, method = row.url(self.things), method or row.method
        if url in MCP_PATHS:
            status, location, text = self._to_mcp(method, url, data, headers)
        else:
            self._client.cookies.clear()
            self._client.cookies[settings.CSRF_COOKIE_NAME] = CSRF_TOKEN
            if session and name in self.sessions:
                self._client.cookies[settings.SESSION_COOKIE_NAME] = self.sessions[name]
            headers |= {"X-CSRFToken": CSRF_TOKEN} if token else {}
            status, location, text = self._to_django(method, url, data, headers)
        changes = frozenset(self._watch.undo() - RECORDS)
        for words in filter(text.__contains__, PRIVATE_WORDS):
            assert name in PRIVATE_WORDS[words], f"{method} {url} showed {words} to {name}."
            self.readers[words].add(name)
        return Outcome(status, location, changes)

    def repeat(self, row, name, data):
        """Send a form twice. Returns the events of the second time, and what it says."""
        data, said = data | {"csrfmiddlewaretoken": CSRF_TOKEN}, ""
        for _click in range(2):
            newest = Event.objects.latest("number").pk
            self._client.cookies.clear()
            self._client.cookies[settings.CSRF_COOKIE_NAME] = CSRF_TOKEN
            self._client.cookies[settings.SESSION_COOKIE_NAME] = self.sessions[name]
            said = self._to_django("POST", row.url(self.things), data, {})[-1]
        logged = [it.type for it in Event.objects.filter(pk__gt=newest)]
        self._watch.undo()
        return logged, said

    def _to_django(self, method, url, data, headers):
        files = {name: ContentFile(FILES[it], it) for name, it in data.items() if it in [*FILES]}
        if method == "GET":
            url += ("&" if "?" in url else "?") * bool(data) + urlencode(data, doseq=True)
            body, kind = "", ""
        elif url.startswith(("/api/", "/oauth/register")) and not files:
            body, kind = json.dumps(data), "application/json"
        else:
            body, kind = encode_multipart(BOUNDARY, data | files), MULTIPART_CONTENT
        response = self._client.generic(method, url, body, kind, headers=headers)
        text = response.getvalue().decode(errors="replace")
        # A message waits in a cookie for the next page.
        said = map(str, getattr(response.wsgi_request, "_messages", []))
        return response.status_code, response.get("Location", ""), " ".join([text, *said])

    def _to_mcp(self, method, url, data, headers):
        client = TestClient(Endpoint(self._mcp_thread), base_url="http://localhost")
        headers |= {"Accept": "application/json, text/event-stream"}
        response = client.request(method, url, json=data, headers=headers)
        return response.status_code, "", response.text
