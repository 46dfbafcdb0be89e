"""Where each of a call's values came from. Code works it out by looking for the whole value.

A call keeps what was found for each value, with the passage, so an edit needs no second look.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Protocol

from audit.masking import Mask
from countersign import jsontext
from skills.calls.models import Call, Entrance, State
from skills.calls.passages import Finder, Passage, cut, data_keys, masked
from skills.catalog import plugins
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.policy import Origin

TRUST = list(Origin)  # a value that is in several places has the first of these
# What is made of several values has the first of these that any of them has.
DOUBT = (
    *(Origin.DOCUMENT, Origin.MODEL, Origin.UNKNOWN, Origin.UNVERIFIED),
    *(Origin.REVIEWER, Origin.BACKEND, Origin.REQUESTER, Origin.DEFAULT),
)
MOST_CALLS = 100  # earlier steps that are looked through
MOST_TEXT = 1_000_000  # characters of replies that are looked through, from the latest back
MOST_PASSAGES = 50
# Whoever wrote to the company fills these in, even if they hold nothing but the value.
FREE_TEXT = re.compile(
    r"(^title|(^|[_ -]|(?-i:(?<=[a-z])(?=[A-Z])))"
    r"(body|comments?|content|description|html|memo|message|notes?|remarks?|snippet|subject"
    r"|summary|text)|正文|内容|备注|留言|附言|描述|标题)$",
    re.IGNORECASE,
)
LONGEST_FIELD = 200
MARGIN = 2000  # characters that are masked around a passage, before it is cut

Record = dict[str, Any]  # a value's `origin` and, if it was found, its `source` and `passage`


@dataclass(frozen=True)
class Source:
    """Somewhere that values may have come from."""

    origin: Origin
    content: Any
    kind: str  # such as words, memory or reply, which the card puts into words
    call: Call | None = None  # that it is the reply to
    is_quotable: bool = True
    is_arguments: bool = False  # so that its booleans count too, which no text can hold
    is_last_resort: bool = False  # it counts only for a value that no document holds
    echoes: frozenset[str] = frozenset()  # the keys of values that it only gave back
    record: Record = field(default_factory=dict)  # of an earlier call's value that it is


@dataclass(frozen=True)
class Conversation:
    """What a call's proposer had before it."""

    sources: list[Source] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # oldest first
    otherwise: Origin = Origin.UNKNOWN  # of a value that is nowhere
    words: Origin = Origin.UNVERIFIED  # of the call's `words`, taken together


def key_of(value: Any) -> str:
    return sha256(jsontext.canonical(value).encode(errors="replace")).hexdigest()[:24]


def values_in(argument: Any) -> list[Any]:
    return [*jsontext.leaves(argument), *data_keys(argument)]


def traced(
    values: Any, conversation: Conversation, mask: Mask, schema: Schema | None = None
) -> dict[str, Any]:
    """What a call stores as its `origins`. A key that its schema declares is the author's."""
    keys = [*data_keys(values)]
    declared = {*data_keys(schema)} if keys else ()
    undeclared = (it for it in keys if it not in declared)
    wanted = {key_of(it): it for it in (*jsontext.leaves(values), *undeclared)}
    finder, found = Finder(wanted), dict[str, tuple[float, Origin, Source, Passage | None]]()
    calls = list(_with_steps(conversation.calls))
    unread = _past_the_limit(calls)
    otherwise = Origin.UNKNOWN if unread else conversation.otherwise
    for source in (*conversation.sources, *_replies(calls, unread, finder)):
        for key, origin, passage in _found_in(source, finder, wanted):
            rank = (
                TRUST.index(Origin.DOCUMENT) + 0.5 if source.is_last_resort else TRUST.index(origin)
            )
            if key not in found or rank < found[key][0]:
                found[key] = rank, origin, source, passage
    records = {key: {"origin": otherwise} for key in wanted}
    least_trusted_first = sorted(found, key=lambda it: -found[it][0])
    for number, key in enumerate(least_trusted_first):
        _rank, origin, source, passage = found[key]
        records[key] = _record(origin, source, passage if number < MOST_PASSAGES else None, mask)
    return {"values": records, "words": conversation.words}


def _found_in(
    source: Source, finder: Finder, wanted: dict[str, Any]
) -> Iterator[tuple[str, Origin, Passage | None]]:
    if source.is_arguments:
        own = {key_of(it) for it in values_in(source.content)}
        yield from ((key, source.origin, None) for key in own & wanted.keys())
    for key, passage in finder.passages(source.content):
        if key not in source.echoes:
            is_text = source.origin == Origin.BACKEND and not _is_a_field(passage)
            yield key, Origin.DOCUMENT if is_text else source.origin, passage


def _is_a_field(passage: Passage) -> bool:
    is_free_text = passage.field and FREE_TEXT.search(passage.field[-1])
    return passage.is_whole and not is_free_text and len(passage.text) <= LONGEST_FIELD


def _record(origin: Origin, source: Source, passage: Passage | None, mask: Mask) -> Record:
    if source.record and not passage:
        return source.record
    record: Record = {"source": source.kind, **source.record, "origin": origin}
    if call := source.call:
        record |= {"call": call.id, "skill": call.definition.label, "version": call.version_id}
        mask = (mask | call.mask).learning(call.data)
    if passage and source.is_quotable:
        before, value, after = passage.parts
        if not mask.names.isdisjoint(passage.field):
            before = after = ""
        record["passage"] = cut(*masked(before[-MARGIN:], value, after[:MARGIN], mask))
        if call:
            record["field"] = [mask.hide_text(it)[:100] for it in passage.field]
    return record


