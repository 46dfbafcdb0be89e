"""Plan, act, observe, reflect; questions; and calls side by side."""

import threading

import pytest
from django.db import connection
from django.utils import timezone

from skills.runs import recovery
from skills.runs.models import Run
from tests.support.calls import DRAFT, EAST, LOOK, PAY, deliver, grant, refunds_with
from tests.support.cast import events
from tests.support.library import LIST_REFUNDS, REFUND, changed, define
from tests.support.servers import Answer, calls, says

LIST = ("list_pending_refunds", EAST)
ASK = ("ask_user", {"question": "哪个区域？", "choices": ["华东", "华南"]})


def decisions(run):
    return [step["decision"] for step in run["steps"] if step["kind"] == "reflect"]


def test_each_step_is_stored_and_shown_and_reflecting_asks_no_model(chat, model):
    model.will(calls(LIST, content="Let me look."), says("One."))
    run = chat.ask("List them")

    assert [it["kind"] for it in run["steps"]] == [
        "user",
        "plan",
        "act",
        "observe",
        "reflect",
        "answer",
    ]
    assert [it["tokens"] for it in run["steps"]] == [0, 10, 0, 0, 0, 10]
    assert run["steps"][2]["arguments"] == EAST
    assert run["steps"][3]["result"]["data"]["count"] == 1
    assert all(f"<b>{word}</b>" in chat.page for word in ("Plan", "Act", "Observe", "Reflect"))
    assert len(model.prompts) == 2


def test_the_next_turn_follows_what_was_published_while_a_backend_worked(chat, model, backend):
    def publish(_request):
        define(changed(LIST_REFUNDS, description="Lists them anew."))
        connection.close()
        return {"count": 0, "refunds": []}

    backend.on(LOOK, publish)
    model.will(calls(LIST), says("None."))
    chat.ask("List them")

    assert ["Lists them anew." in str(it["tools"]) for it in model.prompts] == [False, True]


def test_the_model_is_told_the_rules_the_date_and_the_zone(chat, model, settings):
    settings.TIME_ZONE = "Pacific/Kiritimati"
    model.will(says("Hello."))
    chat.ask("Hello")
    system, tools = model.prompts[0]["messages"][0]["content"], model.prompts[0]["tools"]
    assert f"Today is {timezone.localdate()}" in system
    assert all(it in system for it in ("(Pacific/Kiritimati)", "Never ask the same thing twice"))
    waits = [it["function"]["name"] for it in tools if "Waits for" in it["function"]["description"]]
    assert waits == ["issue_refund"]


@pytest.mark.parametrize(
    ("asked", "answer", "expected"),
    [
        (LIST, {"count": 1, "refunds": [1]}, ["continue", "continue"]),
        (LIST, {"count": 0, "refunds": []}, ["change_course"] * 2),
        (LIST, Answer({}, 429, {"Retry-After": "60"}), ["retry", "change_course"]),
        (LIST, Answer({}, 404), ["change_course"] * 2),
        (("list_pending_refunds", {}), {}, ["retry", "ask"]),
        (("issue_refund", {**REFUND, "amount": 13}), {}, ["ask", "ask"]),
        (("discard_draft", {"id": 7}), {}, ["change_course"] * 2),
    ],
)
def test_the_decision_follows_from_the_result(chat, model, backend, asked, answer, expected):
    refunds_with(rules=[{"require": "args.amount != 13", "message": "Not 13."}])
    backend.on(LOOK, answer)
    model.will(calls(asked), calls(asked), says("That is all."))
    assert decisions(chat.ask("Go")) == expected
    assert ["next" in result for result in model.results] == [it != "continue" for it in expected]


def test_a_rejected_call_is_not_put_to_people_again_until_the_user_says_so(cast, chat, model):
    again = ("issue_refund", {**REFUND, "reason": "other"})
    model.will(calls(("issue_refund", REFUND)), calls(again), says("Refused."), calls(again))
    cast.reviewer.decide(chat.ask("Refund it")["steps"][-1]["result"], "reject", comment="No")

    assert decisions(chat.advance()) == ["stop", "stop"]
    assert [result["code"] for result in model.results] == ["rejected", "held"]
    assert chat.reply("The photos are in now. Ask again.")["state"] == "waiting_approval"


