"""A number in words is read exactly, and everyday words that resemble one are not."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from countersign import typed_numbers
from countersign.number_words import numbers_in


def found(text):
    return [(text[it.start : it.end], it.number) for it in numbers_in(text)]


@pytest.mark.parametrize(
    ("words", "number"),
    [
        *{"三十": 30, "十五": 15, "三百五": 350, "三百零五": 305, "两百五十": 250}.items(),
        *{"一万二": 12000, "一万零三百": 10300, "一万三百": 10300, "一百十": 110}.items(),
        *{"一百二十三万四千": 1234000, "一亿二千万": 120000000, "兩千": 2000}.items(),
        *{"1万2": 12000, "12万5千": 125000, "3百": 300, "1万2000": 12000}.items(),
        *{"叁佰伍拾元": 350, "五元": 5, "五块": 5, "三十点五": "30.5", "一点五万": 15000}.items(),
        *{"三十块五": "30.5", "叁拾元伍角叁分": "30.53", "三十元零五分": "30.05"}.items(),
        *{"三十元五分": "30.05", "三块五毛": "3.5", "零点零五": "0.05"}.items(),
        *{"thirty": 30, "thirty-five": 35, "two hundred and fifty": 250, "seventeen": 17}.items(),
        *{"a hundred": 100, "twelve hundred": 1200, "one thousand two hundred": 1200}.items(),
    ],
)
def test_a_number_in_words_is_read_exactly(words, number):
    assert found(f"请退款 {words}, 谢谢") == [(words, Decimal(number))]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("补发两件", [2]),
        ("退一块钱", [1]),
        ("a-1001三十元", [30]),
        ("三十元一件", [30]),
        ("退百分之三十", [30]),
        ("refund one yuan", [1]),
        ("a refund of thirty. then forty", [30, 40]),
    ],
)
def test_the_words_around_a_number_say_what_it_is(text, numbers):
    assert [number for _words, number in found(text)] == numbers


@pytest.mark.parametrize(
    "text",
    [
        *("帮我退一下", "十分感谢", "千万别退", "万一", "一块儿退", "一块退了吧", "张三", "五一"),
        *("二三十元", "一两万", "几十元", "三十多元", "三十来块", "上百元", "三块半", "一个半"),
        *("周五十点", "十点三十", "三分之一", "十五分之十一", "负三十", "2万30", "1.5万五千"),
        *("十十", "三百十百", "一百零二十", "一" + "万一" * 200, "一万" + "1" * 5000),
        *("no one", "this one", "someone", "a few hundred", "twenty-first", "two thirds"),
        *("thirty point five", "half a million", "two and a half", "3 hundred", "ten twenty"),
        *("minus thirty", "ten@acme.example", "acme-two", "two dozen"),
    ],
)
def test_what_is_no_number_or_a_rough_one_is_passed_over(text):
    assert found(text) == []


def in_chinese(number):
    """Digit by digit, as on a cheque, where the product reads by units."""
    text = ""
    for place, digit in reversed(list(enumerate(str(number)[::-1]))):
        text += "零" if digit == "0" else " 壹贰叁肆伍陆柒捌玖"[int(digit)] + " 拾佰仟"[place % 4]
        if place == 4:
            text = f"{text.rstrip('零')}万"
    while "零零" in text:
        text = text.replace("零零", "零")
    return text.replace(" ", "").rstrip("零")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("0001234569", min_size=1, max_size=8).map(int).filter(bool))
def test_any_amount_on_a_cheque_reads_back_in_a_sentence_and_in_a_box(number):
    words = f"{in_chinese(number)}元"

    assert found(f"付{words}整") == [(words, number)]
    assert typed_numbers.number(words) == number


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("零一二两十百千万亿点元角分 0159.-", max_size=12))
def test_any_jumble_is_read_or_passed_over(text):
    assert all(words and number >= 0 for words, number in found(text))
