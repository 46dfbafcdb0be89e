"""A key's scope and expiry hold wherever the key is taken."""

from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts.keys import find_key, revoke_key
from accounts.models import Key
from audit.actors import OPERATOR
from skills.runs import loop
from tests.support.calls import EAST, PAY, answer, deliver, draft, ending, propose
from tests.support.cast import events, with_key
from tests.support.library import REFUND, SUPPORT, changed, define
from tests.support.servers import calls, says
from tests.support.workflows import LOOK, draft_step, work_off, workflow

ONLY_LISTING = pytest.mark.parametrize("scope", ["--reads-only", "--skill=list_pending_refunds"])


def names(response):
    return [it.get("function", it)["name"] for it in response.json()["results"]]


@ONLY_LISTING
def test_a_key_calls_lists_and_finds_only_within_its_scope(cast, scope):
    limited = with_key(cast.agent, scope)
    assert answer(limited.call("list_pending_refunds", EAST)) == (200, "ok")
    refused = limited.call("issue_refund", REFUND)
    assert answer(refused) == (403, "forbidden")
    assert (
        limited.result(refused.json())["message"] == "This key's scope does not cover issue_refund."
    )
    for route in ("skills", "tools", "tools/search"):
        assert names(limited.get(route)) == ["list_pending_refunds"]
        assert len(names(cast.agent.get(route))) == 3
    assert limited.get("skills/issue_refund").status_code == 404


@ONLY_LISTING
def test_another_keys_calls_are_seen_only_within_the_scope(cast, scope):
    limited = with_key(cast.agent, scope)
    read = cast.agent.call("list_pending_refunds", EAST).json()
    written = draft(cast, once="ticket").json()
    assert limited.result(read) == read
    assert limited.result(written)["code"] == "not_found"
    replayed = limited.call("draft_reply", {"text": "Sorry"}, once="ticket").json()
    assert (replayed["code"], replayed["data"]) == ("idempotency_mismatch", {})


def test_a_scope_grants_nothing_that_the_agent_has_lost(cast):
    limited = with_key(cast.agent, "--skill=issue_refund")
    define(changed(SUPPORT, skills=["list_pending_refunds"]))
    assert answer(limited.call("issue_refund", REFUND)) == (403, "forbidden")
    assert names(limited.get("tools")) == []


def test_a_scope_covers_a_workflows_steps_only_inside_it(cast):
    define(workflow(LOOK, draft_step("draft")), changed(SUPPORT, skills=["flow", "draft_reply"]))
    assert answer(with_key(cast.agent, "--reads-only").call("flow", {})) == (403, "forbidden")
    limited = with_key(cast.agent, "--skill=flow")
    call = limited.call("flow", {}).json()
    work_off()
    assert ending(limited.result(call)) == ("success", "ok")
    assert answer(limited.call("draft_reply", {"text": "Sorry"})) == (403, "forbidden")


@ONLY_LISTING
def test_a_run_stays_within_the_scope_whoever_carries_it_on(cast, model, scope):
    limited = with_key(cast.agent, scope)
    run = limited.ask("Draft a reply", on_behalf_of="requester")["id"]
    for turn, caller in enumerate([None, cast.requester, cast.agent]):
        model.will(calls(("draft_reply", {"text": f"Sorry {turn}"})), says("I could not."))
        if caller:
            assert caller.post(f"runs/{run}/reply", {"input": "Try again"}).status_code == 202
        loop.advance(run)
        assert [it["code"] for it in model.results] == ["forbidden"] * (turn + 1)
    offered = {it["function"]["name"] for it in model.prompts[-1]["tools"]}
    assert offered & set(SUPPORT["skills"]) == {"list_pending_refunds"}


@pytest.mark.parametrize(
    ("scope", "is_told", "writes"),
    [
        ("--label=whole", True, True),
        ("--reads-only", True, False),
        ("--skill=draft_reply", False, False),
    ],
)
def test_a_limited_key_writes_no_memory_and_one_for_some_skills_reads_none(
    cast, model, scope, is_told, writes
):
    memory = {"topic": "pet", "text": "A walrus", "priority": 2}
    cast.requester.console.post("/admin/memories/add/", memory)
    saving = ("remember", {"topic": "address", "text": "Lyon"})
    model.will(calls(saving, ("read_profile", {})), says("Done."))

    loop.advance(with_key(cast.agent, scope).ask("I live in Lyon", on_behalf_of="requester")["id"])

    assert ("walrus" in str(model.prompts)) == is_told
    assert ("remember" in [it["function"]["name"] for it in model.prompts[0]["tools"]]) == writes
    assert ("Lyon" in cast.requester.console.get("/admin/memories/").text) == writes


