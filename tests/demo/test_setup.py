"""demo_setup fills a new instance, and afterwards respects what people have changed."""

import io
import stat

import pytest
from django.contrib.auth import authenticate
from django.core.management import CommandError, call_command

from accounts.models import Person
from accounts.people import add_person, set_password
from accounts.roles import Role
from audit.actors import SYSTEM
from audit.models import Event
from skills.catalog.definitions.files import read_documents
from skills.catalog.environment import apply_default_model
from skills.catalog.exports import export
from skills.catalog.library import apply
from skills.catalog.models import Connection, LanguageModel, Skill, ValueList

FIRST, SECOND = "http://127.0.0.1:9101", "http://127.0.0.1:9102"


@pytest.fixture(autouse=True)
def own_data_dir(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    return tmp_path


def set_up(url=FIRST):
    printed = io.StringIO()
    call_command("demo_setup", url=url, stdout=printed)
    return printed.getvalue()


def passwords(printed):
    table = printed.split("\n\n")[0].splitlines()[1:]
    return dict(row.split()[:2] for row in table)


def define(text):
    apply(read_documents(text.encode(), "mine.yaml"), actor=SYSTEM, publish=False)


def test_the_first_start_publishes_the_library_and_prints_a_sign_in_for_each_role(tmp_path):
    printed = passwords(set_up())

    people = [authenticate(username=name, password=word) for name, word in printed.items()]
    assert {role for person in people for role in person.roles} == set(Role.values)
    assert Skill.objects.filter(live__isnull=False).count() == 30
    assert "script" in LanguageModel.objects.get(name="default").definition.notice
    assert stat.S_IMODE((tmp_path / "demo-passwords.json").stat().st_mode) == 0o600


def test_a_second_start_prints_the_same_and_changes_nothing():
    printed, events = set_up(), Event.objects.count()

    assert set_up() == printed
    assert Event.objects.count() == events


def test_a_new_address_is_followed_and_edits_are_kept():
    set_up()
    define("{kind: list, name: on_duty, values: [chen]}")
    define(export(["shop"]) + "timeout_seconds: 3\n")
    define(export(["issue_refund"]).replace("Issue a refund", "Pay back"))

    set_up(SECOND)

    shop = Connection.objects.get().definition
    assert (shop.base_url, shop.timeout_seconds) == (SECOND, 3)
    assert LanguageModel.objects.get().definition.base_url == f"{SECOND}/v1"
    assert ValueList.objects.get().definition.values == ("chen",)
    assert Skill.objects.get(name="issue_refund").draft.title == "Pay back"


def test_a_changed_password_is_not_printed():
    old = passwords(set_up())
    set_password(Person.objects.get(username="author"), "something else", actor=SYSTEM)

    assert passwords(set_up()) == {**old, "author": "(changed)"}


def test_an_existing_account_is_left_alone():
    add_person(actor=SYSTEM, username="admin", roles=["admin"], password="my own password")

    assert "(not known)" in set_up()
    assert authenticate(username="admin", password="my own password")


@pytest.mark.parametrize("after_the_script", [False, True])
def test_a_real_model_is_never_replaced_by_the_script(monkeypatch, after_the_script):
    if after_the_script:
        set_up()
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9103/v1")
    monkeypatch.setenv("OPENAI_MODEL", "granite")
    apply_default_model()

    assert "script" not in set_up(SECOND)
    model = LanguageModel.objects.get().definition
    assert (model.base_url, model.notice) == ("http://127.0.0.1:9103/v1", "")


def test_no_demo_skill_is_pointed_at_someones_own_shop():
    define("{kind: connection, name: shop, base_url: 'http://127.0.0.1:9104'}")

    assert "left alone" in set_up()
    assert Connection.objects.get().definition.base_url == "http://127.0.0.1:9104"
    assert not Skill.objects.exists()


def test_a_bad_address_is_refused_and_nothing_is_half_done():
    with pytest.raises(CommandError, match="full address"):
        set_up("9101")

    assert not Skill.objects.exists()
    assert not Person.objects.exists()
