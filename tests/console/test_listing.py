"""Paging and searching, as every long list does it."""

import pytest
from django.test import RequestFactory
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts import lists
from accounts.models import Group
from tests.support.calls import alter, look, propose

LETTERS = "aAbß退款1-%_\\Σσςİı"


@pytest.mark.parametrize(
    ("asked", "names", "total", "has_next"),
    [
        ("", "ab", "4+", True),
        ("2", "cd", "6+", True),
        ("3", "ef", "8", True),
        ("4", "gh", "8", False),
        ("5", "gh", "8", False),
        ("9" * 30, "gh", "8", False),
        *((odd, "ab", "4+", True) for odd in ("0", "-1", "two", "²", "9" * 5000)),
    ],
    ids=lambda it: str(it)[:9],
)
def test_a_page_says_when_it_has_not_counted_all(asked, names, total, has_next, monkeypatch):
    monkeypatch.setattr(lists, "MOST_COUNTED", 4)
    Group.objects.bulk_create(Group(name=name) for name in "hgfedcba")

    page = lists.page_of(RequestFactory().get("/", {"page": asked}), Group.objects.all(), 2)

    assert "".join(group.name for group in page) == names
    assert (page.paginator.total, page.has_next()) == (total, has_next)


def test_a_list_shows_that_its_count_is_not_the_whole(cast, monkeypatch):
    monkeypatch.setattr(lists, "MOST_COUNTED", 3)
    monkeypatch.setattr(lists.page_of, "__defaults__", (2,))
    for _ in range(4):
        look(cast)

    assert "1–2 of 3+" in cast.auditor.console.get("/admin/calls/").text
    assert "3–4 of 4<" in cast.auditor.console.get("/admin/calls/?page=2").text


def test_a_search_finds_what_ignoring_case_would():
    Group.objects.bulk_create(Group(name=f"{a}{b}1{a}") for a in LETTERS for b in LETTERS)

    @settings(max_examples=100)
    @given(st.text(LETTERS, min_size=1, max_size=3))
    def check(word):
        found = Group.objects.filter(lists.holding("name", word))
        assert set(found) == set(Group.objects.filter(name__icontains=word))

    check()


def test_the_sidebar_counts_follow_a_change_of_rights(cast, settings):
    def waiting():
        return cast.reviewer.console.get("/admin/counts/").json()["approvals"]

    propose(cast), propose(cast, order_id="A-2", person="reviewer")
    assert waiting() == 1
    settings.SOLO = True
    assert waiting() == 2
    alter(cast.reviewer, groups=["legal"])
    assert waiting() == 0
    alter(cast.reviewer, groups=["finance"], roles=["requester"])
    assert waiting() == 0
