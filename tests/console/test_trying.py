"""Try it: a draft meets the gate, and nobody else notices."""

import re

import pytest
from django.urls import reverse
from django.utils.html import strip_tags
from playwright.sync_api import expect

from approvals.models import Approval, Notification
from skills.calls.access import to_keep_or_undo, visible_to
from skills.calls.forms import ArgumentsForm
from skills.calls.models import Call
from skills.catalog.models import LanguageModel, Skill
from skills.catalog.releases.publication import publish_problems
from skills.runs import choices
from tests.support.browser import PHONE, fits_its_width
from tests.support.calls import (
    BY_ORDER,
    EAST,
    FIND_REFUND,
    LOOK,
    answer,
    look,
    propose,
    refunds_with,
    whole_log,
)
from tests.support.cast import events
from tests.support.library import (
    ISSUE_REFUND,
    LIST_REFUNDS,
    REFUND,
    changed,
    connection,
    define,
)
from tests.support.servers import Answer, calls, says

CARD = "6222020200112233"


def url(name="issue_refund"):
    return reverse("admin:catalog_skill_try", args=[Skill.objects.get(name=name).pk])


def fill_in(cast, name="issue_refund", sentence="", **arguments):
    form = {f"argument-{key}": value for key, value in arguments.items()}
    return cast.author.console.post(url(name), {"do": "arguments", "sentence": sentence, **form})


def say(cast, sentence="Refund order A-1001"):
    form = {"do": "sentence", "sentence": sentence, "model": "default"}
    return cast.author.console.post(url(), form)


def keep(cast, page, sentence):
    hidden = dict(re.findall(r'name="(call|revision)" value="(\w+)"', page.text))
    return cast.author.console.post(url(), {"do": "keep", "user_input": sentence, **hidden})


def seen(page):
    """The words of the result, before its JSON is opened."""
    shown = page.text.partition('<div id="tried"')[2].partition("<details>")[0]
    return " ".join(strip_tags(shown).split())


def samples():
    return [it.as_data() for it in Skill.objects.get(name="issue_refund").draft.samples]


def test_a_write_shows_its_request_and_card_but_is_never_sent(cast, backend):
    define(changed(ISSUE_REFUND, action__http__path="/v2/refunds"), publish=False)

    page = fill_in(cast, order_id="A-1001", amount=600, card=CARD)

    for words in ["Tried, not sent", "POST /v2/refunds", "Body · amount 600", "Needs 2 approvers"]:
        assert words in seen(page)
    assert "{" not in seen(page)
    assert backend.url.removeprefix("http://") not in page.text
    assert not backend.received
    assert not Approval.objects.exists()
    assert not Notification.objects.exists()
    assert not visible_to(cast.reviewer.holder).exists()
    assert events("call.accepted")[0]["mode"] == "try"
    assert events("call.tried")[0]["request"]["method"] == "POST"
    assert CARD not in whole_log()
    assert cast.author.console.get(Call.objects.get().get_absolute_url()).status_code == 200


def test_a_read_that_was_never_published_really_runs(cast, backend):
    define(changed(LIST_REFUNDS, name="list_refunds"), publish=False)

    shown = seen(fill_in(cast, "list_refunds", **EAST))

    assert "Query · region 华东" in shown
    assert "Refunds (1) Order id Amount 1 A-1001 100" in shown
    assert len(backend.got(LOOK)) == 1


def test_a_prompt_shows_what_the_model_was_asked_and_said(cast, model):
    action = {"prompt": {"template": "Describe ${args.region}"}}
    define(changed(LIST_REFUNDS, action=action), publish=False)
    model.will(says("It is in the east."))

    shown = seen(fill_in(cast, "list_pending_refunds", **EAST))

    assert "Prompt Describe 华东" in shown
    assert "Text It is in the east." in shown


