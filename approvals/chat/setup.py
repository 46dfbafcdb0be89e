"""Setting a chat app up, changing it and removing it. Its secrets go in and never come out."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import Max

from accounts.encryption import encrypt
from approvals.chat import links
from approvals.chat.models import ChatApp, Service
from approvals.chat.services import Identity
from approvals.models import Channel
from approvals.notifications.channels import remove_channel
from audit.actors import SYSTEM, Actor
from audit.models import Leaf
from countersign.errors import Refused
from countersign.messages import gettext as _

USUAL_ADDRESSES = {Service.SLACK: "https://slack.com", Service.FEISHU: "https://open.feishu.cn"}


def checked_address(text: str) -> str:
    """Secrets are sent there, so it is https, unless it is on this machine."""
    try:
        url = urlsplit(address := text.rstrip("/").lower())
        is_safe = url.scheme == "https" or (url.scheme == "http" and _is_local(url.hostname or ""))
        is_bare = address == f"{url.scheme}://{url.netloc}" and "@" not in address
        is_plain = address.isascii() and address.isprintable() and not {*address} & {*" \\"}
        if is_safe and is_bare and is_plain and url.hostname and url.port != 0:
            return address
    except ValueError:
        pass
    raise Refused(
        "invalid_url", _("Write an https address with no path, such as %s.") % "https://slack.com"
    )


def _is_local(host: str) -> bool:
    return host == "localhost" or str(ip_address(host)) in ("127.0.0.1", "::1")


def is_another_app(stored: ChatApp, address: str, app_id: str) -> bool:
    return (stored.address, stored.app_id) != (address, app_id)


@transaction.atomic
def save_app(
    service: str,
    *,
    address: str,
    app_id: str,
    secret: str = "",
    app_token: str = "",
    enabled: bool = True,
    actor: Actor,
) -> ChatApp:
    """A secret that is left out stays, unless it would then go to another address or app."""
    links.lock_links()
    address = checked_address(address)
    stored = ChatApp.objects.select_related("channel").filter(service=service).first()
    is_new = not stored or is_another_app(stored, address, app_id)
    if is_new and not (secret and (app_token or service != Service.SLACK)):
        raise Refused("invalid", _("For a new app or address, enter its secrets too."))
    app = stored or _new_app(service)
    dropped = _forget_people(app, actor) if stored and is_new else 0
    app.address, app.app_id, app.revision = address, app_id, app.revision + 1
    app.encrypted_secret = encrypt(secret) or app.encrypted_secret
    app.encrypted_app_token = encrypt(app_token) or app.encrypted_app_token
    app.is_connected, app.problem = False, ""
    if is_new:
        app.identity = app.bot_name = ""
    app.save()
    app.channel.enabled = enabled
    app.channel.save(update_fields=["enabled"])
    app.trail.record(
        "channel.saved",
        actor=actor,
        added=not stored,
        enabled=enabled,
        address=address,
        app_id=app_id,
        new_secret=bool(secret or app_token),
        links_dropped=dropped,
    )
    return app


def _new_app(service: str) -> ChatApp:
    channel = Channel(kind=Channel.Kind.CHAT, name=f"{service.title()} app")
    if Channel.objects.filter(name=channel.name).exists():
        channel.name += f" {channel.id}"
    channel.save()
    newest = Leaf.objects.aggregate(it=Max("position", default=-1))["it"]
    return ChatApp(channel=channel, service=service, log_position=newest)


@transaction.atomic
def remove_app(app: ChatApp, *, actor: Actor) -> None:
    links.lock_links()
    _forget_people(app, actor)
    remove_channel(app.channel, actor=actor)


@transaction.atomic
def note_identity(app: ChatApp, found: Identity) -> None:
    """Only Slack can say whose a new token is. Call this before taking clicks or sending."""
    links.lock_links()
    if not (stored := app.unless_changed().first()):
        return
    if stored.identity not in ("", found.key):
        _forget_people(stored, SYSTEM)
    app.unless_changed().update(identity=found.key, bot_name=links.as_a_name(found.bot_name))


def _forget_people(app: ChatApp, actor: Actor) -> int:
    """Another app's ids may be other people's, and it cannot change this one's messages."""
    dropped = links.drop_all_of(app, actor=actor)
    app.copies.all().delete()
    return dropped
