"""Adding, changing and removing channels. Their URLs and secrets go in and never come out."""

from django.db import transaction

from accounts.encryption import encrypt
from approvals.models import Channel
from approvals.notifications import services, webhooks
from audit.actors import Actor
from countersign.errors import Refused
from countersign.messages import gettext as _


def check_url(kind: str, url: str) -> None:
    if len(url.split()) != 1 or not url.isprintable():
        raise Refused("invalid_url", _("Enter one URL, with no spaces. Write a space as %20."))
    if kind == Channel.Kind.WEBHOOK:
        webhooks.check_url(url)
    else:
        services.check_url(url, email=kind == Channel.Kind.EMAIL)


@transaction.atomic
def save_channel(
    channel: Channel, *, url: str = "", replace_secret: bool = False, actor: Actor
) -> str:
    """Without a URL, the stored one stays. Returns the signing secret if a new one was made."""
    added = channel._state.adding
    # A worker may be writing the other columns.
    columns, secret = ["name", "groups", "enabled"], ""
    if url or added:
        check_url(channel.kind, url)
        channel.encrypted_url = encrypt(url)
        columns.append("encrypted_url")
    if channel.is_webhook and (added or replace_secret):
        secret = webhooks.new_secret()
        channel.encrypted_secret = encrypt(secret)
        columns.append("encrypted_secret")
    channel.save(update_fields=None if added else columns)
    channel.trail.record(
        "channel.saved",
        actor=actor,
        added=added,
        groups=channel.groups,
        enabled=channel.enabled,
        new_url=bool(url),
        new_signature=bool(secret),
    )
    return secret


@transaction.atomic
def remove_channel(channel: Channel, *, actor: Actor) -> None:
    # The channel before its outbox, which is the order in which a worker locks them.
    if Channel.objects.select_for_update().filter(pk=channel.id).exists():
        unsent = channel.outbox.filter(delivered_at=None).count()
        channel.trail.record("channel.removed", actor=actor, unsent=unsent)
        channel.delete()
