"""Guessing passwords is slowed down, by account and by address."""

import time
from unittest.mock import patch

import pytest
from django.utils import timezone

from accounts.models import CacheEntry
from accounts.people import set_password
from accounts.signing_in import throttle
from audit.actors import OPERATOR
from tests.support.cast import events, together


def test_five_failures_hold_an_account_for_a_while_and_a_flood_is_one_event(visitor, lin):
    for number in range(12):
        visitor(REMOTE_ADDR=f"192.0.2.{number}").sign_in(password="a guess")
    page = visitor().sign_in()
    assert (page.status_code, "Try again in 5 minutes" in page.text) == (429, True)
    assert len(events("person.sign_in_failed")) == 5
    assert [it["code"] for it in events("person.sign_in_throttled")] == ["password_by_account"]
    with patch("time.time", return_value=time.time() + int(page["Retry-After"]) + 1):
        assert visitor().sign_in().url == "/admin/"


def test_guesses_sent_together_do_not_pass_the_limit(visitor, lin):
    together(*[lambda: visitor().sign_in(password="a guess")] * 8)
    assert 0 < len(events("person.sign_in_failed")) <= 5


def test_an_address_is_held_whatever_names_and_headers_it_tries(visitor, lin, settings):
    settings.SIGN_IN_LIMITS = {"password": "3/5m/ip,5/5m/key"}
    for number in range(6):
        visitor().sign_in(f"name{number}", headers={"X-Forwarded-For": f"192.0.2.{number}"})
    assert visitor().sign_in().status_code == 429
    assert len(events("person.sign_in_throttled")) == 1
    assert visitor(REMOTE_ADDR="192.0.2.9").sign_in().url == "/admin/"


@pytest.mark.parametrize(
    ("guesser", "same", "other"),
    [
        ("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"),
        ("::ffff:192.0.2.1", "192.0.2.1", "::ffff:192.0.2.2"),
    ],
)
def test_an_ipv6_network_is_one_address(visitor, lin, settings, guesser, same, other):
    settings.SIGN_IN_LIMITS = {"password": "1/5m/ip"}
    visitor(REMOTE_ADDR=guesser).sign_in("nobody")
    assert [visitor(REMOTE_ADDR=it).sign_in().status_code for it in (same, other)] == [429, 302]


def test_pruning_drops_only_what_has_lapsed(visitor, lin):
    visitor().sign_in(password="a guess")
    CacheEntry.objects.filter(pk=CacheEntry.objects.first().pk).update(expires=timezone.now())
    before = CacheEntry.objects.count()
    throttle.prune()
    assert 0 < CacheEntry.objects.count() == before - 1


def test_changing_a_password_shares_the_limit_and_a_new_one_lifts_it(visitor, lin):
    (browser := visitor()).sign_in()
    for _guess in range(5):
        browser.post("/admin/password_change/", {"old_password": "a guess"})
    assert visitor().sign_in().status_code == 429
    set_password(lin, visitor.PASSWORD, actor=OPERATOR)
    assert (browser.is_in, visitor().sign_in().url) == (False, "/admin/")


@pytest.mark.parametrize(
    ("header", "address"),
    [("192.0.2.1, 192.0.2.2:4711", "192.0.2.2"), ("nonsense", "127.0.0.1"), ("", "127.0.0.1")],
)
def test_behind_a_proxy_its_word_is_logged(visitor, lin, settings, header, address):
    settings.TRUSTED_PROXIES = 1
    visitor().sign_in(headers={"X-Forwarded-For": header})
    assert events("person.signed_in")[0]["address"] == address


def test_successes_do_not_count_and_next_stays_on_this_site(visitor, lin):
    assert {visitor().sign_in(next="//example.com/").url for _time in range(7)} == {"/admin/"}
