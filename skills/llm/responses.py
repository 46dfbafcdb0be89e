"""OpenAI's Responses API, translated from and to the Chat Completions that the rest speaks.

Nothing is stored at the provider. So a reply's items stay in its message, under ITEMS, and go back
with each request, the encrypted reasoning among them.
"""

from collections.abc import Iterator
from typing import Any

from skills.llm.streams import CUT

Json = dict[str, Any]

ITEMS = "response_items"
ENDINGS = {"response.completed", "response.incomplete", "response.failed", "response.done"}


def request_of(messages: list[Json], tools: list[Json]) -> Json:
    request = {
        "input": [item for message in messages for item in _items_of(message)],
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    # Left unsaid, strict mode would make the model fill in every optional argument.
    functions = [{"type": "function", **tool["function"], "strict": False} for tool in tools]
    return request | {"tools": functions} if tools else request


def _items_of(message: Json) -> Iterator[Json]:
    if message["role"] == "tool":
        result = {"call_id": message["tool_call_id"], "output": message["content"]}
        yield {"type": "function_call_output", **result}
        return
    calls = (
        {"type": "function_call", "call_id": it["id"], **it["function"]}
        for it in message.get("tool_calls") or ()
    )
    if not _can_go_back(items := message.get(ITEMS) or []):
        if message.get("content"):
            yield {"role": message["role"], "content": message["content"]}
        yield from calls
        return
    thoughts: list[Json] = []
    for item in items:
        # The message has each call as it was answered: its id may be new, or it may be dropped.
        call = next(calls, None) if item["type"] == "function_call" else {}
        if item["type"] == "reasoning":
            thoughts.append(item)
        elif call is not None:
            yield from (*thoughts, item | call)  # reasoning that nothing follows is refused
            thoughts = []


def _can_go_back(items: list[Json]) -> bool:
    """Reasoning that is only an id would be looked up, as would that of any item beside it."""
    thoughts = [it for it in items if it["type"] == "reasoning"]
    is_whole = all(it.get("encrypted_content") or it.get("content") for it in thoughts)
    return is_whole and len(thoughts) < len(items)


def response_of(events: list[Json]) -> Json:
    """The response that a stream ends with. Some leave out of it the items that they have sent."""
    items = [it["item"] for it in events if it.get("type") == "response.output_item.done"]
    for event in events:
        if event.get("type") in ENDINGS:
            response: Json = event["response"]
            return response | {"output": response.get("output") or items}
        if event.get("error") or event.get("type") == "error":
            return {"error": event.get("error") or event}
    return {"status": CUT, "output": []}


def completion_of(response: Json) -> Json:
    """As a chat completion. What has no `output`, such as an error, stays as it is."""
    if response.get("output") is None:
        return response
    items = [
        {key: value for key, value in item.items() if value is not None}
        for item in response["output"]
        if item["type"] in ("reasoning", "message", "function_call")
    ]
    message = {"content": _text_of(items) or None, ITEMS: items}
    if calls := [_call_of(it) for it in items if it["type"] == "function_call"]:
        message["tool_calls"] = calls
    reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status")
    return response | {"choices": [{"message": message, "finish_reason": reason}]}


def _text_of(items: list[Json]) -> str:
    """Commentary on the way to an answer is no part of it."""
    messages = [it for it in items if it["type"] == "message"]
    final = [it for it in messages if it.get("phase") != "commentary"]
    return "\n\n".join(
        "".join(part.get("text") or part.get("refusal") or "" for part in it.get("content", ()))
        for it in final or messages
    )


def _call_of(item: Json) -> Json:
    function = {"name": item.get("name"), "arguments": item.get("arguments", "")}
    return {"id": item.get("call_id"), "type": "function", "function": function}
