"""The window of recent turns, long results, and the state of the task."""

import json
import random

from countersign import jsontext
from skills.llm.tokens import count_tokens
from tests.support.calls import EAST, LOOK
from tests.support.library import LIST_REFUNDS, SUPPORT, changed, define
from tests.support.servers import calls, says

LIST = ("list_pending_refunds", EAST)
NOTES = {"goal": "Clear the backlog", "constraints": ["华东 only"], "facts": ["lin is on duty"]}


def with_context(model, tokens):
    address = f"{model.url}/v1"
    define(
        {
            "kind": "model",
            "name": "default",
            "base_url": address,
            "model": "m",
            "context_tokens": tokens,
        }
    )


def test_every_prompt_fits_and_never_splits_a_call_from_its_result(chat, model, backend):
    chance = random.Random(3)
    with_context(model, 3000)
    define(changed(SUPPORT, limits={"repeats": 100}))
    backend.on(LOOK, lambda request: {"text": "退款 refund " * chance.randint(1, 400)})
    turns = [
        lambda: calls(*[LIST] * chance.randint(1, 3)),
        lambda: says("好" * chance.randint(1, 400) + "。"),
        lambda: says(""),
    ]
    model.will(lambda request: chance.choices(turns, [6, 2, 1])[0]())
    chat.ask("Message 0")
    for number in range(1, 8):
        chat.reply(f"Message {number}")
        assert {"role": "user", "content": f"Message {number}"} in model.prompts[-1]["messages"]

    assert sum("are left out" in it["messages"][0]["content"] for it in model.prompts) > 10
    for prompt in model.prompts:
        assert count_tokens(jsontext.dumps([prompt["messages"], prompt["tools"]])) <= 3000
        assert prompt["messages"][1]["content"].startswith("Message")
        owed = []
        for message in prompt["messages"]:
            if message["role"] == "tool":
                assert message["tool_call_id"] == owed.pop(0)
            else:
                assert not owed
                owed = [call["id"] for call in message.get("tool_calls", [])]
        assert not owed


def test_a_long_result_is_cut_to_its_notes_and_a_preview_and_can_be_read_in_pages(
    chat, model, backend
):
    data = {"refunds": [{"order": f"A-{number}", "note": "包装破损"} for number in range(900)]}
    backend.on(LOOK, data)
    define(changed(LIST_REFUNDS, usage_notes="There are ${size(result.refunds)}."))
    first, read = {}, []

    def pages_through(request):
        result = json.loads(request.json["messages"][-1]["content"])
        first.update({} if first else result)
        read.append(result["data"]["text"])
        more = {"call_id": first["call_id"], "offset": result["data"]["next_offset"]}
        return calls(("read_result", more)) if more["offset"] else says("Read.")

    model.will(calls(LIST), pages_through)
    assert chat.ask("List them")["output"] == "Read."
    assert (first["usage_notes"], len(read) > 2) == ("There are 900.", True)
    assert json.loads("".join(read)) == data
    assert ["read_result" in str(it["tools"]) for it in model.prompts[:2]] == [False, True]


def test_another_runs_result_cannot_be_read(cast, chat, model):
    theirs = cast.agent.call(*LIST, on_behalf_of="colleague").json()
    model.will(calls(("read_result", {"call_id": theirs["call_id"], "offset": 0})), says("No."))
    chat.ask("Read it")
    assert (model.results[0]["status"], model.results[0]["data"]) == ("failed", {})


def test_the_task_outlasts_trimming_and_shows_on_the_page(chat, model):
    with_context(model, 2500)
    model.will(
        calls(("task_state", NOTES), ("draft_reply", {"text": "Sorry"})),
        calls(("task_state", {"progress": ["Drafted"]}), ("ask_user", {"question": "Which day?"})),
        says("字" * 2000),
        says("Done."),
    )
    chat.ask("Help me"), chat.reply("Yesterday")
    run = chat.reply("Go on")

    assert run["task"] == NOTES | {
        "progress": ["Drafted"],
        "changes": ["draft_reply: Text Sorry: Done"],
        "answers": ["Which day? → Yesterday"],
    }
    system, *history = model.prompts[-1]["messages"]
    assert history == [{"role": "user", "content": "Go on"}]
    for kept in (
        "Clear the backlog",
        "华东 only",
        "lin is on duty",
        "Drafted",
        "Sorry",
        "→ Yesterday",
    ):
        assert kept in system["content"]
        assert kept in chat.page
