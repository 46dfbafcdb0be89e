"""Whatever receives notifications, all on loopback, and sending what is due."""

from datetime import timedelta
from email import message_from_bytes, policy

from django.db.models import F
from django.utils import timezone
from standardwebhooks import Webhook

from approvals import lifecycle
from approvals.models import Approval, Channel, Notification
from approvals.notifications.channels import save_channel
from approvals.notifications.deliveries import deliver
from audit.actors import OPERATOR
from tests.support.library import REFUND
from tests.support.servers import Backend

POST = "POST /t0ken"


class Receiver(Backend):
    """A chat service or a webhook's receiver, with a channel that leads to it."""

    def __init__(self, kind):
        super().__init__()
        self.on(POST, {})
        url = self.url if kind == "webhook" else self.url.replace("http", "json")
        self.channel = Channel(name=kind, kind=kind)
        self.secret = save_channel(self.channel, url=f"{url}/t0ken", actor=OPERATOR)

    @property
    def titles(self):
        return [it.json["title"].removeprefix("Countersign: ") for it in self.received]

    @property
    def text(self):
        return self.received[-1].json["message"]

    @property
    def verified(self):
        return [Webhook(self.secret).verify(it.raw, it.headers) for it in self.received]

    @property
    def ids(self):
        return [it.headers["webhook-id"] for it in self.received]


class Mailbox:
    def __init__(self):
        self.letters, self.refuses = [], set()

    async def handle_DATA(self, server, session, envelope):
        if self.refuses & set(envelope.rcpt_tos):
            return "451 Try again later"
        letter = message_from_bytes(envelope.content, policy=policy.default)
        self.letters += [(to.partition("@")[0], letter) for to in envelope.rcpt_tos]
        return "250 OK"

    def readers(self, subject=""):
        return sorted(name for name, letter in self.letters if subject in letter["Subject"])


def refund(cast, by="requester", **changes):
    return cast.agent.call("issue_refund", REFUND | changes, on_behalf_of=by).json()


def send():
    for channel in Channel.objects.all():
        deliver(channel.id)


def send_after(**span):
    """Make the outbox that much older, then send."""
    times = ["created_at", "due_at", "delivered_at"]
    Notification.objects.update(**{name: F(name) - timedelta(**span) for name in times})
    send()


def reach(deadline):
    Approval.objects.update(**{deadline: timezone.now()})
    lifecycle.sweep()
    send_after(minutes=2)
