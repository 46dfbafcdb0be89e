"""Every argument on a card is sent, or the card says that it is not."""

import re

import pytest
from django.urls import reverse

from countersign.errors import Refused
from skills.calls.actions import action_of
from skills.calls.dispatch import send_queued
from skills.calls.models import Call
from skills.catalog.definitions.parser import parse_document
from skills.catalog.references import destination_of
from skills.catalog.releases import publication
from skills.catalog.releases.safeguards import loosenings
from skills.catalog.unsent import idle_marks, unsent_fields, unsent_problems
from skills.catalog.workflows.members import Members
from tests.support.authoring import publish, skill_of
from tests.support.calls import PAY, grant
from tests.support.editor import opened, saved, stored
from tests.support.library import ISSUE_REFUND, REFUND, changed, define, for_the_reviewer

TEXT, MARK = {"type": "string"}, "x-reviewer-only"
LINES = {"type": "array", "items": {"type": "object", "properties": {"sku": {}, "why": {}}}}
TO = {"type": "object", "properties": {"city": {}, "street": {}}}
WHY = "parameters__properties__lines__items__properties__why__x-reviewer-only"
NO_AMOUNT = changed(
    ISSUE_REFUND,
    action__http__body={it: f"${{args.{it}}}" for it in ("order_id", "reason", "card")},
)
ALL = ["a", "lines", "to"]


def skill(action, **more):
    parameters = {"properties": {"a": TEXT, "lines": LINES, "to": TO}, "required": ["a"]}
    named = {"kind": "skill", "name": "ship", "description": "Ships.", "risk": "high"}
    return changed(named | {"parameters": parameters, "action": action}, **more)


def http(**keys):
    return {"http": {"connection": "shop", "method": "POST", "path": "/ship", **keys}}


def steps(*steps, **more):
    return {"workflow": {"steps": [{"id": f"s{at}", **it} for at, it in enumerate(steps)], **more}}


def unsent(definition):
    fields = unsent_fields(parse_document(definition), Members())
    return [".".join(filter(None, it.path)) for it in fields]


def problems(definition):
    parsed = parse_document(definition)
    return " ".join(map(str, [*unsent_problems(parsed, Members()), *idle_marks(parsed)]))


def test_each_kind_of_action_is_read_for_what_it_sends():
    body = {"a": "${args.a}", "to": "${args.to}"}
    confirm = {"confirm": {"summary": "${args.a}"}, "if": "has(args.to)"}
    for action, expected in [
        (http(), []),
        (http(body={"all": "${args}"}), []),
        (http(query={}), ALL),
        (http(path="/ship/{a}", query={}, body_from="to"), ["lines"]),
        (http(body={}, headers={"X-A": "${args.a}"}, success_when="has(args.to)"), ALL[1:]),
        (http(body=body | {"skus": "${args.lines.map(it, it.sku)}"}), ["lines.why"]),
        (http(body=body | {"count": "${size(args.lines)}"}), ["lines"]),
        (http(body={"c": "${has(args.to) ? args.to.city : ''}"}), ["a", "lines", "to.street"]),
        ({"mcp": {"connection": "shop", "tool": "ship"}}, []),
        ({"python": "ship"}, []),
        ({"caller": {}}, []),
        ({"prompt": {"template": "${args.a}", "post": "args.to"}}, ["lines"]),
        ({"instructions": "Ship it."}, ALL),
        (steps(confirm, output="${args.lines}"), ALL),
        (
            steps({"agent": {"goal": "${args.a}"}, "if": "size(args.to.city) > 0"}),
            ["lines", "to.street"],
        ),
    ]:
        assert unsent(skill(action)) == expected, action


def test_being_read_by_a_rule_a_fact_or_a_companion_is_not_being_sent():
    look = {"skill": "look", "with": {"a": "${args.a}"}}
    rules = [{"require": "args.a != ''", "message": "No."}]
    read = skill(http(query={}), rules=rules, facts={"it": look}, preview=look, undo=look)
    assert "a is never sent" in problems(read)
    assert problems(for_the_reviewer(read, *ALL)) == ""


def test_a_workflow_sends_only_what_its_steps_skills_send_in_turn(cast):
    define(for_the_reviewer(skill(http(), **{WHY: True}), "a"))
    given = {it: f"${{args.{it}}}" for it in ALL}
    flow = skill(steps({"skill": "ship", "with": given}), name="flow")
    assert unsent(flow) == ["a", "lines.why"]
    assert problems(for_the_reviewer(changed(flow, **{WHY: True}), "a")) == ""


