"""The skills that are called on another's behalf: its preview, its check and its undo."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Key, Person
from approvals.notifications.outbox import withdraw_notices
from audit.actors import SYSTEM, Actor
from audit.masking import Mask
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import in_english
from skills import expressions
from skills.calls import gate
from skills.calls.access import logging_refusals, may_undo
from skills.calls.changes import undos_touching, why_not_undone_again
from skills.calls.evidence import names_for, proves_done
from skills.calls.models import Call, Entrance, Mode, Review, State, locked_call
from skills.calls.proposals import Proposal
from skills.calls.sensitive import derived
from skills.calls.sent import arguments_for, sent_by
from skills.calls.settlements import settle_by_check

PREVIEW_LASTS = timedelta(minutes=2)


def latest(call: Call, entrance: Entrance) -> Call | None:
    children = call.children.filter(entrance=entrance).select_related("version")
    child: Call | None = children.order_by("-created_at").first()
    return child


@in_english()
def refresh_preview(call: Call) -> None:
    if not call.definition.preview or call.is_erased:
        return
    preview = current_preview(call)
    if not preview or preview.code == "busy" or preview.created_at < timezone.now() - PREVIEW_LASTS:
        preview = _call_companion(call, Entrance.PREVIEW, actor=SYSTEM, requester=call.requester)
    if not set(preview.hidden) <= set(call.hidden):
        # The card, and so this call's events, will show the preview's values. Mask them here too.
        with transaction.atomic():
            call.hide(locked_call(call.id).mask | Mask(values=preview.mask.values))
            call.save_mask()


def current_preview(call: Call) -> Call | None:
    """The newest preview, or None if an edit has since changed the arguments that it depends on."""
    preview = latest(call, Entrance.PREVIEW) if call.definition.preview else None
    if preview and isinstance(wanted := _arguments(call, Entrance.PREVIEW), dict):
        final = preview.definition.final_arguments(wanted) if preview.has_definition else wanted
        return preview if all(preview.arguments.get(it) == final.get(it) for it in wanted) else None
    return preview


@in_english()
def run_check(call: Call) -> Call | None:
    """Ask the backend whether an unknown write happened. Only a yes settles anything."""
    if call.state != State.UNKNOWN or not call.definition.check:
        return None
    check = _call_companion(call, Entrance.CHECK, actor=SYSTEM, requester=call.requester)
    if proves_done(check, call):
        settle_by_check(call.id, check)
    return check


@in_english()
def look_first(call: Call) -> None:
    """Run a write's check before the write is sent, as a baseline. It is stored as a child call."""
    _call_companion(call, Entrance.CHECK, actor=SYSTEM, requester=call.requester)


def has_an_undo(call: Call) -> bool:
    return call.state == State.SUCCEEDED and call.definition.undo is not None and not call.is_erased


def obstacle_to_undo(call: Call) -> str:
    """Why an undo would be refused, or "". A call settled as done may lack a field for it."""
    arguments = _arguments(call, Entrance.UNDO)
    return why_not_undone_again(call) or (arguments if isinstance(arguments, str) else "")


@in_english()
def undo(
    call: Call,
    *,
    person: Person,
    key: Key | None = None,
    again: bool = False,
    still_stands: bool = False,
) -> Call:
    """Call the undo. Asking twice returns the same call; `again` replaces one that failed.

    `still_stands` means that the person has checked in the backend that a change restored from a
    backup has not been undone since.
    """
    with logging_refusals(call, "undo", actor=person.actor):
        _check_may_review(call, person)
        if not call.definition.undo:
            raise Refused("conflict", _("%s cannot be undone.") % call.skill_name)
    undos = call.children.filter(entrance=Entrance.UNDO).exclude(state=State.REFUSED)
    if again and (redo := _redo_of(undos)):
        return undo(redo, person=person, key=key, again=True, still_stands=still_stands)
    attempt = undos.filter(state=State.FAILED).count() if again else max(undos.count() - 1, 0)
    if call.was_restored and not still_stands and attempt >= undos.count():
        message = _(
            "This was restored from a backup, and may have been undone since. "
            "Look in the backend, then confirm that you have checked."
        )
        with logging_refusals(call, "undo", actor=person.actor):
            raise Refused("conflict", message)
    return _call_companion(
        call, Entrance.UNDO, actor=person.actor, requester=person, key=key, once=f"undo {attempt}"
    )


def _redo_of(undos: QuerySet[Call]) -> Call | None:
    """The call that undid one of these undos, if any. That is the one to undo next, as it may have
    made a new record."""
    redos = Call.objects.filter(parent__in=undos, entrance=Entrance.UNDO, state=State.SUCCEEDED)
    redo: Call | None = redos.select_related("version").first()
    return redo


def undo_for_workflow(call: Call) -> Call:
    """Queue the call's undo for a worker, on behalf of the call's own requester."""
    return _call_companion(
        call, Entrance.UNDO, actor=SYSTEM, requester=call.requester, once="undo 0", is_queued=True
    )


@in_english()
def keep(call: Call, *, person: Person) -> None:
    with logging_refusals(call, "keep", actor=person.actor), transaction.atomic():
        call = locked_call(call.id)
        _check_may_review(call, person)
        if not all(undo.is_settled for undo in undos_touching(call)):
            message = _("An undo of this change has not ended yet, so it cannot be kept.")
            raise Refused("conflict", message)
        if call.review == Review.OPEN:
            call.review = Review.KEPT
            call.save(update_fields=["review"])
            withdraw_notices(call.id)
            call.trail.record("call.kept", actor=person.actor)
        elif call.review != Review.KEPT:
            raise Refused("conflict", _("This call is not waiting to be kept or undone."))


def _check_may_review(call: Call, person: Person) -> None:
    if not may_undo(person, call):
        raise Refused("forbidden", _("Only its requester or one of its reviewers can do this."))
    if call.state != State.SUCCEEDED:
        raise Refused("conflict", _("Only a call that succeeded can be kept or undone."))
    if call.is_erased:
        raise Refused("conflict", _("This call's details were erased."))


def _call_companion(
    call: Call,
    entrance: Entrance,
    *,
    actor: Actor,
    requester: Person | None,
    key: Key | None = None,
    once: str = "",
    is_queued: bool = False,
) -> Call:
    arguments = _arguments(call, entrance)
    unusable = arguments if isinstance(arguments, str) else ""
    companion, names = call.definition.companions[entrance], _names(call)
    proposal = Proposal(
        skill=companion.skill,
        arguments={} if unusable else arguments,
        unusable=unusable,
        actor=actor,
        agent=call.agent,
        entrance=entrance,
        mode=Mode(call.mode),
        key=key,
        requester=requester,
        parent=call,
        mask=call.mask.following(arguments) | derived(call.mask, companion.arguments, names),
        idempotency_key=once,
        is_queued=is_queued,
    )
    return gate.submit(proposal)


def _names(call: Call) -> expressions.Names:
    return {**names_for(call), "args": sent_by(call).arguments, "result": call.data}


def _arguments(call: Call, entrance: Entrance) -> dict[str, object] | str:
    """The companion's arguments, or why they cannot be worked out."""
    templates = call.definition.companions[entrance].arguments
    try:
        names = {**_names(call), "args": arguments_for(templates, call)}
        return dict(expressions.fill(templates, names))
    except expressions.ExpressionError as error:
        return _("The arguments could not be worked out, because %s.") % error
