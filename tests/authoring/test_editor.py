"""An author writes and changes a skill in the form, and in the YAML view."""

import re

import pytest
from django.utils.html import strip_tags

from skills import expressions
from skills.catalog.models import Skill
from skills.console.authoring.editor.starts import TEMPLATES
from tests.support.calls import FIND_REFUND
from tests.support.cast import events, together
from tests.support.editor import opened, row, saved, started, stored, without
from tests.support.library import ISSUE_REFUND, REFUND, changed, connection, define


def braces_on(page):
    form = page.text[page.text.index('id="editor"') :].partition("</form>")[0]
    values = (str(it) for name, it in page.values.items() if name != "seen")
    return re.findall(r".{0,20}[{}].{0,20}", strip_tags(form) + " ".join(values))


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_saves_as_it_is_without_a_brace_or_any_advice(cast, template):
    page = started(cast.author, f"start={template}")
    assert not braces_on(page)
    assert "Nothing to suggest" in page.text
    assert "Draft saved" in saved(page).text


def test_a_skill_with_a_summary_tiers_and_notes_shows_no_brace(cast):
    page = opened(cast.author)
    assert not braces_on(page)
    assert page.values["summary"] == "Refund ¥[amount as money] for order [Order]"


def test_a_copy_has_everything_but_the_name(cast):
    saved(started(cast.author, "copy=issue_refund"))
    differing = {"name": "issue_a_refund_copy", "title": "Issue a refund copy"}
    assert stored("issue_a_refund_copy") == stored() | differing


def test_chinese_labels_become_names_and_choices_are_read_as_typed(cast):
    saved(
        started(cast.author, "start=empty"),
        title="查询订单",
        description="查询订单。",
        path="/orders/[di_qu]",
        changes="no",
        **row(
            "parameters-n1",
            label="地区",
            type="string",
            required="on",
            choices="华东、华南，华北, 西北",
        ),
        **row(
            "parameters-n2",
            label="金额（元）",
            type="number",
            lowest=">0",
            highest="５００",
            default="0.5",
        ),
        **row("parameters-n3", type="string", required="on"),
        **row("samples-n1", says="查华东", for_n1="华东", for_n2="12"),
        **row("samples-n2", says="退款", near_miss="on"),
    )
    data = stored("cha_xun_ding_dan")
    assert data["parameters"]["properties"] == {
        "di_qu": {"type": "string", "title": "地区", "enum": ["华东", "华南", "华北", "西北"]},
        "jin_e": {
            "type": "number",
            "title": "金额（元）",
            "default": 0.5,
            "exclusiveMinimum": 0,
            "maximum": 500,
        },
    }
    assert data["action"]["http"]["path"] == "/orders/{di_qu}"
    assert data["samples"] == [
        {"user_input": "查华东", "params": {"di_qu": "华东", "jin_e": 12}},
        {"user_input": "退款", "trigger": False},
    ]


@pytest.mark.parametrize(
    ("typed", "field", "said"),
    [
        ({"name": "look up"}, "name", "letters"),
        ({"name": "issue_refund"}, "name", "exists already"),
        ({"description": ""}, "description", "required"),
        ({"title": "a\0b"}, "title", "Null"),
        ({"method": "POST"}, "changes", "POST /orders/[order_id] is a write"),
        ({"path": "https://example.com/orders"}, "path", "such as /orders/[order_id]"),
        ({"path": "/orders/[order]"}, "path", "Did you mean order_id?"),
        ({"success": "cel", "success_when": "result.state =="}, "success_when", "cannot be used"),
        ({"success": "equals", "success_field": "state"}, "success_field", "its value"),
        ({"summary": "${nobody.x}"}, "summary", "cannot be used"),
        ({"kind": "prompt"}, "template", "required"),
        ({"kind": "python"}, "python", "required"),
        ({"changes": "yes", "undoable": "yes", "weighty": "no"}, "undo", "Choose the skill"),
        ({"expires_after": "soon"}, "expires_after", "number and a unit"),
        ({"quorum": "many"}, "quorum", "not a number"),
        (row("parameters-n1", label="Order id"), "parameters-n1-name", "Another row"),
        (row("parameters-n1", name="订单"), "parameters-n1-name", "a to z"),
        (row("parameters-0", choices="a, b", default="c"), "parameters-0-default", "default"),
        (row("returns-n1", label="N", type="number", lowest="x"), "returns-n1-lowest", "number"),
        (row("parameters-0", type="integer"), "samples-0-for-0", "not a number"),
        (row("errors-n1", message="Gone"), "errors-n1-code", "required"),
        (row("samples-0", says=""), "samples-0-says", "required"),
    ],
)
def test_a_mistake_is_named_beside_its_field_and_nothing_typed_is_lost(cast, typed, field, said):
    before = events()
    page = started(cast.author).submit(**typed)
    assert said in page.errors[field]
    assert f'id="id_{field}_error"' in page.text
    assert {name: page.values[name] for name in typed} == typed
    assert events() == before


