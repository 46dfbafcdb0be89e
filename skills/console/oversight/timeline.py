"""The whole story of one call, run or approval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from accounts.console import page, render_page
from accounts.roles import Role
from approvals.cards import PolicyFindings, Tone
from audit.erasure import events_about
from audit.models import Event
from audit.proof.checkpoints import Altered
from audit.proof.tree import receipts
from audit.search import Query, search
from countersign.errors import Refused
from skills.calls.changes import ChangeState, state_of
from skills.calls.endings import UNSENT, Ending, ending_of
from skills.calls.findings import policy_findings
from skills.calls.models import Call, State
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.search import index_for
from skills.console.audit.story import Highlighter, chapters_of
from skills.runs.models import Run

PAGE = 200
MOST_FINDINGS = 50

STAGES = (
    gettext_lazy("Choice of skill"),
    gettext_lazy("Checks"),
    gettext_lazy("Approval"),
    gettext_lazy("Backend"),
)
CHOICE, CHECKS, APPROVAL, BACKEND = range(len(STAGES))
LIKELY = 3  # a skill among so many best matches is no surprising choice

# The stage to blame, by error code. Any other refusal is put down to the checks, and any other
# failure to the backend.
BY_CODE: dict[str, tuple[int, StrOrPromise]] = {
    "unknown_skill": (
        CHOICE,
        gettext_lazy("Wrong skill: the agent named one that does not exist."),
    ),
    "forbidden": (CHECKS, gettext_lazy("The skill never ran: this caller may not use it.")),
    "invalid_arguments": (CHECKS, gettext_lazy("The skill never ran: its arguments did not fit.")),
    "rule_violated": (
        CHECKS,
        gettext_lazy("The skill never ran: its arguments broke a business rule."),
    ),
    "fact_unavailable": (
        CHECKS,
        gettext_lazy("The skill never ran: a fact that its policy needs could not be read."),
    ),
    **dict.fromkeys(
        ("held", "paused", "rate_limited", "busy", "idempotency_mismatch"),
        (CHECKS, gettext_lazy("The skill never ran: the gate held it back.")),
    ),
    "rejected": (APPROVAL, gettext_lazy("The skill never ran: a person rejected the call.")),
    "expired": (APPROVAL, gettext_lazy("The skill never ran: nobody decided in time.")),
    "cancelled": (APPROVAL, gettext_lazy("The skill never ran: the request was withdrawn.")),
}
BY_STATE: dict[str, tuple[int, Tone, StrOrPromise]] = {
    State.REFUSED: (CHECKS, "bad", gettext_lazy("The skill never ran: the gate refused it.")),
    State.TRIED: (CHECKS, "good", gettext_lazy("It was only a try, so the write was not sent.")),
    State.WAITING: (
        APPROVAL,
        "wait",
        gettext_lazy("It passed every check, and waits for a person."),
    ),
    State.QUEUED: (
        BACKEND,
        "wait",
        gettext_lazy("It passed every check, and is about to be sent."),
    ),
    State.RUNNING: (BACKEND, "wait", gettext_lazy("It passed every check, and is being sent.")),
    State.SUCCEEDED: (
        BACKEND,
        "good",
        gettext_lazy("It passed every check, and the skill succeeded."),
    ),
    State.FAILED: (
        BACKEND,
        "bad",
        gettext_lazy("It passed every check, and the skill itself failed."),
    ),
    State.UNKNOWN: (
        BACKEND,
        "warn",
        gettext_lazy("It was sent, and nobody knows yet whether it happened."),
    ),
}


@page(Role.AUDITOR)
def timeline(request: HttpRequest, id: str) -> HttpResponse:
    try:
        found = search(
            Query(subject=id), limit=PAGE, after=request.GET.get("after"), oldest_first=True
        )
    except Refused:
        raise Http404 from None
    if not found.events:
        raise Http404
    events = _with_reads_of_facts(found.events)
    run = Run.objects.filter(pk=id).first()
    about = Q(pk__in=run.steps.values("call")) if run else Q(pk=id) | Q(approval=id)
    calls = Call.objects.filter(about).select_related(
        "agent", "requester", "version", "approval", "standing"
    )
    return render_page(
        request,
        "oversight/timeline.html",
        title=_("Timeline"),
        id=id,
        run=run,
        findings=[finding_of(call) for call in calls.order_by("created_at")[:MOST_FINDINGS]],
        found=found,
        chapters=chapters_of(events, Highlighter([]), in_full=True),
        **_seal_status(events),
    )


def _with_reads_of_facts(events: list[Event]) -> list[Event]:
    """A fact is read before its call is stored, so only the call's events can name the other."""
    policies = (it for event in events if isinstance(it := event.facts.get("policy"), dict))
    reads = [id for policy in policies for id in policy.get("reads", ())][:PAGE]
    return sorted({*events, *events_about(reads)}, key=lambda it: (it.time, it.number))


