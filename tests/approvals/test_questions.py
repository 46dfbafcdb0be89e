"""A reviewer asks the requester a question, which decides nothing."""

import json

import pytest

from accounts.keys import find_key
from approvals import questions
from approvals.models import Approval, ReviewerQuestion
from audit.index import index_pending
from countersign.errors import Refused
from skills.calls.mcp.handler import Handler, Terms
from skills.calls.models import Call
from skills.runs import loop
from tests.support import workflows
from tests.support.absences import away
from tests.support.authoring import publish, request_of
from tests.support.calls import alter, answer, deliver, pass_time, propose, whole_log
from tests.support.cast import with_key
from tests.support.library import ISSUE_REFUND, REFUND, changed, define
from tests.support.log import erase, tables_holding
from tests.support.notifications import send, send_after
from tests.support.servers import calls, says

CARD = "6222020200112233"


def ask(caller, call, text="Did it come back?"):
    return caller.post(f"approvals/{call['approval_id']}/questions", {"text": text})


def reply(caller, question, text="On Monday."):
    return caller.post(f"questions/{question['id']}/answer", {"text": text})


def thread(caller, call):
    return caller.get(f"approvals/{call['approval_id']}").json()["questions"]


def in_a_run(cast, model, caller):
    model.will(calls(("issue_refund", REFUND)), says("Done."))
    loop.advance((run := caller.ask("Refund it"))["id"])
    call = Call.objects.get(run_id=run["id"])
    return run, {"call_id": call.id, "approval_id": call.approval_id}


def test_each_side_is_told_and_the_approval_stays_as_it_was(cast, mail, chat):
    define(changed(ISSUE_REFUND, approval__quorum=2))
    cast.third.decide(call := propose(cast)), send()
    before = list(Approval.objects.values()), list(Approval.objects.get().votes.values())

    question = ask(cast.reviewer, call).json()
    send_after(minutes=2)
    assert cast.requester.get("questions").json()["results"] == [question]
    assert reply(cast.requester, question).json()["state"] == "answered"
    send_after(minutes=2)

    assert (mail.readers("has a question"), mail.readers("answered")) == (
        (["requester"], ["reviewer"])
    )
    assert chat.titles == ["Approval needed"]
    [[said]] = [it["answers"] for it in thread(cast.second, call)]
    assert (said["by"], said["text"], said["unverified"]) == ("requester", "On Monday.", False)
    assert cast.requester.get("questions").json()["results"] == []
    assert (list(Approval.objects.values()), list(Approval.objects.get().votes.values())) == before


def test_the_answer_goes_to_the_stand_in_of_an_asker_who_is_away(cast, mail):
    question = ask(cast.reviewer, propose(cast)).json()
    away(cast.reviewer, cast.second), send()
    reply(cast.requester, question), send_after(minutes=2)

    assert mail.readers("answered") == ["second"]


def test_a_repeat_does_nothing_and_an_answer_cannot_be_changed(cast):
    question = ask(cast.reviewer, call := propose(cast)).json()
    assert ask(cast.reviewer, call).json() == question
    assert reply(cast.requester, question).json() == reply(cast.requester, question).json()

    assert answer(reply(cast.requester, question, "No.")) == (409, "conflict")
    assert answer(reply(cast.agent, question, "No.")) == (409, "conflict")
    assert whole_log().count("approval.asked") == whole_log().count("approval.answered") == 1


def test_both_are_bounded(cast, monkeypatch):
    monkeypatch.setattr(questions, "MOST", 1)
    question = ask(cast.reviewer, call := propose(cast)).json()

    for text in (" ", "x" * 2001, "a\0b", None):
        assert ask(cast.reviewer, call, text).status_code == 400
        assert reply(cast.requester, question, text).status_code == 400
    assert answer(ask(cast.second, call)) == (409, "conflict")


