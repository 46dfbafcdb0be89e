"""Expressions and the text around them."""

from decimal import Decimal as D

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.expressions import (
    ExpressionError,
    arguments_in,
    check,
    evaluate,
    fields_read,
    fill,
    holds,
    renamed,
    render,
)

HUGE = 10**25 + 1
ARGS = {
    **{"amount": D("600.5"), "n": 7, "whole": D("7.0"), "price": D("19.99"), "float": 19.99},
    **{"text": "退款", "id": HUGE, "ids": [HUGE], "fine": D("1.123456789012345678"), "in": None},
}
NAMES = {"args": ARGS, "lists": {"near": [HUGE - 1], "on-duty": ["lin"]}}
NOON = "timestamp('2026-03-01T12:00:00Z')"

NUMBERS = [
    ("int(args.price * 100)", 1999),
    ("int(args.float * 100)", 1999),
    ("0.1 + 0.2 <= 0.3 && sum([0.1, 0.2]) == 0.3", True),
    ("args.amount * 2", 1201),
    ("args.amount * args.n + size(args.text)", D("4205.5")),
    ("args.amount * 2 * 1e-3", D("1.201")),
    ("args.fine * args.fine", D(f"{1123456789012345678**2}e-36")),
    ("args.fine + 1e30", D("1000000000000000000000000000001.123456789012345678")),
    ("-args.fine", D("-1.123456789012345678")),
    ("9007199254740993.0 + 0", 9007199254740993),
    ("9223372036854775807 + 1", 2**63),
    ("[args.n / 2, args.whole / 2]", [D("3.5"), D("3.5")]),
    ("100 / 3 * 3", 100),
    ("200 / 3", D("66." + "6" * 27 + "7")),
    ("1 / 0x10000000000000000", D("5.42101086242752217003726400434970855712890625e-20")),
    ("12 / -(4 / size(args.text)) / 5e-1 - 1 // a / b", -13),
    ("[args.n % 2, args.whole % 2, -7 % 3, args.amount % 1]", [1, 1, -1, D("0.5")]),
    ("args.n / 2 > args.n % 2", True),
    ("[10, 20, 30][args.amount * 4 / 1201]", 30),
    ("[int(-1.9), int('+12'), double('1.10'), 7u]", [-1, 12, D("1.10"), 7]),
    ("[args.id, args.id + 1, args.id % 10]", [HUGE, HUGE + 1, 1]),
    ("[args.id in args.ids, args.id in lists.near]", [True, False]),
    (f"[args.id == '{HUGE}', args.id in ['{HUGE}'], args.n == '7']", [True, True, False]),
    ("[string(args.id), string(args.whole), string(1.50)]", [str(HUGE), "7", "1.5"]),
    ("[round(2.675, 2), round(-0.125, 2), round(2.5)]", [D("2.68"), D("-0.13"), 3]),
    ("[round(1250, -2), round(100 / 3, 2), round(7, 2)]", [1300, D("33.33"), 7]),
    ("[2, 'a', 2.0, '2', 4 / 2, 'a'].distinct()", [2, "a", "2"]),
    ("[sum([]), sum([args.price, 0.01]), abs(-args.price)]", [0, 20, D("19.99")]),
    ("[min(3, 1.5, 2), max([1, args.n]), min('b', 'a')]", [D("1.5"), 7, "a"]),
    ("[type(7.0) == int, type(0.5) == double, type('') == string]", [True] * 3),
    ("money(1200.5)", "1,200.50"),
    ("money(args.n)", "7.00"),
    ("money(0.1 + 0.2)", "0.30"),
    ("money(0.00001)", "0.00001"),
    ("money('129.500')", "129.50"),
    ("money(args.fine)", "1.123456789012345678"),
    ("money(args.id)", "10,000,000,000,000,000,000,000,001.00"),
]
TIMES = [
    (f"[{NOON}.getHours('Asia/Shanghai'), {NOON}.getHours('-05:00')]", [20, 7]),
    (f"[{NOON}.getMinutes('+05:45'), {NOON}.getDate('Pacific/Kiritimati')]", [45, 2]),
    (f"({NOON} + duration('720h')).getHours('America/New_York')", 8),
    (f"[{NOON}].map(t, [t.getMonth(), t.getDayOfMonth(), t.getDayOfWeek()])", [[2, 0, 0]]),
    (f"[{NOON}.getFullYear(), {NOON}.getDayOfYear()]", [2026, 59]),
    (f"{NOON} == timestamp('2026-03-01T20:00:00+08:00')", True),
    (f"{NOON} < timestamp('2026-03-01T12:00:00.000000001Z')", True),
    (f"string(timestamp('2026-03-01T09:30:00.5Z') - {NOON})", "-2h29m59.5s"),
    (
        "string(timestamp('2026-03-01T09:30:00.12+08:00') - duration('24h'))",
        "2026-02-28T09:30:00.120+08:00",
    ),
    ("[duration('1.5h').getMinutes(), duration('1h30m').getHours()]", [90, 1]),
    ("[string(duration('1500us')), string(duration('0'))]", ["1.5ms", "0s"]),
]
THE_REST = [
    ("size(args.text)", 2),
    ("args.text.size() + length(args.ids)", 3),
    ("'size(x) 1/2 // 3'", "size(x) 1/2 // 3"),
    (r"""'\x41\101\u9000\U0001F600\n\'' + r'\d\' + "'" """, "AA退😀\n'\\d\\'"),
    ("'''a\n'b' c''' + \"\"\"\"d\" \"\"\"", "a\n'b' c\"d\" "),
    (r"[size(b'退\xff'), string(bytes('退'))]", [4, "退"]),
    ("{'a': [1, 2,], 1: true,}", {"a": [1, 2], "1": True}),
    ("[true == 1, 1 in [true], [1] == [true], 1 in {true: 0}]", [False] * 4),
    ("[1 == 1.0, {'a': [1]} == {'a': [1.00]}, null == args.in]", [True] * 3),
    ("'lin' in lists['on-duty'] && has(lists['on-duty']) && 'near' in lists", True),
    ("!has(args.card) || size(args.card) == 16", True),
    ("[args.card > 1 || true, args.card > 1 && false]", [True, False]),
    ("args.n / 2 in [3.5] ? 1 / [4][0] : 1 / 0", D("0.25")),
    ("[[0, 1].exists(x, 1 / x > 0), [0, 1].all(x, 1 / x > 5)]", [True, False]),
    ("[[1, 2].exists_one(x, x > 1), [1, 2].exists_one(x, x > 0)]", [True, False]),
    ("{'a': 1, 'b': 2}.filter(key, key > 'a')", ["b"]),
    (
        r"['１２'.matches('\\d'), '12'.matches('^[\\d]+$'), 'a\n'.matches('^a$')]",
        [False, True, False],
    ),
    (r"args.text.matches(r'^[\u4e00-\u9fa5]+$') && args.text.matches(r'^\w+$')", True),
]


