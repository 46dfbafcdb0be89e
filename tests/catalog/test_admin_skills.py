"""An author writes, publishes, pauses and restores skills in the admin."""

import pytest
from django.contrib.admin.models import LogEntry

from accounts.people import add_person
from audit.actors import OPERATOR
from skills.catalog.models import Skill
from skills.console.authoring import skill_form
from tests.support.cast import Caller, events, together
from tests.support.forms import Form, act_on, admin_url
from tests.support.library import ISSUE_REFUND, REFUND, changed, connection, define

LOOK_UP = {
    "name": "look_up_order",
    "description": "查询订单。\nChanges nothing.",
    "risk": "low",
    "connection": "shop",
    "method": "GET",
    "path": "/orders/{order_id}",
    "parameters": "properties:\n  order_id: {type: string}\nrequired: [order_id]",
}


def refund():
    return Skill.objects.get(name="issue_refund")


def opened(caller, page="change"):
    return Form(caller, admin_url(f"catalog_skill_{page}", refund()))


def new_skill(caller, **typed):
    return Form(caller, admin_url("catalog_skill_add")).submit(**LOOK_UP | typed)


@pytest.fixture
def coauthor(cast):
    return Caller(add_person(actor=OPERATOR, username="coauthor", roles=["author"]))


def test_an_author_writes_a_skill_and_publishes_it(cast):
    review = new_skill(cast.author, publish="")
    assert "Production is unchanged" in review.text
    assert "This will be version 1.0.0" in review.text
    assert Skill.objects.get(name="look_up_order").live is None

    assert "note" in review.submit(note=" ").errors
    assert "First go" in review.submit(note="First go").text

    live = Skill.objects.get(name="look_up_order").live
    assert (live.number, live.published_by) == ("1.0.0", "author")
    assert live.definition.description == LOOK_UP["description"]
    assert events("skill.published")[-1]["forced"] is False
    assert not LogEntry.objects.exists()


@pytest.mark.parametrize(
    ("typed", "field", "said"),
    [
        ({"name": "look up"}, "name", "letters"),
        ({"name": "issue_refund"}, "name", "exists already"),
        ({"method": "POST"}, "risk", "cannot be low risk"),
        ({"path": "https://example.com/orders"}, "path", "path on the connection"),
        ({"path": "/orders/{order}"}, "path", "Did you mean order_id?"),
        ({"success_when": "result.state =="}, "success_when", "cannot be used"),
        ({"summary": "${nobody.x}"}, "summary", "cannot be used"),
        ({"parameters": "a: 1\n\tb: 2"}, "parameters", "Line 2"),
        ({"returns": "type: strng"}, "returns", "Did you mean string?"),
        ({"returns": "- a"}, "returns", "keys and values"),
        ({"other": "sampels: []"}, "other", "Did you mean samples?"),
        ({"other": "name: renamed"}, "other", "in the field “Name”"),
        ({"other": "approval: 3"}, "other", "keys and values"),
        ({"other": 'when_empty: "\\ud800"'}, "other", "not text"),
    ],
)
def test_a_mistake_is_named_beside_its_field_and_nothing_typed_is_lost(cast, typed, field, said):
    before = events()
    page = new_skill(cast.author, **typed)
    assert said in page.errors[field]
    for name, value in (LOOK_UP | typed).items():
        assert page.values[name].replace("\r\n", "\n") == value
    assert events() == before


def test_an_unchanged_form_changes_nothing_and_an_edit_changes_only_its_own_key(cast):
    define(
        changed(
            ISSUE_REFUND,
            use_when="One\r\ntwo",
            approval__reviewers="not_a_group_yet",
            parameters__properties__note={"type": "string", "enum": ["no", "007", "a\nb\n"]},
            samples=[{"user_input": "退款 <b>", "params": REFUND}],
        )
    )
    before, log = refund().data, events()
    assert "no changes to save" in opened(cast.author).submit().text
    assert events() == log

    opened(cast.author).submit(title="发起退款", name="renamed")
    assert refund().data == {**before, "title": "发起退款"}
    assert refund().live.data == before


def test_the_examples_beside_the_boxes_can_be_published_as_they_are(cast):
    page = opened(cast.author).submit(
        parameters=skill_form.PARAMETERS,
        returns=skill_form.RETURNS,
        other=skill_form.OTHER,
        publish="",
    )
    page.submit(note="From the examples")
    assert refund().live.definition.rate_limit.calls == 100


def test_emptying_a_field_removes_its_key(cast):
    opened(cast.author).submit(returns="", other="", reviewers="")
    assert not {"returns", "sensitive", "errors"} & refund().data.keys()
    assert list(refund().data["approval"]) == ["summary"]


def test_the_second_of_two_editors_keeps_their_words_and_must_choose_to_replace(cast, coauthor):
    mine = opened(cast.author)
    opened(coauthor).submit(domain="payments")

    refused = mine.submit(title="Mine").submit()
    assert "Someone else saved" in refused.errors["__all__"]
    assert "+ domain: payments" in refused.text
    assert refused.values["title"] == "Mine"
    assert refund().draft.domain == "payments"

    refused.submit(replace=refund().revision)
    assert refund().draft.title == "Mine"


def test_of_two_saves_at_the_same_moment_one_is_refused(cast, coauthor):
    one, other = opened(cast.author), opened(coauthor)
    posts = [
        lambda form=form, title=title: form.caller.console.post(
            form.url, form.values | {"title": title}
        )
        for form, title in [(one, "One"), (other, "Other")]
    ]
    assert sorted(response.status_code for response in together(*posts)) == [200, 302]
    assert refund().revision == 2


def test_the_publish_page_gives_the_number_the_reason_and_the_diff(cast):
    editor = opened(cast.author)
    editor.submit(parameters=editor.values["parameters"].replace("5000", "900"))
    page = opened(cast.author, "publish")
    for said in ("version 2.0.0", "A major release", "Breaking", "maximum: 5000", "maximum: 900"):
        assert said in page.text

    page.submit(note="A lower limit")
    version = cast.auditor.console.get(admin_url("catalog_skill_version", refund(), refund().live))
    assert "Changes since 1.0.0" in version.text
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
    opened(cast.author).submit(other="samples: [{user_input: Refund it, params: {amount: 1}}]")
    page = opened(cast.author, "publish")
    assert "samples.0.params" in page.text
    assert "order_id" in page.submit(note="Anyway").errors["__all__"]
    assert refund().versions.count() == 1


def test_history_names_who_changed_what_and_restores_only_the_draft(cast, coauthor):
    first = refund().data
    opened(coauthor).submit(title="Pay back", publish="").submit(note="Renamed")
    history = opened(cast.author, "history")
    assert "coauthor" in history.text
    assert "+ title: Pay back" in history.text

    history.submit(restore=1)
    assert (refund().data, refund().revision) == (first, 3)
    assert refund().live.definition.title == "Pay back"
    assert events("skill.saved")[-1]["actor"]["name"] == "author"
    assert "Someone else saved" in history.submit(restore=2).errors["__all__"]
    assert "no such draft" in history.submit(restore=99).errors["__all__"]


def test_a_connection_may_be_closed_to_an_author_who_never_sees_its_address(cast, backend):
    define(connection(backend, author_groups=["finance"]))
    page = opened(cast.author).submit(title="Mine")
    assert "Only members of finance" in page.errors["connection"]
    assert backend.url not in page.text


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
