"""Skills, tools, pausing and grants, as callers meet them."""

import pytest
from django.test import Client

from tests.support.cast import events
from tests.support.library import (
    ISSUE_REFUND,
    LIST_REFUNDS,
    REFUND,
    SUPPORT,
    changed,
    connection,
    define,
)

EAST = {"region": "华东"}


def names(caller):
    return [skill["name"] for skill in caller.get("skills").json()["results"]]


def tools(cast):
    results = cast.agent.get("tools", format="openai").json()["results"]
    return {tool["function"]["name"]: tool["function"] for tool in results}


def test_agents_see_their_own_skills_and_only_staff_see_drafts(cast):
    define(changed(LIST_REFUNDS, name="unpublished"), publish=False)
    assert names(cast.agent) == ["draft_reply", "issue_refund", "list_pending_refunds"]
    assert names(cast.requester) == ["discard_draft", *names(cast.agent)]
    assert names(cast.author) == [*names(cast.requester), "unpublished"]
    assert cast.agent.get("skills/discard_draft").status_code == 404
    assert Client().get("/api/v1/skills").status_code == 401


def test_a_skill_shows_its_live_contract_and_its_versions(cast):
    define(changed(ISSUE_REFUND, description="Live."))
    define(changed(ISSUE_REFUND, description="Draft."), publish=False)
    skill = cast.author.get("skills/issue_refund").json()
    assert (skill["description"], skill["risk"]) == ("Live.", "high")
    assert (skill["version"], skill["versions"]) == ("1.0.1", ["1.0.0", "1.0.1"])
    assert skill["parameters"] == {**ISSUE_REFUND["parameters"], "additionalProperties": False}


def test_the_list_is_paged(cast):
    page = cast.author.get("skills", limit=3).json()
    last = cast.author.get(page["next"].partition("/api/v1/")[2]).json()
    assert (len(page["results"]), len(last["results"]), last["next"]) == (3, 1, None)


def test_a_tool_carries_the_guidance_but_no_sensitive_sample(cast):
    sample = {"user_input": "Refund to 6222021234", "params": {**REFUND, "card": "6222021234"}}
    define(changed(ISSUE_REFUND, use_when="Asked.", avoid_when="Not asked.", samples=[sample]))
    assert tools(cast)["issue_refund"]["description"].splitlines()[1:] == [
        "Use when: Asked.",
        "Do not use when: Not asked.",
        "Example: Refund to •••",
        "Waits for approval.",
    ]
    assert cast.author.get("tools").status_code == 403
    assert cast.agent.get("tools", format="other").status_code == 400


def test_authors_and_administrators_pause_and_resume(cast):
    route = "skills/list_pending_refunds"
    refused = [cast.agent, cast.reviewer, cast.auditor, cast.requester]
    assert {it.post(f"{route}/pause").status_code for it in refused} == {403}
    assert cast.author.post("skills/nothing/pause").status_code == 404

    assert [cast.author.post(f"{route}/pause").json()["paused"] for _ in range(2)] == [True, True]
    define(changed(LIST_REFUNDS, description="Publishing does not resume it."))
    assert cast.agent.call("list_pending_refunds", EAST).json()["code"] == "paused"
    assert "list_pending_refunds" not in tools(cast)

    cast.admin.post(f"{route}/resume")
    assert cast.agent.call("list_pending_refunds", EAST).json()["code"] == "ok"
    assert [it["actor"]["name"] for it in events("skill.paused")] == ["author"]


@pytest.mark.parametrize(
    ("grant", "granted"),
    [
        ("*", ["list_pending_refunds", "search"]),
        ("domain:refunds", ["list_pending_refunds"]),
        ("domain:other", []),
    ],
)
def test_a_wide_grant_gives_reads_only(cast, backend, grant, granted):
    search = changed(LIST_REFUNDS, name="search", domain="", action__http__method="POST")
    define(connection(backend, reads=["POST /refunds?dry=1"]), changed(SUPPORT, skills=[grant]))
    define(changed(search, action__http__path="/refunds?dry=1"))
    assert names(cast.agent) == list(tools(cast)) == granted
    assert cast.agent.call("issue_refund", REFUND).json()["code"] == "forbidden"


@pytest.mark.parametrize(("pin", "version"), [("", "2.0.0"), ("@1", "1.0.1"), ("@1.0.0", "1.0.0")])
def test_a_pin_holds_an_agent_to_the_newest_version_that_it_covers(cast, pin, version):
    define(changed(LIST_REFUNDS, description="Lists."))
    define(changed(LIST_REFUNDS, parameters__properties__region__enum=["华东"]))
    define(changed(SUPPORT, skills=[f"list_pending_refunds{pin}", "*"]))

    assert cast.agent.get("skills/list_pending_refunds").json()["version"] == version
    assert cast.agent.call("list_pending_refunds", EAST).json()["version"] == version
    newest = cast.agent.call("list_pending_refunds", EAST, version="2.0.0").json()
    assert newest["code"] == ("forbidden" if pin else "ok")