def test_a_broken_rule_is_named_and_later_checks_are_not_reached(cast):
    rule = {"require": "args.amount < 50", "message": "Too much."}
    define(changed(ISSUE_REFUND, rules=[rule]), publish=False)

    shown = seen(fill_in(cast, **REFUND))

    assert "Refused. Too much." in shown
    assert "parameters Passed The rules hold Failed It is clear who approves Not reached" in shown
    assert "Keep as a sample" not in shown


def test_a_try_and_an_identical_live_write_do_not_meet(cast):
    fill_in(cast, **REFUND)
    live = propose(cast)
    again = seen(fill_in(cast, **REFUND))

    assert live["status"] == "needs_confirmation"
    assert "Tried, not sent" in again
    assert "Other calls" not in again
    card = cast.reviewer.console.get(Approval.objects.get().get_absolute_url())
    assert "Other calls" not in card.text


def test_a_try_neither_uses_nor_meets_the_rate_limit(cast):
    define(changed(LIST_REFUNDS, rate_limit={"calls": 1, "per": "1h"}))

    fill_in(cast, "list_pending_refunds", **EAST)

    assert answer(look(cast)) == (200, "ok")
    assert "Succeeded" in seen(fill_in(cast, "list_pending_refunds", **EAST))


def test_a_tried_read_cannot_send_a_write_through_its_undo(cast, backend):
    undo = {"skill": "draft_reply", "with": {"text": "Oops"}}
    define(changed(LIST_REFUNDS, risk="medium", undo=undo), publish=False)
    fill_in(cast, "list_pending_refunds", **EAST)

    response = cast.author.post(f"calls/{Call.objects.get().id}/undo")

    assert response.status_code == 403
    assert [request.operation for request in backend.received] == [LOOK]
    assert not to_keep_or_undo(cast.author.holder).exists()


def test_the_card_has_its_preview_unless_that_is_on_a_closed_connection(cast, backend):
    backend.on("GET /refunds/A-1001", {"paid": 129})
    refunds_with(preview=BY_ORDER)
    assert "Paid 129" in seen(fill_in(cast, **REFUND))

    define(
        connection(backend, name="ledger", author_groups=["finance"]),
        changed(FIND_REFUND, action__http__connection="ledger"),
    )

    assert "Only members of finance" in seen(fill_in(cast, **REFUND))
    assert len(backend.received) == 1


def test_only_the_connections_authors_may_try(cast, backend):
    for person in (cast.admin, cast.auditor, cast.reviewer):
        assert person.console.post(url(), {"do": "arguments"}).status_code == 403
    define(connection(backend, author_groups=["finance"]))

    page = fill_in(cast, "list_pending_refunds", **EAST)

    assert page.status_code == 403
    assert "Only members of finance" in page.text
    assert not backend.received


def test_the_draft_competes_with_the_live_library_nearest_domain_first(cast, model, monkeypatch):
    define(changed(ISSUE_REFUND, description="Pays it back, in new words."), publish=False)
    monkeypatch.setattr(choices, "MOST_TOOLS", 2)
    model.will(calls(("issue_refund", REFUND)))

    assert "The model chose this skill" in seen(say(cast))
    offered = {it["function"]["name"]: it["function"] for it in model.prompts[0]["tools"]}
    assert list(offered) == ["issue_refund", "list_pending_refunds"]
    assert "new words" in offered["issue_refund"]["description"]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (calls(("list_pending_refunds", EAST)), "chose another skill: list_pending_refunds"),
        (calls(("refund_it", {})), "refund_it (no such skill)"),
        (says("Which order?"), "chose no skill"),
        (says(""), "replies were empty"),
        (calls(("issue_refund", '{"order_id": ')), "one complete JSON object"),
        (calls(("issue_refund", {"amount": "\ud800", "\ud800": 1})), "half of a Unicode"),
        (calls(("issue_refund", REFUND), finish_reason="length"), "cut off"),
        (Answer({}, 401), "refused its API key"),
    ],
)
def test_any_other_reply_is_said_plainly_and_runs_nothing(cast, backend, model, reply, words):
    model.will(reply)

    page = say(cast)

    assert words in seen(page)
    assert "Refund order A-1001</textarea>" in page.text
    assert not backend.received


