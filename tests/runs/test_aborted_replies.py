"""A reply that its provider gave up on is no answer, and nothing in it runs."""

import json

import pytest

from skills.catalog.models import LanguageModel
from tests.support.calls import EAST, grant
from tests.support.library import LIST_REFUNDS, changed, define
from tests.support.servers import Answer, calls, says

SUMMARISE = changed(
    LIST_REFUNDS, name="summarise", action={"prompt": {"template": "Sum up ${args.region}."}}
)
HALF = "The refund was"
BROKEN = [
    (says(HALF, "abort"), "gave up before it finished its reply (abort)", True),
    (says(HALF, "error"), "(error)", True),
    (says(HALF, "insufficient_system_resource"), "(insufficient_system_resource)", True),
    (says(HALF, "network_error"), "(network_error)", True),
    (says(HALF, "sensitive"), "content filter (sensitive)", False),
    (says(HALF, "content_filter"), "content filter", False),
    (calls(("list_pending_refunds", EAST), finish_reason="abort"), "(abort)", True),
    (says(HALF) | {"error": {"code": 502, "message": "Provider down"}}, "Provider down", True),
    ({"error": {"message": "No credit"}}, "No credit", False),
    ({"code": 1113, "msg": "余额不足"}, "余额不足", False),
    ({"choices": None, "base_resp": {"status_code": 1008, "status_msg": "Empty"}}, "Empty", False),
]


@pytest.mark.parametrize(("reply", "cause", "may_pass"), BROKEN)
def test_a_run_and_a_prompt_name_the_cause(cast, chat, backend, model, reply, cause, may_pass):
    model.will(reply)
    grant(SUMMARISE)

    run, result = chat.ask("List them"), cast.agent.call("summarise", EAST).json()

    assert (run["state"], run["output"], backend.received) == ("failed", "", [])
    assert (result["status"], result["retryable"]) == ("failed", may_pass)
    assert cause in run["message"]
    assert cause in result["message"]


def test_the_model_is_asked_again_and_every_reply_counts_its_tokens(chat, backend, model):
    model.will(calls(("list_pending_refunds", EAST), finish_reason="abort"), says("None wait."))

    run = chat.ask("List them")

    assert (run["output"], run["tokens"], backend.received) == ("None wait.", 20, [])


def test_the_fallback_takes_over(chat, backend, model):
    model.will(says(HALF, "abort"))
    backend.on(model.CHAT, says("None wait."))
    spare = {"kind": "model", "name": "spare", "base_url": f"{backend.url}/v1", "model": "m"}
    define(spare, {"kind": "model", **LanguageModel.objects.get().data, "fallback": "spare"})

    run = chat.ask("List them")

    assert (run["output"], run["tokens"]) == ("None wait.", 40)


@pytest.mark.parametrize(("then", "tokens"), [(says(HALF, "abort"), 30), (Answer({}, 400), 10)])
def test_a_run_that_gets_no_reply_still_counts_its_tokens(chat, model, then, tokens):
    model.will(says(HALF, "abort"), then)

    run = chat.ask("List them")

    assert (run["state"], run["tokens"]) == ("failed", tokens)
    assert sum(step["tokens"] for step in run["steps"]) == tokens


@pytest.mark.parametrize("reason", [None, "", "STOP", "end_turn", "eos"])
def test_other_names_for_a_finished_reply_are_answers(chat, model, reason):
    model.will(says("None wait.", reason) | {"error": None, "base_resp": {"status_code": 0}})
    assert chat.ask("List them")["output"] == "None wait."


def test_a_models_reply_is_read_in_its_declared_character_set(chat, model):
    body = json.dumps(says("没有待退款。"), ensure_ascii=False).encode("gbk")
    model.will(Answer(body, headers={"Content-Type": "application/json; charset=gb2312"}))
    assert chat.ask("List them")["output"] == "没有待退款。"