def test_a_revoked_keys_run_writes_no_memory(cast, model):
    run = cast.agent.ask("I live in Lyon", on_behalf_of="requester")
    revoke_key(find_key(cast.agent.key), actor=OPERATOR)
    model.will(calls(("remember", {"topic": "address", "text": "Lyon"})), says("Done."))

    loop.advance(run["id"])

    assert (model.results[0]["code"], events("memory.saved")) == ("forbidden", [])


def test_a_key_from_the_command_line_lasts_90_days_unless_told_otherwise(cast):
    usual, lasting = (find_key(with_key(cast.agent, *it).key) for it in ([], ["--expires=never"]))
    assert round((usual.expires_at - usual.created_at) / timedelta(days=1)) == 90
    assert lasting.expires_at is None


def test_administrators_are_told_before_a_key_expires(cast):
    key, now = find_key(with_key(cast.agent).key), timezone.now()
    with_key(cast.agent, "--expires=2h")
    assert "Replace keys" not in cast.admin.console.get("/admin/").text

    later = {"created_at": now - timedelta(days=80), "expires_at": now + timedelta(days=10)}
    Key.objects.filter(pk=key.pk).update(**later)
    assert "Replace keys" in cast.admin.console.get("/admin/").text


def test_a_limited_key_reaches_no_other_keys_run(cast):
    limited, body = with_key(cast.agent, "--reads-only"), {"agent": "support", "input": "Hello"}
    run = cast.agent.post("runs", body, once="ticket").json()["id"]
    assert limited.get(f"runs/{run}").status_code == 404
    assert limited.post(f"runs/{run}/cancel").status_code == 404
    assert answer(limited.post("runs", body, once="ticket")) == (422, "idempotency_mismatch")


def test_a_persons_key_for_reading_neither_decides_nor_undoes(cast):
    reader = with_key(cast.reviewer, "--reads-only")
    waiting, drafted = propose(cast), draft(cast).json()
    assert reader.result(waiting) == waiting
    attempts = [
        reader.decide(waiting),
        reader.post(f"calls/{drafted['call_id']}/undo"),
        reader.post("runs", {"agent": "support", "input": "Hello"}),
    ]
    assert {(it.status_code, it.json()["message"]) for it in attempts} == {
        (403, "This key can only read.")
    }
    assert answer(cast.reviewer.post(f"calls/{drafted['call_id']}/undo")) == (200, "ok")


def test_an_expired_key_is_refused_and_its_approved_call_is_not_sent(cast, backend):
    brief = with_key(cast.agent, "--expires=2h", "--label= Night  shift ")
    key = find_key(brief.key)
    assert round((key.expires_at - key.created_at) / timedelta(minutes=1)) == 120
    issued = events("key.issued")[-1]
    assert (issued["label"], issued["expires_at"]) == ("Night shift", key.expires_at.isoformat())
    cast.reviewer.decide(call := brief.call("issue_refund", REFUND).json())

    Key.objects.filter(pk=key.pk).update(expires_at=timezone.now())
    assert answer(brief.get("skills")) == (401, "unauthorized")
    assert deliver(cast, call)["message"] == "The key that asked for this call has expired."
    assert not backend.got(PAY)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--agent=support --skill=discard_draft", "published skills of support: discard_draft"),
        ("--agent=support --skill=issue_refund --reads-only", "reads of support: issue_refund"),
        ("--user=author --skill=issue_refund", "Only an agent's key"),
        ("--agent=support --expires=0d", "a number and a unit"),
        ("--agent=support --expires=", "a number and a unit"),
        ("--agent=support --label=\x07", "printable"),
    ],
)
def test_token_names_what_is_wrong_and_issues_nothing(cast, options, cause):
    before = Key.objects.count()
    with pytest.raises(CommandError, match=cause):
        call_command("token", *options.split())
    assert Key.objects.count() == before
