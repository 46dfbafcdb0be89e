"""What a rule or a template may cost."""

import tracemalloc
from decimal import Decimal
from fractions import Fraction

import pytest

from skills.expressions import ExpressionError, check, evaluate, fill, holds, render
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
def test_a_rule_that_would_take_hours_refuses_the_call(cast, backend, short_limit, rule):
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
        ("[1].map(x, [x + 1].map(x, x * 2) + [x])", [[4, 1]]),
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


def test_an_expression_is_nested_at_most_250_levels_deep():
    assert evaluate("+".join("1" * 250), {}) == 250
    assert holds("||".join(["false"] * 249 + ["true"]), {})
    assert evaluate("(" * 900 + "1" + ")" * 900, {}) == 1
    for deep in ("+".join("1" * 251), "!" * 1900 + "true", "[" * 900 + "]" * 900, "a" + ".a" * 900):
        with pytest.raises(ExpressionError, match="nested more than 250 levels"):
            check(deep, ["a"])


def doubled(start, twice):
    return f"[{start}]" + f".map(x, {twice})" * 60


@pytest.mark.parametrize(
    ("expression", "why"),
    [
        (doubled("'a'", "x + x"), "more than 4000000 characters|too long to work out"),
        (doubled("[1]", "x + x"), "more than 4000000 characters|64 MB|too long to work out"),
        (doubled("9", "x * x"), "too large, too small or too long"),
        (doubled("0.5", "x * x"), "too large, too small or too long"),
        (doubled("1.00000000000000000001", "x * x"), "too large, too small or too long"),
        (doubled("1", "[x, x]") + ".all(x, x == x)", "too long to work out"),
        ("[1]" + ".map(x, [x, x])" * 35, "too long to work out"),
        ("size(args.ids.map(id, args.text + 'a'))", "64 MB|too long to work out"),
        ("args.ids.map(id, args.text)", "16000000 characters|too long to work out"),
        ("args.text.matches('a.{999}b')", "too long to work out"),
        ("1e400 * 10", "too large"),
        ("1e-400 / 10", "too small"),
        ("args.vast + 1", "too large"),
        ("round(1, 999999999)", "too large"),
        ("1e401", "not a valid CEL"),
        ("double('1e999999999')", "cannot be worked out"),
        ("duration('1e400h')", "cannot be worked out"),
        ("'" + "\\" * 1000, "not a valid CEL"),
    ],
    ids=lambda it: it[:30],
)
def test_what_would_fill_the_memory_or_never_end_fails(short_limit, expression, why):
    args = {"ids": list(range(5000)), "text": "a" * 1_000_000, "vast": Decimal("1e999999999")}
    with pytest.raises(ExpressionError, match=why):
        evaluate(expression, {"args": args})


GREEDY = {
    "wide text": "${size(args.ids.map(id, args.wide + 'a')) > 0 || true}",
    "nested macros": "${args.ids.map(a, args.ids.map(b, args.ratio * b))}",
    "joined lists": "${[args.ids]" + ".map(x, x + x)" * 5 + ".map(x, args.ids.map(id, x + x))}",
    "one number written out": "${args.ids.map(a, args.ids.map(b, args.long))} in a text",
    "escaped characters": "${args.ids.map(id, args.escaped)} in a text",
    "many fields made": {f"f{it}": "${args.wide + 'a'}" for it in range(1000)},
    "many fields copied": {f"f{it}": "${args.wide}" for it in range(1000)},
    "many texts": ["Dear ${args.wide}"] * 1000,
}


@pytest.mark.parametrize("name", GREEDY)
def test_no_template_takes_more_than_its_memory(name, monkeypatch):
    monkeypatch.setattr("countersign.cpu_limits.SECONDS", 600)  # so that only sizes can stop it
    args = {"ids": list(range(5000)), "wide": "😀" * 250_000, "escaped": "\x01" * 10_000}
    args["long"] = Decimal("1." + "3" * 3900)
    args["ratio"] = Fraction(args["long"])
    tracemalloc.start()
    try:
        with pytest.raises(ExpressionError, match=r"64 MB of memory|than 16000000 characters"):
            fill(GREEDY[name], {"args": args})
        assert tracemalloc.get_traced_memory()[1] < 80 * 2**20
    finally:
        tracemalloc.stop()


def test_a_template_can_pass_on_several_of_the_largest_replies():
    reply = {"rows": [{"id": it, "note": "退款\n" * 100} for it in range(2500)]}
    template = {"all": ["${reply}"] * 3, "ids": "${reply.rows.map(it, it.id)}"}
    assert fill(template, {"reply": reply}) == {"all": [reply] * 3, "ids": list(range(2500))}


def test_matches_never_backtracks():
    assert not holds("args.text.matches('^(a+)+$')", {"args": {"text": "a" * 100_000 + "!"}})


def test_a_template_cannot_multiply_a_long_argument_without_end():
    names = {"args": {"text": "a" * 1_000_000}}
    with pytest.raises(ExpressionError, match="gives more than 4000000 characters"):
        render("${args.text}" * 1000, names)
    assert render("${args.text}" * 1000, names, unknown="?") == "a" * 4_000_000 + "?" * 996


@pytest.mark.parametrize("amount", ["1e999999999", "1e-999999999"])
def test_money_does_not_write_out_a_billion_digits(amount):
    assert render("${money(args.amount)}", {"args": {"amount": amount}}, unknown="?") == "?"