@pytest.mark.parametrize("ending", ["rejected", "overdue"])
def test_it_closes_with_its_approval(cast, mail, ending):
    question = ask(cast.reviewer, call := propose(cast)).json()
    if ending == "overdue":
        pass_time(call, "expires_at")
    else:
        cast.second.decide(call, "reject"), send()
        assert mail.readers() == []
        assert thread(cast.reviewer, call)[0]["state"] == "closed"
        assert "questions" not in cast.agent.result(call)

    for refused in (reply(cast.requester, question), ask(cast.reviewer, call, "And?")):
        assert answer(refused) == (409, "closed")


def test_an_outside_agent_passes_an_answer_along_and_the_person_can_still_give_theirs(cast, hook):
    question = ask(cast.reviewer, call := propose(cast, once="a")).json()
    shown = [{"id": question["id"], "asked_by": "reviewer", "text": "Did it come back?"}]
    assert cast.agent.result(call)["questions"] == propose(cast, once="a")["questions"] == shown

    assert reply(with_key(cast.agent, "--reads-only"), question).status_code == 404
    reply(cast.agent, question, "Yes."), reply(cast.requester, question, "No."), send()

    answers = thread(cast.reviewer, call)[0]["answers"]
    assert [(it["by"], it["text"], it["unverified"]) for it in answers] == [
        ("support", "Yes.", True),
        ("requester", "No.", False),
    ]
    assert "questions" not in cast.agent.result(call)
    assert "answers, unverified: Yes." in hook.verified[2]["data"]["summary"]


def test_over_mcp_the_tool_is_listed_while_it_is_needed_and_serves_one_person(cast):
    def handler(person):
        return Handler(find_key(cast.agent.key), Terms(on_behalf_of=person))

    def is_listed():
        return "countersign_answer" in [it["name"] for it in handler("requester").tools()]

    question = ask(cast.reviewer, call := propose(cast)).json()
    assert is_listed()
    assert handler("requester").status(call["call_id"]).questions[0]["id"] == question["id"]
    with pytest.raises(Refused, match="no such question"):
        handler("colleague").answer(question["id"], "Yes.")

    assert handler("requester").answer(question["id"], "Yes.").questions is None
    assert not is_listed()


def test_with_no_requester_only_an_outside_agent_can_be_asked(cast, model):
    question = ask(cast.reviewer, propose(cast, person=None, order_id="A-2")).json()
    assert reply(cast.agent, question).json()["answers"][0]["unverified"]

    _run, call = in_a_run(cast, model, cast.agent)
    assert answer(ask(cast.reviewer, call)) == (409, "conflict")


def test_in_a_run_no_model_sees_it_and_no_agent_answers(cast, model):
    run, call = in_a_run(cast, model, cast.requester)
    question = ask(cast.reviewer, call).json()

    assert answer(reply(cast.agent, question)) == (403, "forbidden")
    assert reply(cast.requester, question).status_code == 200
    cast.reviewer.decide(call), deliver(cast, call), loop.advance(run["id"])
    prompts = json.dumps([it.json for it in model.received])
    assert len(model.received) == 2
    assert "come back" not in prompts
    assert "Monday" not in prompts


@pytest.mark.parametrize(
    "step",
    [workflows.PAY, {"id": "ok", "confirm": {"summary": "Go on?", "by": "reviewer"}}],
    ids=["a write", "a confirmation"],
)
def test_a_question_about_a_step_is_in_its_workflows_result(cast, step):
    flow = workflows.start(cast, workflows.workflow(step))
    question = ask(cast.reviewer, {"approval_id": Approval.objects.get().id}).json()

    assert [it["id"] for it in cast.agent.result(flow)["questions"]] == [question["id"]]
    assert reply(cast.agent, question).status_code == 200


def test_the_author_answers_for_a_request_to_publish(cast):
    publish(cast.author, changed(ISSUE_REFUND, title="Refund"))
    question = ask(cast.reviewer, request_of(ISSUE_REFUND)).json()

    assert reply(cast.agent, question).status_code == 404
    assert reply(cast.author, question).json()["state"] == "answered"


def test_nobody_asks_themselves(cast):
    define(changed(ISSUE_REFUND, approval={"by": "requester", "summary": "${args.order_id}"}))

    assert answer(ask(cast.requester, propose(cast))) == (409, "conflict")


