"""Tool definitions, in forms that each provider takes. The gate still checks the whole schema."""

import pytest

from tests.support.calls import grant
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, changed

TEXT = {"type": "string"}
TREE = {"type": "object", "properties": {"below": {"$ref": "#/$defs/tree"}}}


def listed(cast, form, name):
    tools = [
        it.get("function", it) for it in cast.agent.get("tools", format=form).json()["results"]
    ]
    return next(it for it in tools if it["name"] == name)


def with_parameters(properties, **more):
    grant(changed(LIST_REFUNDS, name="odd", parameters={"properties": properties, **more}))


def test_each_form_has_its_providers_shape(cast):
    schema = ISSUE_REFUND["parameters"] | {"additionalProperties": False}
    usual = {
        "name": "issue_refund",
        "description": "Pays an order's money back.\nWaits for approval.",
    }
    assert listed(cast, "openai", "issue_refund") == usual | {"parameters": schema}
    assert listed(cast, "anthropic", "issue_refund") == usual | {"input_schema": schema}
    amount = {
        "type": "number",
        "maximum": 5000,
        "description": 'Must also fit: {"exclusiveMinimum":0}',
    }
    subset = changed(ISSUE_REFUND["parameters"], properties__amount=amount)
    assert listed(cast, "gemini", "issue_refund") == usual | {"parameters": subset}
    [found] = cast.agent.get("tools/search", q="money", format="gemini").json()["results"]
    assert found["tool"] == usual | {"parameters": subset}


@pytest.mark.parametrize(("form", "key"), [("openai", "parameters"), ("anthropic", "input_schema")])
def test_a_choice_at_the_top_is_put_in_words_and_still_enforced(cast, form, key):
    either = [{"required": ["id"]}, {"required": ["tags"]}]
    with_parameters({"id": TEXT, "tags": {"type": "array"}}, anyOf=either)
    assert listed(cast, form, "odd")[key] == {
        "type": "object",
        "properties": {"id": TEXT, "tags": {"type": "array", "items": {}}},
        "additionalProperties": False,
        "description": 'Must also fit: {"anyOf":[{"required":["id"]},{"required":["tags"]}]}',
    }
    assert cast.agent.call("odd", {}).json()["code"] == "invalid_arguments"


def test_gemini_gets_only_the_keywords_of_its_subset(cast):
    def also(kind, limits):
        return {"type": kind, "description": f"Must also fit: {limits}"}

    fields = {
        "maybe": ({"type": ["string", "null"]}, TEXT | {"nullable": True}),
        "optional": ({"anyOf": [TEXT, {"type": "null"}]}, TEXT | {"nullable": True}),
        "fixed": ({"const": "a"}, TEXT | {"enum": ["a"]}),
        "size": ({"type": "integer", "enum": [1, 2]}, also("integer", '{"enum":[1,2]}')),
        "blank": ({"enum": ["", "a"]}, also("string", '{"enum":["","a"]}')),
        "day": (TEXT | {"format": "date"}, also("string", '{"format":"date"}')),
        "moment": (TEXT | {"format": "date-time", "x-ui": 1}, TEXT | {"format": "date-time"}),
        "lines": (
            {"type": "array", "items": {"$ref": "#/$defs/line"}},
            {"type": "array", "items": {"type": "object", "properties": {"const": TEXT}}},
        ),
    }
    line = {"line": {"properties": {"const": TEXT}}}
    with_parameters({name: ours for name, (ours, _) in fields.items()}, **{"$defs": line})
    properties = listed(cast, "gemini", "odd")["parameters"]["properties"]
    assert properties == {name: theirs for name, (_, theirs) in fields.items()}


@pytest.mark.parametrize(
    "properties",
    [
        {"anything": {}},
        {"free": {"type": "object"}},
        {"either": {"type": ["string", "number"]}},
        {"order-id": TEXT},
        {"tree": {"$ref": "#/$defs/tree"}},
    ],
)
def test_a_shape_beyond_the_subset_goes_to_gemini_as_json_schema(cast, properties):
    with_parameters(properties, **{"$defs": {"tree": TREE}})
    tool = listed(cast, "gemini", "odd")
    assert "parameters" not in tool
    assert tool["parametersJsonSchema"]["properties"].keys() == properties.keys()


def test_gemini_gets_no_empty_object_for_a_skill_without_parameters(cast):
    with_parameters({})
    assert list(listed(cast, "gemini", "odd")) == ["name", "description"]


def test_a_skill_that_would_fail_the_whole_request_is_named_instead(cast):
    grant(changed(LIST_REFUNDS, name="3d", parameters={"properties": {"地区": TEXT}}))
    assert "left_out" not in cast.agent.get("tools").json()
    for form, reason in {"anthropic": "地区", "gemini": "start with a letter"}.items():
        body = cast.agent.get("tools", format=form).json()
        [left_out] = body["left_out"]
        assert (len(body["results"]), left_out["name"]) == (3, "3d")
        assert reason in left_out["reason"]
