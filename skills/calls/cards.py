"""A call as people are shown it: labelled values, an outcome, and the reviewer's card."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils.text import Truncator
from django.utils.timezone import localtime
from django.utils.translation import gettext as _

from accounts.models import Person
from approvals.cards import Card, Outcome, Precedent, Row, Tone
from approvals.eligibility import is_reviewer
from countersign import jsontext
from countersign.messages import joined, retold
from skills.calls import endings
from skills.calls.access import visible_to
from skills.calls.changes import (
    Change,
    ChangeState,
    edit_notice,
    edit_reasons,
    edited_names,
    load_changes,
    state_of,
    steps_inside,
)
from skills.calls.companions import current_preview
from skills.calls.decisions import decide
from skills.calls.descriptions import label_of, objects_of, shown, shown_as, visible
from skills.calls.enforcement import context_as_last_read
from skills.calls.findings import policy_findings
from skills.calls.models import Call, Mode, State, workflows_around
from skills.calls.origin_marks import Marks
from skills.calls.origins import records_of
from skills.calls.questions import digest_of
from skills.calls.results import result_of
from skills.calls.sent import sent_by
from skills.calls.settlers import settled_by
from skills.calls.shapes import are_rows
from skills.calls.value_rows import Layout, is_prose
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.skill import SkillDefinition, fields_of
from skills.catalog.own_words import of_skill, title_of
from skills.catalog.unsent import notes_on_rows
from skills.policy.facts import UNAVAILABLE

MOST_FACTS = 30
MOST_FACTS_IN_TABLES = 100
LONGEST_FACT = 500
LONGEST_TABLE = 10_000
MOST_PRECEDENTS = 10
TONES: dict[str, Tone] = {
    State.REFUSED: "bad",
    State.SUCCEEDED: "good",
    State.FAILED: "bad",
    State.UNKNOWN: "warn",
    State.TRIED: "plain",
}


def card_of(call: Call, viewer: Person | None = None) -> Card:
    skill, preview = call.definition, None if call.is_erased else current_preview(call)
    worked = preview is not None and preview.state == State.SUCCEEDED
    facts, with_tables = _backend_facts(preview) if preview and worked else ([], [])
    workflow = next(workflows_around(call), None)
    return Card(
        summary=call.summary,
        title=title_of(skill),
        source=str(call.version or _("%s, draft") % skill.name),
        part_of=of_skill(workflow.definition.label, workflow.definition) if workflow else "",
        destination=skill.action.target,
        rows=argument_rows(call),
        objects=objects_of(call),
        can_be_undone=skill.undo is not None,
        requester=str(call.requester or ""),
        agent=title_of(call.agent.definition) if call.agent else "",
        words=visible(call.words),
        logged_words=visible(call.logged_words),
        words_are_hearsay=bool(call.key and call.key.agent_id),
        note=visible(call.note),
        facts=facts,
        facts_with_tables=with_tables,
        facts_time=preview.created_at if preview else None,
        facts_problem=result_of(preview).message if preview and not worked else "",
        policy=policy_findings(call, viewer),
        precedents=precedents_of(call, viewer) if viewer else [],
        obstacle=_obstacle(call),
    )


def outcome_of(call: Call) -> Outcome:
    label, tone = call.get_state_display(), TONES.get(call.state, "wait")
    result, notes = result_of(call), call.usage_notes
    since = state_of(call) if call.state == State.SUCCEEDED else ChangeState.DONE
    if call.state == State.RUNNING and (call.is_workflow or call.job):
        label = _("Under way")
    elif call.is_ready:
        label = _("Waiting for the agent")
    elif call.state == State.RUNNING and call.is_for_its_caller:
        label = _("Claimed by the agent")
    elif call.state == State.QUEUED and call.retry_at:
        label = _("Waiting for the backend")
        notes = _("The next try is at %s.") % f"{localtime(call.retry_at):%Y-%m-%d %H:%M:%S %Z}"
    elif result.is_part_done:
        label, tone = _("Part done"), "warn"
    elif since == ChangeState.UNKNOWN:
        is_partly = any(it["state"] == ChangeState.UNDONE for it in result.changes or ())
        label, tone, notes = _("Part undone") if is_partly else _("May be undone"), "warn", ""
    elif since == ChangeState.UNDONE:
        label, tone, notes = _("Undone"), "plain", ""
    elif (ending := endings.ending_of(call)) in endings.UNSENT:
        label, tone = str(ending.label), ending.tone
    elif call.state == State.FAILED and call.code == "not_done":
        label, tone = _("Not done"), "plain"
    detail = joined(result.message, settled_by(call), notes)
    is_imminent = call.state in (State.QUEUED, State.RUNNING) and not call.is_for_its_caller
    return Outcome(
        str(label), tone, call.mask.hide_text(detail), call.get_absolute_url(), is_imminent
    )


def outcome_of_change(change: Change) -> Outcome:
    """A change's outcome: "Done" if it stands, as in a diagram, or else its call's outcome."""
    call, settled = change.call, settled_by(change.call)
    how = joined(call.mask.hide_text(call.message), settled) if settled else ""
    outcome = replace(outcome_of(call), detail=joined(how, edit_notice(call), edit_reasons(call)))
    return replace(outcome, label=_("Done")) if change.state == ChangeState.DONE else outcome


def argument_rows(call: Call) -> list[Row]:
    """A row for every argument, uncut. A refused call's arguments may be any JSON value."""
    if not isinstance(call.arguments, dict):
        return [Row(_("Arguments"), shown(call.arguments), is_free_text=True)]
    skill = call.definition if call.has_definition else None
    inputs = skill.inputs if skill else {}
    before = call.arguments if call.unedited is None else call.unedited
    sent = sent_by(call)
    arguments = sent.arguments | dict.fromkeys(sent.in_doubt, "?")
    edited, mask = edited_names(before, arguments), call.mask
    layout = Layout(skill.parameters if skill else {}, mask.names, skill)
    unsent = notes_on_rows(skill) if skill else {}
    rows = []
    for name in before | arguments:
        value, schema = arguments.get(name), inputs.get(name, {})
        marks = Marks(records_of(call, name, value), mask) if call.origins else None
        row = Row(
            label=of_skill(label_of(name, schema), skill),
            value=shown_as(value, schema),
            is_default=name in call.defaulted,
            unsent=unsent.get(name, ""),
            is_sensitive=name in mask.names,
            is_free_text=is_prose(value, schema),
            was=shown_as(before.get(name), schema) if name in edited else None,
            nested=replace(layout, marks=marks).nested(
                value, schema, (before if name in edited else arguments).get(name)
            ),
        )
        rows.append((marks or Marks({}, mask)).on(row, name, value, schema))
    return rows


