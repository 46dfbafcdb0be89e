"""One turn of a model, to see whether it picks a draft out of the live library."""

from dataclasses import dataclass

from django.db import transaction

from audit.actors import Actor
from countersign.messages import in_english
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import LanguageModel, Skill
from skills.catalog.models.skills import with_live_versions
from skills.catalog.tools import as_openai_tool
from skills.llm.client import complete, text_of
from skills.runs.prompts import system_message
from skills.runs.replies import ToolCall, flaw_in, tidied, tool_calls_of

MOST_TOOLS = 128  # what providers accept in one request


@dataclass(frozen=True)
class Choice:
    """What the model proposed. Nothing of it has run."""

    model: LanguageModel
    offered: dict[str, SkillDefinition]
    own: ToolCall | None  # its first call of the draft
    others: list[str]  # the names of its calls of anything else
    said: str
    flaw: str  # why a reply without calls is no answer either
    truncated: bool


@in_english()
def choose(skill: Skill, sentence: str, model: LanguageModel, *, actor: Actor) -> Choice:
    """Raises ModelError if the model gives no reply."""
    # By name, so that the draft's place in the list does it no favour.
    offered = {it.name: it for it in sorted([skill.draft, *_rivals(skill)], key=lambda it: it.name)}
    messages = [system_message(), {"role": "user", "content": sentence}]
    completion = complete(model, messages, [as_openai_tool(it) for it in offered.values()])
    calls = tool_calls_of(tidied(completion.message, (), offered.get))
    flaw = None if calls else flaw_in(completion, offered)
    with transaction.atomic():
        # Without the sentence, as nothing says yet which of its words are sensitive.
        facts = {"chosen": [call.name for call in calls], "tokens": completion.tokens}
        skill.trail.record("skill.offered", actor=actor, model=model.name, **facts)
    return Choice(
        model=model,
        offered=offered,
        own=next((call for call in calls if call.name == skill.name), None),
        others=list(dict.fromkeys(call.name for call in calls if call.name != skill.name)),
        said=text_of(completion.message),
        flaw=flaw.for_people if flaw else "",
        truncated=completion.truncated,
    )


def _rivals(skill: Skill) -> list[SkillDefinition]:
    """As many live skills as fit beside the draft, those of its own domain first."""
    others = Skill.objects.filter(paused=False).exclude(pk=skill.pk)
    live = [other.live.definition for other in with_live_versions(others) if other.live]
    return sorted(live, key=lambda it: it.domain != skill.draft.domain)[: MOST_TOOLS - 1]
