"""Speaks OpenAI's chat-completions format on the script's behalf."""

import re
import time
from datetime import date
from http import HTTPStatus
from uuid import uuid4

from pydantic import BaseModel

from countersign import jsontext
from skills.demo.refusals import Refusal
from skills.demo.script import phrases
from skills.demo.script.answers import answer_to_prompt
from skills.demo.script.phrases import Call, Move, Result, call
from skills.demo.script.plans import calls_of, next_move
from skills.demo.script.sentences import Sentence
from skills.llm import probes

MODEL = "demo-script"
# Longer input is not matched, as the patterns would be slow on a pasted document.
LONGEST_SENTENCE = 1000
TODAY = re.compile(r"Today is (\d{4}-\d\d-\d\d)")
ASKED = "Asked."  # the result of ask_user, after which the user's message is an answer


class Part(BaseModel):
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content)
        return self.content or ""


class Request(BaseModel):
    messages: list[Message]
    tools: list[object] | None = None
    stream: bool | None = None


def list_models() -> dict[str, object]:
    model = {"id": MODEL, "object": "model", "created": 0, "owned_by": "countersign"}
    return {"object": "list", "data": [model]}


def complete(body: bytes) -> dict[str, object]:
    request = Request.model_validate_json(body)
    if request.stream:
        raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_request", "The script does not stream.")
    return {
        "id": f"chatcmpl-{uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": MODEL,
        "choices": [_choice(_decide(request))],
    }


def _decide(request: Request) -> Move | str:
    sentence, today = Sentence(""), date.min
    results: list[Result] = []
    for message in request.messages:
        if message.role == "system" and (found := TODAY.search(message.text)):
            today = date.fromisoformat(found[1])
        elif message.role == "user" and results and results[-1].message == ASKED:
            results[-1] = Result(status="success", data=message.text.strip()[:LONGEST_SENTENCE])
        elif message.role == "user":
            sentence, results = Sentence(message.text.strip(), today), []
        elif message.role == "tool":
            results.append(_read_result(message.text))
    system = "".join(it.text for it in request.messages if it.role == "system")
    if answer := answer_to_prompt(system, sentence.text):
        return answer
    if sentence.text == probes.QUESTION:
        return call("get_weather", city="Hangzhou")
    if not request.tools or len(sentence.text) > LONGEST_SENTENCE:
        return phrases.ONLY_A_SCRIPT.to(sentence)
    return next_move(sentence, results)


def _read_result(text: str) -> Result:
    try:
        return Result.model_validate(jsontext.loads(text))
    except ValueError:
        return Result(status="unknown")


def _choice(move: Move | str) -> dict[str, object]:
    if isinstance(move, str):
        answer = {"role": "assistant", "content": move}
        return {"index": 0, "message": answer, "finish_reason": "stop"}
    calls = calls_of(move)
    tool_calls = [*map(_tool_call, calls)]
    proposal = {"role": "assistant", "content": calls[0].remark or None, "tool_calls": tool_calls}
    return {"index": 0, "message": proposal, "finish_reason": "tool_calls"}


def _tool_call(made: Call) -> dict[str, object]:
    function = {"name": made.skill, "arguments": jsontext.dumps(made.arguments)}
    return {"id": f"call_{uuid4().hex}", "type": "function", "function": function}
