"""A schema's formats, patterns and numbers accept what they say, and no more."""

import sys
import unicodedata
from decimal import Decimal as D

import pytest

from skills.catalog.definitions.contracts import Contract
from skills.expressions import patterns
from tests.support.calls import answer
from tests.support.library import LIST_REFUNDS, changed, define

FULL_WIDTH = str.maketrans("0123456789", "０１２３４５６７８９")
GOOD = {
    "date": ["2026-01-31"],
    "time": ["09:30:00Z"],
    "date-time": ["2026-01-31T09:30:00.5+08:00"],
    "duration": ["P1Y2DT3H", "PT0.5S", "P2W"],
    "email": ["o'lin+1@corp.example", "a@[192.0.2.1]", "a@[IPv6:::1]", '"a..1"@corp.example'],
    "hostname": ["a1.corp.example", "host1"],
    "ipv4": ["192.0.2.1"],
    "ipv6": ["2001:db8::1"],
    "uri": ["https://corp.example:8443/a%20b?c=1#d"],
    "uri-reference": ["../a1"],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000"],
    "idn-email": ["张三@例子.中国", "a@corp.example"],
    "idn-hostname": ["例子.中国"],
    "iri": ["https://例子.中国/退款?a=%20"],
    "iri-reference": ["退款/a"],
    "uri-template": ["/orders/{id}"],
}
NOT_ONE_ADDRESS = [
    *("x@evil.example, a@corp.example", "x@evil.example,a@corp.example", "x,a@corp.example"),
    *("x@evil.example;a@corp.example", "Lin <a@corp.example>", "<a@corp.example>", "a@", "@a"),
    *('"x@evil.example"@corp.example', "a(b)@corp.example", "a..b@corp.example", "a@corp..example"),
    *("x＠evil.example，a@corp.example", "=?utf-8?q?x=40evil?=@corp.example", "a@-corp.example"),
    *("a@corp.example\r\nBcc:x", "a\u200b@corp.example", "a" * 65 + "@corp.example"),
]
BAD = {
    "date": ["2026-02-30", "20260131", "2026-W05-6"],
    "time": ["25:00:00Z", "09:30:00"],
    "date-time": ["2026-01-31 09:30:00Z", "2026-01-31T09:30:00"],
    "duration": ["P", "PT", "P1DT", "P1e2D", "P1H", "P1D1Y", "P1_0D"],
    "email": [*NOT_ONE_ADDRESS, "张三@corp.example"],
    "idn-email": NOT_ONE_ADDRESS,
    "hostname": ["a,b.example", "-a.example", "\u212a.example", ""],
    "ipv4": ["192.0.2.01", "192.0.2"],
    "ipv6": ["fe80::1%eth0"],
    "uri": ["corp.example/a", "https://corp.example\\@evil.example", "https://例子.中国"],
    "iri": ["退款", "https://例子.中国/<a>", "https://例子.中国/%", "https://a.example/\u202e"],
    "uuid": ["123e4567-e89b-12d3-a456-4266-14174000", "123e4567-e89b-12d3-a456-4266_4174000"],
    "json-pointer": ["a", "/~2"],
    "relative-json-pointer": ["１/a", "01", "1\n", "/a"],
    "regex": ["(", r"\K", "(?R)", "(*FAIL)"],
}


def fits(schema, value):
    return not Contract(schema, "it").problems(value)


@pytest.mark.parametrize("name", GOOD)
def test_a_format_takes_one_value_with_nothing_around_it(name):
    for good in GOOD[name]:
        spoilt = [good + it for it in ("\n", "\r", " ", "\0", "\u3000", "\u2028", f" {good}")]
        spoilt += [f"\n{good}", f" {good}"]
        if good.isascii() and good != (wide := good.translate(FULL_WIDTH)):
            spoilt.append(wide)
        assert [it for it in (good, *spoilt) if fits({"format": name}, it)] == [good]


