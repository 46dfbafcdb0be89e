"""A model behind the Responses API, which is asked to store nothing."""

import io
from decimal import Decimal

import pytest
from django.core.management import call_command

from countersign.errors import Refused
from skills.calls.models import Call
from skills.catalog.models import LanguageModel
from tests.support.calls import EAST, grant, whole_log
from tests.support.forms import Form, admin_url
from tests.support.library import LIST_REFUNDS, changed
from tests.support.providers import (
    RESPONSES,
    function_call,
    refusal,
    response,
    set_model,
    stream,
    text,
    thought,
)

LIST = function_call("list_pending_refunds", EAST)
DONE = response(thought("rs_2"), text("None wait."))


@pytest.fixture
def sent(cast, model):
    """Gives the requests so far."""
    set_model(api="responses", extra={"reasoning": {"effort": "low"}})
    return lambda: [it.json for it in model.got(RESPONSES)]


def test_a_run_sends_its_reasoning_back_after_an_approval(sent, cast, chat, model):
    refund = function_call("issue_refund", '{"order_id": "A-1", "amount": 0.10000000000000000001}')
    items = [thought(), text("Refunding.", phase="commentary"), refund]
    model.on(RESPONSES, response(*items), response(text("Hm.", phase="commentary"), text("No.")))

    cast.reviewer.decide(chat.ask("Refund it")["steps"][-1]["result"], "reject", comment="No.")
    run = chat.advance()

    assert (run["output"], run["tokens"]) == ("No.", 20)
    assert Call.objects.get().arguments["amount"] == Decimal("0.10000000000000000001")
    request = sent()[-1]
    system, user, *replayed, result = request.pop("input")
    assert (system["role"], user) == ("system", {"role": "user", "content": "Refund it"})
    assert replayed == items
    assert (result["type"], result["call_id"]) == ("function_call_output", "call_1")
    assert "rejected" in result["output"]
    tools = {it["name"]: it for it in request.pop("tools")}
    assert tools["issue_refund"].keys() == {"type", "name", "description", "parameters", "strict"}
    assert tools["issue_refund"]["strict"] is False
    assert request == {
        "model": "scripted",
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "reasoning": {"effort": "low"},
    }
    assert "Musing" not in f"{run} {chat.page} {whole_log()}"


def test_each_call_goes_back_well_formed_with_one_result(sent, chat, model):
    broken = function_call("list pending", '{"region": "华')
    model.on(RESPONSES, response(thought(), LIST, broken, thought("rs_2")), DONE)

    chat.ask("List them")

    thinking, first, second, *results = sent()[-1]["input"][2:]
    assert (thinking, first) == (thought(), LIST)
    assert (second["name"], second["arguments"]) == ("list_pending", "{}")
    assert [it["call_id"] for it in results] == ["call_1", second["call_id"]] != ["call_1"] * 2


def test_reasoning_that_is_only_an_id_is_not_sent_back_nor_is_any_other_id(sent, chat, model):
    model.on(RESPONSES, response(thought(sealed=None), LIST), DONE)

    chat.ask("List them")

    assert [it.get("id") for it in sent()[-1]["input"]] == [None] * 4


def test_reasoning_that_no_longer_decrypts_is_left_out(sent, chat, model):
    model.on(RESPONSES, response(thought(), LIST), refusal("invalid_encrypted_content"), DONE)

    assert chat.ask("List them")["output"] == "None wait."
    call, result = sent()[-1]["input"][2:]
    assert (call["type"], call["call_id"]) == ("function_call", result["call_id"])


def test_a_model_that_does_not_reason_is_not_asked_for_it_again(sent, chat, model):
    unable = refusal("Encrypted content is not supported with this model.")
    model.on(RESPONSES, unable, response(LIST), DONE)

    assert chat.ask("List them")["output"] == "None wait."
    assert ["include" in it for it in sent()] == [True, False, False]


def test_long_encrypted_reasoning_does_not_push_the_conversation_out(sent, chat, model):
    set_model(context_tokens=8000)
    model.on(RESPONSES, response(thought(sealed="aB3-" * 3000), text("Hello.")), DONE)

    chat.ask("First"), chat.reply("Second")

    assert sent()[-1]["input"][1]["content"] == "First"


def incomplete(reason):
    return response(LIST, status="incomplete", incomplete_details={"reason": reason})


FAILED = response(status="failed", error={"code": "server_error", "message": "It broke"})


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (incomplete("max_output_tokens"), "cut off"),
        (incomplete("content_filter"), "content filter"),
        (response(LIST, status="cancelled"), "(cancelled)"),
        (FAILED, "It broke"),
        ({"output": [7]}, "other than a response"),
        (stream({"type": "response.output_item.done", "item": LIST}), "broke off its stream"),
        (stream({"type": "response.failed", "response": FAILED}), "It broke"),
        (stream({"type": "error", "code": "x", "message": "No credit"}), "No credit"),
    ],
)
def test_nothing_runs_of_a_response_that_did_not_complete(sent, chat, backend, model, reply, cause):
    model.on(RESPONSES, reply)

    run = chat.ask("List them")

    assert (run["output"], backend.received) == ("", [])
    assert cause in str(run)


@pytest.mark.parametrize("last", [DONE, response()])
def test_a_prompt_skill_reads_a_streamed_response(sent, cast, model, last):
    set_model(stream=True)
    grant(
        changed(
            LIST_REFUNDS,
            name="summarise",
            action={"prompt": {"template": "Sum up ${args.region}."}},
        )
    )
    items = ({"type": "response.output_item.done", "item": it} for it in DONE["output"])
    delta = {"type": "response.output_text.delta", "delta": "None"}
    model.on(RESPONSES, stream(delta, *items, {"type": "response.completed", "response": last}))

    assert cast.agent.call("summarise", EAST).json()["data"] == {"text": "None wait."}
    assert sent()[0]["stream"] is True
    assert not sent()[0].keys() & {"tools", "stream_options"}


def test_extra_cannot_have_the_conversation_stored(sent):
    with pytest.raises(Refused, match="extra may not have store"):
        set_model(extra={"store": True})
    assert set_model(api="chat", extra={"store": True}).definition.extra == {"store": True}


def test_it_is_chosen_in_the_form_tested_and_exported(cast, model):
    row = LanguageModel.objects.get()
    page = Form(cast.admin, admin_url("catalog_languagemodel_change", row))
    model.on(RESPONSES, response(function_call("get_weather", {"city": "Hangzhou"})))

    page.submit(api="responses", stream="on")

    tested = cast.admin.console.post(admin_url("catalog_languagemodel_test", row), follow=True)
    assert "it can call tools" in tested.text
    call_command("export", stdout=(exported := io.StringIO()))
    assert "api: responses\nstream: true\n" in exported.getvalue()
    Form(cast.admin, page.url).submit(api="", stream=False)
    assert LanguageModel.objects.get().data == row.data
