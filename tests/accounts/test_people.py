"""People, groups and passwords, in the admin and on the command line."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from accounts.models import Group, Person
from accounts.people import set_password
from audit.actors import OPERATOR
from tests.support.cast import events
from tests.support.forms import Form, admin_url

PASSWORD = "made-up pass 7391"


def signs_in(username, password):
    answer = Client().post(admin_url("login"), {"username": username, "password": password})
    return answer.status_code == 302


def page_of(people, caller):
    return Form(people.admin, admin_url("accounts_person_change", caller.holder))


def printed_password(*arguments):
    output = StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue().split()[-1]


def test_an_administrator_adds_a_person_who_can_then_sign_in(people):
    form = Form(people.admin, admin_url("accounts_person_add"))
    failed = form.submit(username="author", groups=["finance"], password=PASSWORD)
    assert failed.errors.keys() == {"username", "roles", "password"}
    assert PASSWORD not in failed.text
    assert "too short" in failed.submit(password="x7").errors["password"]

    failed.submit(username="林", roles=["reviewer", "auditor"], password=PASSWORD)
    added = events("person.added")[-1]
    assert (added["roles"], added["groups"]) == (["auditor", "reviewer"], ["finance"])
    assert added["actor"]["name"] == "admin"
    assert signs_in("林", PASSWORD)
    assert PASSWORD not in str(events())


def test_an_unchanged_person_leaves_no_event_and_a_username_never_changes(people):
    before = events()
    assert not page_of(people, people.reviewer).submit(username="renamed").errors
    assert events() == before
    assert Person.objects.filter(username="reviewer").exists()


def test_switching_a_person_off_ends_their_session_and_their_keys(people):
    skills = admin_url("catalog_skill_changelist")
    assert people.author.console.get(skills).status_code == 200
    page_of(people, people.author).submit(is_active=False)
    assert people.author.console.get(skills).status_code == 302
    assert people.author.get("skills").status_code == 401


def test_the_last_administrator_cannot_step_down_and_nothing_is_half_saved(people):
    before = events()
    page = page_of(people, people.admin).submit(roles=["author"], password=PASSWORD)
    assert "must remain" in page.errors["__all__"]
    assert events() == before

    page_of(people, people.author).submit(roles=["admin"])
    assert page.submit().url == admin_url("index")


def test_an_administrator_who_sets_their_own_password_stays_signed_in(people):
    assert "A password is set" in page_of(people, people.admin).submit(password=PASSWORD).text
    assert signs_in("admin", PASSWORD)


def test_changing_ones_own_password_needs_the_old_one_and_leaves_an_event(people):
    set_password(people.requester.holder, "the old one", actor=OPERATOR)
    form = Form(people.requester, admin_url("password_change"))
    new = {"new_password1": PASSWORD, "new_password2": PASSWORD}
    assert "old_password" in form.submit(old_password="a guess", **new).errors

    assert form.submit(old_password="the old one", **new).url == admin_url("password_change_done")
    actors = [event["actor"]["name"] for event in events("person.password_set")]
    assert actors == ["operator", "requester"]
    assert signs_in("requester", PASSWORD)


def test_a_group_is_added_once_and_never_renamed(people):
    form = Form(people.admin, admin_url("accounts_group_add"))
    page = form.submit(name="财务")
    assert events("group.added")[-1]["group"] == "财务"
    assert "exists already" in Form(people.admin, form.url).submit(name="财务").errors["name"]
    assert people.admin.console.post(page.url, {"name": "other"}).status_code == 403


def test_adduser_prints_a_password_that_works_and_adds_a_new_group():
    password = printed_password("adduser", "lin", "--role", "reviewer", "--group", "finance")
    assert signs_in("lin", password)
    assert Person.objects.get().group_names == {"finance"}


@pytest.mark.parametrize(
    ("name", "role", "said"),
    [("author", "admin", "username already"), ("a b", "admin", "valid"), ("lin", "boss", "choice")],
)
def test_adduser_names_what_is_wrong_and_adds_nothing(people, name, role, said):
    with pytest.raises(CommandError, match=said):
        call_command("adduser", name, "--role", role, "--group", "new")
    assert not Group.objects.filter(name="new").exists()


def test_changepassword_replaces_the_password_and_leaves_an_event():
    old = printed_password("adduser", "lin", "--role", "author")
    new = printed_password("changepassword", "lin")
    assert (signs_in("lin", old), signs_in("lin", new)) == (False, True)
    assert events("person.password_set")[0]["actor"]["name"] == "operator"
    with pytest.raises(CommandError, match="no active person named zhao"):
        call_command("changepassword", "zhao")


def test_createsuperuser_adds_nobody_and_names_the_command_that_does():
    with pytest.raises(CommandError, match="adduser NAME --role admin"):
        call_command("createsuperuser", "--noinput", "--username=root")
    assert not Person.objects.filter(username="root").exists()
