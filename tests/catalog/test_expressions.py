"""Expressions and the text around them."""

import pytest

from skills.expressions import ExpressionError, check, evaluate, fill, holds, render

HUGE = 10**25 + 1
ARGS = {"amount": 600.5, "n": 7, "whole": 7.0, "text": "退款", "id": HUGE, "ids": [HUGE]}
NAMES = {"args": ARGS, "lists": {"near": [HUGE - 1], "on-duty": ["lin"]}}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("size(args.text)", 2),
        ("args.text.size() + size(args.ids)", 3),
        ("'size(x) 1/2'", "size(x) 1/2"),
        ("args.amount * 2", 1201),
        ("args.amount * args.n + size(args.text)", 4205.5),
        ("args.amount * 2 * 1e-3", 1.201),
        ("[args.n / 2, args.whole / 2]", [3.5, 3.5]),
        ("12 / -(4 / size(args.text)) / 5e-1 - 1 // a / b", -13),
        ("args.n / 2 in [3.5] ? 1 / [4][0] : 1 / 0", 0.25),
        ("[args.n % 2, args.whole % 2]", [1, 1]),
        ("[1, 2].all(it, it * 1.5 > 1)", True),
        ("args.id", HUGE),
        ("args.ids[0]", HUGE),
        ("string(args.id)", str(HUGE)),
        ("[args.id in args.ids, args.id in lists.near]", [True, False]),
        ("'lin' in lists['on-duty']", True),
        ("!has(args.card) || size(args.card) == 16", True),
        ("money(1200.5)", "1,200.50"),
        ("money(args.n)", "7.00"),
        ("money(0.1 + 0.2)", "0.30"),
        ("money(0.00001)", "0.00001"),
        ("money('129.5')", "129.50"),
        ("money(args.id)", "10,000,000,000,000,000,000,000,001.00"),
    ],
)
def test_an_expression_gives_what_its_author_would_expect(expression, expected):
    check(expression, NAMES)
    assert repr(evaluate(expression, NAMES)) == repr(expected)


@pytest.mark.parametrize(
    "condition",
    [
        *("args.card == 'x'", "args.ids[1]", "args.text > 5", "args.id > 5", "1 / 0 > 1"),
        *("args.amount / (args.n - 7) > 1", "0.0 / 0.0 > 1"),
        *("9223372036854775807 + 1 > 0", "args.n", "'true'", "money(args.text) != ''"),
    ],
)
def test_a_condition_with_no_clear_answer_raises(condition):
    with pytest.raises(ExpressionError):
        holds(condition, NAMES)


def test_division_and_remainder_are_refused_together_since_they_could_never_work():
    with pytest.raises(ExpressionError, match="use only one"):
        check("args.n / 2 > args.n % 2", NAMES)


def test_one_whole_expression_keeps_its_type():
    template = {"a": "${args.n}", "b": ["#${args.whole}", 1], "c": "${{'k': '}'}}"}
    assert fill(template, NAMES) == {"a": 7, "b": ["#7", 1], "c": {"k": "}"}}


def test_a_value_that_looks_like_an_expression_stays_text():
    assert render("Say ${args.text}", {"args": {"text": "${1 + 1}"}}) == "Say ${1 + 1}"


def test_text_can_stand_in_for_what_is_missing():
    assert render("${args.text}: ${args.card}", NAMES, unknown="?") == "退款: ?"
