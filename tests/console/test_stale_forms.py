"""Two tabs on one thing, and that every form is guarded."""

import re
from pathlib import Path

import pytest
from django import forms
from django.conf import settings
from django.test import Client
from django.urls import get_resolver

from accounts.staleness import GuardedForm
from skills.catalog.models import LanguageModel, Version
from skills.runs.models import Memory
from tests.support.authoring import save, skill_of
from tests.support.cast import together
from tests.support.editor import opened, saved, stored
from tests.support.forms import Form, admin_url
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, changed
from tests.support.workflows import LOOK, PAY, workflow

FLOW = {"name": "flow"}
CASES = [{"user_input": "One"}, {"user_input": "Two"}]
# The forms that need no `seen`, by why. A subclass of one of these counts as it does.
UNGUARDED = {
    "It stores nothing": (
        "Filters SearchForm SinceForm SentenceForm SourceForm ProofForm LedgerForm "
        "CallFilters TokenFilters"
    ),
    "It only adds": (
        "GroupForm KeyTermsForm QuestionForm VerifyForm retention.PersonForm ViewNameForm"
    ),
    "It only takes away": "LeaverForm",
    "The old password must still be right": "OwnPasswordForm",
    "It is a part of the skill editor, which is guarded as a whole": "Part",
    "It decides on one digest, revision or step, and its function refuses any other": (
        "DecisionForm ArgumentsForm PublishForm RestoreForm SampleForm ButtonForm MessageForm "
        "EditReasonForm"
    ),
    "It adds a question, or an answer that its function takes only once": "TextForm",
    "Its function refuses a second decision": "SettlementForm RevocationForm SpotCheckForm",
}


def subclasses(kind):
    return {it for child in kind.__subclasses__() for it in (child, *subclasses(child))}


def test_every_form_is_guarded_or_says_why_not():
    assert get_resolver().url_patterns  # which imports every page
    excused = {name for names in UNGUARDED.values() for name in names.split()}
    ours = ("accounts.", "approvals.", "audit.", "skills.")
    leaves = [it for it in subclasses(forms.BaseForm) if it.__module__.startswith(ours)]

    def excuses(form):
        paths = [f".{it.__module__}.{it.__name__}" for it in form.__mro__]
        return {name for name in excused if any(it.endswith(f".{name}") for it in paths)}

    unguarded = [it for it in leaves if not issubclass(it, GuardedForm)]
    assert [it for it in unguarded if not (excuses(it) or it.__subclasses__())] == []
    assert set().union(*map(excuses, unguarded)) == excused


def test_every_posted_form_has_the_token_that_tells_a_repeat():
    pages = {it: it.read_text() for it in Path(settings.BASE_DIR, "templates").rglob("*.html")}
    tags = re.compile(r'<form [^>]*method="post".*?(?:</form>|\{% endblock %\}\n$)', re.S)
    found = [(path.name, it) for path, text in pages.items() for it in tags.findall(text)]

    assert len(found) > 40
    # That one only replaces the tag of accounts/form.html.
    assert [name for name, it in found if "{% csrf_token %}" not in it] == ["key_form.html"]


def case(caller, number):
    skill = skill_of(ISSUE_REFUND)
    url = f"{admin_url('catalog_skill_cases', skill)}{skill.draft.cases[number].key}/"
    return Form(caller, url)


def step(caller, id):
    return Form(caller, f"{admin_url('catalog_skill_steps', skill_of(FLOW))}edit/{id}/")


def steps():
    return skill_of(FLOW).data["action"]["workflow"]["steps"]


def test_two_tabs_on_one_case_end_with_both_changes(cast):
    save(cast.author, changed(ISSUE_REFUND, cases=CASES))
    mine = case(cast.author, 0)
    saved(case(cast.author, 0), **{"for-amount": "50"})

    refused = mine.submit(real="on")

    assert ": 50\nChanged by author." in refused.errors["__all__"]
    assert "real" not in stored()["cases"][0]
    saved(refused)
    assert stored()["cases"][0] == {"user_input": "One", "params": {"amount": 50}, "real": True}


def test_a_case_that_was_reworded_meanwhile_is_not_added_again_unseen(cast):
    save(cast.author, changed(ISSUE_REFUND, cases=CASES))
    mine = case(cast.author, 0)
    saved(case(cast.author, 0), user_input="Theirs")

    refused = mine.submit(user_input="Mine")

    assert "reworded or deleted" in refused.errors["__all__"]
    assert "Theirs" in refused.text
    saved(refused)
    assert {it["user_input"] for it in stored()["cases"]} == {"Theirs", "Mine", "Two"}


def test_a_stale_form_deletes_nothing(cast):
    save(cast.author, changed(ISSUE_REFUND, cases=CASES))
    save(cast.author, workflow(LOOK, PAY))
    stale = case(cast.author, 0), step(cast.author, "pay")
    saved(case(cast.author, 0), real="on"), saved(step(cast.author, "pay"), title="Theirs")

    refused = [it.submit(delete="") for it in stale]

    assert (len(stored()["cases"]), len(steps())) == (2, 2)
    [saved(it, delete="") for it in refused]
    assert (len(stored()["cases"]), len(steps())) == (1, 1)


