"""The thinking that a server leaves in a reply reaches no answer."""

import pytest

from skills.catalog.models import LanguageModel
from skills.llm.answers import ask_and_correct, json_in
from skills.llm.client import text_of
from tests.support.calls import EAST, grant, whole_log
from tests.support.library import LIST_REFUNDS, REFUND, changed
from tests.support.servers import calls, says

SUMMARISE = changed(
    LIST_REFUNDS, name="summarise", action={"prompt": {"template": "Sum up ${args.region}."}}
)
AROUND = ["<think>Musing?</think>\n%s", "Musing?\n</think>%s", "%s\n<think>Musing?"]


def said(content):
    return text_of({"role": "assistant", "content": content})


@pytest.mark.parametrize(
    "content",
    [
        *(it % "Paid." for it in AROUND),
        "<THINK></THINK> <thinking>a</thinking>Paid.",
        "Pa<think>a</think>id.<think>b</think>",
        "<think>Never write </think> here.</think>Paid.",
        "<think>a<think>b</think>c</think>Paid.",
        'They said "pay"</think>Paid.',
        [{"type": "reasoning", "text": "Musing"}, {"type": "text", "text": "Paid."}],
    ],
)
def test_only_the_answer_is_left(content):
    assert said(content) == "Paid."


@pytest.mark.parametrize(
    "text",
    [
        "It writes `<think>` first, and “</think>” after.",
        '{"quote": "a <think>b</think> c"}',
        '```json\n{"quote": "a </think> c"}\n```',
    ],
)
def test_a_tag_that_is_only_quoted_stays(text):
    assert said(text) == said(f"<think>Musing</think>{text}") == text


@pytest.mark.parametrize("around", AROUND)
def test_a_run_a_prompt_and_a_job_give_only_the_answer(cast, chat, model, around):
    model.will(says(around % "None wait."))
    grant(SUMMARISE)

    run, result = chat.ask("List them"), cast.agent.call("summarise", EAST).json()

    assert (run["state"], run["output"]) == ("succeeded", "None wait.")
    assert result["data"] == {"text": "None wait."}
    assert "Musing" not in f"{run} {chat.page} {whole_log()}"
    model.will(says(around.replace("Musing?", '```json\n{"n": 1}\n```') % '{"n": 2}'))
    assert ask_and_correct(LanguageModel.objects.get(), [], json_in, []) == {"n": 2}


def test_a_reply_that_only_thinks_is_asked_for_again(chat, model):
    model.will(says("<think>Musing"), says("None wait."))
    run = chat.ask("List them")
    assert [it["kind"] for it in run["steps"]] == ["user", "plan", "correction", "answer"]


def test_it_is_off_the_card_and_goes_back_to_its_model(cast, chat, model):
    content = "<think>Musing</think>It was damaged."
    model.will(calls(("issue_refund", REFUND), content=content), says("Rejected."))
    call = chat.ask("Why <think>not</think> refund it")["steps"][-1]["result"]

    card = cast.reviewer.get(f"approvals/{call['approval_id']}").json()["card"]
    cast.reviewer.decide(call, "reject", comment="No.")
    chat.advance()

    assert (card["note"], card["words"]) == ("It was damaged.", "Why <think>not</think> refund it")
    assert model.prompts[-1]["messages"][2]["content"] == content
