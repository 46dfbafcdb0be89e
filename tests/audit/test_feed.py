"""A reader of the feed gets each event once, and is told when a restore has taken some back."""

import threading
from functools import partial

import pytest
from django.db import transaction

from audit.actors import SYSTEM
from audit.log import Trail
from audit.models import Event, Leaf
from audit.proof import witness
from audit.proof.seals import seal, seal_pending
from config.operations.backups.guards import guard_if_put_back
from tests.support.calls import answer
from tests.support.cast import together, with_key
from tests.support.log import as_superuser, audit, days_ago, erase
from tests.support.snapshots import all_tables, put_back, rows_of


class Reader:
    """Keeps the ids by position, and drops those that it is told are lost."""

    def __init__(self, caller, *, sends_cursor=True):
        self.caller, self.sends_cursor = caller, sends_cursor
        self.place, self.ids, self.losses = {"from": 0}, [], []

    def poll(self):
        page = self.caller.get("audit/feed", limit=25, **self.place).json()
        if lost := page["lost"]:
            self.losses.append((lost["first"], lost["last"]))
            del self.ids[lost["first"] :]
        for event in page["results"]:
            assert event["position"] == len(self.ids)
            self.ids.append(event["id"])
        self.place = {"from": page["next_from"]}
        self.place |= {"cursor": page["cursor"]} if self.sends_cursor else {}
        return page["results"] or lost

    def catch_up(self):
        seal()
        while self.poll():
            pass
        assert self.ids == list(Leaf.objects.order_by("pk").values_list("event__id", flat=True))
        return self


def write(count):
    with transaction.atomic():
        for _ in range(count):
            Trail().record("list.saved", actor=SYSTEM)


def snapshot():
    return seal().size, {table: rows_of(table) for table in all_tables()}


def go_back_to(saved):
    put_back(saved[1], replacing=True)
    guard_if_put_back()
    audit("restored", "--reason", "A disk failed.")


def test_an_event_is_as_the_search_gives_it_and_a_poll_logs_nothing(people):
    erase(person_id=people.colleague.holder.id)
    size = seal().size
    page = people.auditor.get("audit/feed", limit=9999).json()
    found = people.auditor.get("audit/events", limit=500, order="oldest").json()["results"]
    assert page["results"] == [{**it, "position": at} for at, it in enumerate(found)]
    assert any(it["erased"] for it in found)

    end = people.auditor.get("audit/feed", **{"from": size}).json()
    assert (page["next_from"], end["next_from"], end["results"]) == (size, size, [])
    assert Event.objects.count() == size


def test_commits_that_land_out_of_order_are_each_read_once(people):
    reader, done = Reader(people.auditor), []
    begun, passed = threading.Event(), threading.Event()

    def slow():
        with transaction.atomic():
            write(1)
            begun.set()
            assert passed.wait(60)

    def quick():
        assert begun.wait(60)
        for count in range(20):
            write(1 + count % 3)
        done.append(True)

    def follow():
        while len(done) < 4:
            seal_pending(), reader.poll()
        reader.catch_up()
        passed.set()

    together(slow, *[quick] * 4, follow)

    numbers = dict(Event.objects.values_list("id", "number"))
    read = [numbers[id] for id in reader.catch_up().ids]
    assert read != sorted(read) == sorted(numbers.values())


def test_it_says_for_how_long_sealing_has_been_held_up(people):
    ask = partial(people.auditor.get, "audit/feed", **{"from": seal().size})
    with days_ago(1):
        write(1)
    assert (ask().json()["results"], ask().json()["unsealed_seconds"] // 86400) == ([], 1)
    seal()
    assert (len(ask().json()["results"]), ask().json()["unsealed_seconds"]) == (1, 0)


def test_a_bad_parameter_is_named(people):
    cursor = Reader(people.auditor).catch_up().place["cursor"]
    wrong = {"from": ["-1", "", "1.5", "²", "9" * 30, [1, 2]], "limit": ["0", "x"]}
    for name, values in (wrong | {"cursor": ["x", cursor], "since": ["1"]}).items():
        for value in values:
            response = people.auditor.get("audit/feed", **{name: value})
            assert answer(response) == (400, "invalid_request")
            assert response.json()["message"].startswith(name)
    assert answer(people.auditor.get("audit/feed", **{"from": 10**17})) == (409, "conflict")


def test_nobody_steps_over_an_event_that_was_removed(people):
    seal()
    as_superuser("DELETE FROM audit_leaf WHERE position = 3")
    assert people.auditor.get("audit/feed").json()["next_from"] == 3
    assert answer(people.auditor.get("audit/feed", **{"from": 3})) == (409, "log_altered")


@pytest.mark.parametrize("sends_cursor", [True, False])
@pytest.mark.parametrize("grown_by", [0, 30])
def test_after_a_restore_a_reader_is_told_what_was_lost(people, sends_cursor, grown_by):
    behind = Reader(with_key(people.auditor), sends_cursor=sends_cursor).catch_up()
    saved = kept, _rows = snapshot()
    write(10)
    reader = Reader(people.auditor, sends_cursor=sends_cursor).catch_up()

    go_back_to(saved)
    write(grown_by), seal()

    assert people.auditor.get("audit/feed", **reader.place).json()["lost"]  # this reply goes astray
    assert reader.catch_up().losses == [(kept, kept + 9)]
    assert behind.catch_up().losses == []
    later = with_key(people.auditor).get("audit/feed", **{"from": kept + 1}).json()
    assert (later["lost"], [it["size"] for it in later["restores"]]) == (None, [kept])


def test_a_restore_that_undoes_another_takes_the_reader_back_to_the_first(people):
    early = snapshot()
    write(20)
    late = snapshot()
    write(1), seal()
    go_back_to(early)
    write(30)
    reader = Reader(people.auditor).catch_up()
    read = len(reader.ids)

    go_back_to(late)

    assert reader.catch_up().losses == [(early[0], read - 1)]


def test_a_cursor_notices_a_restore_that_left_no_trace(people):
    _size, rows = snapshot()
    write(3)
    reader = Reader(people.auditor).catch_up()
    put_back(rows, replacing=True)
    witness.path().unlink()
    write(5), seal()
    response = people.auditor.get("audit/feed", **reader.place)
    assert answer(response) == (409, "conflict")
    assert "no restore on record" in response.json()["message"]
