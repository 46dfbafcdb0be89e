"""What came of trying a draft, as sentences and labelled values."""

from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, unquote

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.cards import Card, Outcome, Row
from audit import jsontext
from skills.calls.actions import action_of
from skills.calls.cards import argument_rows, card_of, flattened, outcome_of
from skills.calls.describing import visible
from skills.calls.models import Call, State
from skills.calls.questions import question_for
from skills.calls.results import result_of
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.references import destination_of
from skills.runs.choosing import Choice

MOST_ROWS = 100
CHECKS = {
    "permission": gettext_lazy("You may use it"),
    "switches": gettext_lazy("Its action is available"),
    "schema": gettext_lazy("The arguments fit the parameters"),
    "rules": gettext_lazy("The rules hold"),
    "approvers": gettext_lazy("It is clear who approves"),
}


@dataclass(frozen=True, kw_only=True)
class Report:
    outcome: Outcome
    checks: list[tuple[str, bool | None]]  # None for one that was not reached
    arguments: list[Row]
    request: list[Row] = field(default_factory=list)
    result: list[Row] = field(default_factory=list)
    card: Card | None = None
    quorum: int = 1
    raw: str


def sentence_about(choice: Choice, draft: SkillDefinition) -> Outcome:
    names = [
        choice.offered[name].label if name in choice.offered else _("%s (no such skill)") % name
        for name in choice.others
    ]
    others = visible(", ".join(names))
    if choice.own:
        detail = _("It also called %s, which was not run.") % others if others else ""
        return Outcome(_("The model chose this skill: %s.") % draft.label, "good", detail)
    # A model with a notice, such as the demo's script, may be the cause itself.
    advice = choice.model.definition.notice or _(
        "If this skill was meant, sharpen when to use it, or add a sample."
    )
    if others:
        label = _("The model chose another skill: %s.") % others
        return Outcome(label, "warn", f"{_('Nothing was run.')} {advice}")
    return Outcome(_("The model chose no skill."), "warn", choice.flaw or advice)


def report_of(call: Call) -> Report:
    result = result_of(call).as_data()
    report = Report(
        outcome=outcome_of(call),
        checks=_checks(call),
        arguments=argument_rows(call),
        raw=_pretty({"result": result}),
    )
    if call.state == State.REFUSED:
        return report
    skill, request = call.definition, _request(call)
    needs_approval = skill.risk == "high"
    return replace(
        report,
        request=_request_rows(call, request),
        result=list(islice(flattened(call.data, skill.returns or {}, skill.sensitive), MOST_ROWS)),
        card=card_of(call) if needs_approval else None,
        quorum=question_for(call, destination_of(skill)).quorum if needs_approval else 1,
        raw=_pretty({"request": request, "result": result}),
    )


def _checks(call: Call) -> list[tuple[str, bool | None]]:
    passed = {entry["check"]: entry["passed"] for entry in call.checks}
    names = [name for name in CHECKS if name != "approvers" or call.definition.risk == "high"]
    return [(str(CHECKS[name]), passed.get(name)) for name in names]


def _request(call: Call) -> dict[str, Any]:
    """Authors pick a connection by name, and are not shown its address."""
    destination = destination_of(call.definition)
    request = action_of(call).request(call, destination)
    if "url" not in request:
        return request
    path = request.pop("url").removeprefix(destination.address)
    return {"connection": destination.name, "path": path, **request}


def _request_rows(call: Call, request: dict[str, Any]) -> list[Row]:
    if "path" not in request:
        return list(flattened(request, {}, call.definition.sensitive))
    path, _mark, query = request["path"].partition("?")
    in_query = parse_qsl(query, keep_blank_values=True)
    return [
        Row(_("Connection"), request["connection"]),
        Row(_("Request"), visible(f"{request['method']} {unquote(path)}")),
        *(Row(f"{_('Query')} · {visible(name)}", visible(value)) for name, value in in_query),
        *(Row(f"{_('Header')} · {name}", it) for name, it in request.get("headers", {}).items()),
        *flattened(request["body"] or {}, _as_named(request["body"]), (), _("Body")),
    ]


def _as_named(value: Any) -> dict[str, Any]:
    """A schema that labels each field with its exact name, which is what the backend reads."""
    if isinstance(value, list):
        return {"items": _as_named(value[0])} if value else {}
    fields = value.items() if isinstance(value, dict) else ()
    return {"properties": {name: {"title": name, **_as_named(item)} for name, item in fields}}


def _pretty(data: dict[str, Any]) -> str:
    return jsontext.dumps(data, indent=2)
