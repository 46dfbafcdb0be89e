"""Weakening a safeguard takes a second person, by whatever road."""

import importlib
from typing import get_args

import pytest
from django.db import connection as database

from audit import index
from audit.models import SearchEntry
from audit.search import Query, search
from skills.catalog.definitions.parser import parse_document
from skills.catalog.definitions.parts import Part
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import pending_request
from skills.catalog.releases.safeguards import JUDGES, SECTIONS, concerns
from tests.support.authoring import press, publish, request_of, save, skill_of
from tests.support.calls import (
    BY_ORDER,
    FIND_REFUND,
    PAY,
    answer,
    approved,
    deliver,
    ending,
    grant,
    propose,
    refunds_with,
    whole_log,
)
from tests.support.cast import events
from tests.support.forms import admin_url
from tests.support.library import (
    ISSUE_REFUND,
    LIST_REFUNDS,
    REFUND,
    SUPPORT,
    changed,
    connection,
    define,
)
from tests.support.workflows import read, start, workflow

CAP = {"require": "args.amount <= 100", "message": "Too much."}
CAPPED = changed(ISSUE_REFUND, rules=[CAP])
STAFF = {
    "kind": "skill",
    "name": "staff",
    "description": "Lists staff.",
    "risk": "low",
    "parameters": {
        "properties": {
            "team": {"type": "string", "enum": ["a", "b"], "pattern": "^[a-z]$"},
            "most": {"type": "integer", "maximum": 50},
        },
        "required": ["team"],
    },
    "returns": {"properties": {"names": {"type": "array"}}, "required": ["names"]},
    "rules": [{"require": "!has(args.most) || args.most <= 20", "message": "Fewer."}],
    "action": {
        "http": {"connection": "shop", "method": "GET", "path": "/public"}
        | {"success_when": "status == 200"}
    },
}
TEAM, MOST = "parameters__properties__team__", "parameters__properties__most__"


def keys_of(shape, at=""):
    for name, field in shape.model_fields.items():
        yield at + name
        if at + name in SECTIONS:
            kinds = get_args(field.annotation) or [field.annotation]
            [inner] = [it for it in kinds if issubclass(it, Part)]
            yield from keys_of(inner, f"{at}{name}.")


def test_every_key_of_a_skill_is_classified():
    assert set(keys_of(SkillDefinition)) - {"approval", "action"} == JUDGES.keys()


def test_a_key_that_is_not_classified_cannot_change_unreviewed(monkeypatch):
    monkeypatch.delitem(JUDGES, "title")
    assert concerns(parse_document(STAFF), parse_document(changed(STAFF, title="Staff")))


def test_only_wording_and_plain_tightenings_of_a_read_are_harmless():
    harmless = [
        {"description": "Reworded.", "title": "Staff", "usage_notes": "Be brief."},
        {f"{TEAM}description": "Which team.", f"{TEAM}enum": ["a"]},
        {f"{MOST}maximum": 10, f"{MOST}minimum": 1},
        {"parameters__required": ["team", "most"]},
        {"rules": [{"require": "!has(args.most) || args.most < 5", "message": "Few."}]},
        {"sensitive": ["names"], "rate_limit": {"calls": 1, "per": "1h"}, "risk": "high"},
        {"action__http__query": {"team": "${args.team}", "most": "${args.most}"}},
    ]
    harmful = [
        {"action__http__path": "/salaries"},
        {"action__http__path": "/public?with=salaries"},
        {"action__http__query": {"team": "${args.team}", "most": "${args.most * 10}"}},
        {"action__http__headers": {"X-Role": "admin"}},
        {"action__http__success_when": ""},
        {"action__http__reply": "text"},
        {f"{TEAM}enum": ["a", "b", "c"]},
        {f"{TEAM}pattern": "."},
        {f"{TEAM}default": "a"},
        {f"{MOST}maximum": 51},
        {f"{MOST}type": "number"},
        {"parameters__required": []},
        {"parameters__properties__fields": {"type": "string"}},
        {"returns": None},
        {"errors": {"busy": "Busy."}},
        {"rules": [{"require": "!has(args.most) || args.most <= 21", "message": "Fewer."}]},
        {"rules": [{"require": "true || args.most <= 20", "message": "Fewer."}]},
        {"undo": {"skill": "draft_reply"}},
    ]

    def is_harmless(change):
        return not concerns(parse_document(STAFF), parse_document(changed(STAFF, **change)))

    assert [it for it in (*harmless, *harmful) if is_harmless(it)] == harmless


def test_another_path_waits_for_a_reviewer_even_as_a_trial(cast):
    define(STAFF)
    page = publish(cast.author, changed(STAFF, action__http__path="/salaries"), percent="1")

    assert "Waiting for a reviewer" in page.text
    assert skill_of(STAFF).versions.count() == 1


