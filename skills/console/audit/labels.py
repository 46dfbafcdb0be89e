"""Labels for an event's facts, and its codes and messages in the viewer's language.

An English page shows values as stored. What people, models and backends wrote is never changed.
"""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.roles import Role
from approvals.chat.models import Service
from approvals.models import Channel, Occasion
from audit.actors import EVALUATOR, OPERATOR, SYSTEM, VISITOR
from audit.models import Event
from countersign.messages import is_english, retold
from skills.calls.models import Entrance, SpotCheck, State
from skills.workflows.models import Move

# In the order in which they are shown. The others follow in the order of their names.
LABELS = {
    "skill": _("Skill"),
    "version": _("Version"),
    "risk": _("Risk"),
    "team": _("Team"),
    "agent": _("Agent"),
    "requester": _("Requester"),
    "client": _("Client"),
    "arguments": _("Arguments"),
    "input": _("The user said"),
    "questions": _("The agent asked"),
    "output": _("The agent said"),
    "offered": _("Skills it was shown"),
    "entrance": _("Came through"),
    "defaulted": _("Left to default"),
    "checks": _("Checks"),
    "policy": _("What the policy found"),
    "standing": _("Standing approval"),
    "given_by": _("Given by"),
    "terms": _("Its terms"),
    "group": _("Group"),
    "quorum": _("Approvals needed"),
    "label": _("Label"),
    "reads_only": _("Reads only"),
    "expires_at": _("Expires"),
    "card": _("Card"),
    "comment": _("Comment"),
    "question": _("Question"),
    "answer": _("Their answer"),
    "unverified": _("Passed along by an agent, unverified"),
    "via": _("Voted through"),
    "self_approved": _("Own request"),
    "reason": _("Reason"),
    "code": pgettext_lazy("of a result", "Code"),
    "message": _("Message"),
    "request": _("Request"),
    "responses": _("Response"),
    "duration_ms": _("Took"),
    "note": _("Change note"),
    "forced": _("Review skipped"),
    "address": _("Address"),
    "methods": _("Signed in with"),
    "issuer": _("Identity provider"),
    "subject": _("Subject at the provider"),
    "provider_groups": _("Groups at the provider"),
    "wait_seconds": _("Seconds to wait"),
    "codes_left": _("Recovery codes left"),
    "before": _("Before"),
    "after": _("After"),
}
OTHERS = {
    "account": _("Chat account"),
    "account_name": _("Name in chat"),
    "other_account": _("Other chat account"),
    "app_id": _("App ID"),
    "links_dropped": _("Links dropped"),
    "service": _("Chat service"),
    "new_secret": _("New secret"),
    "unlinked_as": _("Why it ended"),
    "active": _("Active"),
    "added": _("Newly added"),
    "approvals": _("Approvals"),
    "attempts": _("Attempts"),
    "available": _("Reviewers available"),
    "ballot": _("Their decision"),
    "base": _("Knowledge base"),
    "by": _("Decided by"),
    "bytes": _("Size in bytes"),
    "changes": _("What changes"),
    "safeguards_kept": _("Safeguards that stay"),
    "channel": _("Notification channel"),
    "checkpoint": _("Checkpoint"),
    "chosen": _("Skill chosen"),
    "claim_by": _("To be claimed by"),
    "confirmed": _("What was confirmed"),
    "connection": _("Connection"),
    "count": _("Count"),
    "data": _("Result"),
    "days": _("Days to keep"),
    "days_before": _("Days to keep, before"),
    "decision": _("Decision"),
    "definition": _("Definition"),
    "description": _("Description"),
    "digest": _("Digest"),
    "document": _("Document"),
    "earlier_digest": _("Earlier digest"),
    "earlier_quorum": _("Approvals needed before"),
    "email": _("Email address"),
    "enabled": _("Switched on"),
    "evaluation": _("Evaluation"),
    "events": _("Events"),
    "file": _("File"),
    "findings": _("Findings"),
    "fingerprint": _("Key fingerprint"),
    "exceptions": _("Exception"),
    "for_another": _("For someone else"),
    "format": _("Format"),
    "full_name": _("Full name"),
    "groups": _("Groups"),
    "had": _("Events before"),
    "handed_over": _("Approvals handed over"),
    "has": _("Events after"),
    "hint": _("Key ends with"),
    "holder": _("Holder"),
    "is_for_all": _("Open to everyone"),
    "job": _("Job's address"),
    "kind": _("Kind"),
    "list": _("List"),
    "live": _("Live version"),
    "live_score": _("Live version's score"),
    "looks": _("Looks at its job"),
    "loosened": _("Safeguards loosened"),
    "lost_checkpoint": _("Lost checkpoint"),
    "lowered_risk": _("Lowered risk"),
    "made": _("Its call, run or approval"),
    "made_at": _("Backup made at"),
    "memories": _("Memories used"),
    "missing_files": _("Missing files"),
    "mode": _("Mode"),
    "model": _("Model"),
    "moved": _("Secrets encrypted anew"),
    "name": _("Name"),
    "needed_review": _("Why it needed review"),
    "new_signature": _("New signing secret"),
    "new_url": _("New URL"),
    "notes": _("Notes"),
    "nothing_ran_since": _("Nothing ran since the backup"),
    "objections": _("What stood in its way"),
    "occasion": _("Occasion"),
    "only_lowers": _("Only lowers amounts"),
    "origins": _("Origins"),
    "other": _("The other skill"),
    "outcome": _("Outcome"),
    "passages": _("Passages"),
    "percent": _("Share of calls, in percent"),
    "person": _("Person"),
    "positions": _("Positions in the log"),
    "problem": _("Problem"),
    "publisher": _("Published by"),
    "question_id": _("Question's id"),
    "removed": _("Removed"),
    "report_by": _("To be reported by"),
    "retry_at": _("Next try"),
    "revision": _("Draft number"),
    "roles": _("Roles"),
    "runs": _("Runs"),
    "score": _("Score"),
    "search": _("Search"),
    "totals": _("Totals"),
    "digests": _("Digests of its files"),
    "view": _("View"),
    "secret_changed": _("Secret changed"),
    "self_granted": _("Given to themselves"),
    "self_settled": _("Settled by its requester"),
    "send_by": _("To be sent by"),
    "sha256": _("SHA-256"),
    "skills": _("Skills"),
    "source": _("Source"),
    "stand_in": _("Stand-in"),
    "starts_at": _("Away from"),
    "state": _("State"),
    "step": _("Step"),
    "stolen": _("Requests taken from other skills"),
    "successor": _("Successor"),
    "to": _("Escalated to"),
    "tokens": _("Tokens"),
    "trials": _("Trials"),
    "undo": _("Undone by the call"),
    "unknown": _("Unknown outcomes"),
    "unreadable": _("Unreadable secrets"),
    "was_uncollected": _("Its result was uncollected"),
    "webhook": _("Callback message"),
    "withdrawn": _("Access withdrawn again"),
    "unsent": _("Notifications not sent"),
    "until": _("Until"),
    "usage_notes": _("Usage notes"),
    "verdict": _("Spot check"),
    "wrong": _("Found wrong"),
    "votes_dropped": _("Votes dropped"),
    "which": _("Which key"),
}

