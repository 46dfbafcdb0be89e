"""Steps that many tests of calls and approvals take."""

import json
from datetime import timedelta

from django.utils import timezone

from accounts.models import Person
from accounts.people import change_person
from approvals.models import Approval
from audit.actors import OPERATOR
from skills.calls.models import Call
from skills.calls.tasks import send_call
from tests.support.cast import events
from tests.support.library import ISSUE_REFUND, REFUND, SUPPORT, changed, define, marking_unused
from tests.support.servers import Answer

EAST = {"region": "华东"}
PAID = {"state": "paid"}
PAY = "POST /refunds"
LOOK = "GET /refunds"
DRAFT = "POST /drafts"
FIND_REFUND = {
    "kind": "skill",
    "name": "find_refund",
    "description": "Finds an order's refund.",
    "risk": "low",
    "parameters": {"properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
    "action": {"http": {"connection": "shop", "method": "GET", "path": "/refunds/{order_id}"}},
}
BY_ORDER = {"skill": "find_refund", "with": {"order_id": "${args.order_id}"}}


def refunds_with(**changes):
    """Publish issue_refund with these changes."""
    define(FIND_REFUND, marking_unused(changed(ISSUE_REFUND, **changes)))


def grant(skill):
    """Publish a skill, and let the agent use it."""
    define(skill, changed(SUPPORT, skills=[*SUPPORT["skills"], skill["name"]]))


def look(cast, **more):
    return cast.agent.call("list_pending_refunds", EAST, **more)


def draft(cast, text="Sorry", **more):
    return cast.agent.call("draft_reply", {"text": text}, **more)


def propose(cast, *, person="requester", once=None, **arguments):
    """Ask for a refund, and return the result."""
    return cast.agent.call(
        "issue_refund", REFUND | arguments, on_behalf_of=person, once=once
    ).json()


def approved(cast, **arguments):
    call = propose(cast, **arguments)
    assert cast.reviewer.decide(call).json()["state"] == "approved"
    return call


def deliver(cast, call):
    """Run the call's task here, as a worker would, and return the result."""
    send_call(call["call_id"])
    return cast.agent.result(call)


def pay(cast, **arguments):
    return deliver(cast, approved(cast, **arguments))


def lose_answer(cast, backend, **arguments):
    """A refund whose outcome is unknown. Later ones are answered."""
    backend.on(PAY, Answer({}, 503), PAID)
    call = pay(cast, **arguments)
    assert call["status"] == "unknown"
    return call


def reconcile(person, call, outcome, comment="Looked at the ledger."):
    body = {"outcome": outcome, "comment": comment}
    return person.post(f"calls/{call['call_id']}/reconcile", body)


def pass_time(call, *deadlines):
    """Move these deadlines, of a call or of its approval, to just before now."""
    for name in deadlines:
        on_call = hasattr(Call, name)
        table, key = (Call, "call_id") if on_call else (Approval, "approval_id")
        past = timezone.now() - timedelta(seconds=1)
        table.objects.filter(pk=call[key]).update(**{name: past})


def alter(caller, **changes):
    """Change a person's `roles`, `groups` or `is_active`."""
    person = Person.objects.get(pk=caller.holder.pk)
    now = {"roles": person.roles, "groups": person.group_names, "is_active": person.is_active}
    change_person(person, actor=OPERATOR, full_name="", email="", **now | changes)


def ending(result):
    return result["status"], result["code"]


def answer(response):
    return response.status_code, response.json()["code"]


def story(call):
    """The types of a call's events, in order."""
    return [it["type"] for it in events() if it["subjects"].get("call") == call["call_id"]]


def whole_log():
    return json.dumps(events(), ensure_ascii=False, default=str)
