"""The tools that the loop itself provides. They reach no backend, so they are not calls."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.utils import timezone

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions.contracts import Contract, Schema
from skills.catalog.search import SkillIndex, brief_of
from skills.runs import memories
from skills.runs.context import LONGEST_GOAL, LONGEST_LINE, MOST_LINES, page_of, page_size, task_of
from skills.runs.memories import check_origin
from skills.runs.models import Memory, locked_run
from skills.runs.questions import LONGEST_QUESTION, earlier_answer
from skills.runs.transcript import Transcript, Turn

FOUND, LOADED_WHEN_FOUND = 8, 2


@dataclass(frozen=True)
class ToolContext:
    transcript: Transcript
    turn: Turn
    skill_index: SkillIndex


@dataclass(frozen=True)
class Done:
    data: Any = field(default_factory=dict)
    message: str = ""
    facts: dict[str, Any] = field(default_factory=dict)  # for the step, not for the model


@dataclass(frozen=True)
class OwnTool:
    function: Callable[..., Done]
    description: str
    properties: Schema
    required: tuple[str, ...] = ()
    needs: str = ""  # the argument of `offered` that must be true

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def definition(self) -> dict[str, Any]:
        """Without the bounds on lengths, which would cost tokens in every prompt."""
        plain = {name: _unbounded(schema) for name, schema in self.properties.items()}
        parameters = {"type": "object", "properties": plain, "required": list(self.required)}
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    def use(self, context: ToolContext, arguments: Any) -> Done:
        if isinstance(arguments, dict):
            arguments = {name: _storable(it) for name, it in arguments.items() if it is not None}
        if problems := self._contract.problems(arguments):
            raise Refused("invalid_arguments", _("; ").join(problems))
        return self.function(context, **arguments)

    @cached_property
    def _contract(self) -> Contract:
        schema = {"properties": self.properties, "required": list(self.required)}
        return Contract({"type": "object", "additionalProperties": False, **schema}, "arguments")


def ask_user(context: ToolContext, question: str, choices: list[str] | None = None) -> Done:
    if context.transcript.run.parent_id:
        raise Refused("forbidden", "There is no user to ask. Go on with what you have.")
    if advice := earlier_answer(context.transcript, question):
        raise Refused("asked_before", advice)
    if any("question" in act.facts for act in context.turn.acts):
        raise Refused("held", "Ask one question at a time.")
    return Done(message="Asked.", facts={"question": question, "choices": choices or []})


def request_confirmation(context: ToolContext, summary: str) -> Done:
    asked = ask_user(context, summary, [_("Yes"), _("No")])
    return replace(asked, facts=asked.facts | {"confirms": True})


def task_state(context: ToolContext, **changes: Any) -> Done:
    run = context.transcript.run
    run.task = run.task | changes
    run.save(update_fields=["task"])
    return Done(task_of(context.transcript).as_data())


def read_profile(context: ToolContext) -> Done:
    if not (person := context.transcript.run.user):
        raise Refused("forbidden", "This run has no profile to read. Go on without.")
    profile = {
        "username": person.username,
        "name": str(person),
        "groups": sorted(person.group_names),
    }
    read = memories.foremost(memories.usable(person), tokens=_page_size(context))
    return Done(profile, facts={"memories": [memory.id for memory in read]})


def remember(
    context: ToolContext, topic: str, text: str, priority: str = "normal", days: int = 0
) -> Done:
    transcript, topic, text = context.transcript, memories.as_topic(topic), text.strip()
    run = locked_run(transcript.run.id)  # afresh, as its key may have been revoked meanwhile
    if not (person := memories.keeper_of(run)):
        raise Refused("forbidden", "This run may keep no memories. Go on without.")
    known = memories.usable(person)
    if any(memory.text == text for memory in known):
        return Done(message="You have this already. Go on.")
    same = next((it for it in known if it.topic == topic), None)
    check_origin(transcript, topic, text, replaces=same)
    memory = memories.save(
        person,
        actor=run.actor,
        topic=topic,
        text=text,
        priority=Memory.Priority[priority.upper()],
        expires_at=timezone.now() + timedelta(days=days) if days else None,
        run=run,
    )
    return Done(message="Remembered.", facts={"memory": memory.id})


def read_result(context: ToolContext, call_id: str, offset: int) -> Done:
    calls = {step.call.id: step.call for step in context.transcript.steps if step.call}
    if call_id not in calls:
        raise Refused("invalid_arguments", "call_id must be that of a result in this run.")
    return Done(page_of(jsontext.dumps(calls[call_id].data), int(offset), _page_size(context)))


def find_skills(context: ToolContext, query: str = "", domain: str = "") -> Done:
    found = context.skill_index.search(query, domain, FOUND)
    if not found:
        return Done(
            {"domains": list(context.skill_index.domains)[:50]}, "Nothing matches. Try other words."
        )
    loaded = [skill.name for skill in found[:LOADED_WHEN_FOUND]] if query else []
    return Done({"skills": [*map(brief_of, found)], "loaded": loaded}, facts={"loaded": loaded})


def load_skills(context: ToolContext, names: list[str]) -> Done:
    if unknown := [name for name in names if not context.skill_index.get(name)]:
        raise Refused("unknown_skill", f"You have no skill named {', '.join(unknown)}.")
    return Done({"loaded": names}, facts={"loaded": names})


def _page_size(context: ToolContext) -> int:
    return page_size(context.turn.plan.facts["room"], context.turn)


def _text(longest: int) -> Schema:
    return {"type": "string", "pattern": r"\S", "maxLength": longest}


def _texts(longest: int, most: int) -> Schema:
    return {"type": "array", "items": _text(longest), "maxItems": most}


def _unbounded(schema: Schema) -> Schema:
    kept: Schema = {key: schema[key] for key in ("type", "enum") if key in schema}
    return kept | {"items": _unbounded(schema["items"])} if "items" in schema else kept


def _storable(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_storable, value)]
    return jsontext.storable(value) if isinstance(value, str) else value


LINES = _texts(LONGEST_LINE, MOST_LINES)
ASKING = ("ask_user", "request_confirmation")
TOOLS = (
    OwnTool(
        ask_user,
        "Asks the user one short question about what is missing.",
        {"question": _text(LONGEST_QUESTION), "choices": _texts(80, 8)},
        ("question",),
        needs="may_ask",
    ),
    OwnTool(
        request_confirmation,
        "Asks the user yes or no. Not needed for a tool that waits for approval.",
        {"summary": _text(1000)},
        ("summary",),
        needs="may_ask",
    ),
    OwnTool(
        task_state,
        "Reads or updates your notes on a long task.",
        {"goal": _text(LONGEST_GOAL), "constraints": LINES, "progress": LINES, "facts": LINES},
    ),
    OwnTool(read_profile, "Gives the user's name, groups and memories.", {}, needs="has_person"),
    OwnTool(
        remember,
        "Keeps a lasting fact, such as an address, for next time. Copy text from the user's words.",
        {
            "topic": _text(memories.LONGEST_TOPIC),
            "text": _text(memories.LONGEST_TEXT),
            "priority": {"type": "string", "enum": ["low", "normal", "high"]},
            "days": {"type": "integer", "minimum": 0, "maximum": 3650},
        },
        ("topic", "text"),
        needs="remembers",
    ),
    OwnTool(
        read_result,
        "Gives more of a result that was cut, from its next_offset.",
        {"call_id": _text(100), "offset": {"type": "integer", "minimum": 0}},
        ("call_id", "offset"),
        needs="has_cut",
    ),
    OwnTool(
        find_skills,
        "Searches your skills.",
        {name: {"type": "string", "maxLength": 2000} for name in ("query", "domain")},
        needs="is_partial",
    ),
    OwnTool(
        load_skills,
        "Makes skills tools.",
        {"names": _texts(64, 10)},
        ("names",),
        needs="is_partial",
    ),
)


def offered(skill_index: SkillIndex, **situation: bool) -> list[OwnTool]:
    return [
        it for it in TOOLS if named(it.name, skill_index) and (not it.needs or situation[it.needs])
    ]


def named(name: str, skill_index: SkillIndex) -> OwnTool | None:
    """A skill of the same name comes first."""
    return None if skill_index.get(name) else next((it for it in TOOLS if it.name == name), None)