@pytest.mark.parametrize("role", ["preview", "check"])
def test_a_read_that_a_write_relies_on_is_judged_by_the_writes_reviewers(role, cast):
    refunds_with(**{role: BY_ORDER})
    assert "Published" in publish(cast.author, changed(FIND_REFUND, title="Find")).text

    publish(cast.author, changed(FIND_REFUND, rate_limit={"calls": 1, "per": "1d"}))

    assert cast.outsider.decide(request_of(FIND_REFUND)).status_code == 403
    cast.reviewer.decide(request_of(FIND_REFUND))
    assert skill_of(FIND_REFUND).live.number == "1.0.2"


def test_each_group_that_relies_on_a_read_agrees_in_turn(cast):
    refunds_with(preview=BY_ORDER)
    define(changed(ISSUE_REFUND, name="settle", approval__reviewers="legal", preview=BY_ORDER))
    publish(cast.author, changed(FIND_REFUND, action__http__path="/quotes/{order_id}"))

    for person in (cast.reviewer, cast.outsider, cast.reviewer):
        if pending_request(skill_of(FIND_REFUND)):
            assert skill_of(FIND_REFUND).live.number == "1.0.0"
            person.decide(request_of(FIND_REFUND))

    assert (skill_of(FIND_REFUND).live.number, len(events("approval.voted"))) == ("1.0.1", 2)


def test_a_new_read_that_copies_a_guarded_one_or_lends_a_write_needs_a_reviewer(cast):
    define(changed(STAFF, allowed_groups=["finance"]))
    lender = read("lender") | {"undo": {"skill": "draft_reply", "with": {"text": "x"}}}

    for definition in (changed(STAFF, name="copy"), lender):
        assert "Waiting for a reviewer" in publish(cast.author, definition).text
    assert "Published" in publish(cast.author, read("plain")).text


@pytest.mark.parametrize(
    ("http", "is_reviewed"),
    [
        ({"path": "/hr;v=1/Salaries;x"}, True),
        ({"path": "/hr/salaries.json"}, True),
        ({"path": "/{team}", "allow_separators": ["team"]}, True),
        ({"path": "/{team}"}, False),
        ({"path": "/docs/{team}", "allow_separators": ["team"]}, False),
        ({"path": "/hr/salaries.bands"}, False),
    ],
)
def test_another_spelling_of_a_guarded_path_needs_a_reviewer(cast, http, is_reviewed):
    define(changed(STAFF, risk="high", action__http__path="/hr/salaries"))
    copy = changed(STAFF, name="copy", parameters__required=["team"])
    copy["action"]["http"] |= http

    page = publish(cast.author, copy).text

    assert ("Waiting for a reviewer" if is_reviewed else "Published") in page


def test_a_rollback_past_a_cap_waits_for_a_reviewer_and_is_an_exception(cast):
    define(CAPPED)

    assert "A reviewer has been asked" in press(cast.author, CAPPED, "1.0.1", "roll_back")
    assert propose(cast, amount=400)["code"] == "rule_violated"
    request = request_of(CAPPED)
    card = cast.reviewer.console.get(f"/admin/queue/{request['approval_id']}/").text
    assert "A rule is removed" in card
    assert cast.outsider.decide(request).status_code == 403
    cast.reviewer.decide(request)

    assert propose(cast, amount=400)["status"] == "needs_confirmation"
    [listed] = search(Query(exception="weakened")).events
    assert (listed.type, listed.facts["actor"]["name"]) == ("version.rolled_back", "reviewer")


def test_nobody_approves_their_own_rollback_except_in_solo_mode(both, settings):
    define(CAPPED)
    press(both, CAPPED, "1.0.1", "roll_back")
    assert both.decide(request_of(CAPPED)).status_code == 403

    settings.SOLO = True
    both.decide(request_of(CAPPED))

    assert [len(search(Query(exception=it)).events) for it in ("weakened", "self_approval")] == [
        1,
        1,
    ]


def test_a_rollback_that_was_indexed_as_no_exception_becomes_one_on_upgrading(cast):
    define(CAPPED)
    press(cast.author, CAPPED, "1.0.1", "roll_back")
    cast.reviewer.decide(request_of(CAPPED))
    index.index_backlog()
    SearchEntry.objects.update(facets=[])
    assert not search(Query(exception="weakened")).events

    with database.cursor() as cursor:
        cursor.execute(importlib.import_module("audit.migrations.0005_more_exceptions").AGAIN)

    assert len(search(Query(exception="weakened")).events) == 1


def test_one_author_cannot_end_or_starve_a_stricter_trial(cast):
    define(STAFF)
    publish(cast.author, changed(STAFF, **{f"{MOST}maximum": 10}), percent="90")

    assert "needs a reviewer" in press(cast.author, STAFF, "2.0.0", "share", percent="1")
    assert "Waiting for a reviewer" in publish(cast.author, changed(STAFF, title="Staff")).text
    assert "A reviewer has been asked" in press(cast.author, STAFF, "2.0.0", "roll_back")
    assert skill_of(STAFF).candidate_percent == 90

    cast.reviewer.decide(request_of(STAFF))
    assert skill_of(STAFF).candidate is None


def test_a_forced_publish_that_loses_a_rule_is_an_exception(cast):
    define(CAPPED)
    assert not search(Query(exception="weakened")).events
    define(ISSUE_REFUND)
    assert [it.facts["version"] for it in search(Query(exception="weakened")).events] == ["1.0.2"]


