"""Sensitive values are hidden wherever they recur."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.log import Trail
from audit.masking import Mask
from audit.models import Payload
from tests.support.library import REFUND

CARD = "6222021234567890"
CARDS = Mask(frozenset({"card"}))


def hidden(data):
    return CARDS.learning(data).hide(data)


def test_a_named_field_is_hidden_at_any_depth_and_so_are_its_parts_elsewhere():
    data = {"payers": [{"card": {"number": 6222, "holder": "张三"}}], "n": 6222, "to": "给张三的"}
    assert hidden(data) == {"payers": [{"card": "•••"}], "n": "•••", "to": "给•••的"}


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        (CARD, f"Paid to {CARD}.", "Paid to •••."),
        (Decimal("19.90"), "19.9, 19.90 or 19.900", "•••, ••• or •••"),
        ("19.90", "¥19.9", "¥•••"),
        (Decimal("1.5"), "1.50, but not 11.5 or 1.55", "•••, but not 11.5 or 1.55"),
        (CARD, "卡号6222 0212-3456 7890已退", "卡号•••已退"),
        ("6222 0212 3456 7890", f"no={CARD}", "no=•••"),
        (
            "a b/c@d.cn",
            "/u/a%20b%2Fc%40d.cn?q=a+b%2fc%40d.cn&r=a%20b/c%40d.cn",
            "/u/•••?q=•••&r=•••",
        ),
        ("张三", r'{"to":"\u5f20\u4E09"}', '{"to":"•••"}'),
        ("张三", r'"{\"to\":\"\\u5f20\\u4e09\"}"', r'"{\"to\":\"•••\"}"'),
        ('p"w/d', r"p\"w\/d", "•••"),
        ("a&b<c", r"a\u0026b\u003cc a&amp;b&lt;c", "••• •••"),
        ("Lin@Example.com", "lin@example.com", "•••"),
        ("(.*)+", "keep (.*)+ this", "keep ••• this"),
        ("x\ud800yz", "a x\ud800yz", "a •••"),
        ("长" * 5000, f"a{'长' * 5000}b", "a•••b"),
        ("123", r"cvv 123, A-1234, a%20123, a\n123", r"cvv •••, A-1234, a%20•••, a\n•••"),
        (CARD, "卡号６２２２ ０２１２ ３４５６ ７８９０", "卡号•••"),
        (1234567, "¥1,234,567 or 1 2", "¥••• or 1 2"),
        ("Élodie Ünal", "ÉLODIE  ÜNAL, e9: %C3%A9lodie+%C3%BCnal", "•••, e9: •••"),
        ("张三", "&#24352;&#x4e09; %25E5%25BC%25A0%25E4%25B8%2589", "••• •••"),
        ("张三", "q=%22%5Cu5f20%5Cu4e09%22", "q=%22•••%22"),
        ("a~b*c d", "a%7Eb*c+d", "•••"),
        ("12 Long St\nFlat 3", "To 12 Long St Flat 3.", "To •••."),
        (
            CARD,
            "/next/eyJjIjoiNjIyMjAyMTIzNDU2Nzg5MCJ9?a=SGVsbG8gdGhlcmU=",
            "•••?a=SGVsbG8gdGhlcmU=",
        ),
        (True, "?card=true&dry=true <card>False</card>", "?card=•••&dry=true <card>•••</card>"),
        ("GB29NWBK60161331926819", "to GB29 NWBK 6016 1331 9268 19 now", "to ••• now"),
        ("MT84 MALT 0110 MTLC AST0 01S", "a mt84malt0110mtlcast001s b", "a ••• b"),
        ("11010519491231002X", "证件 110105-19491231-002-X。", "证件 •••。"),
        ("NL91ABNA0417164300", "?to=NL91+ABNA%200417+1643+00&a=1", "?to=•••&a=1"),
        ("therapist", "the rap is there", "the rap is there"),
        (" ", "a b", "a b"),
        ("", "a b", "a b"),
    ],
    ids=range(32),
)
def test_a_value_is_hidden_however_it_is_spelt(value, text, expected):
    assert hidden({"card": value, "text": text})["text"] == expected


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ('{"id":"A-1001","card":"622202', '{"id":"A-1001","card":"•••'),
        ('{"card": 622202, "id": 1001', '{"card": •••, "id": 1001'),
        (r'{"card":"ab\"cd","id":"A-1001"', '{"card":"•••","id":"A-1001"'),
        ('{"card":{"no":"6222","cvv":[123]},"id":7', '{"card":{"no":"•••","cvv":[•••]},"id":7'),
        ('{"card":{"vip":true},"ok":true', '{"card":{"vip":•••},"ok":true'),
        (r'"{\"card\":[false],\"ok\":false}"', r'"{\"card\":[•••],\"ok\":false}"'),
        ("<r><card>6222</card><id>7</id></r>", "<r><card>•••</card><id>7</id></r>"),
        ("id=7&card=62%2022&n=1", "id=7&card=•••&n=1"),
        ('{"card":null,"id":"A-1001"}', '{"card":null,"id":"A-1001"}'),
        (r'{"body":"{\"card\":\"622202\"}"}', r'{"body":"{\"card\":\"•••\"}"}'),
    ],
)
def test_json_that_is_cut_off_or_quoted_still_names_its_fields(raw, expected):
    assert hidden(raw) == expected


def test_a_value_that_begins_with_another_is_hidden_whole():
    mask = Mask(values=frozenset({"abcd", "abcdef", "1234", "123456"}))
    assert mask.hide_text("abcdef abcd, 123456, 1234") == "••• •••, •••, •••"


def test_thousands_of_values_in_one_reply_are_all_hidden():
    raw = json.dumps([{"card": str(13_800_000_000 + 7919 * n)} for n in range(3000)])
    assert hidden(raw) == json.dumps([{"card": "•••"}] * 3000, ensure_ascii=False)


def test_values_and_fields_that_nest_deeply_are_still_hidden():
    nested = Mask(values=frozenset("a" * length for length in range(4, 400)))
    assert nested.hide_text(f"<{'a' * 90}>") == "<•••>"
    assert hidden('{"card":' * 20_000 + '"6222"').endswith('"•••"')


@given(st.text(min_size=4).filter(lambda it: it.strip() and "•" not in it), st.text(), st.text())
def test_no_value_survives_in_any_sentence(value, before, after):
    assert value not in hidden({"card": value, "text": before + value + after})["text"]


def test_values_that_serve_as_keys_are_hidden_without_losing_an_entry(record):
    trail = Trail(mask=Mask(values=frozenset({CARD, "张三"})))
    assert record(trail=trail, data={CARD: 5, "张三": 6}).facts["data"] == {"•••": 5, "••• 2": 6}


def test_masking_comes_before_cutting_so_no_half_of_a_value_is_left(record):
    event = record(trail=Trail(mask=CARDS), data={"card": CARD}, message=f"{CARD} " * 20_000)
    assert "6222" not in event.payload.text


def test_a_caller_cannot_blot_out_a_vote_by_calling_it_sensitive(cast):
    cast.reviewer.decide(cast.agent.call("issue_refund", {**REFUND, "card": "approve"}).json())
    [vote] = cast.auditor.get("audit/events", type="approval.voted").json()["results"]
    assert vote["payload"]["decision"] == "approve"


def test_a_card_number_is_nowhere_in_the_log_of_a_refund(cast, backend, worker):
    backend.on("POST /refunds", {"state": "paid", "note": f"已退至{CARD}", "left": {CARD: 3}})
    call = cast.agent.call("issue_refund", {**REFUND, "card": CARD}).json()
    cast.reviewer.decide(call, comment=f"Checked {CARD}")

    assert cast.agent.settled(call)["status"] == "success"
    assert backend.got("POST /refunds")[0].json["card"] == CARD
    assert not Payload.objects.filter(text__contains=CARD).exists()
    assert cast.auditor.get("audit/events", q=CARD).json()["results"] == []
