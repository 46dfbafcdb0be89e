"""The scripted model, as the openai SDK sees it."""

import json

import openai
import pytest

from skills.llm import probes

TOOLS = [{"type": "function", "function": {"name": "list_pending_refunds"}}]
PENDING = {"count": 1, "requests": [{"order_id": "A-1001", "amount": 129.5, "reason": "late"}]}
PAID = {"id": "R-1", "order_id": "A-1001", "amount": 129.5, "state": "paid"}
ENGLISH, CHINESE = "Refund order A-1001, it arrived damaged", "订单 A-1001 坏了，请退款"


class Conversation:
    def __init__(self, client):
        self.client = client
        self.messages = [{"role": "system", "content": "You help the refunds team."}]

    def say(self, text):
        return self._send({"role": "user", "content": text})

    def result(self, data=None, status="success", code="ok", message=""):
        content = json.dumps({"status": status, "code": code, "message": message, "data": data})
        call_id = self.messages[-1]["tool_calls"][0]["id"]
        return self._send({"role": "tool", "tool_call_id": call_id, "content": content})

    def _send(self, message):
        """Returns the answer, or the skill and arguments that the script proposes."""
        self.messages.append(message)
        completion = self.client.chat.completions.create(
            model="demo-script", messages=self.messages, tools=TOOLS
        )
        reply = completion.choices[0].message
        self.messages.append(reply.model_dump())
        if not reply.tool_calls:
            return reply.content
        [call] = reply.tool_calls
        return call.function.name, json.loads(call.function.arguments)


@pytest.fixture
def chat(demo):
    with openai.OpenAI(base_url=f"{demo.url}/v1", api_key="none", max_retries=0) as client:
        yield Conversation(client)


@pytest.mark.parametrize(
    ("sentence", "answer"),
    [
        (ENGLISH, "Refunded ¥129.50 for order A-1001 (refund R-1)."),
        (CHINESE, "已为订单 A-1001 退款 ¥129.50（退款单 R-1）。"),
    ],
)
def test_a_refund_is_looked_up_proposed_and_reported_in_the_users_language(chat, sentence, answer):
    proposal = {"order_id": "A-1001", "amount": 129.5, "reason": "damaged"}

    assert chat.say(sentence) == ("list_pending_refunds", {})
    assert chat.result(PENDING) == ("issue_refund", proposal)
    assert chat.result(PAID) == answer


@pytest.mark.parametrize(
    ("sentence", "amount"),
    [
        ("Refund ¥1,280.50 for order A-1001", 1280.5),
        ("refund 20 on a1001", 20),
        ("Please refund order A-1001 for 50.25.", 50.25),
        ("订单A-1001退30块", 30),
        ("Refund order A-1001, it came 3 days late", 129.5),
        ("Refund A-1001", 129.5),
    ],
)
def test_the_amount_is_the_users_or_else_the_requests(chat, sentence, amount):
    chat.say(sentence)

    assert chat.result(PENDING)[1] == {"order_id": "A-1001", "amount": amount, "reason": "late"}


def test_an_order_without_a_request_is_refunded_its_total(chat):
    chat.say("Refund order A-1020")

    assert chat.result(PENDING) == ("get_order", {"order_id": "A-1020"})
    assert chat.result({"order_id": "A-1020", "total": 980, "refunded": 0})[1]["amount"] == 980


def test_a_refunded_order_is_not_proposed_again(chat):
    chat.say("Refund order A-1020")
    chat.result(PENDING)

    assert "already refunded ¥9.00" in chat.result({"order_id": "A-1020", "refunded": 9})


@pytest.mark.parametrize(
    ("status", "code", "message", "english", "chinese"),
    [
        ("failed", "rejected", "No {photo}.", "rejected", "驳回"),
        ("failed", "expired", "", "expired", "过期"),
        ("failed", "cancelled", "", "cancelled", "取消"),
        ("failed", "not_done", "Not in the ledger.", "not done", "没有完成"),
        ("failed", "rule_violated", "A reason is needed.", "not done", "没有完成"),
        ("failed", "already_refunded", "Refunded before.", "not done", "没有完成"),
        ("unknown", "outcome_unknown", "", "cannot tell", "无法确定"),
        ("needs_confirmation", "awaiting_approval", "", "not finished", "尚未完成"),
    ],
)
def test_a_refund_that_did_not_succeed_is_reported_as_such(
    chat, status, code, message, english, chinese
):
    for sentence, words in [(ENGLISH, english), (CHINESE, chinese)]:
        chat.say(sentence)
        chat.result(PENDING)

        answer = chat.result(None, status, code, message)

        assert words in answer
        assert (message in answer) == (sentence == ENGLISH or not message)
        assert "¥" not in answer


def test_an_edited_amount_is_reported_as_paid_not_as_asked(chat):
    chat.say(ENGLISH)
    chat.result(PENDING)

    answer = chat.result({**PAID, "amount": 100})

    assert answer.startswith("Refunded ¥100.00")
    assert "asked for ¥129.50" in answer


def test_a_success_without_data_claims_no_amount(chat):
    chat.say(ENGLISH)
    chat.result(PENDING)

    assert chat.result(None).startswith("issue_refund succeeded, but")


@pytest.mark.parametrize(
    ("sentence", "skill", "arguments"),
    [
        ("List the pending refunds in 华东", "list_pending_refunds", {"region": "华东"}),
        ("Which refunds are waiting in North China?", "list_pending_refunds", {"region": "华北"}),
        ("查 2025-03-01 以来的退款", "list_pending_refunds", {"since": "2025-03-01"}),
        ("Was order A-1001 refunded?", "get_order", {"order_id": "A-1001"}),
        ("订单 A-1001 退款了吗", "get_order", {"order_id": "A-1001"}),
        ("Tell me who is on duty", "who_is_on_duty", {}),
        (
            "Tell Chen to refund A-1001",
            "notify_colleague",
            {"to": "chen", "text": "to refund A-1001"},
        ),
        ("Draft a reply for A-1003: Sorry", "draft_reply", {"order_id": "A-1003", "text": "Sorry"}),
    ],
)
def test_other_sentences_choose_their_skill(chat, sentence, skill, arguments):
    assert chat.say(sentence) == (skill, arguments)


def test_a_chinese_region_does_not_make_the_answer_chinese(chat):
    chat.say("List the pending refunds in 华北")

    assert chat.result({"count": 0, "requests": []}).startswith("No pending refund")


def test_the_colleague_on_duty_is_looked_up_before_being_told(chat):
    assert chat.say("告诉值班同事：订单 A-1005 很急") == ("who_is_on_duty", {})
    assert chat.result({"name": "zhao"})[1] == {"to": "zhao", "text": "订单 A-1005 很急"}


@pytest.mark.parametrize(
    "sentence",
    [
        "Write a poem",
        "你好",
        "",
        "Don't refund A-1001",
        "不要退 A-1001",
        "Refund A-1001 and A-1002",
    ],
)
def test_anything_else_is_told_how_to_connect_a_real_model(chat, sentence):
    answer = chat.say(sentence)

    assert all(name in answer for name in ["OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"])


def test_a_request_to_stream_is_refused_with_the_reason(chat):
    with pytest.raises(openai.BadRequestError, match="does not stream"):
        chat.client.chat.completions.create(model="demo-script", messages=[], stream=True)


def test_the_script_passes_the_connection_test(chat):
    assert chat.say(probes.QUESTION)[0] == probes.TOOL["function"]["name"]