@pytest.mark.parametrize(
    "tightened",
    [
        {"parameters__properties__amount__maximum": 50},
        {"sensitive": ["card", "order_id"]},
        {"action__http__success_when": "result.state == 'paid' && status == 200"},
        {"action__http__connection": "other"},
        {"approval__quorum": 2, "approval__tiers": []},
    ],
)
def test_a_callers_version_escapes_nothing_but_an_administrators_pin_does(tightened, cast, backend):
    define(connection(backend, name="other"), changed(ISSUE_REFUND, **tightened))

    assert answer(cast.agent.call("issue_refund", REFUND, version="1.0.0")) == (403, "forbidden")
    assert ("A-1001" in whole_log()) == ("sensitive" not in tightened)

    define(changed(SUPPORT, skills=["issue_refund@1.0.0"]))
    assert cast.agent.call("issue_refund", REFUND).json()["status"] == "needs_confirmation"


def test_a_version_from_before_a_rename_stays_callable(cast, backend):
    def finding(name):
        return changed(
            FIND_REFUND,
            parameters={"properties": {name: {"type": "string"}}, "required": [name]},
            rules=[{"require": f"args.{name} != ''", "message": "Name one."}],
            sensitive=[name],
            action__http__path=f"/refunds/{{{name}}}",
        )

    backend.on("GET /refunds/A-1", {"state": "paid"})
    grant(finding("order_id"))
    define(finding("order_no"))

    result = cast.agent.call("find_refund", {"order_id": "A-1"}, version="1").json()
    assert (result["status"], result["version"]) == ("success", "1.0.0")


def test_a_caller_cannot_name_a_version_that_was_rolled_back(cast):
    define(changed(ISSUE_REFUND, title="New"))
    press(cast.author, ISSUE_REFUND, "1.0.1", "roll_back")

    refused = cast.agent.call("issue_refund", REFUND, version="1.0.1")

    assert (refused.status_code, "rolled back" in refused.json()["message"]) == (403, True)


@pytest.mark.parametrize(
    ("tightened", "code"),
    [
        ({"parameters__properties__amount__maximum": 100}, "forbidden"),
        ({"rules": [CAP]}, "rule_violated"),
        ({"approval__tiers": [{"when": "args.amount > 100", "quorum": 2}]}, "forbidden"),
    ],
)
def test_a_waiting_call_must_fit_what_was_tightened_meanwhile(tightened, code, cast, backend):
    small, large = approved(cast, amount=100), approved(cast, order_id="A-2", amount=400)
    define(changed(ISSUE_REFUND, **tightened))

    assert ending(deliver(cast, large)) == ("failed", code)
    assert ending(deliver(cast, small)) == ("success", "ok")
    assert [it.json["amount"] for it in backend.got(PAY)] == [100]


@pytest.mark.parametrize(("most", "status"), [(5, "success"), (15, "failed")])
def test_a_workflows_pin_keeps_working_only_within_the_live_limits(most, status, cast, backend):
    backend.on("GET /public", {"names": []})
    define(STAFF)
    define(workflow({"id": "list", "skill": "staff", "with": {"team": "a", "most": most}}))
    define(changed(STAFF, **{f"{MOST}maximum": 10}))

    assert start(cast)["status"] == status
    assert len(backend.received) == (status == "success")


def test_a_try_sends_no_read_that_is_guarded_more_than_its_draft(cast, backend):
    def is_sent(draft):
        before, url = (
            len(backend.received),
            admin_url("catalog_skill_try", save(cast.author, draft)),
        )
        page = cast.author.console.post(url, {"do": "arguments", "argument-team": "a"})
        assert page.status_code == 200
        return len(backend.received) > before

    backend.on("GET /public", {"names": []})
    assert is_sent(STAFF)
    assert not is_sent(changed(STAFF, risk="high"))
    for guard in ({"risk": "high"}, {"allowed_groups": ["finance"]}):
        define(changed(STAFF, **guard))
        assert not is_sent(STAFF)
        assert not is_sent(changed(STAFF, name="copy"))


def test_a_closed_connection_lets_an_author_pause_and_nothing_else(cast, backend):
    define(changed(LIST_REFUNDS, title="Second"), connection(backend, author_groups=["hr"]))
    skill = skill_of(LIST_REFUNDS)

    assert cast.author.post(f"skills/{skill.name}/pause").status_code == 200
    assert answer(cast.author.post(f"skills/{skill.name}/resume")) == (403, "forbidden")
    cast.author.console.post(admin_url("catalog_skill_resume", skill))
    chosen = {"action": "resume", "_selected_action": skill.pk, "index": 0}
    cast.author.console.post(admin_url("catalog_skill_changelist"), chosen)
    assert "Only members of hr" in press(cast.author, LIST_REFUNDS, "1.0.1", "roll_back")

    assert (skill_of(LIST_REFUNDS).paused, skill_of(LIST_REFUNDS).live) == (True, skill.live)
    assert cast.admin.post(f"skills/{skill.name}/resume").status_code == 200
