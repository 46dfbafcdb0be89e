"""An author writes, publishes, pauses and restores skills in the admin."""

import pytest
from django.contrib.admin.models import LogEntry

from accounts.people import add_person
from audit.actors import OPERATOR
from skills.catalog.models import LanguageModel, Skill
from tests.support.authoring import request_of
from tests.support.cast import Caller, events
from tests.support.forms import Form, act_on, admin_url
from tests.support.library import ISSUE_REFUND, REFUND


def refund():
    return Skill.objects.get(name="issue_refund")


def opened(caller, page="change"):
    return Form(caller, admin_url(f"catalog_skill_{page}", refund()))


def new_skill(caller, **typed):
    page = Form(caller, admin_url("catalog_skill_add") + "?start=look_up")
    return page.submit(name="look_up_order", **typed)


@pytest.fixture
def coauthor(cast):
    return Caller(add_person(actor=OPERATOR, username="coauthor", roles=["author"]))


def test_an_author_writes_a_skill_and_publishes_it(cast):
    review = new_skill(cast.author, publish="")
    assert "Production is unchanged" in review.text
    assert "This will be version 1.0.0" in review.text
    assert Skill.objects.get(name="look_up_order").live is None

    assert "note" in review.submit(note=" ").errors
    assert "not been evaluated" in review.submit(note="First go").errors["__all__"]
    LanguageModel.objects.all().delete()  # with none, the sample cannot be asked for
    assert "First go" in review.submit(note="First go").text

    live = Skill.objects.get(name="look_up_order").live
    assert (live.number, live.published_by) == ("1.0.0", "author")
    assert live.definition.action.http.path == "/orders/{order_id}"
    assert events("skill.published")[-1]["forced"] is False
    assert not LogEntry.objects.exists()


def test_the_publish_page_gives_the_number_the_reason_and_the_diff(cast):
    opened(cast.author).submit(**{"parameters-1-highest": "900"})
    page = opened(cast.author, "publish")
    for said in ("version 2.0.0", "A major release", "Breaking", "maximum: 5000", "maximum: 900"):
        assert said in page.text

    page.submit(note="A lower limit")
    cast.reviewer.decide(request_of(ISSUE_REFUND))
    version = cast.auditor.console.get(admin_url("catalog_skill_version", refund(), refund().live))
    assert "What changed since 1.0.0" in version.text
    assert "published already" in page.submit(note="Again").errors["__all__"]


def test_a_draft_that_changed_after_it_was_reviewed_is_not_published(cast, coauthor):
    opened(cast.author).submit(title="Mine")
    review = opened(cast.author, "publish")
    opened(coauthor).submit(path="/payouts")

    refused = review.submit(note="A new title")
    assert "has changed since" in refused.errors["__all__"]
    assert "/payouts" in refused.text
    assert refused.values["note"] == "A new title"
    assert refund().live.number == "1.0.0"


def test_a_sample_that_breaks_the_contract_stops_publishing(cast):
    opened(cast.author).submit(**{"samples-n1-says": "Refund it", "samples-n1-for-1": "1"})
    page = opened(cast.author, "publish")
    assert "samples.0.params" in page.text
    assert "order_id" in page.submit(note="Anyway").errors["__all__"]
    assert refund().versions.count() == 1


def test_history_names_who_changed_what_and_restores_only_the_draft(cast, coauthor):
    first = refund().data
    opened(coauthor).submit(title="Pay back", publish="").submit(note="Renamed")
    cast.reviewer.decide(request_of(ISSUE_REFUND))
    history = opened(cast.author, "history")
    assert "coauthor" in history.text
    assert "+ title: Pay back" in history.text

    history.submit(restore=1)
    assert (refund().data, refund().revision) == (first, 3)
    assert refund().live.definition.title == "Pay back"
    assert events("skill.saved")[-1]["actor"]["name"] == "author"
    assert "Someone else saved" in history.submit(restore=2).errors["__all__"]
    assert "no such draft" in history.submit(restore=99).errors["__all__"]


def test_pausing_three_skills_writes_three_events_that_name_the_actor(cast):
    skills = list(Skill.objects.all()[:3])
    act_on(cast.auditor, "catalog_skill", "pause", skills)
    assert not events("skill.paused")

    act_on(cast.author, "catalog_skill", "pause", skills)
    paused = [(event["skill"], event["actor"]["name"]) for event in events("skill.paused")]
    assert paused == [(skill.name, "author") for skill in skills]
    assert cast.agent.call("issue_refund", REFUND).json()["code"] == "paused"

    act_on(cast.admin, "catalog_skill", "resume", Skill.objects.all())
    assert [event["actor"]["name"] for event in events("skill.resumed")] == ["admin"] * 3


def test_the_list_is_searched_and_marks_unpublished_changes(cast):
    opened(cast.author).submit(title="发起退款")
    page = cast.auditor.console.get(admin_url("catalog_skill_changelist"), {"q": "退款"})
    assert [skill.name for skill in page.context["cl"].result_list] == ["issue_refund"]
    assert "Unpublished changes" in page.text
