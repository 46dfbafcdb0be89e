"""What a real model of two billion parameters did on the demo's tasks."""

import json

import pytest

from tests.support.calls import DRAFT, EAST, LOOK, grant
from tests.support.library import LIST_REFUNDS, changed
from tests.support.servers import calls, says

HI = {"text": "Hi"}


@pytest.mark.parametrize(
    "wrapped",
    [
        {"arguments": HI, "type": "draft_reply"},
        {"name": "draft_reply", "type": "function", "parameters": HI},
        {"arguments": HI},
    ],
)
def test_a_whole_call_in_place_of_its_arguments_is_unwrapped(chat, backend, model, wrapped):
    model.will(calls(("draft_reply", wrapped)), says("Drafted."))

    chat.ask("Draft a greeting")

    assert [it.json for it in backend.got(DRAFT)] == [HI]
    [replayed] = model.prompts[-1]["messages"][2]["tool_calls"]
    assert json.loads(replayed["function"]["arguments"]) == HI


@pytest.mark.parametrize("beside", [{"name": "issue_refund"}, {"text": "Bye"}])
def test_a_wrapping_that_says_anything_else_is_refused(chat, backend, model, beside):
    model.will(calls(("draft_reply", {"arguments": HI, **beside})), says("Sorry."))
    chat.ask("Draft a greeting")
    assert (model.results[0]["code"], backend.received) == ("invalid_arguments", [])


def test_a_skills_own_parameter_named_arguments_is_left_alone(chat, model):
    parameters = {"properties": {"arguments": {"type": "object"}}}
    action = {"prompt": {"template": "${args.arguments.text}"}}
    grant(changed(LIST_REFUNDS, name="relay", parameters=parameters, action=action))
    model.will(calls(("relay", {"arguments": HI})), says("Relayed."))

    assert chat.ask("Relay it")["steps"][2]["arguments"] == {"arguments": HI}


def test_the_users_question_is_not_put_back_to_them(chat, backend, model):
    model.will(
        says("华东地区有哪些待处理的退款？"), calls(("list_pending_refunds", EAST)), says("没有。")
    )

    assert chat.ask("华东有哪些待处理的退款？")["output"] == "没有。"
    assert len(backend.got(LOOK)) == 1


@pytest.mark.parametrize(
    ("said", "asked"),
    [("Refund order A-1001", "Refund order A-1001?"), ("Which refunds wait?", "In which region?")],
)
def test_any_other_question_is(chat, model, said, asked):
    model.will(says(asked))
    assert chat.ask(said)["question"] == asked


def test_a_model_that_announces_each_call_is_told_before_each_but_not_twice(chat, model):
    promise = says("I will now do it.")
    model.will(promise, calls(("list_pending_refunds", EAST)), promise)

    run = chat.ask("List them, and draft a reply")

    assert [it["kind"] for it in run["steps"]].count("correction") == 2
    assert (run["state"], len(model.prompts)) == ("succeeded", 4)
