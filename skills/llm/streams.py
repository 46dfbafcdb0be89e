"""Putting a streamed reply together, as it would have come in one piece.

The SDK's own helper reads fractions as floats, and trusts an `index` that many servers get wrong.
"""

import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from countersign import jsontext

Json = dict[str, Any]

START = re.compile(rb"(\xef\xbb\xbf)?\s*(data|event|id|retry)?:")
DONE = "[DONE]"
CUT = "stream_cut"  # the finish_reason of a stream that just stops
# These arrive a piece at a time. Any other text is repeated, or comes once.
IN_PIECES = {"content", "reasoning_content", "reasoning", "thinking", "refusal", "text", "summary"}


def is_stream(content: bytes | bytearray) -> bool:
    """By its start, as gateways give it all kinds of Content-Type."""
    return bool(START.match(content))


def events_in(text: str) -> tuple[list[Json], bool]:
    """Its events, and whether it said that it was done. They end before one that is not whole."""
    import httpx2

    response = httpx2.Response(
        200,
        headers={"Content-Type": "text/event-stream; charset=utf-8"},
        text=f"{text}\n\n",
        request=httpx2.Request("POST", "/"),
    )
    events: list[Json] = []
    for event in httpx2.EventSource(response, max_event_size=None):
        if (data := event.data.strip()) == DONE:
            return events, True
        if event.event == "ping" or not data:
            continue
        try:
            value = jsontext.loads(data)
        except ValueError:
            if event.event != "error":
                break
            value = data
        is_bare_error = event.event == "error" and not (
            isinstance(value, dict) and "error" in value
        )
        events.append({"error": value} if is_bare_error else value)
    return events, False


def completion_of(chunks: list[Json], *, is_done: bool) -> Json:
    """A chat completion. It is CUT unless the stream gave a reason for its end, or was done."""
    reply: Json = {}
    ending: Json = {}
    deltas: list[Json] = []
    for chunk in chunks:
        if "choices" not in chunk and (said := chunk.get("message") or chunk.get("msg")):
            reply["error"] = {"code": chunk.get("code"), "message": said}
        reply |= {key: chunk[key] for key in ("usage", "error", "base_resp") if chunk.get(key)}
        for choice in chunk.get("choices") or ():
            if not choice.get("index"):
                deltas.append(choice.get("delta") or {})
                reply |= {key: choice[key] for key in ("usage", "error") if choice.get(key)}
                ending = choice if choice.get("finish_reason") else ending
    message = {"content": None} | _merged([it | {"tool_calls": None} for it in deltas] or [{}])
    if calls := _calls_of([it for delta in deltas for it in delta.get("tool_calls") or ()]):
        message["tool_calls"] = calls
    reason = ending.get("finish_reason") or ("stop" if is_done else CUT)
    return reply | {"choices": [{"message": message, "finish_reason": reason}]}


def _merged(pieces: list[Any], key: str = "") -> Any:
    """One value from its pieces, a provider's own fields included."""
    if all(isinstance(it, dict) for it in pieces):
        fields: dict[str, list[Any]] = {}
        for name, value in (item for piece in pieces for item in piece.items()):
            if value is not None:
                fields.setdefault(name, []).append(value)
        return {name: _merged(values, name) for name, values in fields.items()}
    if any(isinstance(it, list) for it in pieces):
        lists = (
            it if isinstance(it, list) else [{"type": "text", "text": it}] for it in pieces if it
        )
        entries = (entry for entries in lists for entry in entries)
        return [_merged([*same]) for _block, same in groupby(entries, _block_of)]
    if key in IN_PIECES:
        return _joined(pieces)
    return next((it for it in reversed(pieces) if it), pieces[-1])


def _block_of(entry: Any) -> object:
    """The same for two entries of a list if the second goes on with the first."""
    if isinstance(entry, dict) and entry.keys() & {*IN_PIECES, "signature"}:
        return entry.get("type"), entry.get("index")
    return object()


def _joined(pieces: list[str]) -> str:
    """A character that JSON spells as two escapes may have been split between them."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    rest: list[Json] = field(default_factory=list)

    def is_followed_by(self, id: str, name: str, arguments: str) -> bool:
        """Whether a fragment at its index starts another call. Some servers number them all 0."""
        if not (name and self.name):
            return False
        if id and self.id:
            return id != self.id
        return arguments.lstrip().startswith("{") and self._is_whole()

    def _is_whole(self) -> bool:
        try:
            jsontext.loads("".join(self.arguments))
        except ValueError:
            return False
        return True

    def as_data(self) -> Json:
        function = {"name": self.name, "arguments": _joined(self.arguments)}
        return dict(_merged(self.rest)) | {"id": self.id, "type": "function", "function": function}


def _calls_of(fragments: list[Json]) -> list[Json]:
    calls: list[_Call] = []
    by_index: dict[Any, _Call] = {}
    by_id: dict[tuple[Any, str], _Call] = {}
    for fragment in fragments:
        function, index = fragment.get("function") or {}, fragment.get("index")
        id, name = str(fragment.get("id") or ""), str(function.get("name") or "")
        given = function.get("arguments")
        arguments = "" if given is None else jsontext.as_text(given)
        call = by_id.get((index, id)) or by_index.get(index)
        if not call or call.is_followed_by(id, name, arguments):
            calls.append(call := _Call())
        by_index[index] = by_index[None] = call
        call.id = call.id or id
        if call.id:
            by_id[index, call.id] = call
        call.name += name if name != call.name else ""
        call.arguments.append(arguments)
        call.rest.append(fragment | {"index": None, "function": None})
    return [call.as_data() for call in calls]
