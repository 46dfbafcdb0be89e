"""What each entrance knows of where a call's values may have come from."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.utils import timezone

from countersign.sql import Select
from skills import expressions
from skills.calls.models import COMPANIONS, Call, Entrance, with_catalog
from skills.calls.origins import Conversation, Source, key_of, records_of, steps_of, values_in
from skills.catalog.definitions.policy import Origin
from skills.catalog.snapshot import MARKER

RECENT, MOST_RECENT = timedelta(hours=1), 20  # an outside agent's own calls that are looked through
LATEST_OF_A_PERSON = 200  # among which those are looked for


def typed(arguments: Any) -> Conversation:
    """A person filled in a form."""
    form = Source(Origin.REQUESTER, arguments, "form", is_quotable=False, is_arguments=True)
    return Conversation([form], words=Origin.REQUESTER)


def said(sentence: str) -> Conversation:
    """A model had a person's sentence, and nothing else."""
    words = Source(Origin.REQUESTER, sentence, "words")
    return Conversation([words], otherwise=Origin.MODEL, words=Origin.REQUESTER)


def conversation_of(call: Call, known: Conversation) -> Conversation:
    """`known` is what the entrance has itself, as a run has its transcript."""
    if call.parent and call.entrance == Entrance.STEP:
        return conversation_inside(call.parent, known)
    if call.parent and call.entrance in COMPANIONS:
        companion = call.parent.definition.companions[call.entrance]
        return Conversation([*_inherited(call.parent), _fixed(companion.arguments)], [call.parent])
    if call.is_from_outside:
        return Conversation([Source(Origin.UNVERIFIED, call.words, "words")], _recent_calls(call))
    return known


def conversation_inside(workflow: Call, known: Conversation) -> Conversation:
    assert workflow.definition.action.workflow
    templates = [
        [it.arguments, it.fallback and it.fallback.arguments, it.agent and it.agent.goal]
        for it in workflow.definition.action.workflow.every_step
    ]
    origin = Origin((workflow.origins or {}).get("words", Origin.UNVERIFIED))
    # Words that are not all the requester's own may repeat a document, and must not clear it.
    words = Source(origin, workflow.words, "words", is_last_resort=origin != Origin.REQUESTER)
    sources = [*_inherited(workflow), words, _fixed(templates), *known.sources]
    return Conversation(sources, steps_of(workflow), known.otherwise, origin)


def _inherited(call: Call) -> Iterator[Source]:
    for name, argument in call.arguments.items():
        records = records_of(call, name, argument)
        for value in values_in(argument):
            if record := records.get(key_of(value)):
                yield Source(Origin(record["origin"]), value, "", is_arguments=True, record=record)


def _fixed(templates: Any) -> Source:
    """What an author wrote around the expressions."""
    texts = [
        expressions.rewritten(it, lambda _code: "\ufffc") if isinstance(it, str) else it
        for it in values_in(templates)
    ]
    return Source(Origin.DEFAULT, texts, "definition", is_quotable=False, is_arguments=True)


def _recent_calls(call: Call) -> list[Call]:
    """Those with the same key and for the same person. The rest of its conversation is unseen."""
    given = [call.key_id, timezone.now() - RECENT]
    found = _of_a_person(*given, call.requester_id) if call.requester_id else _of_nobody(*given)
    return [with_catalog(it, vars(it)["marker"]) for it in reversed(found)]


RECENT_CALLS = f"""
    WHERE it.id IN (
        SELECT id FROM calls_call WHERE requester_id {{person}} AND created_at > $2
        ORDER BY created_at DESC LIMIT {LATEST_OF_A_PERSON}
    ) AND key_id = $1 AND entrance IN ('rest', 'mcp') AND state != 'refused'
    ORDER BY created_at DESC LIMIT {MOST_RECENT}
"""
_of_a_person = Select(Call, RECENT_CALLS.format(person="= $3"), marker=MARKER)
_of_nobody = Select(Call, RECENT_CALLS.format(person="IS NULL"), marker=MARKER)
