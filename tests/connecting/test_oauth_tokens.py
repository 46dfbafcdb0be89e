"""What the token of a person's own MCP client reaches, and what ends it."""

import json

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test import Client as Browser
from django.test.utils import CaptureQueriesContext

from accounts.keys import connected_clients
from accounts.models import Key
from accounts.people import set_password
from audit.actors import OPERATOR
from audit.models import Event
from audit.proof import withdrawals
from audit.proof.withdrawals import Withdrawal
from config.operations.backups.guards import doubt_open_work, withdraw_again
from skills.calls.dispatch import send_queued
from skills.calls.models import Call, Callback
from skills.calls.uploads import owning_agent, usable_by
from skills.catalog.models import Agent
from skills.catalog.pauses import set_paused
from skills.files import storage
from skills.oauth import tokens
from skills.oauth.models import AccessToken, Grant, RefreshToken, Registration
from tests.support import workflows
from tests.support.calls import EAST, REFUND, alter, ending
from tests.support.cast import Caller, events, together
from tests.support.library import DRAFT_REPLY, ISSUE_REFUND, changed, define
from tests.support.log import erase, tables_holding
from tests.support.oauth import DESK, PING, Program, ago, error_of

# What a token reaches


def test_a_token_works_only_at_the_mcp_that_it_was_issued_for(cast, program, web):
    program.exchange(program.code(cast.requester, resource=None), resource="")
    assert web.post(program.token, PING).status == 200
    assert web.post(program.token, PING, Host="localhost").status == 401
    assert web.post(program.refresh_token, PING).status == 401
    as_a_key = {"Authorization": f"Bearer {program.token}"}
    assert Browser().get("/api/v1/skills", headers=as_a_key).status_code == 401
    assert tables_holding(program.token) == tables_holding(program.refresh_token) == set()


def test_its_calls_are_for_its_person_and_name_the_client(cast, connected, web):
    define(changed(DRAFT_REPLY, allowed_groups=["support"]), changed(DESK, acts_for=["*"]))
    assert "draft_reply" in web.tools(connected.token)
    call = web.call(connected.token, "issue_refund", REFUND)
    assert cast.reviewer.decide(call).json()["state"] == "approved"
    send_queued(call["call_id"])
    status = web.call(connected.token, "countersign_status", {"call_id": call["call_id"]})
    assert status["status"] == "success"
    told = [it for it in events() if it["type"].startswith("call.")]
    assert len(told) == 3
    assert {(it["requester"], it["client"], it["subjects"]["key"]) for it in told} == {
        ("requester", "Desk (127.0.0.1)", connected_clients().get().id)
    }

    assert web.post(connected.token, PING, On_Behalf_Of="reviewer").status == 403
    named = web.call(connected.token, "draft_reply", {"text": "Hi"}, {"on_behalf_of": "reviewer"})
    assert ("different people" in named["message"], Call.objects.count()) == (True, 1)


def test_it_sees_only_its_persons_calls_and_files(cast, desk, connected, web):
    other, key = Program(connected.host).connect(cast.reviewer), Caller(desk)
    once = {"idempotency_key": "1"}
    own, theirs = (
        web.call(it.token, "list_pending_refunds", EAST, once) for it in (connected, other)
    )
    assert (own["status"], theirs["status"]) == ("success", "success")
    for call in (theirs, key.call("list_pending_refunds", EAST).json()):
        seen = web.call(connected.token, "countersign_status", {"call_id": call["call_id"]})
        assert ending(seen) == ("failed", "not_found")
    assert key.get(f"calls/{own['call_id']}").status_code == 404  # it may name nobody

    files = [
        storage.upload(ContentFile(b"a", "a.txt"), actor=it.holder.actor)
        for it in (cast.requester, cast.reviewer, key)
    ]
    call = Call.objects.get(pk=own["call_id"])
    assert (list(usable_by(call)), owning_agent(call)) == (files[:1], None)


def test_its_result_waits_for_it_and_goes_to_no_callback(
    cast, connected, web, backend, monkeypatch
):
    monkeypatch.setenv("HOOK_SECRET", f"whsec_{'a' * 32}")
    define(changed(DESK, callback={"url": f"{backend.url}/hook", "secret_env": "HOOK_SECRET"}))
    cast.reviewer.decide(call := web.call(connected.token, "issue_refund", REFUND))
    send_queued(call["call_id"])
    assert not Callback.objects.exists()
    again = web.call(connected.token, "issue_refund", REFUND)
    assert (again["status"], again["repeated"]) == ("success", True)


def test_a_workflows_steps_are_for_its_person_too(cast, connected, web):
    define(workflows.workflow(workflows.LOOK), changed(DESK, skills=["flow"]))
    web.call(connected.token, "flow", {})
    workflows.work_off()
    made = Call.objects.values_list("state", "requester__username")
    assert list(made) == [("succeeded", "requester")] * 2


# What ends it


def test_a_refresh_token_rotates_and_a_late_second_use_revokes_the_client(connected, web):
    first, used = connected.token, connected.refresh_token
    both = together(*[lambda: connected.refresh(used, scope="invented").status_code] * 2)
    assert sorted(both) == [200, 400]
    assert (web.post(first, PING).status, web.post(connected.token, PING).status) == (401, 200)

    RefreshToken.objects.exclude(revoked=None).update(revoked=ago(seconds=61))
    assert error_of(connected.refresh(used)) == (400, "invalid_grant")
    assert web.post(connected.token, PING).status == 401
    assert "used twice" in events("client.revoked")[0]["reason"]


def revoking(person):
    return person.console.post(f"/admin/clients/{connected_clients().get().pk}/revoke/")