def _seal_status(events: list[Event]) -> dict[str, Any]:
    """Check these events against the sealed tree, and return the page's context for that."""
    try:
        sealed = receipts(events)
    except Altered as error:
        return {"problem": error.message}
    if altered := [receipt.event.id for receipt in sealed if not receipt.holds]:
        return {"problem": _("These events are not as they were sealed: %s.") % ", ".join(altered)}
    erased = sum(receipt.event.is_erased for receipt in sealed)
    return {"sealed": len(sealed) - erased, "erased": erased, "unsealed": len(events) - len(sealed)}


@dataclass(frozen=True)
class Finding:
    call: Call
    sentence: StrOrPromise
    tone: Tone
    stages: Sequence[tuple[StrOrPromise, Tone]]  # plain for one that it did not pass through
    words: str
    note: str
    message: str
    better: list[SkillDefinition]  # if the choice is in doubt, what the words match instead
    policy: PolicyFindings | None


def finding_of(call: Call) -> Finding:
    stage, tone, sentence = BY_STATE[call.state]
    if (ending := ending_of(call)) in (Ending.REFUSED, *UNSENT):
        stage, sentence = BY_CODE.get(call.code, (CHECKS, BY_STATE[State.REFUSED][2]))
    if ending in UNSENT and call.is_workflow and call.was_taken_up:
        sentence = gettext_lazy("The workflow was stopped before its end. No backend failed.")
    if call.is_ready:
        sentence = gettext_lazy("It passed every check, and waits for its agent to claim it.")
    elif call.is_for_its_caller and call.state == State.RUNNING:
        sentence = gettext_lazy("Its agent has claimed it, and has not reported yet.")
    elif call.job:
        sentence = gettext_lazy("It was sent, and its job has not ended yet.")
    elif call.state == State.QUEUED and call.retry_at:
        sentence = gettext_lazy("It passed every check, and waits for its backend.")
    elif call.is_for_its_caller and ending == Ending.EXPIRED and call.lease_until:
        stage, sentence = BACKEND, gettext_lazy("The skill never ran: its agent did not claim it.")
    if call.state == State.SUCCEEDED and state_of(call) == ChangeState.UNDONE:
        tone, sentence = (
            "warn",
            gettext_lazy("The skill succeeded, and a person then undid the change."),
        )
    tones: list[Tone] = ["good" if at < stage else "plain" for at in range(len(STAGES))]
    tones[stage] = tone
    if ending in UNSENT:
        tone = ending.tone
    if not (call.approval_id or call.standing_id or stage == APPROVAL):
        tones[APPROVAL] = "plain"
    better = _better_matches(call)
    if stage != CHOICE and (better or not call.words):
        tones[CHOICE] = "warn" if better else "plain"  # with no words, nothing can judge it
    words, note, message = map(call.mask.hide_text, (call.words, call.note, call.message))
    stages = list(zip(STAGES, tones, strict=True))
    return Finding(
        call, sentence, tone, stages, words, note, message, better, policy_findings(call, None)
    )


def _better_matches(call: Call) -> list[SkillDefinition]:
    if not (call.words and call.agent) or call.parent_id:
        return []
    skill_index = index_for(call.agent, call.requester)
    if call.version and not skill_index.get(call.skill_name):
        return []  # the agent has lost the skill since, so today's library says nothing of it
    best = skill_index.search(call.words, limit=LIKELY, by_words=True)
    return [] if any(skill.name == call.skill_name for skill in best) else best