@pytest.mark.parametrize("name", BAD)
def test_a_format_refuses_what_only_looks_like_it(name):
    assert [it for it in BAD[name] if fits({"format": name}, it)] == []


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\d{4}$", "1234", ["１２３４", "١٢٣٤", "1234\n"]),
        (r"^[\d\w]\w$", "1_", ["１_", "1退", "é1"]),
        (r"^\D[\D][^\d]\W[\W]$", "１１１退退", ["1１１退退", "１1１退退", "１１１退a"]),
        (r"\bpay\b", "请pay款", ["repay"]),
        (r"^\s\S$", "\ufeff\x85", ["\x85a", "\x1ca", " \u3000"]),
        (r"^a.b$", "a😀b", ["a\rb", "a\nb", "a\u2028b"]),
        (r"^\p{L}+\P{L}[\p{Script=Han}]$", "é退1款", ["11款", "a1a"]),
        (r"^(?<twice>a|b)\k<twice>(c)?\2$", "aa", ["ab", "aac"]),
        (r"^\u{1F600}\uD83D\uDE00\cJ$", "😀😀\n", ["u{1F600}"]),
        (r"^[^]a[]?$", "\na", ["a"]),
        (r"(?<=^a+)b", "aab", ["cab"]),
        (r"^[\w-.]+$", "a-b.c", ["a,b"]),
        (r"^(?s:.)(?m:$\n^)a.$", "\n\nab", ["\n\na\n"]),
        (r"^a{e}[[:alpha:]]$", "a{e}a]", ["ab"]),
        # Python's own spellings.
        (r"(?i)\A(?P<a>x)(?P=a)y{,2}\Z", "XxY", ["xxyyy"]),
        (r"^\[[^]]*\][^][]$", "[a]b", ["[a]]", "[a]["]),
        ("(?x) ^ a+  # some [or one\n b $", "aab", ["a b"]),
        (r"(?m)^a$", "a", ["a\nb", "a\n"]),
    ],
)
def test_a_pattern_means_what_it_does_in_javascript(pattern, good, bad):
    assert patterns.is_pattern(pattern)
    by_name = {"patternProperties": {pattern: {}}, "additionalProperties": False}
    assert [it for it in (good, *bad) if fits({"pattern": pattern}, it)] == [good]
    assert [it for it in (good, *bad) if fits(by_name, {it: 1})] == [good]


def test_every_character_is_either_a_space_or_not_one():
    every = [chr(it) for it in range(sys.maxunicode + 1)]
    spaces = {it for it in every if unicodedata.category(it) == "Zs"}
    spaces |= set("\t\n\v\f\r\u2028\u2029\ufeff")
    others = "".join(it for it in every if it not in spaces)
    assert fits({"pattern": r"^[\S]+$", "not": {"pattern": r"\s"}}, others)
    assert fits({"pattern": r"^\s+$", "not": {"pattern": r"[\S]"}}, "".join(spaces))


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "integer"}, [D("3.0"), D("1e30"), 3.0], [D("3.0000000000000000001"), True]),
        ({"maximum": D("19.99")}, [D("19.990"), 19.99], [D("19.990000000000000001")]),
        ({"minimum": 0.1}, [D("0.1")], [D("0.09999999999999999999")]),
        ({"exclusiveMinimum": 0}, [D("1e-400")], [D("-0.0")]),
        ({"exclusiveMaximum": 2**53 + 1}, [2**53], [D("9007199254740993.0")]),
        ({"multipleOf": D("0.01")}, [D("1e400"), D("19.99")], [D("1.00000000000000000001")]),
        ({"enum": [D("1.5"), 1]}, [D("1.50"), 1.5, D("1.0")], [True, "1", D("1.5000000000000001")]),
        ({"const": [0.1]}, [[D("0.10")]], [[D("0.10000000000000001")]]),
        ({"uniqueItems": True}, [[D("0.1"), D("0.10000000000000001")]], [[D("1.50"), D("1.5")]]),
    ],
    ids=lambda it: str(it)[:24],
)
def test_numbers_are_checked_by_every_digit(schema, good, bad):
    assert [it for it in (*good, *bad) if fits(schema, it)] == good


def test_a_limit_reads_as_a_number():
    schema = {"minimum": D("1e3"), "multipleOf": D("1e-8")}
    problems = Contract(schema, "it").problems(D("1e-9"))
    assert problems == ["it must be at least 1000", "it must be a multiple of 0.00000001"]


def test_a_call_is_held_to_its_formats_and_patterns(cast, backend):
    fields = {"to": {"format": "email"}, "name": {"pattern": r"^\p{L}+\d$"}}
    define(changed(LIST_REFUNDS, parameters={"properties": fields}))
    good = {"to": "a@corp.example", "name": "林1"}

    for bad in ({"to": "x@evil.example, a@corp.example"}, {"name": "林１"}):
        refused = cast.agent.call("list_pending_refunds", good | bad)
        assert answer(refused) == (422, "invalid_arguments")
    assert not backend.received
    assert answer(cast.agent.call("list_pending_refunds", good)) == (200, "ok")
