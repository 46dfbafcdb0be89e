"""What a rule or a template may cost."""

import pytest

from skills.expressions import ExpressionError, check, evaluate, render
from tests.support.calls import answer
from tests.support.library import LIST_REFUNDS, changed, define

CUBIC = "args.ids.all(a, args.ids.all(b, args.ids.all(c, a + b + c >= 0)))"


@pytest.mark.parametrize(
    "rule",
    [
        CUBIC,
        f"{CUBIC} || true",
        CUBIC.replace("all(", "exists_one(").replace(",", " // ,\n,"),
        CUBIC.replace("all", "exists").replace(">=", "/ 2 <"),
        "size(args.ids.map(a, args.ids.filter(b, args.ids.map(c, c > b, a) != []))) > 0",
    ],
)
def test_a_rule_that_would_take_hours_refuses_the_call(cast, backend, short_budget, rule):
    parameters = {"properties": {"ids": {"type": "array"}}}
    define(
        changed(LIST_REFUNDS, parameters=parameters, rules=[{"require": rule, "message": "No."}])
    )
    response = cast.agent.call("list_pending_refunds", {"ids": list(range(2000))})
    assert answer(response) == (422, "rule_violated")
    assert "it takes too long to work out" in response.json()["message"]
    assert not backend.received


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("[1, 2, 3].map(x, x > 1 ? x : 0)", [0, 2, 3]),
        ("[1, 2, 3].map(x, x > 1, x / 2)", [1, 1.5]),
        ("[[1], []].filter(x, x.exists(y, y == 1))", [[1]]),
        ("[1].map(overdue, overdue + 1)", [2]),
        ("'a.all(x, y)' + ''", "a.all(x, y)"),
    ],
)
def test_a_loop_gives_what_it_should(expression, value):
    assert evaluate(expression, {}) == value


def test_an_expression_has_at_most_2000_characters():
    assert render("${'" + "a" * 1998 + "'}", {}) == "a" * 1998
    for too_long in (lambda it: check(it, ()), lambda it: render("${" + it + "}", {})):
        with pytest.raises(ExpressionError, match="longer than 2000 characters"):
            too_long("'" + "a" * 1999 + "'")


def test_a_template_cannot_multiply_a_long_argument_without_end():
    names = {"args": {"text": "a" * 1_000_000}}
    with pytest.raises(ExpressionError, match="gives more than 4000000 characters"):
        render("${args.text}" * 1000, names)
    assert render("${args.text}" * 1000, names, unknown="?") == "a" * 4_000_000 + "?" * 996


@pytest.mark.parametrize("amount", ["1e999999999", "1e-999999999"])
def test_money_does_not_write_out_a_billion_digits(amount):
    assert render("${money(args.amount)}", {"args": {"amount": amount}}, unknown="?") == "?"