@pytest.mark.parametrize(("expression", "expected"), NUMBERS + TIMES + THE_REST)
def test_an_expression_gives_what_its_author_would_expect(expression, expected):
    check(expression, NAMES)
    assert repr(evaluate(expression, NAMES)) == repr(expected)


@pytest.mark.parametrize("at", ["01T23:30:00+08:00", "01T15:30:00Z", "02T05:15:00+13:45"])
def test_how_a_caller_writes_an_instant_changes_none_of_its_parts(at):
    parts = "[timestamp(at)].map(t, [t.getDate(), t.getHours(), t.getMinutes(), t.getDayOfWeek()])"
    assert evaluate(parts, {"at": f"2026-03-{at}"}) == [[1, 15, 30, 0]]


CENTS = st.integers(-(10**40), 10**40)


@given(CENTS, CENTS)
def test_amounts_add_up_as_their_cents_do(a, b):
    names = {"a": D(f"{a}e-2"), "b": D(f"{b}e-2")}
    results = evaluate("[int((a + b) * 100), (a - b) * 100, a * b]", names)
    assert results == [a + b, a - b, D(f"{a * b}e-4")]


@pytest.mark.parametrize(
    "expression",
    [
        *("args.card == 'x'", "args.ids[1]", "args.ids[-1]", "args.ids[0.5]", "args.text[0]"),
        *("[1, true].distinct()", "'aa'.distinct()"),
        *("args.text > 5", "true + 1", "true > 0", "[1][false]", "sum([true])", "'a' * 2"),
        *("1 / 0", "args.amount / (args.n - 7)", "0.0 / 0.0", "1 % 0", "min([])", "max(1, 'a')"),
        *("true && 1", "args.card || false", "1 ? 2 : 3", "[1].all(x, x)", "has(args.n.a)"),
        *("money(args.text)", "money('NaN')", "int('１２')", "int('1_0')", "double('inf')"),
        *("'a' in 'abc'", "[1] + 'a'", "1 + duration('1s')", f"{NOON} + {NOON}", "round(1, 0.5)"),
        *(f"duration('{it}')" for it in ("1h5d", "1h 5m", "1h5", "1h\\n", "１h", "", "-", "1h-5m")),
        *(f"timestamp('2026-{it}')" for it in ("01-31", "01-31T09:30:00", "02-30T09:30:00Z")),
        *(f"timestamp('2026-01-31T09:30:00{it}')" for it in ("Z\\n", "Z and on", "+08:75")),
        *(f"{NOON}.getHours({it})" for it in ("'Mars/Base'", "'Asia'", "''", "'../UTC'", "8")),
    ],
)
def test_an_expression_with_no_clear_answer_raises(expression):
    with pytest.raises(ExpressionError):
        evaluate(expression, NAMES)


