"""`null` for an optional argument means left out, unless the schema allows null."""

import pytest

from skills.calls.models import Call
from skills.catalog.definitions.nulls import without_nulls
from skills.runs import loop
from tests.support.calls import PAY, deliver, draft, propose, refunds_with
from tests.support.library import DISCARD_DRAFT, ISSUE_REFUND, REFUND, changed, define
from tests.support.servers import calls

TEXT, NULL = {"type": "string"}, {"type": "null"}
LINE = {"type": "object", "properties": {"sku": TEXT, "note": TEXT}, "required": ["sku"]}
GIVEN, CLEARED = {"sku": "a", "note": None}, {"sku": "a"}
DEFINITIONS = {
    "line": LINE,
    "text": TEXT,
    "maybe": {"type": ["string", "null"]},
    "tree": {"type": "object", "properties": {"note": TEXT, "child": {"$ref": "#/$defs/tree"}}},
    "loop": {"$ref": "#/$defs/loop"},
}


def cleared(field, value, **more):
    schema = {"properties": {"it": field}, "$defs": DEFINITIONS, **more}
    return without_nulls(schema, {"it": value})


@pytest.mark.parametrize(
    "field",
    [
        TEXT,
        LINE,
        {"enum": ["a"]},
        {"$ref": "#/$defs/text"},
        {"type": ["string", "null"], "const": "a"},
    ],
)
def test_a_null_that_the_field_cannot_take_is_left_out(field):
    assert cleared(field, None) == {}


@pytest.mark.parametrize(
    "field",
    [{}, True, {"enum": ["a", None]}, {"anyOf": [TEXT, NULL]}, {"$ref": "#/$defs/maybe"}],
)
def test_a_null_that_the_field_can_take_is_kept(field):
    assert cleared(field, None) == {"it": None}


@pytest.mark.parametrize(
    ("field", "value", "left"),
    [
        (LINE, GIVEN, CLEARED),
        ({"$ref": "#/$defs/line"}, GIVEN, CLEARED),
        ({"anyOf": [LINE, NULL]}, GIVEN, CLEARED),
        ({"allOf": [LINE, {"properties": {"note": {"maxLength": 9}}}]}, GIVEN, CLEARED),
        ({"items": LINE}, [GIVEN, None, GIVEN], [CLEARED, None, CLEARED]),
        ({"prefixItems": [{}], "items": LINE}, [GIVEN, GIVEN], [GIVEN, CLEARED]),
        ({"additionalProperties": LINE}, {"a": GIVEN, "b": None}, {"a": CLEARED, "b": None}),
        ({"$ref": "#/$defs/tree"}, {"child": {"note": None, "child": None}}, {"child": {}}),
        ({"oneOf": [LINE, {"properties": {"note": NULL}}]}, GIVEN, GIVEN),
        ({"type": "object"}, GIVEN, GIVEN),
        (LINE, {"sku": None, "other": None}, {"sku": None, "other": None}),
        ({"$ref": "#/$defs/loop"}, None, None),
    ],
)
def test_nested_objects_are_read_the_same_way(field, value, left):
    assert cleared(field, value) == {"it": left}


def test_a_required_field_is_optional_only_if_it_has_a_default():
    assert cleared(TEXT, None, required=["it"]) == {"it": None}
    assert cleared(TEXT | {"default": "a"}, None, required=["it"]) == {}


def test_the_card_the_duplicates_and_the_backend_see_the_same_arguments(cast, backend):
    call = propose(cast, reason=None, card=None)

    assert propose(cast)["call_id"] == call["call_id"]
    stored = Call.objects.get(pk=call["call_id"])
    assert (stored.arguments, stored.defaulted) == (REFUND | {"reason": "other"}, ["reason"])
    card = cast.reviewer.get(f"approvals/{call['approval_id']}").json()["card"]
    assert [row["label"] for row in card["rows"]] == ["Order", "Amount", "Reason"]
    cast.reviewer.decide(call)
    assert deliver(cast, call)["status"] == "success"
    assert [it.json for it in backend.got(PAY)] == [stored.arguments]


def test_a_null_for_a_required_or_unknown_argument_is_refused(cast):
    assert "amount must be of type number" in propose(cast, amount=None)["message"]
    assert "tip is not a known field" in propose(cast, tip=None)["message"]


def test_an_allowed_null_reaches_the_backend(cast, backend):
    parameters = changed(ISSUE_REFUND)["parameters"]
    parameters["properties"]["memo"] = {"type": ["string", "null"], "default": "none given"}
    define(changed(ISSUE_REFUND, parameters=parameters))

    cast.reviewer.decide(call := propose(cast, memo=None))
    deliver(cast, call)

    assert backend.got(PAY)[0].json == REFUND | {"reason": "other", "memo": None}


def test_a_models_null_is_left_out(cast, model):
    model.will(calls(("issue_refund", REFUND | {"card": None})))

    loop.advance(cast.requester.ask("Refund it")["id"])

    assert Call.objects.values_list("state", "arguments").get() == (
        "waiting",
        REFUND | {"reason": "other"},
    )


def test_a_preview_that_is_given_a_null_is_shown_and_read_once(cast, backend):
    look = changed(ISSUE_REFUND, name="look", risk="low", approval=None, returns=None, errors=None)
    look["action"] = {"http": {"connection": "shop", "method": "GET", "path": "/orders"}}
    define(look)
    backend.on("GET /orders", {"paid": 100})
    refunds_with(preview={"skill": "look", "with": REFUND | {"reason": "${null}"}})

    call = propose(cast)
    cards = [cast.reviewer.get(f"approvals/{call['approval_id']}").json()["card"] for _ in "12"]

    assert [it.query["reason"] for it in backend.got("GET /orders")] == [["other"]]
    assert "Paid" in str(cards[1]["facts"])


def test_a_backends_null_does_not_widen_an_undo(cast, backend):
    everything = {"connection": "shop", "method": "DELETE", "path": "/drafts"}
    define(changed(DISCARD_DRAFT, parameters__required=[], action={"http": everything}))
    backend.on("POST /drafts", {"id": None})

    undone = cast.reviewer.post(f"calls/{draft(cast).json()['call_id']}/undo").json()

    assert (undone["code"], backend.got("DELETE /drafts")) == ("invalid_arguments", [])