def test_an_unchanged_form_changes_nothing_and_an_edit_changes_only_its_own_key(cast):
    define(
        changed(
            ISSUE_REFUND,
            use_when="One\r\ntwo",
            approval__reviewers="not_a_group_yet",
            approval__objects=[],
            rate_limit={"calls": 5, "per": "1h"},
            rules=[{"require": "args.amount <= 900", "message": "No [amount]\n${args.amount + 1}"}],
            action__http__body={"sum": "${args.amount}", "n": "7", "deep": {"a": [None]}},
            parameters__properties__note={"type": "string", "enum": ["no", "007", "a\nb\n"]},
            samples=[{"user_input": "退款\n<b>", "params": REFUND | {"other": {}}}],
        ),
        publish=False,
    )
    before, log = stored(), events()
    for name in ("issue_refund", "draft_reply", "list_pending_refunds"):
        for page in ("change", "yaml"):
            assert "no changes to save" in saved(opened(cast.author, name, page)).text
    assert events() == log

    opened(cast.author).submit(title="发起退款", name="renamed")
    assert stored() == {**before, "title": "发起退款"}


def test_emptying_a_field_or_a_table_removes_its_key(cast):
    page = opened(cast.author)
    gone = without(page, "returns") | without(page, "errors") | without(page, "tiers")
    saved(page, reviewers="", may_lower=False, **gone, **without(page, "parameters-3"))
    assert not {"returns", "sensitive", "errors"} & stored().keys()
    assert list(stored()["approval"]) == ["summary"]


def test_a_new_name_is_followed_wherever_the_old_one_was_used(cast):
    define(changed(ISSUE_REFUND, samples=[{"user_input": "Refund", "params": REFUND}]))
    names = row("parameters-1", name="total") | row("parameters-3", name="pan")
    saved(
        opened(cast.author),
        usage_notes="[amount] is [result.state]",
        **names,
        **row("returns-0", name="status"),
    )
    data = stored()
    assert not re.search(r"amount|card|state", str(data))
    assert data["approval"]["tiers"][0]["when"] == "args.total > 500"
    assert (data["approval"]["may_lower"], data["sensitive"]) == (["total"], ["pan"])
    assert data["usage_notes"] == "${args.total} is ${result.status}"


def test_a_parameter_that_is_still_used_cannot_be_removed(cast):
    page = opened(cast.author)
    assert "no longer a parameter" in page.submit(**without(page, "parameters-0")).errors["summary"]


@pytest.mark.parametrize(
    ("answers", "risk"),
    [
        ({"changes": "no"}, "low"),
        ({"changes": "no", "always_ask": "on"}, "high"),
        ({"changes": "yes", "undoable": "no"}, "high"),
        ({"changes": "yes", "undoable": "yes", "weighty": "yes"}, "high"),
        ({"changes": "yes", "undoable": "yes", "weighty": "no", "undo": "discard_draft"}, "medium"),
    ],
)
def test_the_answers_set_the_risk_and_a_later_edit_leaves_it(cast, answers, risk):
    saved(saved(started(cast.author), **answers), domain="orders")
    assert stored("look_up_an_order")["risk"] == risk


def test_an_undo_is_picked_mapped_and_taken_away(cast):
    undo = {"undoable": "yes", "undo": "discard_draft", "undo-discard_draft-id": "[result.id]"}
    page = saved(opened(cast.author), **undo)
    assert stored()["undo"] == {"skill": "discard_draft", "with": {"id": "${result.id}"}}
    assert stored()["risk"] == "high"
    saved(page, undoable="no")
    assert "undo" not in stored()


def test_a_request_is_mapped_by_rows_and_judged_by_a_field(cast):
    page = saved(
        opened(cast.author),
        mapping="rows",
        success_value="it's 200",
        **row("mapping-n1", place="body", name="sum", value="[amount]"),
        **row("mapping-n2", place="query", name="v", value="2"),
    )
    http = stored()["action"]["http"]
    assert (http["query"], http["body"]) == ({"v": 2}, {"sum": "${args.amount}"})
    assert expressions.holds(http["success_when"], {"result": {"state": "it's 200"}})
    assert page.values["success_value"] == "it's 200"
    saved(page, mapping="automatic")
    assert not {"query", "body"} & stored()["action"]["http"].keys()