@pytest.mark.parametrize("condition", ["args.n", "'true'", "1"])
def test_a_condition_must_give_true_or_false(condition):
    with pytest.raises(ExpressionError, match="neither true nor false"):
        holds(condition, NAMES)


@pytest.mark.parametrize(
    ("expression", "why"),
    [
        ("arg.n > 1", "it reads arg"),
        ("args.ids.all(x, x > 0) && x > 0", "it reads x"),
        ("args.text.trim()", "no function named trim"),
        ("round(1, 2, 3)", "wrong number of arguments"),
        ("args.text.matches('(')", "no regular expression"),
        *((it, "not a valid CEL") for it in ("1 +", r"'\d'", "has(args)", "[1].all(1, true)", "")),
    ],
)
def test_a_mistake_is_found_before_any_call(expression, why):
    with pytest.raises(ExpressionError, match=why):
        check(expression, NAMES)


@pytest.mark.parametrize(
    ("expression", "fields"),
    [
        (
            "result.code == 0 && has(result . data.id) && result['a-b'][args.n]",
            {"code", "data", "a-b"},
        ),
        ("'result.a' == args.result.b // result.c", set()),
        ("result.rows.all(result, result.ok)", {"rows"}),
        ("result.ok && size(result) > 0", None),
        ("result[args.key]", None),
    ],
)
def test_the_fields_that_an_expression_reads(expression, fields):
    assert fields_read(expression, "result") == fields


def test_renaming_a_field_leaves_all_else_as_it_was_typed():
    before = "args.a.a+args[ 'a' ] > args.ab // args.a\n|| x.all(args, args.a == 'args.a')"
    after = before.replace("args.a.a+args[ 'a' ]", 'args["b-c"].a+args["b-c"]')
    assert renamed(before, {("args", "a"): "b-c", ("args", "ab"): "ab"}) == after


def test_the_arguments_of_a_template_are_those_that_it_really_reads():
    assert arguments_in(["${args . a} args.b ${'args.c'}", "${args['订单'].size()}"]) == [
        "a",
        "订单",
    ]


def test_one_whole_expression_keeps_its_type():
    template = {"a": "${args.n}", "b": ["#${args.whole}", 1], "c": "${{'k': '}'}}"}
    assert fill(template, NAMES) == {"a": 7, "b": ["#7", 1], "c": {"k": "}"}}


def test_an_expression_ends_at_its_own_brace():
    template = "${'''it's }'''} ${r'\\'} ${args.n // it's seven} {${ {1: {2: 3}}[1][2] }}"
    assert render(template, NAMES) == "it's } \\ 7 {3}"


def test_a_value_that_looks_like_an_expression_stays_text():
    assert render("Say ${args.text}", {"args": {"text": "${1 + 1}"}}) == "Say ${1 + 1}"


def test_text_can_stand_in_for_what_is_missing():
    assert render("${args.text}: ${args.card}", NAMES, unknown="?") == "退款: ?"