def test_a_write_that_succeeded_is_not_done_twice_for_one_message(cast, chat, model, backend):
    draft, refund = ("draft_reply", {"text": "Sorry"}), ("issue_refund", REFUND)
    model.will(calls(draft, draft, refund), calls(refund), says("Done."))
    call = chat.ask("Do both")["steps"][-1]["result"]
    cast.reviewer.decide(call)
    deliver(cast, call)

    assert chat.advance()["state"] == "succeeded"
    assert [result["code"] for result in model.results] == ["ok", "held", "ok", "held"]
    assert (len(backend.got(DRAFT)), len(backend.got(PAY))) == (1, 1)


def test_independent_calls_are_at_the_backend_at_the_same_time(chat, model, backend):
    all_there = threading.Barrier(4, timeout=20)

    def meets_the_others(request):
        all_there.wait()
        return {"id": 7, "region": request.query.get("region")}

    backend.on(LOOK, meets_the_others), backend.on(DRAFT, meets_the_others)
    looks = [("list_pending_refunds", {"region": it}) for it in ("华东", "华南", "华北")]
    model.will(calls(("draft_reply", {"text": "Hi"}), *looks), says("Done."))

    assert chat.ask("Go")["state"] == "succeeded"
    assert [it["data"]["region"] for it in model.results] == [None, ["华东"], ["华南"], ["华北"]]


def test_a_read_waits_for_a_write_about_the_same_thing(chat, model, backend):
    model.will(calls(("draft_reply", {"text": "华东"}), LIST), says("Done."))
    chat.ask("Go")
    story = [it["type"] for it in events() if it["type"].startswith("call.")]
    assert story == [
        "call.accepted",
        "call.sending",
        "call.succeeded",
        "call.accepted",
        "call.succeeded",
    ]


