"""A value is found whole, however it is spelt, and never as a part of something else."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills.calls.passages import Finder, cut

ACCOUNT = "6222021200001234"


def found(value, content):
    return [passage.parts[1] for _key, passage in Finder({"it": value}).passages(content)]


@pytest.mark.parametrize(
    ("value", "text", "spelt"),
    [
        (ACCOUNT, "Pay 6222 0212 0000 1234, please", "6222 0212 0000 1234"),
        (ACCOUNT, "账号6222-0212-0000-1234。", "6222-0212-0000-1234"),
        (ACCOUNT, "账号６２２２０２１２００００１２３４转账", "６２２２０２１２００００１２３４"),
        (ACCOUNT, "6222 0212 0000 1234 500元", "6222 0212 0000 1234"),
        (f"{ACCOUNT}567", "6222 0212 0000 1234 567, now", "6222 0212 0000 1234 567"),
        (500, "6222 0212 0000 1234 500.00", "500.00"),
        ("6222 0212 0000 1234", f"to {ACCOUNT}.", ACCOUNT),
        ("DE89370400440532013000", "DE89 3704 0044 0532 0130 00", "DE89 3704 0044 0532 0130 00"),
        ("13800138000", "call 138 0013 8000 now", "138 0013 8000"),
        ("A-1001", "退款ａ－１００１，谢谢", "ａ－１００１"),
        ("A-1001", "order:a1001.Thanks", "a1001"),
        ("A-1001", "A-1000,A-1001/A-1002", "A-1001"),
        ("A-1001", "Refund A-1001 30 yuan", "A-1001"),
        (30, "Refund A-1001 30 yuan", "30"),
        (30, "退¥30.00元", "30.00"),
        (30, "RMB30.", "30"),
        (30, "30yuan", "30"),
        (30, "amounts:30, 40", "30"),
        (1200, "¥1,200.00", "1,200.00"),
        (1200, "1 200 €", "1 200"),
        (Decimal("19.90"), "19.9", "19.9"),
        (Decimal("19.9"), "it was 19.900", "19.900"),
        ("19.90", "19.9 yuan", "19.9"),
        (15000, "转1.5万给他", "1.5万"),
        (-30, "adjust by -30", "-30"),
        (-30, "adjust by −30.0", "−30.0"),
        (2**64 + 1, "id 18446744073709551617", "18446744073709551617"),
        ("pay@acme.example", "Write to <Pay@Acme.example>.", "Pay@Acme.example"),
        ("Zhang San", "for zhang  san!", "zhang  san"),
        ("张三", "请转给张三五百元", "张三"),
        ("(010) 6552 9988", "ring (010) 6552 9988", "(010) 6552 9988"),
        ("2026-01-30", "on 2026-01-30.", "2026-01-30"),
        *(("2026-01-30", f"在{it}发", it) for it in ("2026/01/30", "2026.1.30", "2026年1月30日")),
        (ACCOUNT, f"卡号{ACCOUNT}，500元", ACCOUNT),
        (500, f"卡号{ACCOUNT}，500元", "500"),
        (300, "A-1001，300元", "300"),
        (300, "12.50，300", "300"),
        (30, "A-1001：30元", "30"),
        ("A-1001", "A-1001：30元", "A-1001"),
        ("A-101", "A-101，300元", "A-101"),
        (1200000, "1，200，000元", "1，200，000"),
        (30, "给 A-1001 退三十块钱", "三十块"),
        (Decimal("350.00"), "退三百五。", "三百五"),
        ("250", "Refund Two Hundred and Fifty, please", "Two Hundred and Fifty"),
        ("O'Brien", "for O’Brien", "O’Brien"),
    ],
)
def test_a_value_is_found_as_people_write_it(value, text, spelt):
    assert found(value, text) == [spelt]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *((30, it) for it in ("300", "130", "30.5", "0.30", "A-30", "A30", "2026-01-30", "30-1")),
        *((30, it) for it in ("10:30", "30,000", "30万", "30k", "-30", "3 0", ".30", "2万30")),
        (30, "30 万"),
        (30, "退一百三十元"),
        ("030", "三十元"),
        (3, "3 million"),
        (8000, "ring 138 0013 8000"),
        (1001300, "1001，300"),
        ("A-1-23", "A-123"),
        ("2026-01-03", "2026/1/30"),
        ("2026-01-12", "2026/11/2"),
        ("T10", "T10:30"),
        (-30, "30"),
        (-30, "A-30"),
        (200, "1,200"),
        (1020, "10 20"),
        (1250, "12.50"),
        (Decimal("19.9"), "19.99"),
        (2**64, "18446744073709551617"),
        (1234, "6222 0212 0000 1234"),
        (ACCOUNT, "6222 0212 0000 1234 567"),
        (567, "6222 0212 0000 1234 567。"),
        ("62220212", "6222 0212 0000 1234"),
        (ACCOUNT, f"{ACCOUNT}5"),
        (ACCOUNT, f"{ACCOUNT}@evil.example"),
        ("0123", "123"),
        ("A-100", "A-1001"),
        ("A-1001", "BA-1001"),
        ("A-1001", "A-1001-2"),
        ("A-100130", "A-1001 30"),
        ("late", "translated"),
        ("pay@acme.example", "no.pay@acme.example"),
        ("pay@acme.example", "pay@acme.example.evil.example"),
        ("pay@acme.example", "pay@ac.me.example"),
        ("pay@acme-1.example", "pay@acme1.example"),
        ("pay@acme1.example", "pay@acme-1.example"),
        (True, "true"),
        (" ", "a b"),
    ],
)
def test_a_part_or_a_lookalike_is_no_match(value, text):
    assert found(value, text) == []


def test_a_value_does_not_run_across_two_fields():
    assert found("A-1001", {"series": "A-", "number": 1001}) == []


def test_a_passage_names_its_field_and_knows_whether_that_holds_anything_else():
    reply = {"orders": [{"paid": Decimal("76.00"), "shown": "76 CNY", "note": "We owe you 76"}]}

    passages = [it for _key, it in Finder({"it": 76}).passages(reply)]

    assert [(it.field, it.is_whole) for it in passages] == [
        (("orders", "paid"), True),
        (("orders", "shown"), True),
        (("orders", "note"), False),
    ]


@pytest.mark.parametrize(("value", "field"), [("张三", "张三丰"), ("Bob", "Bob Li")])
def test_only_a_number_has_a_unit(value, field):
    [(_key, passage)] = Finder({"it": value}).passages(field)

    assert not passage.is_whole


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("aZ019-. ,(/@İß张１\0\ud800", min_size=1, max_size=12), st.text(max_size=8))
def test_any_value_is_found_in_a_field_of_its_own_beside_any_text(value, other):
    passages = [it for _key, it in Finder({"it": value}).passages({"a": other, "b": value})]

    if any(map(str.isalnum, value)):
        assert any(it.field == ("b",) and it.is_whole for it in passages)


def test_a_long_passage_is_cut_between_words():
    before, _value, after = cut("a number. " * 30 + "To ", "76", " now" + ", a number" * 30)

    assert (before[:11], after[-11:]) == ("…. a number", "number, a …")
    assert cut("x" * 200, "76", "退" * 200) == (f"…{'x' * 100}", "76", f"{'退' * 100}…")
