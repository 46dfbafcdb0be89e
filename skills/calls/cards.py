"""A call as people are shown it: labelled values, an outcome, and the reviewer's card."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from approvals.cards import Card, Outcome, Precedent, Row, Tone
from skills.calls.companions import current_preview
from skills.calls.describing import label_of, shown, visible
from skills.calls.models import Call, Review, State
from skills.calls.results import edited_names, result_of
from skills.catalog.contracts import Schema
from skills.catalog.definitions.skill import fields_of

MOST_FACTS = 30
MOST_PRECEDENTS = 10
TONES: dict[str, Tone] = {
    State.REFUSED: "bad",
    State.SUCCEEDED: "good",
    State.FAILED: "bad",
    State.UNKNOWN: "warn",
}


def card_of(call: Call) -> Card:
    skill, preview = call.definition, current_preview(call)
    worked = preview is not None and preview.state == State.SUCCEEDED
    return Card(
        summary=call.summary,
        title=skill.label,
        source=str(call.version),
        destination=skill.action.target,
        rows=argument_rows(call),
        objects=[affected.partition("=")[2] for affected in call.affects],
        can_be_undone=skill.undo is not None,
        requester=str(call.requester or ""),
        agent=call.agent.definition.label,
        words=visible(call.words),
        words_are_hearsay=bool(call.key and call.key.agent_id),
        note=visible(call.note),
        facts=result_rows(preview) if preview and worked else [],
        facts_time=preview.created_at if preview else None,
        facts_problem=result_of(preview).message if preview and not worked else "",
        precedents=[Precedent(it.summary, outcome_of(it), it.created_at) for it in _earlier(call)],
    )


def outcome_of(call: Call) -> Outcome:
    stopped = {
        "rejected": _("Rejected"),
        "expired": _("Expired"),
        "cancelled": _("Cancelled"),
        "not_done": _("Not done"),
    }
    label, tone = call.get_state_display(), TONES.get(call.state, "wait")
    if call.review == Review.UNDONE:
        label, tone = call.get_review_display(), "plain"
    elif call.state == State.FAILED and call.code in stopped:
        label, tone = stopped[call.code], "plain"
    detail = " ".join(filter(None, [result_of(call).message, call.usage_notes]))
    is_imminent = call.state in (State.QUEUED, State.RUNNING)
    return Outcome(
        str(label), tone, call.mask.hide_text(detail), call.get_absolute_url(), is_imminent
    )


def argument_rows(call: Call) -> list[Row]:
    """Every argument, whole. A refused call's may be anything at all."""
    if not isinstance(call.arguments, dict):
        return [Row(_("Arguments"), shown(call.arguments), is_free_text=True)]
    inputs = call.definition.inputs if call.version else {}
    before = call.arguments if call.unedited is None else call.unedited
    edited, mask = edited_names(before, call.arguments), call.mask
    return [
        Row(
            label=label_of(name, inputs.get(name, {})),
            value=shown(call.arguments.get(name)),
            is_default=name in call.defaulted,
            is_sensitive=name in mask.names,
            is_free_text=_is_prose(call.arguments.get(name), inputs.get(name, {})),
            was=shown(before.get(name)) if name in edited else None,
        )
        for name in call.arguments | before
    ]


def result_rows(call: Call) -> list[Row]:
    """The first of the backend's answer, flattened into labelled values."""
    skill = call.definition
    return list(islice(_flattened(call.data, skill.returns or {}, "", skill.sensitive), MOST_FACTS))


def _flattened(value: Any, schema: Schema, label: str, sensitive: Collection[str]) -> Iterator[Row]:
    if isinstance(value, dict):
        for name, item in value.items():
            inner = fields_of(schema).get(name, {})
            named = " · ".join(filter(None, [label, visible(label_of(name, inner))]))
            if name in sensitive:
                yield Row(named, shown(item), is_sensitive=True)
            else:
                yield from _flattened(item, inner, named, sensitive)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        items = schema["items"] if isinstance(schema.get("items"), dict) else {}
        for number, item in enumerate(value, start=1):
            yield from _flattened(item, items, f"{label} {number}".strip(), sensitive)
    else:
        yield Row(label or _("Result"), Truncator(shown(value)).chars(500))


def _earlier(call: Call) -> list[Call]:
    if not call.affects:
        return []
    writes = Call.objects.filter(is_write=True, affects__overlap=call.affects)
    others = writes.exclude(pk=call.pk).exclude(state=State.REFUSED).select_related("version")
    return list(others.order_by("-created_at")[:MOST_PRECEDENTS])


def _is_prose(value: Any, schema: Schema) -> bool:
    """Whether a value is free text that could say anything, as opposed to an id or a choice."""
    if not isinstance(value, str) or schema.keys() & {"enum", "const"}:
        return False
    return len(value) > 40 or len(value.split()) > 2 or (not value.isascii() and len(value) > 8)
