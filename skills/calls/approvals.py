"""What approvals of calls are about, and what their answers do."""

from collections.abc import Callable
from copy import copy
from typing import Any

from django import forms
from django.http import QueryDict

from accounts.models import Person
from approvals.cards import Card, Outcome
from approvals.handlers import Addressee, Edit
from approvals.models import Approval
from audit.actors import Actor
from audit.log import Trail
from audit.masking import MASK, Mask
from countersign.messages import gettext as _
from countersign.messages import joined
from countersign.sql import Select
from skills.calls import duplicates, enforcement, spans
from skills.calls.cards import card_of, outcome_of
from skills.calls.changes import edited_names
from skills.calls.companions import refresh_preview
from skills.calls.decisions import Checklist, context_of, decide, screen
from skills.calls.descriptions import describe, set_arguments, set_fingerprint
from skills.calls.facts import reading_facts
from skills.calls.forms import ArgumentsForm
from skills.calls.models import Call, State, locked_call, with_catalog
from skills.calls.outcomes import finish
from skills.calls.questions import question_for
from skills.calls.recovery import enqueue
from skills.calls.restores import make_unknown
from skills.calls.reviewer_questions import addressee_of
from skills.calls.sensitive import strays_of, without_strays
from skills.calls.verdicts import failure
from skills.catalog.snapshot import MARKER


class EditForm(ArgumentsForm):
    def clean(self) -> dict[str, Any]:
        return dict.fromkeys(self.current) | super().clean()  # an emptied field is removed


class CallApprovals:
    related: tuple[str, ...] = ("call__version",)
    can_edit = True

    def trail(self, approval: Approval) -> Trail:
        return _call_of(approval).trail

    def addressee(self, approval: Approval) -> Addressee:
        return addressee_of(_call_of(approval))

    def details(self, approval: Approval) -> dict[str, Any]:
        call = approval.call
        return {
            "skill": call.skill_name,
            "version": call.version and call.version.number,
            "arguments": call.arguments,
            "call_id": call.id,
        }

    def refresh_facts(self, approval: Approval) -> None:
        refresh_preview(approval.call)

    def card(self, approval: Approval, viewer: Person) -> Card:
        return card_of(approval.call, viewer)

    def outcome(self, approval: Approval) -> Outcome:
        return outcome_of(approval.call)

    def demands_console(self, approval: Approval) -> bool:
        return demands_console(_call_of(approval))

    def edit_form(self, approval: Approval, data: QueryDict | None) -> forms.Form:
        skill = approval.call.definition
        form = EditForm(skill, approval.call.arguments, data)
        for name in skill.approval.may_lower:  # the usual edit
            if name in form.fields:
                form.fields[name].widget.attrs["data-first"] = True
        return form

    def editing(self, vote: Callable[[], Approval]) -> Approval:
        return reading_facts(vote)()

    def edit(self, approval: Approval, arguments: Any, *, editor: Person) -> Edit | None:
        call = _locked_call_of(approval)
        before, defaulted = call.arguments, call.defaulted
        _patch(call, arguments)
        context, checklist, policy = context_of(call), Checklist(), None
        if not enforcement.applies_to(call, context):
            decision = decide(call, context)
        elif not (decision := screen(call, context)).refusal and edited_names(
            before, call.arguments
        ):
            set_fingerprint(call)
            policy = enforcement.with_fresh_facts(call, context)
            decision = policy.decide()
        decision.enforce(call, checklist)
        if not (changed := edited_names(before, call.arguments)):
            return None
        call.defaulted += [it for it in defaulted if it not in changed + call.defaulted]
        describe(call, context)
        with checklist.checking("duplicates"):
            duplicates.check_alone(call)
        call.save()
        if policy:
            policy.link_reads()
            policy.count(decision, is_new=False)
        said = {"before": before, "checks": checklist, **enforcement.for_the_log(call)}
        call.trail.record("call.edited", actor=editor.actor, **said)
        only_lowers = all(_lowers(call, name, before.get(name)) for name in changed)
        return Edit(question_for(call, decision), only_lowers)

    def loggable_edit(self, approval: Approval, arguments: Any) -> tuple[Any, Mask]:
        call = copy(_call_of(approval))
        _patch(call, arguments)
        call.hide(decide(call, context_of(call)).mask)  # a rule's message may spell a value anew
        logged = without_strays(call.arguments, call.definition)
        mask = call.mask | Mask(values=strays_of(call.arguments, logged))
        if not isinstance(arguments, dict):
            return logged, mask
        return {
            name: None if it is None else logged.get(name, MASK) for name, it in arguments.items()
        }, mask

    def closed(self, approval: Approval, *, actor: Actor, reason: str) -> None:
        call = _locked_call_of(approval)
        assert call.state == State.WAITING
        spans.note_wait(call, approval)
        if approval.state == Approval.State.APPROVED:
            enqueue(call)
            return
        if call.lease:  # it came from a backup, so nobody can say that nothing was sent
            make_unknown(call, actor=actor)
            return
        cause = {
            Approval.State.REJECTED: _("%s rejected it, so nothing was sent.") % actor.name,
            Approval.State.EXPIRED: _("Nobody approved it in time, so nothing was sent."),
            Approval.State.CANCELLED: _("It was cancelled, so nothing was sent."),
        }[Approval.State(approval.state)]
        message = joined(cause, _("The reason: %s") % reason) if reason else cause
        finish(call, failure(approval.state, message), actor=actor)


def demands_console(call: Call) -> bool:
    """The live version's demand also covers calls that were already waiting."""
    live = call.skill and call.skill.published
    return call.definition.approval.console_only or bool(live and live.approval.console_only)


def _call_of(approval: Approval) -> Call:
    if not Approval.call.is_cached(approval):
        [call] = _asked_about(approval.id)
        approval.call = with_catalog(call, vars(call)["marker"])
    return approval.call


_asked_about = Select(Call, "WHERE approval_id = $1", related=["requester"], marker=MARKER)


def _locked_call_of(approval: Approval) -> Call:
    approval.call = call = locked_call(_call_of(approval).id)
    return call


def _patch(call: Call, changes: Any) -> None:
    call.unedited = call.arguments if call.unedited is None else call.unedited
    set_arguments(call, _patched(call.arguments, changes))


def _patched(arguments: dict[str, Any], changes: Any) -> Any:
    """An argument that the edit leaves out stays as it is, and one set to null is removed."""
    if not isinstance(changes, dict):
        return changes  # for the gate to refuse
    merged = (arguments | changes).items()
    return {name: it for name, it in merged if it is not None or arguments.get(name, ...) is None}


def _lowers(call: Call, name: str, before: Any) -> bool:
    after = call.arguments.get(name)
    if name not in call.definition.approval.may_lower or None in (before, after):
        return False
    # Below zero, a smaller number is a larger sum going the other way.
    return bool(0 <= after < before)
