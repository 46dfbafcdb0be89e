"""Codes from an app, recovery codes, and that no route goes around them."""

import io
import re
import time
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from allauth.mfa.models import Authenticator
from django.core.management import call_command
from django.urls import get_resolver

from accounts.encryption import decrypt
from accounts.models import Person
from accounts.people import set_password
from audit.actors import OPERATOR
from config.environment import Environment
from tests.support.calls import whole_log
from tests.support.cast import Caller, events, together
from tests.support.forms import Form, admin_url


@pytest.fixture
def phone(visitor, lin):
    """Where lin is signed in, and has set up a second factor."""
    (browser := visitor()).sign_in()
    return browser.enrol()


@pytest.fixture
def halfway(visitor, phone):
    browser = visitor()
    assert browser.sign_in().url == "/admin/login/code/"
    return browser


def console_paths(patterns=None, prefix="/"):
    for it in patterns or get_resolver().url_patterns:
        if hasattr(it, "url_patterns"):
            yield from console_paths(it.url_patterns, f"{prefix}{it.pattern}")
        elif (route := f"{prefix}{it.pattern}").startswith("/admin/") and "(?P" not in route:
            yield re.sub("<[^>]+>", "1", route)


def test_a_code_completes_the_sign_in_and_works_once(visitor, phone, halfway):
    assert "has been used" in halfway.give(phone.first_code).text
    code = phone.code(phone.secret, later=30)
    assert halfway.give(code).url == "/admin/"
    assert events("person.signed_in")[-1]["methods"] == ["password", "totp"]
    (other := visitor()).sign_in()
    other.give(code)
    assert (halfway.is_in, other.is_in) == (True, False)
    assert [it["code"] for it in events("person.sign_in_failed")] == ["wrong_code"] * 2


def test_a_recovery_code_sent_twice_at_once_admits_one(visitor, phone, halfway):
    (other := visitor()).sign_in()
    together(*(lambda it=it: it.give(phone.recovery_codes[0]) for it in (halfway, other)))
    assert halfway.is_in != other.is_in
    assert [it["codes_left"] for it in events("person.recovery_code_used")] == [9]


def test_the_secret_is_stored_encrypted_and_never_logged(phone):
    assert decrypt(Authenticator.objects.get(type="totp").data["secret"]) == phone.secret
    stored = f"{list(Authenticator.objects.values())} {dict(phone.session)} {whole_log()}"
    assert phone.secret not in stored


def test_no_route_takes_a_password_alone(halfway):
    typed = {"username": "lin", "login": "lin", "password": halfway.PASSWORD}
    for path in console_paths():
        halfway.get(path), halfway.post(path, typed)
        assert "_auth_user_id" not in halfway.session, path


def test_guessing_codes_is_throttled_across_sign_ins(visitor, phone, halfway):
    assert [halfway.give("１é").status_code for _guess in range(5)] == [200] * 5
    (other := visitor(REMOTE_ADDR="192.0.2.7")).sign_in()
    assert other.give(phone.recovery_codes[0]).status_code == 429
    assert not other.is_in


def test_someone_switched_off_halfway_gets_no_further(phone, halfway):
    Person.objects.update(is_active=False)
    assert halfway.give(phone.recovery_codes[0]).url == "/admin/login/"


def test_a_new_password_ends_a_sign_in_that_is_halfway(lin, phone, halfway):
    set_password(lin, "another-horse-2", actor=OPERATOR)
    assert halfway.give(phone.recovery_codes[0]).url == "/admin/login/"
    assert not halfway.is_in


def test_slow_guessing_is_held_for_the_day_or_until_a_reset(visitor, phone):
    start = time.time()
    for round in range(7):
        with patch("time.time", return_value=start + 301 * round):
            (browser := visitor()).sign_in()
            pages = [browser.give("wrong") for _guess in range(5)]
        assert {it.status_code for it in pages} == {200 if round < 6 else 429}
    assert "Try again in 24 hours." in pages[0].text
    call_command("resetsecondfactor", "lin", stdout=io.StringIO())
    (browser := visitor(REMOTE_ADDR="192.0.2.7")).sign_in()
    assert len(browser.enrol().recovery_codes) == 10


@pytest.mark.parametrize(("roles", "is_in"), [("everybody", False), ("admin, author", True)])
def test_it_is_required_by_role_and_never_of_a_key(
    visitor, lin, settings, monkeypatch, roles, is_in
):
    monkeypatch.setenv("COUNTERSIGN_SECOND_FACTOR", roles)
    settings.SECOND_FACTOR_ROLES = Environment.read().second_factor
    (browser := visitor()).sign_in()
    assert (browser.is_in, Caller(lin).get("approvals").status_code) == (is_in, 200)


def test_a_required_enrolment_confines_open_sessions_and_then_ends_them(visitor, lin, settings):
    (own := visitor()).sign_in(), (other := visitor()).sign_in()
    settings.SECOND_FACTOR_ROLES = ["reviewer"]
    for path in console_paths():
        if not path.endswith(("/second-factor/", "/logout/", "/language/")):
            for response in (other.get(path), other.post(path)):
                assert response.url.startswith("/admin/security/second-factor/"), path
    assert (own.enrol().is_in, other.is_in) == (True, False)


def test_enrolling_needs_a_recent_sign_in(visitor, lin):
    page = "/admin/security/second-factor/"
    (browser := visitor()).sign_in()
    with patch("time.time", return_value=time.time() + 15 * 60):
        assert "sign in again" in browser.get(page).text
    left = browser.post("/admin/logout/", {"next": page}, follow=True)
    assert left.context["next"] == page


def test_renewing_and_removing_need_a_code(phone, halfway):
    phone.post("/admin/security/second-factor/remove/", {"code": "wrong"})
    page = phone.post("/admin/security/recovery-codes/", {"code": phone.recovery_codes[0]})
    assert "has been used" in halfway.give(phone.recovery_codes[1]).text
    new_code = re.search(r'id="codes">(\S+)', page.text)[1]
    phone.post("/admin/security/second-factor/remove/", {"code": new_code})
    assert (phone.is_in, Authenticator.objects.count()) == (True, 0)


@pytest.mark.parametrize("actor", ["admin", "operator"])
def test_a_lost_one_is_reset_and_its_sessions_end(people, visitor, lin, phone, actor):
    if actor == "admin":
        Form(people.admin, admin_url("accounts_person_change", lin)).submit(resets_second_factor=1)
    else:
        call_command("resetsecondfactor", "lin", stdout=io.StringIO())
    assert (phone.is_in, visitor().sign_in().url) == (False, "/admin/")
    assert events("person.second_factor_removed")[0]["actor"]["name"] == actor


def test_an_administrator_cannot_reset_their_own_without_a_code(lin, phone):
    Person.objects.filter(pk=lin.pk).update(roles=["admin"])
    form = Form(SimpleNamespace(console=phone), admin_url("accounts_person_change", lin))
    assert "Remove your own" in form.submit(resets_second_factor=True).text
    assert Authenticator.objects.count() == 2
