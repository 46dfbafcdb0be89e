"""Sending cards from the outbox, and keeping every copy true to its approval.

A message is first posted with nothing private in it, and drawn only once its id is stored. So
whatever is lost on the way, no card is left that an erasure could not reach.
"""

from dataclasses import asdict
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Max, Q
from django.db.models.functions import Now
from django.utils import timezone, translation
from django.utils.crypto import salted_hmac

from approvals.chat import cards
from approvals.chat.models import ChatApp, Copy, Link
from approvals.chat.services import Bot, Message, unreachable
from approvals.eligibility import visible_to
from approvals.handlers import handler_of, trail_of
from approvals.models import ASKS_FOR_A_DECISION, Approval, Channel, Notification, Occasion, Vote
from approvals.notifications import outbox
from audit.actors import SYSTEM
from audit.log import Trail
from audit.models import Erasure, Event, Leaf
from countersign import jsontext
from countersign.errors import Refused, TooSoon
from countersign.messages import in_english
from countersign.pools import aside

# Feishu lets a message be changed for 14 days. After that, an erasure could not clear it.
KEPT_FOR = timedelta(days=13)
MOST_FAILURES = 100  # about a day of retries
MOST_EVENTS = 5000  # read from the log at a time


def post_next(app: ChatApp, bot: Bot) -> bool:
    """Post all that waits for one person, and say whether there was any. Raises TooSoon."""
    batch = outbox.next_batch(app.channel)
    for done, notification in enumerate(batch):
        try:
            if _repeats(notification, batch[:done]):
                outbox.mark_delivered([notification])
            else:
                _post(app, bot, notification)
        except TooSoon:
            raise
        except Refused as refusal:
            note_attempt(app, refusal.message)
            outbox.mark_failed(app.channel, batch[done:], refusal.message)
            break
        except Exception:
            # It may have been posted, so trying again at once could flood its reader.
            outbox.mark_failed(app.channel, [notification], unreachable().message)
            raise
    return bool(batch)


def _repeats(notification: Notification, posted: list[Notification]) -> bool:
    """One absence can leave a whole queue short of reviewers, and each message would read alike."""
    return notification.occasion == Occasion.SHORTFALL and any(
        (it.occasion, it.summary) == (notification.occasion, notification.summary) for it in posted
    )


def _post(app: ChatApp, bot: Bot, notification: Notification) -> None:
    link = Link.objects.filter(app=app, person=notification.recipient).first()
    # The copies themselves tell of an expiry.
    if not link or notification.occasion == Occasion.EXPIRED:
        outbox.mark_delivered([notification])
        return
    with translation.override(link.language):
        message = cards.announcement(notification)
    with aside():
        posted = bot.post(link.account, message, once=notification.id)
    note_attempt(app)
    with transaction.atomic():
        outbox.mark_delivered([notification])
        if notification.occasion in ASKS_FOR_A_DECISION and _is_still(app):
            Copy.objects.create(
                app=app,
                link=link,
                approval_id=notification.about,
                message=posted,
                occasion=notification.occasion,
                on_behalf_of=", ".join(notification.details.get("on_behalf_of", ())),
                due_at=Now(),
            )


def _is_still(app: ChatApp) -> bool:
    return ChatApp.objects.filter(pk=app.pk, address=app.address, app_id=app.app_id).exists()


def note_attempt(app: ChatApp, problem: str = "") -> None:
    Channel.objects.filter(pk=app.pk).update(tried_at=Now(), problem=problem)


def follow_log(app: ChatApp) -> None:
    """Whatever changes a card is an event about its approval, a voter or its reader, so the copies
    follow the sealed log, and nothing on the gate's path needs to know of them."""
    reached = app.log_position
    end = Leaf.objects.aggregate(it=Max("position", default=-1))["it"]
    if (end := min(end, reached + MOST_EVENTS)) <= reached:
        return
    events = Event.objects.filter(leaf__position__gt=reached, leaf__position__lte=end)
    matter = Q(header__contains='"approval":') | Q(type="person.changed")
    subjects = [it.subjects for it in events.filter(matter)]
    approvals = {it["approval"] for it in subjects if "approval" in it}
    people = {it["person"] for it in subjects if "approval" not in it and "person" in it}
    votes = Vote.objects.filter(person__in=people, approval__state=Approval.State.PENDING)
    approvals |= set(votes.values_list("approval", flat=True))  # which may no longer count
    theirs = Link.objects.filter(person__in=people)
    with transaction.atomic():
        app.copies.filter(Q(approval__in=approvals) | Q(link__in=theirs)).update(due_at=Now())
        ChatApp.objects.filter(pk=app.pk).update(log_position=end)
    app.log_position = end