def result_rows(call: Call, most: int = MOST_FACTS) -> list[Row]:
    """The first fields of the backend's reply, flattened into labelled values."""
    skill = call.definition
    rows = islice(flattened(call.data, skill.returns or {}, call.mask.names, skill=skill), most)
    return [replace(row, value=Truncator(row.value).chars(LONGEST_FACT)) for row in rows]


def answer_rows(call: Call, most: int = MOST_FACTS) -> list[Row]:
    """The backend's reply for a page: like `result_rows`, but a short list of rows is a table."""
    skill = call.definition
    layout = Layout(skill.returns or {}, call.mask.names, skill, marks_prose=False)
    rows = flattened(call.data, layout.root, layout.sensitive, skill=skill, layout=layout)
    # A built-in skill's `notes` are its usage notes, which can be told in the viewer's language.
    told = {call.usage_notes: visible(retold(call.usage_notes))}
    return [
        replace(it, value=Truncator(told.get(it.value, it.value)).chars(LONGEST_FACT))
        for it in islice(rows, most)
    ]


def flattened(
    value: Any,
    schema: Schema,
    sensitive: Collection[str],
    label: str = "",
    skill: SkillDefinition | None = None,
    layout: Layout | None = None,
) -> Iterator[Row]:
    if isinstance(value, dict):
        for name, item in value.items():
            inner = fields_of(schema).get(name, {})
            own = of_skill(label_of(name, inner), skill if inner else None)
            named = " · ".join(filter(None, [label, visible(own)]))
            if name in sensitive:
                yield Row(named, shown(item), is_sensitive=True)
            else:
                yield from flattened(item, inner, sensitive, named, skill, layout)
    elif layout and value and are_rows(value) and len(jsontext.dumps(value)) <= LONGEST_TABLE:
        yield Row(label or _("Result"), shown(value), nested=layout.nested(value, schema, value))
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        items = schema["items"] if isinstance(schema.get("items"), dict) else {}
        for number, item in enumerate(value, start=1):
            yield from flattened(item, items, sensitive, f"{label} {number}".strip(), skill)
    else:
        yield Row(label or _("Result"), shown_as(value, schema))


def _backend_facts(preview: Call) -> tuple[list[Row], list[Row]]:
    """A preview's values one by one, and the same with tables if it has short lists of rows.

    The log gets the first, so a table is shown only if the first holds all of it.
    """
    flat = result_rows(preview, MOST_FACTS_IN_TABLES + 1)
    laid_out = answer_rows(preview, MOST_FACTS_IN_TABLES)
    is_whole = len(flat) <= MOST_FACTS_IN_TABLES and all(
        len(it.value) < LONGEST_FACT for it in flat
    )
    if is_whole and any(it.nested for it in laid_out):
        return flat, laid_out
    return flat[:MOST_FACTS], []


def precedents_of(call: Call, viewer: Person) -> list[Precedent]:
    """Other writes to the same objects. A reviewer sees that other groups' calls exist, but not
    what they hold. A workflow and its own steps are one piece of work, and so no repeat."""
    if not call.affects:
        return []
    writes = Call.objects.filter(is_write=True, mode=Mode.LIVE, affects__overlap=call.affects)
    theirs = visible_to(viewer).filter(pk=OuterRef("pk"))
    own = [it.pk for it in (call, *workflows_around(call), *steps_inside(call))]
    others = writes.exclude(pk__in=own).exclude(state=State.REFUSED).annotate(seen=Exists(theirs))
    if not (call.approval and is_reviewer(viewer, call.approval.groups)):
        others = others.filter(seen=True)
    precedents = []
    load_changes(
        latest := others.select_related("version").order_by("-created_at")[:MOST_PRECEDENTS]
    )
    for other in latest:
        summary, outcome = other.summary, outcome_of(other)
        if not other.seen:
            summary, outcome = title_of(other.definition), Outcome(outcome.label, outcome.tone)
        reference = f"{other.definition.label} {other.id}"
        precedents.append(Precedent(summary, outcome, other.created_at, reference))
    return precedents


def _obstacle(call: Call) -> str:
    """Why a waiting call would fail the checks before sending, if it were approved now."""
    if call.state != State.WAITING:
        return ""
    decision = decide(call, context_as_last_read(call))
    call.hide(decision.mask)
    if call.approval and digest_of(call, decision.destination) != call.approval.digest:
        return _("Its backend's address has changed since it was asked, so it must be asked again.")
    # The facts are read again before it is sent, so missing ones say nothing yet.
    refusal = decision.refusal
    return refusal.message if refusal and refusal.code != UNAVAILABLE else ""
