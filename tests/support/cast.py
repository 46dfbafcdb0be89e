"""The people and the agent who appear in tests, each with a key and a console session."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from io import StringIO
from threading import Barrier
from unittest.mock import patch

from django.contrib.auth import user_logged_in
from django.core.management import call_command
from django.db import connection
from django.test import Client

from accounts.keys import issue_key
from accounts.people import add_person
from approvals.models import Approval
from audit.actors import OPERATOR
from audit.models import Event
from skills.catalog.models import Agent
from tests.support.instance import wait_for

PEOPLE = {
    "admin": (["admin"], []),
    "author": (["author"], []),
    "auditor": (["auditor"], []),
    "requester": (["requester"], ["support"]),
    "colleague": (["requester"], []),
    "reviewer": (["reviewer"], ["finance"]),
    "second": (["reviewer"], ["finance"]),
    "third": (["reviewer"], ["finance"]),
    "outsider": (["reviewer"], ["legal"]),
}


class Caller:
    """Talks to the REST API as one person or agent."""

    def __init__(self, holder):
        self.holder = holder
        self.key = issue_key(holder.actor, actor=OPERATOR)

    def get(self, route, **query):
        return Client().get(f"/api/v1/{route}", query, headers=self._headers())

    def post(self, route, body=None, *, once=None):
        return Client().post(
            f"/api/v1/{route}",
            body if isinstance(body, str | bytes) else json.dumps(body or {}),
            content_type="application/json",
            headers=self._headers() | ({"Idempotency-Key": once} if once else {}),
        )

    def call(self, skill, arguments, *, once=None, **more):
        return self.post("calls", {"skill": skill, "arguments": arguments, **more}, once=once)

    def result(self, call):
        """The present result of a call, given an earlier one."""
        return self.get(f"calls/{call['call_id']}").json()

    def settled(self, call):
        """The call's result once a worker is done with it."""
        wait_for(lambda: self.result(call)["status"] not in ("running", "needs_confirmation"))
        return self.result(call)

    def decide(self, call, decision="approve", **more):
        """Vote on a call's approval as it stands now, unless a `digest` is given."""
        digest = Approval.objects.get(pk=call["approval_id"]).digest
        body = {"decision": decision, "digest": digest, **more}
        return self.post(f"approvals/{call['approval_id']}/decisions", body)

    def ask(self, text, **more):
        return self.post("runs", {"agent": "support", "input": text, **more}).json()

    def run_when(self, run, *states):
        """The run once it has reached one of these states."""

        def reached():
            now = self.get(f"runs/{run['id']}").json()
            assert now["state"] in (*states, "queued", "running", "waiting_approval"), now
            return now["state"] in states and now

        return wait_for(reached, f"the run to be {states}")

    @cached_property
    def console(self):
        """A Django test client that is signed in as this person."""
        client = Client()
        with patch.object(user_logged_in, "send"):  # as if before the test, so with no event
            client.force_login(self.holder)
        return client

    def _headers(self):
        return {"Authorization": f"Bearer {self.key}"}


class Cast:
    def __init__(self):
        for name, (roles, groups) in PEOPLE.items():
            person = add_person(actor=OPERATOR, username=name, roles=roles, groups=groups)
            setattr(self, name, Caller(person))

    @cached_property
    def agent(self):
        return Caller(Agent.objects.get(name="support"))


def with_key(caller, *options):
    """The same caller, with a new key from the command line."""
    holder, printed, limited = caller.holder.actor, StringIO(), copy.copy(caller)
    flag = "--agent" if holder.kind == "agent" else "--user"
    call_command("token", flag, holder.name, *options, stdout=printed)
    limited.key = printed.getvalue().strip()
    return limited


def events(event_type=None):
    """What the log says, oldest first: each event's facts, with its `type` and `subjects`."""
    found = Event.objects.select_related("payload").order_by("number")
    found = found.filter(type=event_type) if event_type else found
    return [{**event.facts, "type": event.type, "subjects": event.subjects} for event in found]


def together(*actions):
    """Do these at the same moment, each on its own database connection."""
    barrier = Barrier(len(actions))

    def act(action):
        try:
            connection.ensure_connection()
            barrier.wait()
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(act, actions))
