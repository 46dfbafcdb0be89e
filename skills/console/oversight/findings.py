"""Where a call went wrong, if it did: in the choice of skill, at the gate, or after it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from approvals.cards import Tone
from skills.calls.changes import ChangeState, state_of
from skills.calls.models import Call, State
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.finding import shelf_for

STAGES = (_("Choice of skill"), _("Checks"), _("Approval"), _("Backend"))
CHOICE, CHECKS, APPROVAL, BACKEND = range(len(STAGES))
LIKELY = 3  # a skill among so many best matches is no surprising choice

# By a refusal's or a failure's code. Any other refusal is the checks', and failure the backend's.
BY_CODE: dict[str, tuple[int, StrOrPromise]] = {
    "unknown_skill": (CHOICE, _("Wrong skill: the agent named one that does not exist.")),
    "forbidden": (CHECKS, _("The skill never ran: this caller may not use it.")),
    "invalid_arguments": (CHECKS, _("The skill never ran: its arguments did not fit.")),
    "rule_violated": (CHECKS, _("The skill never ran: its arguments broke a business rule.")),
    **dict.fromkeys(
        ("held", "paused", "rate_limited", "idempotency_mismatch"),
        (CHECKS, _("The skill never ran: the gate held it back.")),
    ),
    "rejected": (APPROVAL, _("The skill never ran: a person rejected the call.")),
    "expired": (APPROVAL, _("The skill never ran: nobody decided in time.")),
    "cancelled": (APPROVAL, _("The skill never ran: the request was withdrawn.")),
}
BY_STATE: dict[str, tuple[int, Tone, StrOrPromise]] = {
    State.REFUSED: (CHECKS, "bad", _("The skill never ran: the gate refused it.")),
    State.TRIED: (CHECKS, "good", _("It was only a try, so the write was not sent.")),
    State.WAITING: (APPROVAL, "wait", _("It passed every check, and waits for a person.")),
    State.QUEUED: (BACKEND, "wait", _("It passed every check, and is about to be sent.")),
    State.RUNNING: (BACKEND, "wait", _("It passed every check, and is being sent.")),
    State.SUCCEEDED: (BACKEND, "good", _("It passed every check, and the skill succeeded.")),
    State.FAILED: (BACKEND, "bad", _("It passed every check, and the skill itself failed.")),
    State.UNKNOWN: (BACKEND, "warn", _("It was sent, and nobody knows yet whether it happened.")),
}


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


def finding_of(call: Call) -> Finding:
    stage, tone, sentence = BY_STATE[call.state]
    was_stopped = call.state == State.REFUSED or call.duration_ms is None
    if tone == "bad" and was_stopped and call.code in BY_CODE:
        stage, sentence = BY_CODE[call.code]
    if call.state == State.SUCCEEDED and state_of(call) == ChangeState.UNDONE:
        tone, sentence = "warn", _("The skill succeeded, and a person then undid the change.")
    tones: list[Tone] = ["good" if at < stage else "plain" for at in range(len(STAGES))]
    tones[stage] = tone
    if not call.approval_id:
        tones[APPROVAL] = "plain"
    better = _better_matches(call)
    if stage != CHOICE and (better or not call.words):
        tones[CHOICE] = "warn" if better else "plain"  # with no words, nothing can judge it
    words, note, message = map(call.mask.hide_text, (call.words, call.note, call.message))
    stages = list(zip(STAGES, tones, strict=True))
    return Finding(call, sentence, tone, stages, words, note, message, better)


def _better_matches(call: Call) -> list[SkillDefinition]:
    if not (call.words and call.agent) or call.parent_id:
        return []
    shelf = shelf_for(call.agent, call.requester)
    if call.version and not shelf.get(call.skill_name):
        return []  # the agent has lost the skill since, so today's library says nothing of it
    best = shelf.search(call.words, limit=LIKELY, by_words=True)
    return [] if any(skill.name == call.skill_name for skill in best) else best