def redraw_after(erasure: Erasure) -> int:
    """Every eraser has a turn in an erasure's last batch, so the copies are drawn from what is
    left. Anyone's card may quote an erased person, or list one of their calls."""
    if erasure.person_id:
        Copy.objects.update(due_at=Now(), on_behalf_of="")
    else:
        could_quote = Q(approval__created_at__lt=erasure.before) | Q(approval__state="pending")
        Copy.objects.filter(could_quote).update(due_at=Now())
    return 0


def due_approvals(app: ChatApp, most: int) -> list[str]:
    """Newest first, so that clearing old copies never holds a new card up."""
    due = app.copies.filter(due_at__lte=Now()).values("approval").annotate(newest=Max("created_at"))
    return [it["approval"] for it in due.order_by("-newest")[:most]]


def draw_all(app: ChatApp, bot: Bot, approval_id: str) -> None:
    """Draw the copies of one approval that are due. Raises TooSoon."""
    for copy in app.copies.filter(approval=approval_id, due_at__lte=Now()).order_by("-created_at"):
        try:
            _draw(app, bot, copy)
        except TooSoon:
            raise
        except Refused as refusal:
            note_attempt(app, refusal.message)
            _fail(app, copy, refusal)


def postpone(app: ChatApp, approval_id: str) -> None:
    """After a fault of our own, which would otherwise be met again at once."""
    due = app.copies.filter(approval=approval_id, due_at__lte=Now())
    due.update(due_at=Now() + timedelta(minutes=1))


def _draw(app: ChatApp, bot: Bot, copy: Copy) -> None:
    link = Link.objects.select_related("person").filter(pk=copy.link_id).first()
    approval, ends_at = Approval.objects.get(pk=copy.approval_id), copy.created_at + KEPT_FOR
    is_theirs = link and visible_to(link.person).filter(pk=approval.pk).exists()
    with translation.override(link.language if link else settings.INSTANCE_LANGUAGE):
        if link and is_theirs and timezone.now() < ends_at and copy.refusals < 2:
            _show(app, bot, copy, _logged(_view_of(copy, link, approval)))
            _rest(copy, until=ends_at, failures=0)
        else:
            _show(app, bot, copy, cards.cleared(approval))
            copy.delete()


def _view_of(copy: Copy, link: Link, approval: Approval) -> cards.View:
    """Facts are fetched once for each thing that is asked, and again on a click."""
    view = cards.View(copy, link, approval)
    if copy.digest == approval.digest or not view.can_decide:
        return view
    with in_english():
        handler_of(approval).refresh_facts(approval)
    Copy.objects.filter(pk=copy.pk).update(digest=approval.digest)
    return cards.View(copy, link, Approval.objects.get(pk=approval.pk))


def _logged(view: cards.View) -> Message:
    """A card is in the log before it is in the chat, so no vote rests on one that is not."""
    message = view.message()
    if view.can_decide and view.copy.logged != view.basis:
        with transaction.atomic(), in_english():
            trail_of(view.approval).record(
                "approval.viewed",
                actor=view.link.person.actor,
                digest=view.approval.digest,
                card=view.card.for_the_log(),
                service=view.link.app.service,
            )
            Copy.objects.filter(pk=view.copy.pk).update(logged=view.basis)
    return message


def _show(app: ChatApp, bot: Bot, copy: Copy, message: Message) -> None:
    shown = salted_hmac(
        "chat copy", jsontext.dumps(asdict(message)), algorithm="sha256"
    ).hexdigest()
    if shown == copy.shown:
        return
    row = Copy.objects.filter(pk=copy.pk)
    row.update(shown="")  # if the answer is lost, nobody knows what the message holds
    with aside():
        bot.update(copy.message, message)
    row.update(shown=shown)
    note_attempt(app)


def _rest(copy: Copy, *, until: datetime, failures: int) -> None:
    """If it fell due again meanwhile, it stays due."""
    Copy.objects.filter(pk=copy.pk, due_at=copy.due_at).update(due_at=until, failures=failures)


@transaction.atomic
def _fail(app: ChatApp, copy: Copy, refusal: Refused) -> None:
    if refusal.code == "unshowable" and copy.refusals < 2:
        Copy.objects.filter(pk=copy.pk).update(refusals=copy.refusals + 1)
    elif refusal.code == "gone" or copy.failures >= MOST_FAILURES:
        subjects = {**app.trail.subjects, "approval": copy.approval_id}
        Trail(subjects, app.trail.labels).record(
            "notification.abandoned", actor=SYSTEM, occasion=copy.occasion, problem=refusal.message
        )
        copy.delete()
    else:
        failures = copy.failures + 1
        _rest(copy, until=timezone.now() + outbox.retry_after(failures), failures=failures)
