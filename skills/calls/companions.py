"""The skills that are called on another's behalf: its preview, its check and its undo."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Key, Person
from audit.actors import SYSTEM, Actor
from audit.errors import Refused
from skills.calls import gate
from skills.calls.access import logging_refusals, may_undo
from skills.calls.models import Call, Entrance, Review, State, locked_call
from skills.calls.proposals import Proposal
from skills.calls.settling import settle_by_check
from skills.calls.verdicts import is_empty
from skills.catalog import expressions

PREVIEW_LASTS = timedelta(minutes=2)


def latest(call: Call, entrance: Entrance) -> Call | None:
    children = call.children.filter(entrance=entrance).select_related("version")
    child: Call | None = children.order_by("-created_at").first()
    return child


def refresh_preview(call: Call) -> None:
    if not call.definition.preview:
        return
    preview = current_preview(call)
    if not preview or preview.created_at < timezone.now() - PREVIEW_LASTS:
        _call_companion(call, Entrance.PREVIEW, actor=SYSTEM, requester=call.requester)


def current_preview(call: Call) -> Call | None:
    """The newest preview, unless an edit has since made it one of something else."""
    preview = latest(call, Entrance.PREVIEW) if call.definition.preview else None
    if preview and isinstance(wanted := _arguments(call, Entrance.PREVIEW), dict):
        return preview if all(preview.arguments.get(it) == wanted[it] for it in wanted) else None
    return preview


def run_check(call: Call) -> Call | None:
    """Ask the backend whether an unknown write happened. Only a yes settles anything."""
    if call.state != State.UNKNOWN or not (terms := call.definition.check):
        return None
    check = _call_companion(call, Entrance.CHECK, actor=SYSTEM, requester=call.requester)
    if check.state == State.SUCCEEDED and _confirms(terms.done_when, call, check):
        settle_by_check(call.id, check)
    return check


def undo(call: Call, *, person: Person, key: Key | None = None) -> Call:
    """Call the skill's undo. Asking again returns the same call, unless that one failed."""
    with logging_refusals(call, "undo", actor=person.actor):
        _check_may_review(call, person)
        if not call.definition.undo:
            raise Refused("conflict", _("%s cannot be undone.") % call.skill_name)
    failures = call.children.filter(entrance=Entrance.UNDO, state=State.FAILED).count()
    return _call_companion(
        call, Entrance.UNDO, actor=person.actor, requester=person, key=key, once=f"undo {failures}"
    )


def keep(call: Call, *, person: Person) -> None:
    with logging_refusals(call, "keep", actor=person.actor), transaction.atomic():
        call = locked_call(call.id)
        _check_may_review(call, person)
        if call.review == Review.OPEN:
            call.review = Review.KEPT
            call.save(update_fields=["review"])
            call.trail.record("call.kept", actor=person.actor)
        elif call.review != Review.KEPT:
            raise Refused("conflict", _("This call is not waiting to be kept or undone."))


def _check_may_review(call: Call, person: Person) -> None:
    if not may_undo(person, call):
        raise Refused("forbidden", _("Only its requester or one of its reviewers can do this."))
    if call.state != State.SUCCEEDED:
        raise Refused("conflict", _("Only a call that succeeded can be kept or undone."))


def _call_companion(
    call: Call,
    entrance: Entrance,
    *,
    actor: Actor,
    requester: Person | None,
    key: Key | None = None,
    once: str = "",
) -> Call:
    arguments = _arguments(call, entrance)
    unusable = arguments if isinstance(arguments, str) else ""
    proposal = Proposal(
        skill=call.definition.companions[entrance].skill,
        arguments={} if unusable else arguments,
        unusable=unusable,
        actor=actor,
        agent=call.agent,
        entrance=entrance,
        key=key,
        requester=requester,
        parent=call,
        mask=call.mask,
        idempotency_key=once,
    )
    return gate.submit(proposal)


def _arguments(call: Call, entrance: Entrance) -> dict[str, object] | str:
    """The companion's arguments, or why they cannot be worked out."""
    names = {"args": call.arguments, "result": call.data}
    try:
        return dict(expressions.fill(call.definition.companions[entrance].arguments, names))
    except expressions.ExpressionError as error:
        return _("The arguments could not be worked out, because %s.") % error


def _confirms(done_when: str, call: Call, check: Call) -> bool:
    if not done_when:
        return not is_empty(check.data) and not _says_no(check.data)
    try:
        return expressions.holds(done_when, {"args": call.arguments, "result": check.data})
    except expressions.ExpressionError:
        return False


def _says_no(data: object) -> bool:
    """Whether a result might be a denial, such as {"refunded": false}. Then a person decides."""
    fields = data if isinstance(data, dict) else {"answer": data}
    return any(value is False for name, value in fields.items() if name != "has_more")