ENDINGS = {
    "its person revokes it": lambda cast, program: revoking(cast.requester),
    "an administrator does": lambda cast, program: revoking(cast.admin),
    "it signs out": lambda cast, program: program.post("revoke", token=program.refresh_token),
    "switched off": lambda cast, program: alter(cast.requester, is_active=False),
    "out of the group": lambda cast, program: alter(cast.requester, groups=[]),
    "only an auditor": lambda cast, program: alter(cast.requester, roles=["auditor"]),
    "a new password": lambda cast, _: set_password(cast.requester.holder, None, actor=OPERATOR),
    "the group loses it": lambda cast, program: define(changed(DESK, allowed_groups=["legal"])),
    "disallowed": lambda cast, program: define(changed(DESK, oauth=False)),
}


@pytest.mark.parametrize("end", ENDINGS.values(), ids=list(ENDINGS))
def test_it_ends_for_good_and_its_waiting_call_is_not_sent(cast, connected, web, backend, end):
    call = web.call(connected.token, "issue_refund", REFUND)
    cast.reviewer.decide(call)
    end(cast, connected)
    alter(cast.requester, is_active=True, roles=["requester"], groups=["support"])
    define(DESK)

    refused = web.post(connected.token, PING)
    assert (refused.status, "invalid_token" in refused.headers["WWW-Authenticate"]) == (401, True)
    assert error_of(connected.refresh()) == (400, "invalid_grant")
    send_queued(call["call_id"])
    code = "cancelled" if end is ENDINGS["switched off"] else "forbidden"
    assert (Call.objects.get().code, backend.received) == (code, [])
    told = [(it["type"], it["person"]) for it in events() if it["type"].startswith("client.")]
    assert told == [("client.connected", "requester"), ("client.revoked", "requester")]


def test_a_pause_holds_it_and_other_changes_do_not(cast, desk, connected, web):
    set_paused(desk, True, actor=OPERATOR)
    assert web.post(connected.token, PING).status == 403
    set_paused(desk, False, actor=OPERATOR)
    define(changed(DESK, title="Desk"))
    alter(cast.requester, groups=["finance"])
    Program(connected.host, client_name="Other").post("revoke", token=connected.token)
    assert web.post(connected.token, PING).status == 200


def test_people_see_their_own_clients_and_administrators_everyones(cast, desk):
    Program(client_name="OWN-NAME").connect(cast.requester)
    assert revoking(cast.reviewer).status_code == 404

    def shows(person, path):
        return "OWN-NAME" in person.console.get(f"/admin/{path}").text

    assert shows(cast.requester, "security/clients/")
    assert shows(cast.admin, "clients/?q=reque")
    assert not shows(cast.admin, "clients/?q=reviewer")
    assert not shows(cast.reviewer, "security/clients/")
    assert not shows(cast.admin, "accounts/key/")


def test_the_list_takes_no_more_queries_for_more_clients(cast, desk):
    def queries_after_connecting(person):
        Program().connect(person)
        with CaptureQueriesContext(connection) as made:
            console.get("/admin/clients/")
        return len(made)

    console = cast.admin.console
    assert queries_after_connecting(cast.requester) == queries_after_connecting(cast.reviewer)


def test_what_has_run_out_is_refused_swept_and_can_be_erased(cast, connected, web):
    living = Program(connected.host, client_name="Living").connect(cast.requester)
    living.refresh(), living.code(cast.requester)
    Grant.objects.update(expires=ago(seconds=1))
    Key.objects.filter(label="Desk").update(expires_at=ago(seconds=1))
    assert web.post(connected.token, PING).status == 401
    assert error_of(connected.refresh()) == (400, "invalid_grant")
    Registration.objects.update(updated=ago(days=366))
    Registration.objects.filter(name="Desk").update(connected_at=ago(days=366))

    tokens.prune()
    left = [it.objects.count() for it in (Grant, AccessToken, RefreshToken, Registration)]
    assert left == [0, 1, 2, 1]

    erase(person_id=cast.requester.holder.id)
    assert tables_holding("Desk (") == set()
    assert sorted(Key.objects.exclude(requester=None).values_list("label", flat=True)) == [
        "",
        "Living",
    ]
    assert web.post(living.token, PING).status == 200


def test_a_restore_forgets_tokens_and_withdraws_again(cast, desk, connected, web):
    doubt_open_work(actor=OPERATOR)
    assert web.post(connected.token, PING).status == 401

    def lose(event_type):
        """Note the newest such event as one that this database lacks."""
        withdrawals.note([Event.objects.filter(type=event_type).latest("number").number])
        noted = Withdrawal(**json.loads(withdrawals.path().read_text()) | {"id": "evt_lost"})
        withdrawals.path().write_text(json.dumps(vars(noted)))

    assert "client.revoked" in withdrawals.TYPES
    revoking(cast.requester), lose("client.revoked")
    Key.objects.update(revoked_at=None)
    assert (withdraw_again(withdrawals.path(), actor=OPERATOR), connected_clients().count()) == (
        1,
        0,
    )

    withdrawals.path().unlink()
    define(changed(DESK, oauth=False)), lose("agent.saved"), define(DESK)
    withdraw_again(withdrawals.path(), actor=OPERATOR)
    assert Agent.objects.get(name="desk").definition.oauth is False


def test_it_cannot_ask_for_a_call_that_it_could_never_claim(connected, web):
    define(changed(ISSUE_REFUND, action={"caller": {}}))

    assert ending(web.call(connected.token, "issue_refund", REFUND)) == ("failed", "forbidden")