def test_a_question_waits_for_its_answer_which_becomes_a_confirmed_fact(chat, model):
    model.will(calls(ASK), calls(LIST), says("One."))
    run = chat.ask("待处理的退款")
    assert (run["state"], run["question"], run["choices"]) == (
        "waiting_input",
        "哪个区域？",
        ["华东", "华南"],
    )
    assert 'name="input" value="华东"' in chat.page

    run = chat.reply("华东")
    assert (run["state"], run["question"]) == ("succeeded", None)
    assert run["task"]["answers"] == ["哪个区域？ → 华东"]
    roles = [message["role"] for message in model.prompts[1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]


@pytest.mark.parametrize(
    ("before", "text", "state", "is_marked"),
    [
        ([], "Which region?", "waiting_input", False),
        ([], "已退款。还有别的吗？", "waiting_input", True),
        ([calls(("draft_reply", {"text": "Hi"}))], "Drafted. Anything else?", "succeeded", False),
    ],
)
def test_a_question_in_plain_text_waits_too(chat, model, before, text, state, is_marked):
    model.will(*before, says(text))
    run = chat.ask("Go")
    assert (run["state"], run["question"] or run["output"], bool(run["message"])) == (
        state,
        text,
        is_marked,
    )


@pytest.mark.parametrize("again", [calls(ASK), says("哪个区域?")])
def test_the_user_is_never_asked_the_same_thing_twice(chat, model, again):
    model.will(calls(ASK), again)
    chat.ask("待处理的退款")
    run = chat.reply("华东")
    assert run["state"] == "needs_attention"
    assert [it["kind"] for it in run["steps"]].count("question") == 1
    assert "the user said" in model.prompts[-1]["messages"][-1]["content"]


def test_a_write_beside_a_request_for_confirmation_waits_for_the_answer(chat, model, backend):
    draft = ("draft_reply", {"text": "Sorry"})
    model.will(
        calls(draft, ("request_confirmation", {"summary": "Save it?"}), ASK),
        calls(draft),
        says("Done."),
    )
    run = chat.ask("Draft it")
    assert (run["question"], run["choices"], backend.received) == ("Save it?", ["Yes", "No"], [])
    chat.reply("Yes")
    assert [result["code"] for result in model.results] == ["held", "ok", "held", "ok"]


def test_saying_yes_approves_no_high_risk_call(chat, model, backend):
    model.will(
        calls(("request_confirmation", {"summary": "Refund?"})), calls(("issue_refund", REFUND))
    )
    chat.ask("Refund it")
    assert (chat.reply("Yes")["state"], backend.received) == ("waiting_approval", [])


@pytest.mark.parametrize(
    "raw", ["null", "[]", "{", '{"question": " "}', '{"question": "?", "x": 1}']
)
def test_the_loops_own_tools_check_their_arguments(chat, model, raw):
    model.will(calls(("ask_user", raw)), says("Sorry."))
    assert chat.ask("Go")["state"] == "succeeded"
    assert model.results[0]["code"] == "invalid_arguments"


def test_a_skill_takes_the_place_of_an_own_tool_of_its_name(chat, model, backend):
    grant(changed(LIST_REFUNDS, name="ask_user"))
    model.will(calls(("ask_user", EAST)), says("One."))
    chat.ask("Go")
    assert len(backend.got(LOOK)) == 1
    assert [it["function"]["name"] for it in model.prompts[0]["tools"]].count("ask_user") == 1


@pytest.mark.parametrize(("second", "looks"), [([calls(LIST), says("One.")], 1), ([], 0)])
def test_a_model_that_only_tells_its_plan_is_told_once_to_act(chat, model, backend, second, looks):
    model.will(says("I would use `list_pending_refunds`, then `draft_reply`."), *second)
    assert chat.ask("List them")["state"] == "succeeded"
    assert "If list_pending_refunds is needed" in model.prompts[1]["messages"][-1]["content"]
    assert (len(model.prompts), len(backend.received)) == (2 + looks, looks)


@pytest.mark.parametrize(("answer", "sent"), [("No", 0), ("不要。", 0), ("好的", 1)])
def test_a_no_to_a_confirmation_holds_every_write(chat, model, backend, answer, sent):
    confirm = ("request_confirmation", {"summary": "Save it?"})
    model.will(calls(confirm), calls(("draft_reply", {"text": "Hi"}), LIST), says("So."))
    chat.ask("Draft it"), chat.reply(answer)
    assert (len(backend.got(DRAFT)), len(backend.got(LOOK))) == (sent, 1)


def test_a_yes_from_a_stale_page_answers_no_later_question(cast, chat, model):
    model.will(says("Save a draft?"), says("Also discard everything?"))
    seen = len(chat.ask("Go")["steps"])
    assert f'name="step" value="{seen}"' in chat.page
    chat.post("reply", {"input": "Yes", "step": seen})

    page = cast.requester.console.post(f"/admin/runs/{chat.id}/", {"input": "Yes", "step": seen})
    assert "has moved on" in page.text
    assert chat.advance()["question"] == "Also discard everything?"


def test_a_conversation_that_is_left_unanswered_still_reaches_the_log_once(chat, model):
    model.will(says("I have refunded it. Anything else?"))
    chat.ask("Refund A-1004")
    recovery.sweep()
    assert not events("run.unanswered")
    Run.objects.update(lease_until=timezone.now())
    recovery.sweep(), recovery.sweep()
    assert [(it["input"], it["questions"]) for it in events("run.unanswered")] == [
        ("Refund A-1004", ["I have refunded it. Anything else?"])
    ]


def test_half_an_emoji_in_an_own_tools_arguments_breaks_no_page(cast, chat, model):
    half = '{"%s": "Which \\ud83d?"}'
    model.will(
        calls(
            ("task_state", half % "goal"), ("ask_user", half % "question"), ("ask_user", half % "x")
        )
    )
    assert chat.ask("Go")["state"] == "waiting_input"
    assert "Tried “Ask a question” in vain" in chat.page


@pytest.mark.parametrize(
    "promise", ["Found one. I will now tell lin.", "找到一笔。接下来我会通知同事。"]
)
def test_a_promise_to_act_is_no_answer(chat, model, backend, promise):
    model.will(calls(LIST), says(promise), calls(("draft_reply", {"text": "Hi"})), says("Done."))
    assert (chat.ask("Go")["output"], len(backend.got(DRAFT))) == ("Done.", 1)
