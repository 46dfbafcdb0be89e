"""A fallback accepts the history that another model wrote, and so does that model afterwards.

Each stand-in refuses what its provider is reported to refuse.
"""

import re
from itertools import pairwise, permutations

import pytest

from tests.support.calls import EAST
from tests.support.cast import events
from tests.support.library import define
from tests.support.providers import (
    RESPONSES,
    function_call,
    refusal,
    response,
    set_model,
    text,
    thought,
)
from tests.support.servers import Answer, Model, calls, says

LIST = ("list_pending_refunds", EAST)
DOWN = Answer({}, 401)
KNOWN = {"role", "content", "tool_calls", "tool_call_id", "id", "type", "function"}


def parts_of(request, *own):
    """The assistant's messages and calls. All must be answered, and have no strange field."""
    messages = request.json["messages"]
    made = [call for it in messages for call in it.get("tool_calls", [])]
    assert [it["id"] for it in made] == [
        it["tool_call_id"] for it in messages if "tool_call_id" in it
    ]
    assert {key for it in [*messages, *made] for key in it} <= {*KNOWN, *own}
    return [it for it in messages if it["role"] == "assistant"], made


def calling(id, **fields):
    reply = calls(LIST)
    reply["choices"][0]["message"]["tool_calls"][0] |= {"id": id, **fields}
    return reply


def deepseek(request, wants_a_call):
    replies, _calls = parts_of(request, "reasoning_content")
    if not all(it.get("reasoning_content") for it in replies):
        return refusal(
            "The `reasoning_content` in the thinking mode must be passed back to the API."
        )
    reply = calling("functions.list:0") if wants_a_call else says("Done.")
    reply["choices"][0]["message"]["reasoning_content"] = "Musing"
    return reply


def gemini(request, wants_a_call):
    _replies, made = parts_of(request, "extra_content")
    signatures = {
        it.get("extra_content", {}).get("google", {}).get("thought_signature") for it in made
    }
    if not signatures <= {"c2ln", "skip_thought_signature_validator"}:
        return Answer([{"error": {"message": "Function call is missing a thought_signature"}}], 400)
    signed = {"google": {"thought_signature": "c2ln"}}
    return calling("call_" + "x" * 80, extra_content=signed) if wants_a_call else says("Done.")


def mistral(request, wants_a_call):
    _replies, made = parts_of(request)
    assert all(re.fullmatch("[A-Za-z0-9]{9}", it["id"]) for it in made)
    if ("tool", "user") in pairwise(it["role"] for it in request.json["messages"]):
        return refusal("Unexpected role 'user' after role 'tool'")
    return calling("Ab3dEf6hI") if wants_a_call else says("Done.")


def openai(request, wants_a_call):
    items = request.json["input"]
    made, answered = (
        [it["call_id"] for it in items if it.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    assert made == answered
    if any(len(it) > 64 for it in made):
        return refusal("Invalid 'input[2].call_id': string too long. Expected at most 64.")
    assert not any(it.keys() & {"reasoning_content", "extra_content", "tool_calls"} for it in items)
    return response(thought(), function_call(*LIST) if wants_a_call else text("Done."))


def serve(server, provider, *turns):
    """Each turn is True for a call, False for an answer, or DOWN. A refusal uses none up."""
    left = list(turns)

    def answer(request):
        reply = DOWN if left[0] is DOWN else provider(request, left[0])
        if getattr(reply, "status", 200) != 400:
            left.pop(0)
        return reply

    server.on(RESPONSES if provider is openai else Model.CHAT, answer)
    return {"api": "responses" if provider is openai else "chat"}


@pytest.mark.parametrize(
    ("first", "second"), [*permutations([deepseek, gemini, mistral, openai], 2)]
)
def test_each_takes_over_from_each_and_hands_back(chat, backend, model, first, second):
    spare = {"kind": "model", "name": "spare", "base_url": f"{backend.url}/v1", "model": "m"}
    define(spare | serve(backend, second, True, False))
    set_model(fallback="spare", **serve(model, first, True, DOWN, False))

    assert chat.ask("List them")["output"] == "Done."
    run = chat.reply("Thanks")

    assert (run["state"], len(events("run.fell_back"))) == ("succeeded", 1)
    refused = 1 if second in (deepseek, gemini) else 0  # and only in its first turn
    assert len([it for it in backend.received if it.method == "POST"]) == 2 + refused


def test_a_message_after_a_failed_turn_is_accepted(chat, model):
    serve(model, mistral, True, DOWN, False)
    assert chat.ask("List them")["state"] == "failed"
    assert chat.reply("Try again")["output"] == "Done."


@pytest.mark.parametrize(("before", "after"), [(openai, deepseek), (gemini, openai)])
def test_a_run_goes_on_when_its_model_is_given_the_other_api(chat, model, before, after):
    set_model(**serve(model, before, True, False))
    chat.ask("List them")

    set_model(**serve(model, after, False))

    assert chat.reply("Thanks")["state"] == "succeeded"


def test_a_refusal_that_no_repair_ends_is_reported(chat, model):
    model.will(calls(LIST), refusal("Missing reasoning_content"))

    run = chat.ask("List them")

    assert (run["state"], len(model.prompts)) == ("failed", 4)
    assert "Missing reasoning_content" in run["message"]
