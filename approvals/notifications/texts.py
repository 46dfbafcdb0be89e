"""What a notification says to people."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from approvals.models import Notification
from countersign.messages import as_the_instance, retold

# These sizes keep a message in Chinese within WeCom's 2,048 bytes.
MOST_LISTED = 5
LONGEST_LISTED = 70
LONGEST_SUMMARY = 300
LONGEST_NAME = 60

# What makes a mention, a link or emphasis in some service. Each has its own way of escaping, or
# none, but all of them show the full-width twin of a sign as it is.
ACTIVE_SIGNS = re.compile(r"[<>@\[\]*`~]|:(?=//)|\b_|_\b")
TO_FULL_WIDTH = ord("＠") - ord("@")


@dataclass(frozen=True)
class Message:
    title: str  # becomes a header, so it holds only our own words
    body: str


@as_the_instance()
def message_for(notifications: Sequence[Notification]) -> Message:
    return _single(notifications[0]) if len(notifications) == 1 else _grouped(notifications)


@as_the_instance()
def trial_message() -> Message:
    return Message(_("Countersign: test"), _("This channel works. There is nothing to do."))


def link_to(notification: Notification) -> str:
    return settings.PUBLIC_URL + reverse(notification.about_kind, args=[notification.about])


def _single(notification: Notification) -> Message:
    lines = [_inert(retold(notification.summary), LONGEST_SUMMARY)]
    if notification.asked_by:
        lines.append(_("Asked by: %s") % _inert(notification.asked_by, LONGEST_NAME))
    lines += _on_behalf([notification])
    if notification.deadline:
        deadline = timezone.localtime(notification.deadline)
        lines.append(_("Deadline: %s") % f"{deadline:%Y-%m-%d %H:%M %Z}")
    lines.append(link_to(notification))
    return Message(_("Countersign: %s") % notification.get_occasion_display(), "\n".join(lines))


def _grouped(notifications: Sequence[Notification]) -> Message:
    lines = [
        f"{it.get_occasion_display()}: {_listed(it)}\n{link_to(it)}"
        for it in notifications[:MOST_LISTED]
    ]
    if unlisted := notifications[MOST_LISTED:]:
        lines.append(_("…and %d more.") % len(unlisted))
    lines += _on_behalf(notifications)
    only_approvals = all(it.about_kind == "approval" for it in notifications)
    page = reverse("approvals" if only_approvals else "admin:index")
    lines.append(_("See them all: %s") % (settings.PUBLIC_URL + page))
    return Message(_("Countersign: %d things need a look") % len(notifications), "\n".join(lines))


def _on_behalf(notifications: Sequence[Notification]) -> list[str]:
    away = sorted({name for it in notifications for name in it.details.get("on_behalf_of", ())})
    return [_("On behalf of %s (away)") % _inert(", ".join(away), LONGEST_NAME)] if away else []


def _listed(notification: Notification) -> str:
    return _inert(retold(notification.summary), LONGEST_LISTED)


def _inert(text: str, longest: int) -> str:
    """Someone else's words, on one line, with nothing that a chat service would act on."""
    line = Truncator(" ".join(text.split())).chars(longest)
    return ACTIVE_SIGNS.sub(lambda sign: chr(ord(sign[0]) + TO_FULL_WIDTH), line)