def test_only_the_chosen_kind_of_action_is_kept(cast):
    page = saved(started(cast.author), kind="prompt", template="[urgent] Guess [order_id]")
    prompt = {"template": "[urgent] Guess ${args.order_id}"}
    assert stored("look_up_an_order")["action"] == {"prompt": prompt}
    assert "[urgent] in “Prompt” is not a parameter" in page.text
    saved(page, kind="instructions", instructions="Ask for [order_id].")
    assert stored("look_up_an_order")["action"] == {"instructions": "Ask for [order_id]."}


def test_advice_is_refreshed_for_an_unfinished_form_and_nothing_is_saved(cast):
    page, before = started(cast.author, "start=empty"), events()
    typed = {"refresh": "", "name": "tool_001", **row("samples-n1", near_miss="on")}
    assert "a verb and an object" in cast.author.console.post(page.url, page.values | typed).text
    assert events() == before


@pytest.mark.parametrize("page", ["change", "yaml"])
def test_the_second_of_two_editors_keeps_their_words_and_must_choose_to_replace(cast, both, page):
    mine, theirs = opened(cast.author, page=page), opened(both)
    saved(theirs, domain="payments", **without(theirs, "parameters-2"))
    field = "title" if page == "change" else "text"
    words = mine.values[field].replace("Issue a refund", "Mine")

    refused = mine.submit(**{field: words})
    assert "changed after you opened it" in refused.errors["__all__"]
    assert "+ domain: payments" in refused.text
    assert "Mine" in refused.values[field]
    assert stored()["domain"] == "payments"

    saved(refused, replace="")
    assert (stored()["title"], stored()["parameters"]) == ("Mine", ISSUE_REFUND["parameters"])


def test_of_two_saves_at_the_same_moment_one_is_refused(cast, both):
    posts = [
        lambda form=form, title=title: form.caller.console.post(
            form.url, form.values | {"title": title}
        )
        for form, title in [(opened(cast.author), "One"), (opened(both), "Other")]
    ]
    assert sorted(response.status_code for response in together(*posts)) == [200, 302]
    assert Skill.objects.get(name="issue_refund").revision == 2


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("title:", "titel:", "line 3: titel: Unknown key. Did you mean title?"),
        ("title:", "\ttitle:", "line 3: This is not valid YAML"),
        ("name: issue_refund", "name: other", "line 2: name: A name cannot be changed"),
        ("risk: high", "risk: low", "line 6: risk: POST /refunds is a write"),
        ("kind: skill", "kind: list\nname: a\n---\nkind: skill", "exactly one skill"),
    ],
)
def test_the_yaml_view_names_the_line_at_fault(cast, old, new, said):
    page = opened(cast.author, page="yaml")
    refused = page.submit(text=page.values["text"].replace(old, new, 1))
    assert said in refused.errors["text"]
    assert new in refused.values["text"].replace("\r\n", "\n")


def test_auditors_read_both_views_and_save_neither(cast):
    for view in ("change", "yaml"):
        page = opened(cast.auditor, page=view)
        assert 'class="cs-editor" disabled' in page.text
        assert cast.auditor.console.post(page.url, page.values).status_code == 403


def test_a_connection_may_be_closed_to_an_author_who_never_sees_its_address(cast, backend):
    define(connection(backend, author_groups=["finance"]))
    page = opened(cast.author).submit(title="Mine")
    assert "Only members of finance" in page.errors["connection"]
    assert backend.url not in page.text


def test_a_path_parameter_is_allowed_slashes_and_keeps_that_when_renamed(cast):
    define(FIND_REFUND)
    page = opened(cast.author, "find_refund")
    assert "not in the path" in page.submit(allow_separators="order").text

    saved(page, allow_separators="[order_id]")
    page = opened(cast.author, "find_refund")
    [box] = [it for it, text in page.values.items() if text == "order_id" and it.endswith("-name")]
    saved(page, **{box: "number"})
    assert stored("find_refund")["action"]["http"]["allow_separators"] == ["number"]

    saved(opened(cast.author, "find_refund"), allow_separators="")
    assert "allow_separators" not in stored("find_refund")["action"]["http"]
