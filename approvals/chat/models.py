"""The tables of chat apps, of people's linked accounts, and of the cards sent to them."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Person
from approvals.models import Approval, Channel
from audit.log import Trail
from countersign.ids import public_id
from countersign.wording import Worded


class Service(models.TextChoices):
    SLACK = "slack", _("Slack")
    FEISHU = "feishu", _("Feishu")


class ChatApp(Worded):
    """Our app in one service. Its channel has its outbox, and the lease of whoever serves it."""

    WORDED = ("problem",)

    channel = models.OneToOneField(
        Channel, models.CASCADE, primary_key=True, related_name="chat_app"
    )
    service = models.TextField(choices=Service.choices, unique=True)
    address = models.TextField()
    app_id = models.TextField()
    encrypted_secret = models.TextField()  # Slack's bot token, or Feishu's app secret
    encrypted_app_token = models.TextField(blank=True)  # opens Slack's socket
    revision = models.PositiveIntegerField(default=0)  # tells its process to start afresh

    # What its process has found.
    identity = models.TextField(blank=True)  # whose bot the secret belongs to
    bot_name = models.TextField(blank=True)
    is_connected = models.BooleanField(default=False)
    problem = models.TextField(blank=True)  # with connecting; the channel has that with sending
    log_position = models.BigIntegerField(default=-1)  # up to which the copies follow the log

    def __str__(self) -> str:
        return str(self.get_service_display())

    @property
    def is_served(self) -> bool:
        until = self.channel.lease_until
        return bool(until and until > timezone.now())

    @property
    def is_ready(self) -> bool:
        return self.channel.enabled and self.is_served and self.is_connected

    @property
    def trail(self) -> Trail:
        trail = self.channel.trail
        return Trail(trail.subjects, {**trail.labels, "service": self.service})

    def unless_changed(self) -> "models.QuerySet[ChatApp]":
        """This row, or nothing once an administrator has saved or removed it."""
        return ChatApp.objects.filter(pk=self.pk, revision=self.revision)


class Account(models.Model):
    """A person, and an account in a chat service."""

    app = models.ForeignKey(ChatApp, models.CASCADE, related_name="+")
    account = models.TextField(blank=True)  # the service's id for it
    account_name = models.TextField(blank=True)
    language = models.TextField()
    had_second_factor = models.BooleanField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Link(Account):
    id = public_id("link")
    person = models.ForeignKey(Person, models.PROTECT, related_name="chat_links")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["app", "person"], name="one_link_for_each_person"),
            # Or one human could cast two people's votes.
            models.UniqueConstraint(fields=["app", "account"], name="one_link_for_each_account"),
        ]

    def __str__(self) -> str:
        return self.account_name or self.account


class Attempt(Account):
    """A link in the making. It has an account once somebody has sent its code to the bot."""

    id = public_id("attempt")
    person = models.ForeignKey(Person, models.PROTECT, related_name="+")
    wrong_numbers = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return self.account_name or self.account


class Copy(models.Model):
    """One message that shows an approval to one person. The row goes once it shows nothing."""

    id = public_id("copy")
    app = models.ForeignKey(ChatApp, models.CASCADE, related_name="copies")
    # No constraint: ending a link must not wait for a card on its way, nor fail because of one.
    link = models.ForeignKey(Link, models.DO_NOTHING, db_constraint=False, related_name="+")
    approval = models.ForeignKey(Approval, models.PROTECT, related_name="+")
    message = models.TextField()  # the service's id for it
    occasion = models.TextField()
    on_behalf_of = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    shown = models.TextField(blank=True)  # a hash of what the message holds
    logged = models.TextField(blank=True)  # the basis of the last card that was logged as viewed
    digest = models.TextField(blank=True)  # the approval's, when facts were last fetched for it
    # Of its content, by the service. After one it shows only the summary, and after two nothing.
    refusals = models.PositiveSmallIntegerField(default=0)

    due_at = models.DateTimeField(db_index=True)  # when to draw it again
    failures = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.id
