"""The `confirm` step: an approval of what the workflow is about to do, bound to its preview."""

import secrets
from typing import Any

from django.utils.text import Truncator

from accounts.models import Group, Person
from approvals.cards import Card, Outcome, Row
from approvals.eligibility import valid_votes
from approvals.handlers import Addressee, Question, Uneditable
from approvals.lifecycle import open_approval
from approvals.models import Approval
from audit.actors import SYSTEM, Actor
from audit.log import Trail, salted_digest
from countersign import jsontext
from countersign.errors import Refused
from countersign.ids import new_id
from countersign.messages import edited, joined
from countersign.messages import gettext as _
from skills.calls import origins
from skills.calls.approvals import demands_console
from skills.calls.cards import outcome_of
from skills.calls.conversations import conversation_inside
from skills.calls.decisions import terms_for
from skills.calls.descriptions import LONGEST_SUMMARY, shown, visible
from skills.calls.models import Call, State
from skills.calls.origin_marks import Marks
from skills.calls.reviewer_questions import addressee_of
from skills.calls.value_rows import Layout, is_prose
from skills.catalog.definitions.policy import Origin
from skills.catalog.definitions.workflow import Step
from skills.catalog.own_words import of_skill, rendered, title_of
from skills.workflows.edits import Scope
from skills.workflows.models import Move
from skills.workflows.wakeups import wake_flow


def ask(move: Move, step: Step, scope: Scope) -> None:
    assert step.confirm
    workflow, wanted = move.flow.call, step.confirm
    said = rendered(wanted.summary, workflow.definition, scope.text)
    summary = edited(said, lambda it: visible(" ".join(it.split())))
    preview = scope.fields(wanted.preview)
    move.question = {"summary": summary, "preview": preview, "salt": secrets.token_hex(16)}
    conversation = conversation_inside(workflow, answers_of_agents(workflow, scope))
    move.question["origins"] = origins.traced(preview, conversation, workflow.mask)
    if not workflow.is_live:  # a try involves nobody else
        move.state, move.data = Move.State.DONE, {"by": "", "comment": ""}
        return
    own = {
        it: value for it in ("by", "reviewers", "expires_after") if (value := getattr(wanted, it))
    }
    terms = terms_for(workflow, workflow.definition.approval.model_copy(update=own))
    if terms.group and not Group.objects.filter(name=terms.group).exists():
        message = _("Nobody could review this: the reviewer group %s does not exist.")
        raise Refused("forbidden", message % terms.group)
    approval_id = new_id("appr")
    headline = edited(
        workflow.mask.hide_text(summary), lambda it: Truncator(it).chars(LONGEST_SUMMARY)
    )
    move.approval = open_approval(
        approval_id,
        Question(_digest(move), headline, quorum=1, amounts={}),
        terms,
        kind="confirmation",
        topic=workflow.skill_name,
        requester=workflow.requester,
        trail=_trail(move, approval_id, headline),
        actor=workflow.agent.actor if workflow.agent else SYSTEM,
    )


def answers_of_agents(workflow: Call, scope: Scope) -> origins.Conversation:
    """What its agent steps have answered so far, which no call holds."""
    assert workflow.definition.action.workflow
    ids = [it.id for it in workflow.definition.action.workflow.every_step if it.agent]
    answers = [scope.names[part].get(id) for part in ("steps", "previous") for id in ids]
    return origins.Conversation([origins.Source(Origin.MODEL, answers, "step", is_quotable=False)])


def answer_to(move: Move) -> dict[str, str]:
    """Who agreed. Raises Refused if nobody who may still do so has."""
    approval = move.approval
    assert approval
    if approval.state == Approval.State.REJECTED:
        vote = approval.votes.filter(dropped=False).latest("pk")
        raise Refused(
            "rejected", joined(_("%s said no.") % vote.person.username, vote.comment.rstrip())
        )
    if approval.state == Approval.State.EXPIRED:
        raise Refused("expired", _("Nobody confirmed it in time."))
    if approval.state == Approval.State.CANCELLED:
        raise Refused("cancelled", _("It was cancelled."))
    if _digest(move) != approval.digest or not (votes := valid_votes(approval)):
        raise Refused(
            "forbidden", _("What was confirmed has changed, or its reviewer no longer may.")
        )
    return {"by": votes[0].person.username, "comment": votes[0].comment}


def _digest(move: Move) -> str:
    workflow = move.flow.call
    asked = [workflow.version_id, workflow.arguments, workflow.agent_id, workflow.requester_id]
    return salted_digest(
        move.question["salt"], jsontext.canonical([*asked, move.key, move.question])
    )


def _trail(move: Move, approval_id: str, summary: str) -> Trail:
    trail = move.flow.call.trail
    return Trail(
        {**trail.subjects, "approval": approval_id},
        {**trail.labels, "summary": summary},
        trail.mask,
    )


class Confirmations(Uneditable):
    related: tuple[str, ...] = ("move__flow__call__version",)

    def trail(self, approval: Approval) -> Trail:
        return _trail(approval.move, approval.id, approval.summary)

    def addressee(self, approval: Approval) -> Addressee:
        return addressee_of(approval.move.flow.call)

    def details(self, approval: Approval) -> dict[str, Any]:
        workflow = approval.move.flow.call
        return {
            "skill": workflow.skill_name,
            "version": workflow.version and workflow.version.number,
            "arguments": approval.move.question["preview"],
            "call_id": workflow.id,
        }

    def card(self, approval: Approval, viewer: Person) -> Card:
        workflow, question = approval.move.flow.call, approval.move.question
        is_cut = len(question["summary"]) > LONGEST_SUMMARY
        whole = {_("In full"): question["summary"]} if is_cut else {}
        # Any of it may come from a model, so sentences are set apart from plain values.
        values, rows = whole | question["preview"], []
        asked = origins.Values(question.get("origins"), question["preview"])
        for label, value in values.items():
            marks = Marks(origins.records_of(asked, label, value), workflow.mask)
            row = Row(
                visible(of_skill(label, workflow.definition)),
                shown(value),
                is_sensitive=label in workflow.hidden_names,
                is_free_text=is_prose(value, {}),
                nested=Layout({}, workflow.hidden_names, marks=marks).nested(value, {}, value),
            )
            rows.append(row if label in whole else marks.on(row, label, value, {}))
        return Card(
            summary=approval.summary,
            title=title_of(workflow.definition),
            source=_("%(workflow)s, step %(step)s")
            % {"workflow": workflow.version, "step": approval.move.step},
            destination="",
            rows=rows,
            can_be_undone=False,
            requester=str(workflow.requester or ""),
            agent=title_of(workflow.agent.definition) if workflow.agent else "",
            words=visible(workflow.words),
            logged_words=visible(workflow.logged_words),
            words_are_hearsay=bool(workflow.key and workflow.key.agent_id),
        )

    def outcome(self, approval: Approval) -> Outcome:
        if approval.state != Approval.State.APPROVED:
            return super().outcome(approval)
        if (workflow := approval.move.flow.call).state != State.FAILED:
            return Outcome(_("Confirmed"), "good")
        # Not its message, as whoever confirms one step need not be allowed to see the others.
        ended = outcome_of(workflow)
        return Outcome(
            ended.label, ended.tone, _("It was confirmed, and then its workflow stopped.")
        )

    def demands_console(self, approval: Approval) -> bool:
        return demands_console(approval.move.flow.call)

    def instead_of_editing(self) -> str:
        return _("A confirmation cannot be edited. Reject it, and say why.")

    def closed(self, approval: Approval, *, actor: Actor, reason: str) -> None:
        wake_flow(approval.move.flow_id)
