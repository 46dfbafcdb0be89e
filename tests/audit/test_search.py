"""Finding events."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from audit import index
from audit.log import Trail
from audit.models import SearchEntry
from audit.proof.seals import seal
from audit.search import Query, search
from tests.support.log import erase

START = datetime(2026, 1, 31, tzinfo=UTC)
NOTE = "客户要求退款，订单 A-1001 (ORD20260131X77) was Refunded to O'Neil: 100% back\0 \ud800"


def found(text="", **filters):
    return search(Query(text, **filters)).events


@pytest.mark.parametrize(
    "text",
    [
        *("退", "退款", "要求退款", "退款 订单", "款，订", "A-1001", "a-1001", "Ａ－１００１"),
        *(
            "1001",
            "A-10",
            "0131",
            "0131x7",
            "ord2026",
            "refund",
            '"was refunded"',
            "“was refunded”",
        ),
        *("O'Neil", "100%", "18446744073709551617", "7370955"),
    ],
)
def test_words_chinese_terms_and_parts_of_ids_are_found(record, text):
    event = record(note=NOTE, data={"id": 2**64 + 1})
    record(note="发货 B-2002")
    assert found(text) == [event]


@pytest.mark.parametrize(
    "text",
    ["款退", "退货", "A-1002", '"refunded was"', "退款 发货", "A%1001", "' | !x:* & (", "\\"],
)
def test_what_no_one_event_holds_is_not_found(record, text):
    record(note=NOTE.replace("\0 \ud800", ""))
    record(note="发货 B-2002")
    assert found(text) == []


def test_an_event_is_found_by_part_of_its_own_id(record):
    event, _other = record(), record()
    assert found(event.id[8:16]) == [event]


def test_the_most_varied_text_does_not_stop_the_index(record):
    choose = random.Random(1).choices
    letters = [chr(code) for code in range(0x10428, 0x10450)]
    chinese = [chr(code) for code in range(0x20000, 0x2A000)]
    for alphabet in (letters, chinese):
        record(**{name: "".join(choose(alphabet, k=31_000)) for name in "abc"}, order="A-1001")
    assert len(found("A-1001")) == 2


@pytest.mark.parametrize("oldest_first", [False, True])
def test_paging_skips_and_repeats_nothing_among_events_of_one_instant(
    record, monkeypatch, oldest_first
):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 1, 31, tzinfo=UTC))
    written = [record() for _ in range(6)]
    seen, after = [], None
    for _ in range(3):
        page = search(Query(), limit=2, after=after, oldest_first=oldest_first)
        seen, after = seen + page.events, page.next
    assert (seen, after) == (written if oldest_first else written[::-1], None)


@pytest.mark.parametrize("was_indexed", [True, False])
def test_an_erased_payloads_words_leave_the_index(record, was_indexed):
    event = record(trail=Trail({"person": "person_1"}), note="张伟 13800138000")
    if was_indexed:
        assert found("张伟") == [event]
    erase(person_id="person_1")
    assert found("张伟") == found("1380") == []
    assert found(event.id) == found(type="list") == [event]
    assert "张" not in str(list(SearchEntry.objects.values()))


def test_every_search_agrees_with_reading_the_whole_log(record, monkeypatch):
    """Times from one second to years apart, and pages that end anywhere among them."""
    chance, moments = random.Random(5), {}
    monkeypatch.setattr("audit.search.MOST_SORTED", 3)
    for _ in range(120):
        moment = START + timedelta(seconds=chance.random() * 16 ** chance.randint(0, 7))
        monkeypatch.setattr(timezone, "now", lambda moment=moment: moment)
        word = chance.choice(["退款", "发货", "refund"])
        moments[record(note=word).id] = moment, word
    for _ in range(25):
        since, until = sorted(moment for moment, _word in chance.sample([*moments.values()], 2))
        query, oldest_first = (
            Query(chance.choice(["退", "refund", ""]), since=since, until=until),
            chance.random() < 0.5,
        )
        expected = [
            id for id, (at, word) in moments.items() if since <= at < until and query.text in word
        ]
        expected.sort(key=moments.get, reverse=not oldest_first)
        seen, after = [], None
        while not seen or after:
            page = search(
                query, limit=chance.randint(5, 30), after=after, oldest_first=oldest_first
            )
            seen, after = [*seen, [it.id for it in page.events]], page.next
        assert [id for page in seen for id in page] == expected


@pytest.mark.parametrize("steps", ["seal index", "index seal", "index", "seal index seal index"])
def test_an_event_is_found_whichever_reaches_it_first(record, steps):
    record(note="退款")
    for step in steps.split():
        {"seal": seal, "index": index.index_pending}[step]()
    assert SearchEntry.objects.count() == 1
    assert index.waiting(1) == []
