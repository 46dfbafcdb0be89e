"""Every way in and out of the console is an event."""

import re

import pytest
from django.test import Client

from accounts.people import set_password
from audit.actors import OPERATOR
from tests.support.calls import alter, pay, whole_log
from tests.support.cast import events
from tests.support.log import as_superuser

PASSWORD = "correct-horse-1"


def sign_in(people, username, password):
    set_password(people.author.holder, PASSWORD, actor=OPERATOR)
    (client := Client()).post("/admin/login/", {"username": username, "password": password})
    return client


def test_signing_in_and_out_is_logged_with_the_address(people):
    sign_in(people, "author", PASSWORD).post("/admin/logout/")
    assert [(it["type"], it["actor"]["name"], it["address"]) for it in events()[-2:]] == [
        ("person.signed_in", "author", "127.0.0.1"),
        ("person.signed_out", "author", "127.0.0.1"),
    ]


def test_a_program_uses_the_fields_and_routes_of_djangos_admin(visitor, lin):
    program = visitor(enforce_csrf_checks=True)

    def submit(path, **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', program.get(path).text)[1]
        return program.post(path, {"csrfmiddlewaretoken": token, **fields})

    login = program.get("/admin/password_change/").url
    assert login == "/admin/login/?next=/admin/password_change/"
    assert submit(login, username="lin", password="wrong").status_code == 200
    page = submit(login, username="lin", password=PASSWORD).url
    new = dict.fromkeys(["new_password1", "new_password2"], "another-horse-2")
    assert submit(page, old_password=PASSWORD, **new).url == "/admin/password_change/done/"
    assert program.is_in
    program.post("/admin/logout/", {"csrfmiddlewaretoken": program.cookies["csrftoken"].value})
    assert not program.is_in
    assert submit("/admin/login/", username="lin", password="another-horse-2").url == "/admin/"


@pytest.mark.parametrize(
    ("username", "password", "code", "person"),
    [
        ("author", "wrong-horse-2", "wrong_password", "author"),
        ("colleague", PASSWORD, "not_active", "colleague"),
        (PASSWORD, "author", "unknown_name", None),
    ],
)
def test_a_failure_is_logged_and_no_password_is(people, username, password, code, person):
    alter(people.colleague, is_active=False)
    sign_in(people, username, password)
    (failure,) = events("person.sign_in_failed")
    assert (failure["code"], failure.get("person"), failure["actor"]["name"]) == (
        code,
        person,
        "visitor",
    )
    assert "horse" not in whole_log()


def test_a_person_who_is_removed_keeps_their_name_on_what_they_did(cast):
    call = pay(cast)
    alter(cast.reviewer, is_active=False)
    as_superuser("DELETE FROM accounts_person WHERE username = 'reviewer'")
    page = cast.auditor.console.get(f"/admin/timeline/{call['call_id']}/")
    assert "reviewer voted to approve" in page.text
