"""One call, and what people do about it afterwards: settle, keep or undo."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.console import page, posted, render_page, reporting_refusals, viewer
from accounts.lists import page_of
from accounts.roles import Role
from approvals import eligibility
from approvals.unseen import mark_seen
from approvals.votes import LONGEST_COMMENT
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import joined, retold
from skills.calls import access, companions
from skills.calls.cards import answer_rows, argument_rows, outcome_of, precedents_of
from skills.calls.changes import ChangeState, changes_inside, load_changes, state_of
from skills.calls.descriptions import objects_of
from skills.calls.findings import policy_findings
from skills.calls.forms import ArgumentsForm
from skills.calls.models import UNDER_WAY, Call, Entrance, State
from skills.calls.results import result_of
from skills.calls.settlements import answered_success, settle
from skills.calls.standing.status import may_see
from skills.catalog.definitions.skill import SkillDefinition, fields_of
from skills.console.checks import latest_finding, meaning_of
from skills.console.files import files_named_in
from skills.console.lists import change_lines, with_outcomes
from skills.console.standing import check_of
from skills.console.templatetags.console import headline
from skills.console.waits import waits_of
from skills.console.workflows.diagram import boxes_of_call
from skills.runs import requests
from skills.workflows.needs import fields_needed_from, fields_read_by_its_undo
from skills.workflows.starts import may_stop

MOST_RELATED = 10


@page(Role.REVIEWER)
def unknown_outcomes(request: HttpRequest) -> HttpResponse:
    shown = page_of(request, access.unknown_for(viewer(request)).order_by("created_at"))
    return render_page(
        request,
        "console/unknown_outcomes.html",
        title=_("Unknown outcomes"),
        shown=shown,
        calls=with_outcomes(shown),
    )


@page()
def keep_or_undo(request: HttpRequest) -> HttpResponse:
    shown = page_of(request, access.to_keep_or_undo(viewer(request)).order_by("created_at"))
    load_changes(calls := list(shown))
    changes = [(call, argument_rows(call), _obstacle(call)) for call in calls]
    return render_page(
        request, "console/keep_or_undo.html", title=_("Keep or undo"), shown=shown, changes=changes
    )


@page()
def call(request: HttpRequest, id: str) -> HttpResponse:
    person = viewer(request)
    mark_seen(person, about=id)
    call = _visible_call(request, id)
    form, problem = SettlementForm(posted(request)), ""
    done, is_unknown = request.POST.get("outcome") == "done", call.state == State.UNKNOWN
    receipt = ReceiptForm(call, request.POST if done else None) if is_unknown else None
    if form.is_valid() and not (receipt and receipt.errors):
        comment, data = form.cleaned_data["comment"], receipt.receipt if receipt and done else None
        try:
            return redirect(settle(call, done=done, comment=comment, data=data, person=person))
        except Refused as refusal:
            problem = retold(refusal.message)
    related = access.visible_to(person).filter(Q(parent=call) | Q(pk=call.parent_id))
    reads = [*(call.policy or {}).get("reads", {}).values()]
    may_stand = companions.has_an_undo(call) and state_of(call) != ChangeState.UNDONE
    return render_page(
        request,
        "console/call.html",
        title=_("Call"),
        call=call,
        outcome=outcome_of(call),
        arguments=argument_rows(call),
        policy=policy_findings(call, person),
        reads=with_outcomes(related.filter(pk__in=reads).order_by("created_at")),
        sees_standing=call.standing and may_see(person, call.standing.skill),
        check=check_of(call, person),
        finding=latest_finding(call, person),
        others=is_unknown
        and {"objects": objects_of(call), "precedents": precedents_of(call, person)},
        waits=waits_of(call, person),
        answer=answer_rows(call) if call.data else [],
        # The outcome says what it means, so its codes are one click away.
        is_an_error=call.state != State.SUCCEEDED and (call.http_status or 0) >= 400,
        raw=jsontext.dumps(result_of(call).as_data(), indent=2),
        calls=with_outcomes(
            related.exclude(
                Q(entrance=Entrance.PREVIEW)
                | Q(parent=call, entrance__in=[Entrance.STEP, Entrance.FACT])
            ).order_by("-created_at")[:MOST_RELATED]
        ),
        may_settle=is_unknown and access.may_settle(person, call),
        may_undo=may_stand and access.may_undo(person, call),
        obstacle=_obstacle(call) if may_stand else "",
        sees_approval=eligibility.visible_to(person).filter(pk=call.approval_id).exists(),
        sees_run=requests.visible_to(person).filter(pk=call.run_id).exists(),
        changes=change_lines(changes_inside(call), person),
        boxes=boxes_of_call(call, person) if call.is_workflow else [],
        is_live=call.state in UNDER_WAY if call.is_workflow else outcome_of(call).is_imminent,
        may_stop=may_stop(call, person),
        files=files_named_in([call.arguments, call.data], person),
        form=form,
        receipt=receipt,
        problem=problem,
    )


@page(Role.REVIEWER)
@require_POST
def check(request: HttpRequest, id: str) -> HttpResponse:
    call = _visible_call(request, id)
    if access.may_settle(viewer(request), call) and (answer := companions.run_check(call)):
        call.refresh_from_db()
        if call.state == State.UNKNOWN:
            said, _tone = meaning_of(answer, call)
            messages.warning(request, retold(joined(said, outcome_of(answer).detail)))
    return redirect(call)


@page()
@require_POST
def keep(request: HttpRequest, id: str) -> HttpResponse:
    call = _visible_call(request, id)
    with reporting_refusals(request):
        companions.keep(call, person=viewer(request))
        messages.success(request, _("Kept: %s") % headline(call))
    return _back(request, call)


@page()
@require_POST
def undo(request: HttpRequest, id: str) -> HttpResponse:
    call = _visible_call(request, id)
    try:
        stands = "still_stands" in request.POST
        undoing = companions.undo(call, person=viewer(request), again=True, still_stands=stands)
    except Refused as refusal:
        messages.error(request, retold(refusal.message))
        return _back(request, call)
    if state_of(call) == ChangeState.UNDONE:
        messages.success(request, _("Undone: %s") % headline(call))
        return _back(request, call)
    messages.warning(
        request, retold(joined(str(_("It is not undone yet.")), outcome_of(undoing).detail))
    )
    return redirect(call)


def _visible_call(request: HttpRequest, call_id: str) -> Call:
    return get_object_or_404(access.visible_to(viewer(request)), pk=call_id)


def _obstacle(call: Call) -> str:
    return call.mask.hide_text(companions.obstacle_to_undo(call))


def _back(request: HttpRequest, call: Call) -> HttpResponse:
    return redirect("keep_or_undo" if request.GET.get("then") == "keep_or_undo" else call)


class SettlementForm(forms.Form):
    outcome = forms.ChoiceField(choices=[("done", "done"), ("not_done", "not_done")])
    comment = forms.CharField(
        label=_("What did you find?"),
        max_length=LONGEST_COMMENT,
        widget=forms.Textarea({"rows": 2}),
    )


class ReceiptForm(ArgumentsForm):
    """The fields of the backend's answer that a workflow must have, or that an undo could use."""

    def __init__(self, call: Call, data: QueryDict | None) -> None:
        skill = call.definition
        needed = fields_needed_from(call)
        wanted = [] if answered_success(call) else sorted(needed | fields_read_by_its_undo(call))
        self._declared = fields_of(skill.returns)
        schema = {
            "properties": {name: self._declared.get(name, {"type": "string"}) for name in wanted},
            "required": [name for name in wanted if name in needed],
        }
        # Fill in what an inconclusive reply, such as a 202, did hold.
        answered = call.data if isinstance(call.data, dict) else {}
        offered = {name: answered[name] for name in wanted if answered.get(name) is not None}
        super().__init__(
            SkillDefinition.model_validate(skill.as_data() | {"parameters": schema}), offered, data
        )

    @property
    def receipt(self) -> dict[str, Any] | None:
        return {name: self._typed_as(name, it) for name, it in self.cleaned_data.items()} or None

    def _typed_as(self, name: str, value: Any) -> Any:
        """With no type declared, 7 is a number and "7" is text, as in a definition file."""
        if name not in self._declared and value != self.current.get(name):
            with suppress(ValueError):
                return jsontext.loads(value)
        return value
