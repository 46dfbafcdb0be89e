"""What a caller is told about wrong arguments."""

import pytest

from skills.catalog.definitions.contracts import Contract, closed, with_defaults
from tests.support.library import ISSUE_REFUND


def problems(schema, value):
    return Contract(closed(schema), "arguments").problems(value)


def test_every_missing_or_wrong_field_is_named_with_what_it_allows():
    assert problems(ISSUE_REFUND["parameters"], {"reason": "lost", "card": 6222, "x": 1}) == [
        "reason must be one of damaged, late, other",
        "card must be of type string",
        "order_id is missing (it must be of type string)",
        "amount is missing (it must be of type number, must be more than 0, must be at most 5000)",
        "x is not a known field (the fields are: order_id, amount, reason, card)",
    ]


@pytest.mark.parametrize(
    ("field", "good", "bad", "message"),
    [
        ({"type": "number"}, 10**30, True, "a must be of type number"),
        ({"multipleOf": 0.01}, 19.99, 19.999, "a must be a multiple of 0.01"),
        ({"maxLength": 2}, "退款", "退款单", "a must have at most 2 characters"),
        ({"pattern": r"^[$]\$\d$"}, "$$1", "$$1\n", r"a must match the pattern ^[$]\$\d$"),
        ({"format": "date"}, "2026-02-28", "2026-02-30", "a must be a valid date (YYYY-MM-DD)"),
        ({"uniqueItems": True}, [1, 2], [1, 1], "a must not repeat an item"),
        (
            {"anyOf": [{"type": "string"}, {"type": "null"}]},
            *(None, 1, "a must be of type string, or a must be of type null"),
        ),
        (
            {"items": {"properties": {"sku": {}}}},
            *([{"sku": 1}], [{}, {"x": 1}], "a[1].x is not a known field (the fields are: sku)"),
        ),
        (
            {"dependentRequired": {"x": ["y"]}},
            *({"x": 1, "y": 1}, {"x": 1}, "a: 'y' is a dependency of 'x'"),
        ),
    ],
)
def test_each_limit_explains_itself(field, good, bad, message):
    schema = {"properties": {"a": field}}
    assert (problems(schema, {"a": good}), problems(schema, {"a": bad})) == ([], [message])


def test_undeclared_arguments_are_refused_whatever_the_schema_says():
    schema = {"additionalProperties": True, "allOf": [{}]}
    assert problems(schema, {"a": 1}) == ["a is not a known field (the fields are: none)"]


def test_defaults_are_filled_inside_lists_and_replace_no_given_value():
    line = {"properties": {"count": {"default": 1}}}
    schema = {"properties": {"lines": {"items": line}, "note": {"default": "x"}}}
    filled = with_defaults(schema, {"lines": [{}, {"count": 0}], "note": None})
    assert filled == {"lines": [{"count": 1}, {"count": 0}], "note": None}
