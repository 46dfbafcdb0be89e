"""No new person gets a name that could be taken for another's, or for the log's own."""

from functools import partial

import pytest
from django.core.management import CommandError, call_command

from accounts.models import Person
from accounts.people import add_person, change_person, ensure_administrator
from accounts.signing_in.identities import PROVIDER
from audit.actors import OPERATOR
from countersign.errors import Refused
from skills.console.audit.labels import NOBODY_IN_PERSON
from tests.support.cast import together
from tests.support.forms import Form, admin_url


def add(name):
    try:
        return add_person(actor=OPERATOR, username=name, roles=["requester"]).username
    except Refused as refusal:
        return refusal.code


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("lin", "LIN"),
        ("Lin", "ｌｉｎ"),
        ("émile", "E\u0301MILE"),
        ("straße", "STRASSE"),
        ("li", "lı"),
    ],
)
def test_a_name_must_differ_by_more_than_case_or_width(first, second):
    assert [add(first), add(second), add(f"{first}2")] == [first, "name_taken", f"{first}2"]


def test_the_logs_own_names_are_refused(lin):
    own = [*NOBODY_IN_PERSON, PROVIDER.id, "System", "ｏｐｅｒａｔｏｒ", "系统", "命令行", lin.id]
    assert {add(name) for name in own} == {"name_reserved"}
    assert add("operator2") == "operator2"


def test_the_form_and_the_command_say_why(people):
    form = Form(people.admin, admin_url("accounts_person_add"))
    for name, why in (("Author", "named author already"), ("system", "for itself")):
        assert why in form.submit(username=name, roles=["requester"]).errors["username"]
        with pytest.raises(CommandError, match=why):
            call_command("adduser", name, "--role", "admin")


@pytest.mark.parametrize("name", ["ＬＩＮ", "Operator"])
def test_the_identity_provider_gets_no_such_name_either(provider, visitor, lin, name):
    provider.claims["preferred_username"] = name
    assert "ask an administrator" in visitor().sign_in_through_provider().text.lower()
    assert Person.objects.get() == lin


def test_of_several_spellings_at_once_one_is_added():
    added = together(*(partial(add, name) for name in ("wang", "Wang", "WANG", "wAng")))
    assert (added.count("name_taken"), Person.objects.count()) == (3, 1)


def test_people_who_have_such_names_already_sign_in_and_can_be_changed(visitor, lin):
    for name in ("LIN", "system"):
        person = Person.objects.create(username=name, roles=["author"], password=lin.password)
        same = {"roles": ["author"], "groups": [], "is_active": True, "email": ""}
        change_person(person, actor=OPERATOR, full_name="Renamed", **same)
        (browser := visitor()).sign_in(name)
        assert browser.get("/admin/security/").context["user"] == person


def test_the_first_administrator_gets_a_free_name():
    add("Admin")
    assert ensure_administrator()[0].startswith("admin-")
