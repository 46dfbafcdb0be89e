"""A run cannot spin, and a provider's faults end in a reply or a clear failure."""

from itertools import count

import pytest

from skills.runs.models import Step
from tests.support.calls import EAST, LOOK
from tests.support.cast import events
from tests.support.library import SUPPORT, changed, define
from tests.support.servers import Answer, Model, calls, says

LIST = ("list_pending_refunds", EAST)
BUSY = Answer({"error": {"message": "Busy"}}, 429, {"Retry-After-Ms": "1"})
TOO_LONG = Answer(
    {"error": {"message": "This model's maximum context length is 4096 tokens."}}, 400
)


@pytest.fixture
def restless(backend, model):
    """A model that never finishes, and whose call never gives the same result."""
    numbers = count()
    backend.on(LOOK, lambda request: {"number": next(numbers)})
    model.will(calls(LIST))


@pytest.mark.parametrize(
    ("limits", "turns", "said"),
    [({}, 20, "20 turns"), ({"steps": 2}, 2, "2 turns"), ({"tokens": 25}, 3, "its 25 tokens")],
)
def test_a_limit_stops_the_run_and_continuing_counts_afresh(
    chat, model, restless, limits, turns, said
):
    define(changed(SUPPORT, limits=limits))
    run = chat.ask("Go")
    assert (run["state"], len(model.prompts), said in run["message"]) == (
        "needs_attention",
        turns,
        True,
    )
    assert (chat.post("continue")["state"], len(model.prompts)) == ("needs_attention", 2 * turns)


def test_time_spent_working_is_limited(chat, model, restless, monkeypatch):
    clock = count(step=4)
    monkeypatch.setattr(
        "skills.runs.providers.time", type("Clock", (), {"monotonic": lambda: next(clock)})
    )
    define(changed(SUPPORT, limits={"seconds": 10}))
    assert "10 seconds" in chat.ask("Go")["message"]
    assert len(model.prompts) == 3


def test_tokens_are_estimated_when_the_provider_counts_none(chat, model):
    model.will({**says("Hello."), "usage": None})
    assert chat.ask("Hello")["tokens"] > 300


@pytest.mark.parametrize("turn", [calls(LIST), calls(*[LIST] * 30), calls(("task_state", {}))])
def test_one_call_is_repeated_only_so_often_for_the_same_result(chat, model, backend, turn):
    model.will(turn)
    run = chat.ask("Go")
    assert (run["state"], "3 times with the same result" in run["message"]) == (
        "needs_attention",
        True,
    )
    assert len(backend.received) <= 3
    assert len(model.prompts) <= 4


def test_a_stuck_run_is_listed_for_its_person_who_can_guide_or_cancel_it(cast, chat, model):
    model.will(says(""))
    chat.ask("First"), (first := chat.id), chat.ask("Second")
    listed = cast.requester.console.get("/admin/stuck/").text
    assert all(it in listed for it in ("First", "Second", "replies were empty"))
    for other in (cast.colleague, cast.admin):
        assert "First" not in other.console.get("/admin/stuck/").text
    assert cast.auditor.post(f"runs/{first}/continue").status_code == 403

    model.will(says("Done."))
    assert chat.reply("Just answer.")["output"] == "Done."
    cast.requester.console.post(f"/admin/runs/{first}/cancel/")
    assert cast.requester.console.get("/admin/counts/").json()["stuck_runs"] == 0
    assert cast.requester.post(f"runs/{chat.id}/continue").status_code == 409


def test_an_administrator_takes_over_a_stuck_run_that_is_for_nobody(cast, chat_as, model):
    model.will(says(""))
    (chat := chat_as(cast.agent)).ask("Nightly job")
    assert "Nightly job" in cast.admin.console.get("/admin/stuck/").text
    model.will(says("Done."))
    assert cast.admin.console.post(f"/admin/runs/{chat.id}/continue/").url == "/admin/stuck/"
    assert chat.advance()["output"] == "Done."
    assert cast.admin.get(f"runs/{chat.id}").status_code == 404


@pytest.fixture
def spare(cast, model):
    server = Model()
    first = {"kind": "model", "name": "default", "base_url": f"{model.url}/v1", "model": "scripted"}
    define(
        {**first, "fallback": "spare", "timeout_seconds": 2},
        {**first, "name": "spare", "base_url": f"{server.url}/v1"},
    )
    yield server
    server.close()


def test_a_passing_fault_is_tried_again(chat, model):
    model.will(BUSY, Answer({}, 503, {"Retry-After-Ms": "1"}), says("Hello."))
    assert chat.ask("Hello")["output"] == "Hello."


def test_after_capped_retries_the_fallback_sees_the_message_through(chat, model, spare):
    model.will(calls(LIST, reasoning_content="Mine"), BUSY)
    spare.will(calls(("draft_reply", {"text": "Hi"}), reasoning_content="Spare"), says("Done."))

    assert chat.ask("Go")["output"] == "Done."
    assert len(model.prompts) == 1 + 3
    kept = [
        it.get("reasoning_content") for it in spare.prompts[-1]["messages"] if "tool_calls" in it
    ]
    assert kept == [None, "Spare"]
    assert ["HTTP 429" in it["message"] for it in events("run.fell_back")] == [True]

    model.will(says("Back."))
    assert chat.reply("And now?")["output"] == "Back."


def test_when_both_fail_the_run_names_both_and_can_be_tried_again(chat, model, spare):
    model.will(BUSY), spare.will(Answer({}, 401))
    run = chat.ask("Go")
    assert run["state"] == "failed"
    assert "default answered HTTP 429" in run["message"]
    assert "spare refused its API key" in run["message"]
    model.will(says("Hello."))
    assert chat.post("continue")["output"] == "Hello."


def test_an_overflow_is_answered_with_a_shorter_prompt_and_not_met_again(chat, model):
    model.will(says("字" * 3000))
    chat.ask("First"), chat.reply("Second")
    replies = iter([calls(LIST), says("Done.")])
    model.will(
        lambda request: TOO_LONG if request.raw.decode().count("字") > 3000 else next(replies)
    )
    model.received.clear()

    assert chat.reply("Third")["output"] == "Done."
    assert len(model.prompts) == 3
    assert Step.objects.last().facts["room"] < 32_000


def test_an_overflow_that_no_trimming_cures_fails_at_once_and_says_why(chat, model):
    model.will(TOO_LONG)
    assert "cannot read this much" in chat.ask("Hello")["message"]
    assert len(model.prompts) == 1


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (calls(("get_weather", {"city": "Hangzhou"})), "it can call tools"),
        (says("<b>Sunny</b>"), "called no tool"),
        (Answer({}, 401), "refused its API key"),
    ],
)
def test_the_test_button_says_whether_a_model_can_call_tools(cast, model, reply, said):
    model.will(reply)
    url = f"/admin/catalog/languagemodel/{events('model.saved')[0]['subjects']['model']}/test/"
    page = cast.admin.console.post(url, follow=True)
    assert (said in page.text, "<b>Sunny" in page.text) == (True, False)
    assert cast.author.console.post(url).status_code == 403


def test_the_model_is_told_of_calls_that_were_too_many_for_a_turn(
    chat, model, backend, monkeypatch
):
    monkeypatch.setattr("skills.runs.replies.MOST_CALLS_IN_A_TURN", 2)
    model.will(calls(*[("list_pending_refunds", EAST)] * 5), says("Done."))

    chat.ask("List them")

    assert ["The 3 calls" in it.get("next", "") for it in model.results] == [False, True]