RISKS = {"low": _("Low"), "medium": _("Medium"), "high": _("High")}

NOBODY_IN_PERSON = {
    SYSTEM.id: _("Countersign itself"),
    OPERATOR.id: _("Command line"),
    EVALUATOR.id: _("Evaluation"),
    VISITOR.id: _("Visitor"),
}
CHECKS = {
    "version": _("Version"),
    "requester": _("Requester"),
    "permission": _("Permission"),
    "switches": _("Pause switches"),
    "schema": _("Arguments"),
    "facts": _("Facts"),
    "rules": _("Rules"),
    "duplicates": _("Duplicates"),
    "rate_limit": _("Rate limit"),
    "approvers": _("Reviewer"),
    "digest": _("Digest"),
    "votes": _("Votes"),
    "resend": _("Safe to send again"),
}
CODES: dict[str, Mapping[str, Any]] = {
    "risk": RISKS,
    "entrance": dict(Entrance.choices),
    "mode": {"live": _("Live"), "try": _("Try it"), "evaluation": _("Evaluation")},
    "outcome": dict(State.choices),
    "state": dict(Move.State.choices + State.choices, on=_("Switch on"), off=_("Switch off")),
    "via": {
        "card": _("Card"),
        "batch": _("Decide several at once"),
        "run": pgettext_lazy("noun", "Run"),
        "api": _("REST API"),
        **dict(Service.choices),
    },
    "service": dict(Service.choices),
    "unlinked_as": {
        "asked": _("Somebody unlinked it"),
        "replaced": _("Another account was linked"),
        "sessions_ended": _("The person was signed out everywhere"),
        "app_changed": _("The app was changed or removed"),
        "erased": _("The person's records were erased"),
        "restored": _("It had ended after the backup was made"),
    },
    "methods": {
        "password": _("Password"),
        "totp": _("Code"),
        "recovery_code": _("Recovery code"),
        "provider": _("Identity provider"),
    },
    "roles": dict(Role.choices),
    "kind": dict(Channel.Kind.choices),
    "which": {
        "django": pgettext_lazy("instance key", "Sessions"),
        "encryption": pgettext_lazy("instance key", "Encryption"),
        "audit": pgettext_lazy("instance key", "Signing the log"),
    },
    "verdict": dict(SpotCheck.Verdict.choices),
    "given_by": NOBODY_IN_PERSON,
    "occasion": dict(Occasion.choices),
}
LISTS_OF_SENTENCES = {"changes", "findings", "loosened", "needed_review", "notes", "objections"}
LISTS_OF_SENTENCES |= {"safeguards_kept"}


def label_of(name: str) -> str:
    """A fact's label. An unknown fact, as another release may write, is shown by its name."""
    return str(LABELS.get(name) or OTHERS.get(name) or name.replace("_", " ").capitalize())


def name_of(event: Event) -> str:
    """The actor's name, or only its id if the event is erased."""
    if event.actor_id in NOBODY_IN_PERSON and not is_english():
        return str(NOBODY_IN_PERSON[event.actor_id])
    return str(event.actor_id if event.is_erased else event.facts["actor"]["name"])


def told(name: str, value: Any) -> Any:
    if is_english():
        return value
    if isinstance(value, list):
        items = [told(name, it) for it in value]
        return "\n".join(map(str, items)) if name in LISTS_OF_SENTENCES else items
    if name == "checks" and isinstance(value, dict) and value.get("check") in CHECKS:
        return value | {"check": str(CHECKS[value["check"]])}
    if not isinstance(value, str):
        return value
    return str(CODES.get(name, {}).get(value) or retold(value))
