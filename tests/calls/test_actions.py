"""The `prompt` and `instructions` actions, and an `http` request that is mapped by hand."""

import pytest

from countersign.errors import Refused
from skills.calls.models import Call
from skills.catalog.models import LanguageModel
from tests.support.calls import PAY, answer, ending, grant, pay, refunds_with, whole_log
from tests.support.cast import events
from tests.support.library import SUPPORT, changed, define
from tests.support.servers import Answer, says

SUMMARISE = {
    "kind": "skill",
    "name": "summarise",
    "description": "Summarises a text.",
    "risk": "low",
    "parameters": {
        "properties": {"text": {"type": "string"}, "tone": {"type": "string"}},
        "required": ["text"],
    },
    "action": {"prompt": {"template": "Summarise: ${args.text}${args.tone}"}},
}
MOOD = {"properties": {"mood": {"enum": ["glad", "cross"]}}, "required": ["mood"], "type": "object"}
GET = {"connection": "shop", "method": "GET", "path": "/refunds"}


def summarise(cast, text="The parcel is late.", **changes):
    grant(changed(SUMMARISE, **changes))
    return cast.agent.call("summarise", {"text": text}).json()


def test_a_prompt_is_filled_in_once_and_its_reply_and_tokens_are_logged(cast, model):
    model.will(says("It is late."))

    result = summarise(cast, "退款 ${args.text}")

    assert result["data"] == {"text": "It is late."}
    assert model.prompts[0]["messages"] == [
        {"role": "user", "content": "Summarise: 退款 ${args.text}"}
    ]
    assert events("call.succeeded")[0]["responses"] == [{"raw": "It is late.", "tokens": 10}]
    assert Call.objects.get().duration_ms is not None


@pytest.mark.parametrize("reply", ['{"mood": "glad"}', 'Here:\n```json\n{"mood": "glad"}\n```'])
def test_with_returns_the_model_is_asked_for_that_shape(cast, model, reply):
    model.will(says(reply))

    assert summarise(cast, returns=MOOD)["data"] == {"mood": "glad"}
    assert '"enum":["glad","cross"]' in model.prompts[0]["messages"][0]["content"]


def test_post_processing_comes_before_the_check(cast, model):
    model.will(says('{"mood": "furious"}'))
    post = "{'mood': result.mood == 'furious' ? 'cross' : result.mood}"

    assert summarise(cast, returns=MOOD, action__prompt__post=post)["data"] == {"mood": "cross"}


@pytest.mark.parametrize(
    ("wrong", "why"),
    [('{"mood": "sad"}', "must be one of glad, cross"), ("Glad!", "not JSON"), ("", "empty")],
)
def test_a_wrong_reply_is_corrected_only_once(cast, model, wrong, why):
    model.will(says(wrong), says('{"mood": "glad"}'), says(wrong))

    mended, lost = summarise(cast, returns=MOOD), summarise(cast, returns=MOOD)

    assert ending(mended) == ("success", "ok")
    assert why in model.prompts[1]["messages"][-1]["content"]
    assert ending(lost) == ("failed", "invalid_output")
    assert why in lost["message"]
    assert len(model.prompts) == 4


@pytest.mark.parametrize("returns", [None, MOOD])
@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_a_reply_that_was_cut_off_is_never_a_success(cast, model, returns, reason):
    model.will(says('{"mood": "glad"}', reason))

    assert ending(summarise(cast, returns=returns)) == ("failed", "invalid_output")


@pytest.mark.parametrize(
    ("fault", "retryable"),
    [
        (Answer({}, 503, {"retry-after-ms": "1"}), True),
        (Answer({"error": {"code": "insufficient_quota"}}, 429, {"retry-after-ms": "1"}), False),
        (Answer({}, 401), False),
        (Answer(b"<html>"), False),
        (Answer(status=None), True),
    ],
)
def test_a_models_fault_says_whether_asking_again_may_help(cast, model, fault, retryable):
    model.will(fault)

    result = summarise(cast)

    assert (result["code"], result["retryable"]) == ("upstream_error", retryable)
    assert model.url not in result["message"]
    assert len(model.prompts) <= 3


def test_a_prompt_without_its_model_says_so(cast):
    LanguageModel.objects.all().delete()

    assert "no model named default" in summarise(cast)["message"]


def test_a_sensitive_argument_reaches_the_model_but_not_the_log(cast, model):
    model.will(says("About 6222020200112233."))

    summarise(cast, "6222020200112233", sensitive=["text"])

    assert "6222020200112233" in model.prompts[0]["messages"][0]["content"]
    assert "6222020200112233" not in whole_log()


def test_instructions_are_a_read_that_returns_its_markdown_as_written(cast):
    markdown = "# Refunds\n\nAsk for ${the order} first."
    define(changed(SUMMARISE, action={"instructions": markdown}), changed(SUPPORT, skills=["*"]))

    result = cast.agent.call("summarise", {"text": "x"}).json()

    assert result["data"] == {"instructions": markdown}


def test_a_mapped_request_sends_only_what_the_mapping_says(cast, backend):
    refunds_with(
        action__http__query={"channel": "agent", "card": "${args.card}"},
        action__http__body={
            "order": {"id": "${args.order_id}", "card": "${args.card}"},
            "cents": "${args.amount * 100}",
            "memo": "Refund of ${args.order_id}",
            "notify": True,
        },
    )

    assert ending(pay(cast)) == ("success", "ok")
    [request] = backend.got(PAY)
    assert request.query == {"channel": ["agent"]}
    assert request.json == {
        "order": {"id": "A-1001"},
        "cents": 10000,
        "memo": "Refund of A-1001",
        "notify": True,
    }


def test_a_query_alone_sends_no_body(cast, backend):
    refunds_with(action__http__query={"id": "${args.order_id}"}, approval__may_lower=[])

    pay(cast, order_id="A&b=1")

    [request] = backend.got(PAY)
    assert (request.query, request.raw) == ({"id": ["A&b=1"]}, b"")


def test_a_request_that_cannot_be_made_is_refused_before_anyone_is_asked(cast):
    refunds_with(action__http__body={"memo": "To card ${args.card}"}, approval__may_lower=[])

    response = cast.agent.call("issue_refund", {"order_id": "A-1", "amount": 1})

    assert answer(response) == (422, "invalid_arguments")
    assert "needs card" in response.json()["message"]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"action": {}}, "exactly one of"),
        ({"action__instructions": "Be kind."}, "exactly one of"),
        ({"action__prompt__template": "${args.txet}"}, "Did you mean text?"),
        ({"action__prompt__template": "${result.text}"}, "can read only args"),
        ({"action__prompt__post": "result +"}, "not a valid CEL"),
        ({"action__prompt__model": "defualt"}, "Did you mean default?"),
        ({"action__prompt__tempalte": "x"}, "Did you mean template?"),
        ({"action": {"instructions": "Be kind."}, "returns": MOOD}, "one text field"),
        ({"action": {"http": GET | {"query": {"q": "${args.txet}"}}}}, "Did you mean text?"),
        ({"action": {"http": GET | {"body": {}}}}, "GET sends no body"),
    ],
)
def test_a_mistake_in_an_action_is_named(cast, changes, complaint):
    with pytest.raises(Refused) as refusal:
        define(changed(SUMMARISE, **changes))

    assert complaint in refusal.value.message