def test_the_page_says_when_the_model_is_a_script_or_missing(cast, model):
    script = {"base_url": model.url, "model": "script", "notice": "This is a script."}
    define({"kind": "model", "name": "default", **script})
    assert "This is a script." in cast.author.console.get(url()).text

    LanguageModel.objects.all().delete()
    assert "There is no model yet" in say(cast).text


@pytest.mark.parametrize(
    ("card", "required", "params"),
    [
        ({"type": "string"}, [], {"params": REFUND | {"card": "•••"}}),
        ({"type": "string", "pattern": "^[0-9]+$"}, [], {"params": REFUND}),
        ({"type": "string", "pattern": "^[0-9]+$"}, ["card"], {}),
    ],
)
def test_a_kept_sample_holds_no_sensitive_value_and_still_fits(cast, card, required, params):
    refunds_with(parameters__properties__card=card, parameters__required=[*REFUND, *required])

    keep(cast, fill_in(cast, **REFUND, card=CARD), "Refund A-1001 to 6222 0202 0011 2233")

    assert samples() == [{"user_input": "Refund A-1001 to •••", **params}]
    assert not list(publish_problems(Skill.objects.get(name="issue_refund").draft))


def test_keeping_a_sample_overwrites_nobodys_edit(cast):
    page = fill_in(cast, **REFUND)
    define(changed(ISSUE_REFUND, title="Pay back"), publish=False)

    page = keep(cast, page, "Refund it")
    assert "The draft has changed" in page.text
    assert not samples()

    keep(cast, page, "Refund it")
    assert samples() == [{"user_input": "Refund it", "params": REFUND}]
    assert Skill.objects.get(name="issue_refund").draft.title == "Pay back"


def test_a_list_is_typed_one_item_to_a_line(cast):
    lines = {"type": "array", "items": {"type": "integer"}}
    refunds_with(parameters__properties__lines=lines)

    fill_in(cast, **REFUND, lines="1\r\n２\r\n")

    call = Call.objects.get()
    assert call.arguments["lines"] == [1, 2]
    assert ArgumentsForm(call.definition, call.arguments).initial["lines"] == "1\n2"


def test_an_author_tries_a_sentence_and_keeps_it_on_a_phone(cast, model, browse):
    model.will(calls(("issue_refund", REFUND)))
    page = browse(cast.author, url(), viewport=PHONE)
    # A page that is being left cannot be looked at, so it notes what it showed.
    page.evaluate(
        "addEventListener('submit', () => sessionStorage.shown = document.body.innerText)"
    )

    page.get_by_label("What might someone say?").fill("退款 A-1001，100 元")
    page.get_by_role("button", name="Try the sentence").click()

    expect(page.get_by_text("Refund ¥100.00 for order A-1001").first).to_be_visible()
    assert "Asking the model…" in page.evaluate("sessionStorage.shown")
    assert "{" not in page.locator(".cs-page").inner_text()
    assert fits_its_width(page)
    page.get_by_role("button", name="Keep as a sample").click()
    expect(page.get_by_text("Kept as a sample in the draft.")).to_be_visible()
    assert samples() == [{"user_input": "退款 A-1001，100 元", "params": REFUND}]


@pytest.mark.parametrize("reply", [calls(("issue_refund", REFUND)), says("No idea.")])
def test_a_reload_shows_the_same_try_and_a_new_press_tries_again(cast, model, reply):
    model.will(reply, reply)
    form = {"do": "sentence", "sentence": "Refund it", "model": "default"}

    def press(page):
        return cast.author.console.post(url(), form | {"csrfmiddlewaretoken": page * 64})

    first, logged = press("a"), whole_log()
    again = press("a")

    assert (seen(again), whole_log(), len(model.prompts)) == (seen(first), logged, 1)
    assert "tried once" in again.text
    assert "tried once" not in press("b").text
    assert len(model.prompts) == 2