def test_a_sensitive_value_is_masked_in_the_log_and_in_notices(cast, hook):
    call = propose(cast, card=CARD)
    question = ask(cast.reviewer, call, f"Is {CARD} theirs?").json()
    reply(cast.requester, question, "Yes, 6222 0202 0011 2233."), send()

    for text in (whole_log(), json.dumps(hook.verified, ensure_ascii=False)):
        assert "Is ••• theirs?" in text
        assert "Yes, •••." in text
    assert CARD in thread(cast.reviewer, call)[0]["text"]


@pytest.mark.parametrize(
    ("who", "gone"), [("reviewer", ["ASKED"]), ("requester", ["ASKED", "RELAYED", "ANSWERED"])]
)
def test_words_are_erased_with_their_person_or_their_work(cast, hook, who, gone):
    question = ask(cast.reviewer, call := propose(cast), "zq7ASKED").json()
    reply(cast.agent, question, "zq7RELAYED"), reply(cast.requester, question, "zq7ANSWERED")
    cast.second.decide(call, "reject")
    alter(getattr(cast, who), is_active=False)

    erase(person_id=getattr(cast, who).holder.id)

    marks = ["ASKED", "RELAYED", "ANSWERED"]
    assert [it for it in marks if not tables_holding(f"zq7{it}")] == gone
    card = cast.second.console.get(f"/admin/queue/{call['approval_id']}/").text
    assert card.count(">Erased</blockquote>") == len(gone)
    assert '"cs-headline"></h2>' not in card


def test_in_the_console_a_late_answer_is_refused_and_kept(cast):
    call = propose(cast)
    sent = {"text": "<b>Why?</b>", "next": "//elsewhere.example/"}
    asked = cast.reviewer.console.post(f"/admin/queue/{call['approval_id']}/ask/", sent)
    assert asked.url == f"/admin/queue/{call['approval_id']}/"
    cast.reviewer.decide(call)

    address = f"/admin/questions/{ReviewerQuestion.objects.get().id}/"
    page = cast.requester.console.post(address, {"text": "It broke."}).text

    assert "its questions are closed" in page
    assert "It broke.</textarea>" in page
    assert "&lt;b&gt;Why?" in page


def test_the_requester_meets_it_on_each_page_and_lands_where_they_answered(cast, model):
    run, call = in_a_run(cast, model, cast.requester)
    card = f"/admin/queue/{call['approval_id']}/"
    assert "Ask the requester" in cast.reviewer.console.get(card).text
    cast.reviewer.console.post(f"{card}ask/", {"text": "Which \u202eorder?"})
    address = f"/admin/questions/{ReviewerQuestion.objects.get().id}/"
    pages = [card, f"/admin/calls/{call['call_id']}/", f"/admin/runs/{run['id']}/"]

    assert "Which \\u202eorder?" in cast.requester.console.get("/admin/").text
    assert all(address in cast.requester.console.get(it).text for it in pages)
    assert address not in cast.second.console.get(card).text
    assert "Question open" in cast.second.console.get("/admin/queue/").text

    sent = cast.requester.console.post(address, {"text": "The red one.", "next": pages[2]})

    assert sent.url == pages[2]
    assert "The red one." in cast.second.console.get(card).text
    assert "Question answered" in cast.second.console.get("/admin/queue/").text
    assert "Reviewers ask you" not in cast.requester.console.get("/admin/").text
    index_pending()
    timeline = cast.auditor.console.get(f"/admin/timeline/{run['id']}/").text
    assert "asked the requester a question" in timeline
    assert "The red one." in timeline


def test_an_answer_is_shown_wherever_the_console_offers_to_approve(cast):
    call = propose(cast)
    reply(cast.requester, ask(cast.reviewer, call).json(), "Only half of it is due.")

    for path in ("{}/", "{}/edit/", "batch/?approval={}"):
        page = cast.second.console.get("/admin/queue/" + path.format(call["approval_id"]))
        assert "Only half of it is due." in page.text
