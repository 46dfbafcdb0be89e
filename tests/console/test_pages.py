"""The pages for runs and calls, and who gets to see them."""

import re

import pytest
from django.test import Client

from skills.calls.dispatch import send_queued
from skills.calls.models import Call
from skills.runs import loop
from skills.runs.models import Run
from tests.support.cast import PEOPLE
from tests.support.library import REFUND, SUPPORT, changed, define
from tests.support.servers import Answer, calls


@pytest.mark.parametrize("who", ["admin", "author", "auditor", "requester", "reviewer"])
def test_every_link_on_the_front_page_opens_for_its_viewer(who, cast):
    console = getattr(cast, who).console
    links = set(re.findall(r'<a [^>]*href="(/admin/[^"]*)"', console.get("/admin/").text))

    assert {link: console.get(link).status_code for link in links} == dict.fromkeys(links, 200)
    assert ("/admin/audit/" in links) == (who == "auditor")
    assert ("/admin/accounts/person/" in links) == (who == "admin")


def test_a_run_and_its_calls_are_shown_only_to_those_they_concern(cast):
    run = cast.requester.ask("Hello")
    call = cast.agent.call("issue_refund", REFUND, on_behalf_of="requester").json()

    def admitted(path):
        assert Client().get(path).url.startswith("/admin/login/")
        return {who for who in PEOPLE if getattr(cast, who).console.get(path).status_code == 200}

    assert admitted(f"/admin/runs/{run['id']}/") == {"requester", "auditor"}
    finance = {"reviewer", "second", "third"}
    assert admitted(f"/admin/calls/{call['call_id']}/") == {"requester", "auditor", *finance}


def test_asking_twice_from_one_page_starts_one_run(cast):
    for _click in range(2):
        cast.requester.console.post("/admin/ask/", {"input": "你好", "csrfmiddlewaretoken": "a"})

    assert Run.objects.get().input == "你好"


def test_a_refused_question_is_not_lost(cast):
    define(changed(SUPPORT, allowed_groups=["finance"]), changed(SUPPORT, name="other"))

    page = cast.requester.console.post("/admin/ask/?agent=support", {"input": "A long story"}).text

    assert "Only members of finance" in page
    assert "A long story</textarea>" in page


@pytest.mark.parametrize("arguments", [None, [], {"x\ud800": "\0"}, {"region": {"a": [10**30]}}])
def test_a_refused_call_can_be_shown_whatever_it_held(arguments, cast):
    call = cast.agent.call("list_pending_refunds", arguments).json()

    assert "Refused" in cast.auditor.console.get(f"/admin/calls/{call['call_id']}/").text


def test_a_reviewer_settles_an_unknown_outcome(cast, backend):
    backend.on("POST /refunds", Answer(status=503))
    call = cast.agent.call("issue_refund", REFUND).json()
    cast.reviewer.decide(call)
    send_queued(call["call_id"])
    console, path = cast.reviewer.console, f"/admin/calls/{call['call_id']}/"
    assert path in console.get("/admin/unknown/").text
    assert path not in cast.outsider.console.get("/admin/unknown/").text

    too_soon = console.post(path, {"outcome": "not_done", "comment": "Not in the ledger"}).text
    assert "may still be on its way" in too_soon
    assert "Not in the ledger</textarea>" in too_soon

    console.post(path, {"outcome": "done", "comment": "Ledger line 7"})
    assert cast.agent.result(call)["status"] == "success"
    assert path not in console.get("/admin/unknown/").text


@pytest.mark.parametrize(
    ("button", "review", "undone"), [("keep", "kept", 0), ("undo", "undone", 1)]
)
def test_the_requester_keeps_or_undoes_a_change(button, review, undone, cast, backend):
    call = cast.agent.call("draft_reply", {"text": "Sorry"}, on_behalf_of="requester").json()
    console, path = cast.requester.console, f"/admin/calls/{call['call_id']}/"
    assert path in console.get("/admin/changes/").text
    assert path not in cast.reviewer.console.get("/admin/changes/").text
    assert console.get(f"{path}{button}/").status_code == 405

    for _click in range(2):
        console.post(f"{path}{button}/")

    assert Call.objects.get(pk=call["call_id"]).review == review
    assert len(backend.got("DELETE /drafts/7")) == undone
    assert console.get("/admin/counts/").json()["keep_or_undo"] == 0


def test_the_front_page_leads_to_a_question_that_waits_for_its_viewer(cast, model):
    model.will(calls(("ask_user", {"question": "Which order?"})))
    run = cast.requester.ask("Refund it")
    loop.advance(run["id"])
    link = "/admin/runs/?state=waiting_input"

    assert link in cast.requester.console.get("/admin/").text
    assert link not in cast.auditor.console.get("/admin/").text
    assert run["id"] in cast.requester.console.get(link).text


@pytest.mark.parametrize(("language", "first"), [("en", "List 华东"), ("zh", "列出 A-1")])
def test_suggestions_in_the_viewers_language_come_first(language, first, cast):
    define(changed(SUPPORT, suggestions=["列出 A-1", "List 华东", "退款"]))

    page = cast.requester.console.get("/admin/ask/", headers={"Accept-Language": language}).text

    assert re.findall(r'data-fills="\w+">([^<]+)', page)[0] == first
