"""Replies as a stream and as the Responses API gives them."""

import json

from skills.catalog.models import LanguageModel
from tests.support.library import define
from tests.support.servers import Answer

RESPONSES = "POST /v1/responses"


def set_model(**changes):
    """Change the default model, and return it."""
    define({"kind": "model", **LanguageModel.objects.get(name="default").data, **changes})
    return LanguageModel.objects.get(name="default")


def refusal(message, status=400):
    return Answer({"error": {"message": message, "type": "invalid_request_error"}}, status)


def spelled(*events):
    """Server-sent events. Text is the data as it is."""
    data = (it if isinstance(it, str) else json.dumps(it) for it in events)
    return "".join(f"data: {it}\n\n" for it in data).encode()


def stream(*events):
    return Answer(spelled(*events), headers={"Content-Type": "text/event-stream"})


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def response(*items, status="completed", **more):
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    return {"status": status, "error": None, "output": list(items), "usage": usage, **more}


def thought(id="rs_1", sealed="gAAAAB"):
    summary = [{"type": "summary_text", "text": "Musing"}]
    return {"type": "reasoning", "id": id, "summary": summary, "encrypted_content": sealed}


def text(said, **more):
    content = [{"type": "output_text", "text": said, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": content, **more}


def function_call(name, arguments, call_id="call_1"):
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"call_id": call_id, "name": name, "arguments": arguments}
    return {"type": "function_call", "id": f"fc_{call_id}", "status": "completed", **call}
