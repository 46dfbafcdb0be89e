"""Mending a request that its provider has refused, by what the refusal says.

What one provider demands of a history, another refuses. Gateways hide which one is behind an
address, so nothing is guessed from a name.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from hashlib import sha256
from typing import Any

Message = dict[str, Any]

NO_REASONING = "(none)"  # an empty text counts as missing
NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class Repair(StrEnum):
    STREAM = "stream"
    NO_USAGE = "no_usage"  # without `stream_options`
    NO_INCLUDE = "no_include"  # without asking for encrypted reasoning
    REASONING = "reasoning"  # DeepSeek and Kimi want some in every message of the assistant's
    SIGNATURE = "signature"  # Gemini wants one on each turn's first call
    BRIDGE = "bridge"  # Mistral takes no message of the user's right after a tool's
    PLAIN = "plain"  # its own fields no longer hold, as after a change of key or address


LACKS = r"(?=.*(missing|passed back|required))"
SIGNS = {
    Repair.STREAM: r"only supports? stream|stream\W* must be (set to )?true|for non-stream",
    Repair.NO_USAGE: r"stream_options|include_usage",
    Repair.NO_INCLUDE: r"encrypted.content\W* is not supported|\Winclude\W",
    Repair.REASONING: rf"\A{LACKS}.*reasoning_content",
    Repair.SIGNATURE: rf"\A{LACKS}.*thought.?signature",
    Repair.BRIDGE: r"role \W*user\W* after role \W*tool",
    Repair.PLAIN: r"encrypted|signature|reasoning|extra_content|item with id|calls?(\[\d+\])?.id",
}


def repairs_for(refusal: str) -> list[Repair]:
    """Those that may help, the likeliest first."""
    flags = re.IGNORECASE | re.DOTALL
    return [repair for repair, sign in SIGNS.items() if re.search(sign, refusal, flags)]


def repaired(messages: list[Message], repairs: frozenset[Repair]) -> list[Message]:
    if Repair.PLAIN in repairs:
        messages = [*map(plain, messages)]
    if Repair.BRIDGE in repairs:
        messages = [*_bridged(messages)]
    if Repair.REASONING in repairs:
        messages = [*map(_with_reasoning, messages)]
    if Repair.SIGNATURE in repairs:
        messages = [*map(_signed, messages)]
    return messages


def plain(message: Message) -> Message:
    """With only the fields that every provider knows, and ids that every provider takes."""
    kept = {"role": message["role"], "content": message.get("content")}
    if "tool_call_id" in message:
        kept["tool_call_id"] = plain_id(message["tool_call_id"])
    if calls := message.get("tool_calls"):
        kept["tool_calls"] = [
            {
                "id": plain_id(it["id"]),
                "type": "function",
                "function": {key: it["function"][key] for key in ("name", "arguments")},
            }
            for it in calls
        ]
    return kept


def plain_id(id: str) -> str:
    """Nine letters and digits, as Mistral takes nothing else. Others only limit their length."""
    return id if re.fullmatch("[A-Za-z0-9]{9}", id) else sha256(ascii(id).encode()).hexdigest()[:9]


def _bridged(messages: list[Message]) -> Iterator[Message]:
    role = ""
    for message in messages:
        if (role, message["role"]) == ("tool", "user"):
            yield {"role": "assistant", "content": "(interrupted)"}
        role = message["role"]
        yield message


def _with_reasoning(message: Message) -> Message:
    lacks_it = message["role"] == "assistant" and not message.get("reasoning_content")
    return message | {"reasoning_content": NO_REASONING} if lacks_it else message


def _signed(message: Message) -> Message:
    calls = message.get("tool_calls")
    if not calls or any(it.get("extra_content") for it in calls):
        return message
    return message | {"tool_calls": [it | {"extra_content": NO_SIGNATURE} for it in calls]}
