"""What a schema may cost when it meets a caller's value."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from countersign import cpu_limits
from countersign.errors import Refused
from skills.catalog.definitions.contracts import Contract
from tests.support.calls import LOOK, PAY, answer, ending, look, pay, refunds_with
from tests.support.library import LIST_REFUNDS, changed, define

BACKTRACKS, ALMOST = "^(a|a)+$", "a" * 60 + "!"
BY_NAME = {"patternProperties": {BACKTRACKS: {}}}


def doubling(combination):
    steps = {f"d{at}": {combination: [{"$ref": f"#/$defs/d{at + 1}"}] * 2} for at in range(40)}
    return steps | {"d40": {"type": "string"}}


def taking(field, **more):
    define(changed(LIST_REFUNDS, parameters={"properties": {"it": field}, **more}))


def fits(schema, value):
    return not Contract(schema, "it").problems(value)


@pytest.mark.parametrize(
    ("field", "definitions", "value"),
    [
        ({"pattern": BACKTRACKS}, {}, ALMOST),
        ({"not": {"pattern": BACKTRACKS}}, {}, ALMOST),
        ({"pattern": r"\s+$"}, {}, " " * 300_000 + "!"),
        ({"propertyNames": {"pattern": BACKTRACKS}}, {}, {ALMOST: 1}),
        (BY_NAME, {}, {ALMOST: 1}),
        ({"additionalProperties": False, **BY_NAME}, {}, {ALMOST: 1}),
        ({"unevaluatedProperties": False, **BY_NAME}, {}, {ALMOST: 1}),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "pattern": BACKTRACKS}, {}, ALMOST),
        ({"$ref": "#/$defs/d0"}, doubling("allOf"), "text"),
        ({"$ref": "#/$defs/d0"}, doubling("anyOf"), 1),
    ],
    ids=lambda it: str(it)[:24],
)
def test_a_check_that_would_take_hours_refuses_the_call(
    cast, backend, short_limit, field, definitions, value
):
    taking(field, **{"$defs": definitions})
    response = cast.agent.call("list_pending_refunds", {"it": value})
    assert answer(response) == (422, "invalid_arguments")
    assert response.json()["message"] == "checking arguments against the schema takes too long."
    assert not backend.received


def test_a_reply_that_cannot_be_checked_fails_a_read_and_leaves_a_write_unknown(
    cast, backend, short_limit
):
    returns = {"properties": {"state": {"type": "string"}, "note": {"pattern": BACKTRACKS}}}
    define(changed(LIST_REFUNDS, returns=returns))
    refunds_with(returns=returns)
    for operation in (LOOK, PAY):
        backend.on(operation, {"state": "paid", "note": ALMOST})
    assert ending(look(cast).json()) == ("failed", "invalid_output")
    assert ending(pay(cast)) == ("unknown", "outcome_unknown")


def test_a_large_value_earns_the_time_that_it_needs(monkeypatch):
    monkeypatch.setattr(cpu_limits, "SECONDS", 0)
    monkeypatch.setattr(cpu_limits, "VALUES_A_SECOND", 1000)
    assert fits({"items": {"type": "integer"}}, [1] * 10_000)


def test_many_objects_are_told_apart_without_comparing_each_pair():
    objects = [{"id": at, "paid": True} for at in range(20_000)]
    assert fits({"uniqueItems": True}, [*objects, {"id": 1, "paid": 1}])
    assert not fits({"uniqueItems": True}, [*objects, {"paid": True, "id": 1.0}])


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("regex", "a{2}", ["a" * 10_001, "(" * 5000, "a{99999999999999999999}"]),
        ("duration", "P1D", ["P" + "1" * 10_000 + "D", "P1e999999999D"]),
        ("uri-template", "/{a}", ["{a}" * 4000]),
    ],
    ids=["regex", "duration", "uri-template"],
)
def test_a_format_with_a_slow_parser_takes_only_short_text(name, good, bad):
    assert [it for it in (good, *bad) if fits({"format": name}, it)] == [good]


@pytest.mark.parametrize(
    "pattern",
    [
        *("((a{1000}){1000}){1000}", "(" * 30 + "a" + "+)" * 30, "a{99999999999999999999}"),
        "(?x) # [\n ((a {1000}) {1000}) {1000} # ]",
    ],
)
def test_a_pattern_too_large_to_compile_cannot_be_saved(cast, pattern):
    with pytest.raises(Refused, match="repeats more than 100000 characters"):
        taking({"pattern": pattern})


def test_money_stays_exact_below_a_schema_keyword():
    price = {"$schema": "http://json-schema.org/draft-07/schema#", "multipleOf": 0.01}
    assert fits({"items": price}, [19.99])


NAMES = st.sampled_from(["a", "b", "ab"])
SCHEMAS = st.recursive(
    st.sampled_from(
        [True, False, {}, {"type": "integer"}, {"required": ["a"]}, {"$ref": "#/$defs/b"}]
    ),
    lambda inner: st.lists(
        st.tuples(
            st.sampled_from(["properties", "patternProperties", "dependentSchemas"]),
            st.dictionaries(NAMES, inner, max_size=2),
        )
        | st.tuples(
            st.sampled_from(["allOf", "anyOf", "oneOf"]), st.lists(inner, min_size=1, max_size=2)
        )
        | st.tuples(
            st.sampled_from(
                ["additionalProperties", "unevaluatedProperties", "if", "then", "else"]
            ),
            inner,
        ),
        max_size=3,
    ).map(dict),
    max_leaves=8,
)


@settings(max_examples=100)
@given(SCHEMAS)
def test_the_same_fields_are_allowed_as_by_the_librarys_own_validator(part):
    definitions = {"$defs": {"b": {"properties": {"b": {}}}}}
    for schema in ({"allOf": [part]}, {"allOf": [part], "unevaluatedProperties": False}):
        for value in ({}, {"a": 1}, {"b": "x"}, {"a": "x", "b": 1}, {"ab": 1}, {"a": 1, "c": 1}):
            expected = Draft202012Validator(schema | definitions).is_valid(value)
            assert fits(schema | definitions, value) == expected