def _past_the_limit(calls: list[Call]) -> set[str]:
    room, unread = MOST_TEXT, set()
    for call in reversed(calls):
        if (size := len(jsontext.dumps(call.data))) > room:
            unread.add(call.id)
        else:
            room -= size
    return unread


def _replies(calls: list[Call], unread: set[str], finder: Finder) -> Iterator[Source]:
    """A reply says nothing of a value that its own call sent, or that an earlier write stored."""
    written = set[str]()
    for call in calls:
        if call.state == State.REFUSED or call.is_erased or not call.has_definition:
            continue
        if call.unedited is not None:
            before = {key_of(it) for it in values_in(call.unedited)}
            edits = [it for it in values_in(call.arguments) if key_of(it) not in before]
            yield Source(Origin.REVIEWER, edits, "edit", is_quotable=False, is_arguments=True)
        echoes = frozenset(written | finder.keys_in(call.arguments))
        written = set(echoes) if call.is_write and call.was_taken_up else written
        origin = None if call.id in unread else _origin_of_a_reply(call)
        if call.state == State.SUCCEEDED and origin:
            yield Source(origin, call.data, "reply", call, echoes=echoes)
        elif call.state == State.FAILED and call.was_taken_up and origin == Origin.BACKEND:
            yield Source(Origin.DOCUMENT, call.message, "reply", call, echoes=echoes)


def _origin_of_a_reply(call: Call) -> Origin | None:
    action = call.definition.action
    if action.prompt:
        return Origin.MODEL
    if action.instructions:
        return Origin.DEFAULT
    if action.python in plugins.BUILT_IN:  # which read people's files
        return Origin.DOCUMENT
    return None if action.caller or action.workflow else Origin.BACKEND


def _with_steps(calls: Iterable[Call]) -> Iterator[Call]:
    """A workflow's result may hold anything, so its steps speak for it."""
    for call in calls:
        if call.is_workflow and call.state != State.REFUSED:
            yield from _with_steps(steps_of(call))
        else:
            yield call


def steps_of(workflow: Call) -> list[Call]:
    steps = Call.objects.filter(parent=workflow.id, entrance=Entrance.STEP)
    return list(steps.select_related("version").order_by("-created_at")[:MOST_CALLS])[::-1]


# Reading what was stored.


class Traced(Protocol):
    origins: Any
    arguments: Any
    unedited: Any
    defaulted: Any


@dataclass
class Values:
    """Traced values that nobody has edited, such as a confirmation's."""

    origins: Any
    arguments: Any
    unedited: Any = None
    defaulted: Any = ()


def records_of(call: Traced, name: str, argument: Any) -> dict[str, Record]:
    """For each plain value in the argument with this name, by its key."""
    proposed = (call.arguments if call.unedited is None else call.unedited).get(name)
    as_proposed = {key_of(it) for it in values_in(proposed)}

    def record(key: str) -> Record:
        if name in call.defaulted or (proposed is None and call.unedited is None):
            return {"origin": Origin.DEFAULT}
        if key not in as_proposed:
            return {"origin": Origin.REVIEWER}
        if not call.origins:
            return {"origin": Origin.UNKNOWN}
        # Only what the gate itself filled in was not looked for.
        return dict(call.origins["values"].get(key, {"origin": Origin.DEFAULT}))

    traced_keys = (call.origins or {}).get("values", ())
    keys = (it for it in map(key_of, data_keys(argument)) if it in traced_keys)
    return {key: record(key) for key in (*map(key_of, jsontext.leaves(argument)), *keys)}


def most_doubtful(records: Iterable[Record]) -> Record:
    return min(records, key=lambda it: DOUBT.index(it["origin"]))


def origins_of(call: Traced, arguments: dict[str, Any]) -> dict[str, Any]:
    """What a policy reads as `origins`: the arguments, with each value replaced by its origin.

    An amount under a planted account is no more trusted than that account.
    """

    def replaced(value: Any, records: dict[str, Record], above: tuple[str, ...] = ()) -> Any:
        if isinstance(value, dict):
            return {
                name: replaced(it, records, (*above, *data_keys({name: None})))
                for name, it in value.items()
            }
        if isinstance(value, list):
            return [replaced(it, records, above) for it in value]
        if value is None:
            return None
        found = (records.get(key_of(it)) for it in (value, *above))
        return str(most_doubtful(filter(None, found))["origin"])

    return {name: replaced(it, records_of(call, name, it)) for name, it in arguments.items()}


def for_the_log(call: Call) -> dict[str, Any]:
    """As a list, since the log would mask whatever stood under a sensitive field's name."""
    if not call.origins or (call.state == State.REFUSED and call.code != "rule_violated"):
        return {}
    found = ((name, records_of(call, name, it).values()) for name, it in call.arguments.items())
    return {
        "origins": [
            {"argument": name, "origin": origin}
            for name, records in found
            for origin in dict.fromkeys(it["origin"] for it in records)
        ]
    }
