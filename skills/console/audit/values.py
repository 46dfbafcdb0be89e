"""The codes and the English that Countersign put into an event, in the viewer's language.

An English page shows them as they are stored. What people, models and backends wrote never changes.
"""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext, pgettext_lazy

from accounts.roles import Role
from approvals.models.notifications import Channel, Occasion
from audit.actors import EVALUATOR, OPERATOR, SYSTEM, VISITOR
from audit.models import Event
from countersign.messages import is_english, retold
from skills.calls.models import Entrance, State
from skills.console.audit.labels import RISKS
from skills.workflows.models import Move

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
    "occasion": dict(Occasion.choices),
}
OUR_SENTENCES = {
    *("findings", "loosened", "message", "needed_review", "notes", "objections", "problem"),
}


def name_of(event: Event) -> str:
    """Its actor's name. An erased event has only the id."""
    if event.actor_id in NOBODY_IN_PERSON and not is_english():
        return str(NOBODY_IN_PERSON[event.actor_id])
    return str(event.actor_id if event.is_erased else event.facts["actor"]["name"])


def told(event: Event, name: str, value: Any) -> Any:
    if is_english():
        return value
    if isinstance(value, list):
        items = [told(event, name, it) for it in value]
        return "\n".join(map(str, items)) if name in {*OUR_SENTENCES, "changes"} else items
    if name == "checks" and isinstance(value, dict) and value.get("check") in CHECKS:
        return value | {"check": str(CHECKS[value["check"]])}
    if not isinstance(value, str):
        return value
    if name == "changes":
        return _change(value)
    return retold(value) if _is_ours(event, name) else str(CODES.get(name, {}).get(value, value))


def _is_ours(event: Event, name: str) -> bool:
    """Elsewhere, a reason or a note is a person's."""
    return (
        name in OUR_SENTENCES
        or (name == "reason" and event.type == "approval.cancelled")
        or (name == "note" and bool(event.facts.get("forced")))
    )


def _change(text: str) -> str:
    """A sentence, or a setting with its values, as in "Risk: low → high"."""
    setting, _colon, values = text.partition(": ")
    if values and (label := retold(setting)) != setting:
        return label + pgettext("colon", ": ") + " → ".join(map(retold, values.split(" → ")))
    return retold(text)
