"""Each admin page opens for the roles that may use it, and for nobody else."""

from django.test import Client

from accounts.models import Group
from skills.catalog.models import Agent, Connection, LanguageModel, Skill, ValueList
from tests.support.cast import events
from tests.support.forms import admin_url
from tests.support.library import define

ROLES = ("admin", "author", "auditor", "reviewer", "requester")
READERS = {"admin", "author", "auditor"}


def admitted(cast, url, method="get", **data):
    answers = {
        role: getattr(getattr(cast, role).console, method)(url, data).status_code for role in ROLES
    }
    assert set(answers.values()) <= {200, 302, 403}, (url, answers)
    assert getattr(Client(), method)(url, data).url.startswith("/admin/login/")
    return {role for role, status in answers.items() if status != 403}


def test_only_administrators_reach_the_set_up_and_nothing_can_be_deleted(cast):
    define({"kind": "list", "name": "on_duty"})
    tables = (Agent, Connection, LanguageModel, ValueList, Group)
    for row in (cast.author.holder, *(table.objects.first() for table in tables)):
        table = f"{row._meta.app_label}_{row._meta.model_name}"
        listing = admin_url(f"{table}_changelist")
        for url in (listing, admin_url(f"{table}_add"), admin_url(f"{table}_change", row)):
            assert admitted(cast, url) == {"admin"}
            assert admitted(cast, url, "post") <= {"admin"}
        for page in ("delete", "history"):
            assert cast.admin.console.post(f"{listing}{row.pk}/{page}/").status_code == 404
    for page in ("changelist", "add"):
        assert admitted(cast, admin_url(f"accounts_key_{page}")) == {"admin"}
    pause = admin_url("catalog_agent_pause", Agent.objects.get())
    assert admitted(cast, pause, "post") == {"admin"}


def test_authors_edit_skills_while_administrators_and_auditors_read_them(cast):
    skill = Skill.objects.get(name="issue_refund")
    change, history, publish, pause = (
        admin_url(f"catalog_skill_{page}", skill)
        for page in ("change", "history", "publish", "pause")
    )
    version = admin_url("catalog_skill_version", skill, skill.live)
    add = admin_url("catalog_skill_add")
    for url in (admin_url("catalog_skill_changelist"), change, history, version):
        assert admitted(cast, url) == READERS
    for url in (add, publish):
        assert admitted(cast, url) == {"author"}
    for url in (add, change, history, publish):
        assert admitted(cast, url, "post") == {"author"}
    assert "Save draft" not in cast.auditor.console.get(change).text

    assert cast.author.console.get(pause).status_code == 405
    assert not events("skill.paused")
    assert admitted(cast, pause, "post") == {"author", "admin"}


def test_autocomplete_and_search_offer_only_what_the_role_may_open(cast):
    groups = {"app_label": "accounts", "model_name": "person", "field_name": "groups"}
    skills = {"app_label": "catalog", "model_name": "version", "field_name": "skill"}
    assert admitted(cast, admin_url("autocomplete"), **groups) == {"admin"}
    assert admitted(cast, admin_url("autocomplete"), **skills) == READERS
    for role in ROLES:
        found = getattr(cast, role).console.get(admin_url("search"), {"s": "c", "extended": 1}).text
        assert (admin_url("catalog_connection_changelist") in found) == (role == "admin")
        assert (admin_url("catalog_skill_changelist") in found) == (role in READERS)


def test_a_list_filters_only_on_what_it_offers(people):
    listing = admin_url("accounts_person_changelist")
    assert people.admin.console.get(listing, {"is_active__exact": 1}).status_code == 200
    assert people.admin.console.get(listing, {"password__startswith": "m"}).status_code == 400
