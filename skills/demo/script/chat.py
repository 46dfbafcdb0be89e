"""Speaks OpenAI's chat-completions format on the script's behalf."""

import json
import time
from http import HTTPStatus
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from skills.demo.refusals import Refusal
from skills.demo.script import phrases
from skills.demo.script.plans import Call, Result, next_move
from skills.demo.script.sentences import Sentence

MODEL = "demo-script"
# The script's sentences are short, and its patterns would crawl through a pasted document.
LONGEST_SENTENCE = 1000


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


def _decide(request: Request) -> Call | str:
    sentence = Sentence("")
    results: list[Result] = []
    for message in request.messages:
        if message.role == "user":
            sentence, results = Sentence(message.text.strip()), []
        elif message.role == "tool":
            results.append(_read_result(message.text))
    if not request.tools or len(sentence.text) > LONGEST_SENTENCE:
        return phrases.ONLY_A_SCRIPT.to(sentence)
    return next_move(sentence, results)


def _read_result(text: str) -> Result:
    try:
        return Result.model_validate_json(text)
    except ValidationError:
        return Result(status="unknown")


def _choice(move: Call | str) -> dict[str, object]:
    if isinstance(move, str):
        answer = {"role": "assistant", "content": move}
        return {"index": 0, "message": answer, "finish_reason": "stop"}
    function = {"name": move.skill, "arguments": json.dumps(move.arguments, ensure_ascii=False)}
    call = {"id": f"call_{uuid4().hex}", "type": "function", "function": function}
    proposal = {"role": "assistant", "content": None, "tool_calls": [call]}
    return {"index": 0, "message": proposal, "finish_reason": "tool_calls"}