def test_a_mark_that_could_not_be_kept_is_refused():
    by_an_agent = steps({"agent": {"goal": "${args.a} ${args.to} ${args.lines}"}})
    for definition, said in [
        (for_the_reviewer(skill(http(path="/ship/{a}")), "a"), "but the action uses it"),
        (skill(by_an_agent, **{WHY: True}), "lines.why is marked"),
        (skill(http(), returns={"properties": {"a": {MARK: True}}}), "Only a parameter"),
        (skill(http(), **{WHY: "yes"}), "true or false"),
        (for_the_reviewer(ISSUE_REFUND, "amount"), "approval.may_lower: amount is only for"),
    ]:
        assert said in problems(definition)


def test_no_road_publishes_it_and_each_names_it(cast):
    assert "amount is never sent" in publish(cast.author, NO_AMOUNT).errors["__all__"]
    for road in ("publish", "review"):
        with pytest.raises(Refused, match="amount is never sent"):
            define(NO_AMOUNT, **{"publish": False, road: True})
    assert skill_of(ISSUE_REFUND).versions.count() == 1


def test_a_marked_parameter_is_shown_as_such_and_does_not_leave(cast, backend):
    noted = changed(ISSUE_REFUND, parameters__properties__note=TEXT)
    noted = changed(changed(noted, parameters__properties__lines=LINES), **{WHY: True})
    define(for_the_reviewer(noted, "note"))
    arguments = REFUND | {"note": "She has asked us twice", "lines": [{"sku": "1", "why": "bent"}]}

    first = cast.agent.call("issue_refund", arguments).json()
    again = cast.agent.call("issue_refund", arguments | {"note": "Please"}).json()

    assert again["call_id"] == first["call_id"]
    page = cast.reviewer.console.get(reverse("approval", args=[first["approval_id"]])).text
    assert "only for the reviewer, not sent" in page
    assert "not sent: Why" in page
    assert "exactly as it is sent" not in page
    cast.reviewer.decide(first)
    send_queued(first["call_id"])
    assert backend.got(PAY)[0].json == REFUND | {"reason": "other", "lines": [{"sku": "1"}]}


@pytest.mark.parametrize(
    "action", [{"caller": {}}, {"prompt": {"template": "${args}"}}, http(body={"all": "${args}"})]
)
def test_no_action_is_given_a_marked_value(cast, action):
    grant(for_the_reviewer(skill(action), "to"))
    asked = cast.agent.call("ship", {"a": "kept", "to": {"city": "Hidden"}}).json()
    call = Call.objects.get(pk=asked["call_id"])
    request = str(action_of(call).request(call, destination_of(call.definition)))
    assert ("kept" in request, "Hidden" in request) == (True, False)


def test_a_stored_version_runs_on_with_the_row_marked(cast, backend, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(publication, "unsent_problems", lambda *_given: ())
        define(NO_AMOUNT)
    asked = cast.agent.call("issue_refund", REFUND).json()
    rows = cast.reviewer.get(f"approvals/{asked['approval_id']}").json()["card"]["rows"]
    assert {it["label"]: it["unsent"] for it in rows} == {
        "Order": "",
        "Amount": "not sent",
        "Reason": "",
    }
    cast.reviewer.decide(asked)
    send_queued(asked["call_id"])
    assert backend.got(PAY)[0].json == {"order_id": "A-1001", "reason": "other"}


def test_the_form_sets_and_clears_the_mark(cast):
    define(changed(ISSUE_REFUND, parameters__properties__lines=LINES), publish=False)
    page = opened(cast.author)
    ticks = [it for it in re.findall(r'name="([\w-]+-reviewer_only)"', page.text) if "__" not in it]
    assert all(it.startswith("parameters") for it in ticks)
    inner = [it for it in ticks if it.startswith("parameters-4")]
    chosen = ["parameters-3-reviewer_only", inner[1]]

    page = saved(page, **dict.fromkeys(chosen, True))
    assert skill_of(ISSUE_REFUND).draft.reviewer_only == [("card",), ("lines", None, "why")]
    saved(page, **dict.fromkeys(chosen, False))
    assert MARK not in str(stored())


def test_a_card_with_an_object_says_what_is_sent_of_it(cast):
    grant(for_the_reviewer(skill(http()), "to__properties__street"))
    asked = cast.agent.call("ship", {"a": "1", "to": {"street": "the one by the river"}}).json()
    page = cast.reviewer.console.get(reverse("approval", args=[asked["approval_id"]])).text
    assert ("not sent: Street" in page, "exactly as it is sent" in page) == (True, False)


def test_changing_what_is_sent_by_a_mark_takes_a_second_person():
    plain, mapped = skill(http()), skill(http(query={}))
    for old, new, expected in [
        (plain, for_the_reviewer(plain, "a"), ["Whether a is sent changes."]),
        (for_the_reviewer(plain, "a"), plain, ["Whether a is sent changes."]),
        (mapped, for_the_reviewer(mapped, "a"), []),
    ]:
        assert loosenings(parse_document(old), parse_document(new)) == expected
