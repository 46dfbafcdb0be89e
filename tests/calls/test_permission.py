"""Who may call what, for whom, and who sees the call afterwards."""

import pytest

from skills.catalog.models import Agent
from tests.support.calls import EAST, alter, answer, draft, look, propose, refunds_with
from tests.support.cast import Caller, events
from tests.support.library import (
    LIST_REFUNDS,
    REFUND,
    SUPPORT,
    changed,
    connection,
    define,
)


@pytest.mark.parametrize(
    ("grants", "read", "write"),
    [
        ([], 403, 403),
        (["*"], 200, 403),
        (["domain:refunds"], 200, 403),
        (["domain:billing"], 403, 403),
        (["issue_refund"], 403, 202),
    ],
)
def test_wildcards_grant_reads_only_and_writes_are_named(cast, backend, grants, read, write):
    define(changed(SUPPORT, skills=grants))

    assert look(cast).status_code == read
    assert cast.agent.call("issue_refund", REFUND).status_code == write
    assert len(backend.received) == (read == 200)


def test_an_undo_skill_is_not_granted_on_its_own(cast):
    assert answer(cast.agent.call("discard_draft", {"id": 7})) == (403, "forbidden")


def test_a_pinned_grant_keeps_an_agent_on_its_version(cast):
    define(changed(SUPPORT, skills=["list_pending_refunds@1.0.0"]))
    define(changed(LIST_REFUNDS, description="Lists refunds."))
    newest = cast.author.get("skills/list_pending_refunds").json()["version"]

    assert look(cast).json()["version"] == "1.0.0" != newest
    assert answer(look(cast, version=newest)) == (403, "forbidden")


def test_a_skill_that_is_absent_unpublished_or_lacks_the_version_is_unknown(cast):
    define(changed(LIST_REFUNDS, name="only_drafted"), publish=False)

    assert answer(cast.agent.call("no_such_skill", {})) == (404, "unknown_skill")
    assert answer(cast.agent.call("only_drafted", EAST)) == (404, "unknown_skill")
    assert answer(look(cast, version="9")) == (404, "unknown_skill")
    assert len(events("call.refused")) == 3


def test_allowed_groups_are_checked_against_the_person_the_call_is_for(cast):
    define(changed(LIST_REFUNDS, allowed_groups=["support"]))

    assert look(cast, on_behalf_of="requester").status_code == 200
    assert answer(look(cast, on_behalf_of="colleague")) == (403, "forbidden")
    assert answer(look(cast)) == (403, "forbidden")


def test_an_agent_names_only_active_people_in_its_acts_for_groups(cast):
    define(changed(SUPPORT, acts_for=["support"]))

    assert look(cast, on_behalf_of="requester").status_code == 200
    alter(cast.requester, is_active=False)
    for name in ("colleague", "nobody", "requester"):
        assert answer(look(cast, on_behalf_of=name)) == (403, "forbidden")


def test_only_an_agents_key_makes_calls(cast):
    assert answer(cast.admin.call("list_pending_refunds", EAST)) == (403, "forbidden")
    cast.agent.key += "x"
    assert answer(look(cast)) == (401, "unauthorized")


def test_a_low_risk_skill_is_refused_once_its_operation_counts_as_a_write(cast, backend):
    define(connection(backend, reads=["POST /refunds"]))
    define(changed(LIST_REFUNDS, action__http__method="POST"))
    assert look(cast).status_code == 200

    define(connection(backend))

    assert answer(look(cast)) == (403, "forbidden")
    assert len(backend.received) == 1


def test_a_call_is_seen_by_its_agent_requester_reviewers_and_auditors(cast):
    define(changed(SUPPORT, name="other"))
    cast.other_agent = Caller(Agent.objects.get(name="other"))
    route = f"calls/{propose(cast)['call_id']}"

    for name in ("agent", "requester", "reviewer", "auditor"):
        assert getattr(cast, name).get(route).status_code == 200, name
    for name in ("other_agent", "colleague", "outsider", "admin", "author"):
        assert answer(getattr(cast, name).get(route)) == (404, "not_found"), name


def test_reviewers_see_writes_but_not_other_peoples_reads(cast):
    read, write = look(cast).json(), draft(cast).json()

    assert cast.outsider.result(read)["code"] == "not_found"
    assert cast.outsider.result(write)["code"] == "ok"


def test_a_missing_reviewer_group_refuses_the_call(cast):
    refunds_with(approval__reviewers="treasury")

    result = propose(cast)

    assert (result["code"], result["approval_id"]) == ("forbidden", None)
    assert "treasury" in result["message"]


def test_a_paused_skill_takes_no_calls_until_it_is_resumed(cast, backend):
    cast.author.post("skills/list_pending_refunds/pause")
    assert answer(look(cast)) == (409, "paused")
    assert backend.received == []

    cast.author.post("skills/list_pending_refunds/resume")
    assert answer(look(cast)) == (200, "ok")
