"""Sending for one channel, under a lease. A message goes at least once: first send, then mark."""

import time
from collections.abc import Sequence

from django.db import connection, transaction
from django.db.models import Q
from django.db.models.functions import Now

from accounts.encryption import decrypt
from accounts.models import Person
from approvals.models import Channel, Notification
from approvals.notifications import outbox, services, texts, webhooks
from countersign.errors import Refused
from countersign.ids import new_id
from countersign.leases import holding, take
from countersign.messages import gettext as _
from countersign.messages import in_english

MOST_MESSAGES = 100  # in one task, so that a worker can stop; the sweep starts the next


def deliver(channel_id: str) -> None:
    started = time.monotonic()
    free = Channel.objects.filter(~Q(state=Channel.State.RUNNING) | Q(lease_until__lte=Now()))
    if not (channel := take(free.exclude(kind=Channel.Kind.CHAT), channel_id)):
        return
    with holding(channel, since=started):
        for _message in range(MOST_MESSAGES):
            if not _deliver_next(channel):
                break
    channel.while_held().update(state=Channel.State.IDLE, lease_until=None)


@in_english()
def send_test(channel: Channel, *, person: Person) -> str:
    """Send now, past the outbox. Returns what went wrong, if anything did."""
    if channel.kind == Channel.Kind.EMAIL and not person.email:
        return _("This test goes to your own email address, and you have none. Add it in People.")
    problem = ""
    try:
        if channel.is_webhook:
            _post(channel, webhooks.trial_body(), new_id("msg"))
        else:
            to = person.email if channel.kind == Channel.Kind.EMAIL else ""
            _tell(channel, texts.trial_message(), to)
    except Refused as refusal:
        problem = refusal.message
    Channel.objects.filter(pk=channel.id).update(tried_at=Now(), problem=problem)
    return problem


def _deliver_next(channel: Channel) -> bool:
    """Send one message, and say whether to go on. A failure ends the turn."""
    unchanged = channel.while_held().filter(
        enabled=True, encrypted_url=channel.encrypted_url, encrypted_secret=channel.encrypted_secret
    )
    if not unchanged.exists() or not (batch := outbox.next_batch(channel)):
        return False
    problem = _attempt(channel, batch)
    with transaction.atomic():
        if not channel.while_held().update(tried_at=Now(), problem=problem):
            return False
        if problem:
            outbox.mark_failed(channel, batch, problem)
        else:
            outbox.mark_delivered(batch)
    return not problem


def _attempt(channel: Channel, batch: Sequence[Notification]) -> str:
    first = batch[0]
    try:
        if channel.is_webhook:
            _post(channel, webhooks.body_for(first), first.id)
        else:
            to = Person.objects.get(pk=first.recipient).email if first.recipient else ""
            _tell(channel, texts.message_for(batch), to)
    except Refused as refusal:
        return refusal.message
    return ""


def _post(channel: Channel, body: bytes, message_id: str) -> None:
    secret = decrypt(channel.encrypted_secret)
    webhooks.post(_url_to_send_to(channel), body, message_id=message_id, secret=secret)


def _tell(channel: Channel, message: texts.Message, to: str) -> None:
    services.send(_url_to_send_to(channel), message, to=to)


def _url_to_send_to(channel: Channel) -> str:
    assert not connection.in_atomic_block, "a slow service must not hold a transaction open"
    return decrypt(channel.encrypted_url)