def test_different_cases_and_the_form_are_saved_from_tabs_that_were_all_open(cast):
    save(cast.author, changed(ISSUE_REFUND, cases=CASES))
    one, two, form = case(cast.author, 0), case(cast.author, 1), opened(cast.author)

    saved(one, real="on"), saved(two, real="on"), saved(form, title="Mine")

    assert ([it["real"] for it in stored()["cases"]], stored()["title"]) == ([True, True], "Mine")


def test_different_steps_are_saved_at_the_same_moment(cast):
    save(cast.author, workflow(LOOK, PAY))
    look, pay = step(cast.author, "look"), step(cast.author, "pay")

    together(lambda: look.submit(title="One"), lambda: pay.submit(title="Two"))

    assert [it["title"] for it in steps()] == ["One", "Two"]


def test_two_tabs_on_one_step_show_the_other_title_first(cast):
    save(cast.author, workflow(LOOK, PAY))
    mine = step(cast.author, "look")
    saved(step(cast.author, "look"), title="Theirs", on_failure="continue")

    refused = mine.submit(title="Mine")

    assert "Title: Theirs" in refused.errors["__all__"]
    assert (steps()[0]["title"], refused.values["title"]) == ("Theirs", "Mine")
    saved(refused)
    assert (steps()[0]["title"], steps()[0]["on_failure"]) == ("Mine", "continue")


@pytest.mark.parametrize("id", ["look", "pay"])
def test_a_deleted_step_keeps_its_form_and_goes_back_where_it_was(cast, id):
    save(cast.author, workflow({"id": "branch", "if": "true", "steps": [LOOK, PAY]}))
    mine = step(cast.author, id)
    saved(step(cast.author, id), delete="")

    refused = mine.submit(title="Mine")

    assert "deleted after you opened it" in refused.errors["__all__"]
    assert len(steps()[0]["steps"]) == 1
    saved(refused)
    inner = {it["id"]: it.get("title") for it in steps()[0]["steps"]}
    assert ([*inner], inner[id]) == (["look", "pay"], "Mine")


@pytest.mark.parametrize("page", ["change", "yaml"])
def test_saving_the_editor_again_keeps_the_other_persons_change(cast, page):
    mine = opened(cast.author, page=page)
    saved(opened(cast.author), domain="payments")
    field = "title" if page == "change" else "text"

    refused = mine.submit(**{field: mine.values[field].replace("Issue a refund", "Mine")})

    assert "Changed by author." in refused.errors["__all__"]
    saved(refused)
    assert (stored()["title"], stored()["domain"]) == ("Mine", "payments")


def test_a_secret_is_not_typed_over_a_newer_one_unseen(cast, model):
    url = admin_url("catalog_languagemodel_change", LanguageModel.objects.get())
    mine = Form(cast.admin, url)
    saved(Form(cast.admin, url), secret="zq7-theirs")

    refused = mine.submit(secret="zq7-mine")

    assert ": changed\nChanged by admin." in refused.errors["__all__"]
    assert "zq7-" not in refused.text


def test_text_for_a_memory_that_was_deleted_meanwhile_is_kept(cast):
    Form(cast.requester, "/admin/memories/add/").submit(topic="tea", text="Green")
    mine = Form(cast.requester, f"/admin/memories/{Memory.objects.get().id}/")
    cast.requester.console.post("/admin/memories/", {"delete": "all"})

    refused = mine.submit(text="Black")

    assert (refused.values["text"], Memory.objects.count()) == ("Black", 0)
    saved(refused)
    assert Memory.objects.get().text == "Black"


def test_two_clicks_on_publish_at_once_both_say_that_it_was_published(cast):
    save(cast.author, changed(LIST_REFUNDS, title="Pending refunds"))
    form = Form(cast.author, admin_url("catalog_skill_publish", skill_of(LIST_REFUNDS)))
    before = Version.objects.count()

    def click():
        (tab := Client()).cookies.update(cast.author.console.cookies)
        return tab.post(form.url, form.values | {"note": "New"}, follow=True).text

    pages = together(click, click)

    assert Version.objects.count() == before + 1
    assert [it.count("Published list_pending_refunds") for it in pages] == [1, 1]
    assert sum("sent twice, and done once" in it for it in pages) == 1


@pytest.mark.parametrize(
    ("referrer", "leads_to"),
    [
        ("http://testserver/admin/queue/?a=1", "/admin/queue/%3Fa%3D1"),
        ("https://example.com/admin/queue/", "/admin/queue/batch/decide/"),
        ("http://testserver//example.com/", "/admin/queue/batch/decide/"),
    ],
)
def test_signing_in_again_leads_back_to_the_page_that_held_the_form(referrer, leads_to):
    answer = Client().post("/admin/queue/batch/decide/", headers={"Referer": referrer})

    assert answer.url == f"/admin/login/?next={leads_to}"
