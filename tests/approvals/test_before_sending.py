"""What is checked again between an approval and its request."""

import pytest
from django.db import transaction

from accounts.keys import find_key, revoke_key
from approvals.models import Approval
from audit.actors import OPERATOR
from skills.calls.cancellations import cancel_unsent
from skills.calls.models import Call
from skills.calls.tasks import send_call
from skills.catalog.models import Skill
from skills.catalog.pauses import set_paused
from tests.support.calls import (
    PAY,
    alter,
    approved,
    deliver,
    ending,
    propose,
    refunds_with,
)
from tests.support.cast import events, together
from tests.support.instance import wait_for
from tests.support.library import REFUND, SUPPORT, changed, connection, define
from tests.support.servers import calls, says


def open_orders(*orders):
    return {"kind": "list", "name": "open_orders", "values": list(orders)}


CHANGES = {
    "skill paused": ("paused", lambda cast, _: cast.author.post("skills/issue_refund/pause")),
    "agent paused": ("paused", lambda cast, _: set_paused(cast.agent.holder, True, actor=OPERATOR)),
    "key revoked": (
        "forbidden",
        lambda cast, _: revoke_key(find_key(cast.agent.key), actor=OPERATOR),
    ),
    "voter left the group": ("forbidden", lambda cast, _: alter(cast.reviewer, groups=[])),
    "voter lost the role": ("forbidden", lambda cast, _: alter(cast.reviewer, roles=["author"])),
    "voter switched off": ("forbidden", lambda cast, _: alter(cast.reviewer, is_active=False)),
    "requester left the group": ("forbidden", lambda cast, _: alter(cast.requester, groups=[])),
    "requester switched off": ("forbidden", lambda cast, _: alter(cast.requester, is_active=False)),
    "grant removed": ("forbidden", lambda *_: define(changed(SUPPORT, skills=["*"]))),
    "list changed": ("rule_violated", lambda *_: define(open_orders("A-2"))),
    "address changed": (
        "forbidden",
        lambda _, backend: define(connection(backend, base_url=f"{backend.url}/v2")),
    ),
    "arguments altered": (
        "forbidden",
        lambda *_: Call.objects.update(arguments=REFUND | {"amount": 400, "reason": "other"}),
    ),
    "version swapped": (
        "forbidden",
        lambda *_: Call.objects.update(
            version=Skill.objects.get(name="issue_refund").versions.last()
        ),
    ),
}


@pytest.mark.parametrize(("code", "change"), CHANGES.values(), ids=CHANGES)
def test_an_approved_call_is_not_sent_once_its_grounds_have_gone(cast, backend, code, change):
    define(open_orders("A-1001"))
    rule = {"require": "args.order_id in lists.open_orders", "message": "It is closed."}
    refunds_with(rules=[rule], allowed_groups=["support"])
    call = approved(cast)

    change(cast, backend)
    send_call(call["call_id"])

    assert ending(cast.auditor.result(call)) == ("failed", code)
    assert events("call.failed")[0]["checks"][-1]["passed"] is False
    assert backend.received == []


def test_an_approval_marked_in_the_database_without_votes_sends_nothing(cast, backend):
    call = propose(cast)
    Approval.objects.update(state="approved", closed_at="2025-01-01T00:00Z")
    Call.objects.update(state="queued")

    assert ending(deliver(cast, call)) == ("failed", "forbidden")
    assert backend.received == []


def test_a_call_accepted_as_a_read_is_not_sent_as_a_write(cast, backend):
    define(connection(backend, reads=[PAY]))
    call = approved(cast)

    define(connection(backend))

    assert ending(deliver(cast, call)) == ("failed", "forbidden")
    assert backend.received == []


def test_what_was_approved_is_sent_on_the_version_that_was_approved(cast, backend, model, worker):
    model.will(
        calls(("issue_refund", REFUND)),
        calls(("issue_refund", REFUND | {"amount": 900})),
        says("Done."),
    )
    run = cast.requester.run_when(cast.requester.ask("Refund A-1001"), "waiting_approval")
    call = run["steps"][-1]["result"]
    refunds_with(action__http__path="/v2/refunds")

    cast.reviewer.decide(call)

    assert cast.requester.settled(call)["version"] == "1.0.0"
    wait_for(lambda: len(events("approval.opened")) == 2)
    assert [(it.operation, it.json["amount"]) for it in backend.received] == [(PAY, 100)]


def test_a_cancellation_that_races_the_worker_is_reported_only_if_it_won(cast, backend):
    call = approved(cast)
    cancel = transaction.atomic(lambda: cancel_unsent(Call.objects.all(), actor=OPERATOR))

    together(cancel, lambda: send_call(call["call_id"]))

    assert (cast.agent.result(call)["code"], len(backend.received)) in {("ok", 1), ("cancelled", 0)}
