"""Reading a model's reply, which may be malformed in every way, and keeping it replayable."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

from countersign import jsontext
from countersign.ids import new_id
from countersign.messages import gettext as _
from skills.catalog.definitions.skill import SkillDefinition
from skills.llm.client import Completion, Message, text_of
from skills.llm.repairs import plain, plain_id

MOST_CALLS_IN_A_TURN = 50

SkillLookup = Callable[[str], SkillDefinition | None]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    raw_arguments: str

    @cached_property
    def arguments(self) -> Any:
        """Text that is not JSON goes to the gate as it is, to be refused and logged."""
        try:
            return jsontext.loads(self.raw_arguments.strip() or "{}")
        except ValueError:
            return self.raw_arguments

    @cached_property
    def key(self) -> str:
        """The same for two calls that ask for the same thing."""
        return sha256(jsontext.canonical([self.name, self.arguments]).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Flaw:
    """Why a reply is neither calls nor an answer."""

    for_the_model: str
    for_people: str


def tool_calls_of(message: Message) -> list[ToolCall]:
    return [
        ToolCall(it["id"], it["function"]["name"], it["function"]["arguments"])
        for it in message.get("tool_calls", [])
    ]


def tidied(message: Message, ids_used: Collection[str], skill_named: SkillLookup) -> Message:
    """The message with well-formed tool calls that have distinct ids. Nothing else is touched."""
    calls, used = [], set(ids_used)
    listed = message.get("tool_calls")
    for entry in listed if isinstance(listed, list) else []:
        call = entry if isinstance(entry, dict) else {}
        function = call["function"] if isinstance(call.get("function"), dict) else {}
        id = call.get("id")
        id = id if id and isinstance(id, str) and id not in used else plain_id(new_id("tool"))
        used.add(id)
        name, arguments = str(function.get("name") or ""), function.get("arguments", "")
        asked = ToolCall(id, name, jsontext.as_text(arguments))
        function = {**function, "name": name, "arguments": _unwrapped(asked, skill_named)}
        calls.append({**call, "id": id, "type": "function", "function": function})
    rest = {key: value for key, value in message.items() if key != "tool_calls"}
    return rest | {"tool_calls": calls[:MOST_CALLS_IN_A_TURN]} if calls else rest


def _unwrapped(call: ToolCall, skill_named: SkillLookup) -> str:
    """Small models put the whole call where its arguments belong: {"name": …, "arguments": {…}}."""
    given = call.arguments if isinstance(call.arguments, dict) else {}
    labels = [key for key in ("name", "type") if given.get(key) in (call.name, "function")]
    rest = [key for key in given if key not in labels]
    if rest not in (["arguments"], ["parameters"]) or not isinstance(given[rest[0]], dict):
        return call.raw_arguments
    skill = skill_named(call.name)
    is_meant = skill is not None and rest[0] in skill.inputs
    return call.raw_arguments if is_meant else jsontext.dumps(given[rest[0]])


def calls_dropped(message: Message) -> int:
    """How many of the model's calls `tidied` leaves out."""
    listed = message.get("tool_calls")
    return max(len(listed) - MOST_CALLS_IN_A_TURN, 0) if isinstance(listed, list) else 0


def replayable(message: Message) -> Message:
    """Some providers refuse every later request once the history holds something malformed."""
    if "tool_calls" not in message:
        return message if text_of(message) else {**message, "content": "(empty)"}
    calls = []
    for entry, call in zip(message["tool_calls"], tool_calls_of(message), strict=True):
        is_sound = call.raw_arguments.strip() and isinstance(call.arguments, dict)
        repairs = {
            "name": re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed",
            "arguments": call.raw_arguments if is_sound else "{}",
        }
        calls.append({**entry, "function": entry["function"] | repairs})
    return {**message, "tool_calls": calls}


def portable(message: Message) -> Message:
    """For another model than its writer, which may refuse its fields, and needs no thinking."""
    return plain(message) | {"content": text_of(message) or None}


def flaw_in(completion: Completion, skills: Collection[str]) -> Flaw | None:
    """What is wrong with a reply that has no tool calls, if anything."""
    text = text_of(completion.message)
    if completion.truncated:
        return Flaw(
            "Your reply was cut off. Reply again, more briefly.",
            _("The model's replies were cut off. Raise its limit on output tokens."),
        )
    if not text:
        return Flaw(
            "Your reply was empty. Call a tool, or answer the user.",
            _("The model's replies were empty. It may not support tool calling."),
        )
    if _looks_like_a_call(text, skills):
        return Flaw(
            "You wrote a tool call as text, so nothing ran. Make a real tool call.",
            _(
                "The model wrote its tool call as text, so nothing ran. Its server may need "
                "tool calling switched on, or the model may not support it."
            ),
        )
    return None


def _looks_like_a_call(text: str, skills: Collection[str]) -> bool:
    if re.search(r"<\|?/?(tool_calls?|function_calls?)\b|<function=|\[TOOL_CALLS\]", text):
        return True
    named = re.findall(r"""["'](?:name|function|tool)["']\s*:\s*["']([\w-]+)""", text)
    named += re.findall(r"^[ \t`\[]*([\w-]+)\(.*\)[ \t\r`\]]*$", text, re.MULTILINE)
    return any(name in skills for name in named)
