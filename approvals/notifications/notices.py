"""Putting a notice in the outbox, in the transaction of the change that it tells of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Q

from accounts.models import Person, Role
from approvals.models import Approval, Channel, Notification, Occasion
from approvals.models.notifications import ONLY_FOR_WEBHOOKS
from countersign.sql import Select

_enabled = Select(Channel, "WHERE enabled ORDER BY name")


@dataclass(frozen=True)
class Notice:
    occasion: Occasion
    about: str  # the id of an approval or a call
    summary: str  # already masked
    asked_by: str
    groups: list[str]  # whose work it is; empty for any reviewer's
    requesters: Callable[[], Q]  # selects the people who asked
    personal: bool = False  # for the requesters alone, so never for a shared channel
    deadline: datetime | None = None
    details: dict[str, Any] = field(default_factory=dict)


def announce_approval(approval: Approval, occasion: Occasion) -> None:
    escalates = occasion == Occasion.ESCALATED
    notice = Notice(
        occasion,
        about=approval.id,
        summary=approval.summary,
        asked_by=approval.asked_by,
        groups=[approval.escalation_group] if escalates else approval.groups,
        requesters=lambda: Q(pk__in=approval.requesters.all()),
        personal=approval.by_requester,
        deadline=approval.expires_at,
        details={"topic": approval.topic, "digest": approval.digest},
    )
    announce(notice)


def announce(notice: Notice) -> None:
    """This is on the gate's path: with no channel to carry the notice, it costs one query."""
    assert connection.in_atomic_block, "a change and its notifications commit together"
    channels = [it for it in _enabled() if not it.groups or {*it.groups} & {*notice.groups}]
    if not channels:
        return
    Notification.objects.bulk_create(
        Notification(
            channel=channel,
            recipient=recipient,
            occasion=notice.occasion,
            about=notice.about,
            summary=notice.summary,
            asked_by=notice.asked_by,
            deadline=notice.deadline,
            details={**notice.details, "groups": notice.groups, "personal": notice.personal},
        )
        for channel in channels
        for recipient in _recipients(channel, notice)
    )


def withdraw_notices(about: str) -> None:
    """It has been dealt with, so no person need look. A webhook still hears of every occasion."""
    unsent = Notification.objects.filter(about=about, delivered_at=None)
    unsent.exclude(channel__kind=Channel.Kind.WEBHOOK).delete()


def _recipients(channel: Channel, notice: Notice) -> list[str]:
    """People's ids, or one empty id for the channel's own address."""
    if channel.is_webhook:
        return [""]
    if notice.occasion in ONLY_FOR_WEBHOOKS:
        return []
    if channel.kind == Channel.Kind.SHARED:
        return [] if notice.personal else [""]
    people = Person.objects.filter(_concerned(notice), is_active=True).exclude(email="")
    return list(people.values_list("pk", flat=True).distinct())


def _concerned(notice: Notice) -> Q:
    if notice.personal:
        return notice.requesters()
    in_group = Q(groups__name__in=notice.groups) if notice.groups else Q()
    others = Q() if settings.SOLO else ~notice.requesters()
    return Q(roles__contains=[Role.REVIEWER]) & in_group & others
