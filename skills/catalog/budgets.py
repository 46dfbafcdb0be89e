"""Agents' budgets: counting tokens as they are spent, refusing more, and telling administrators.

A budget's period rolls: what counts is what was spent within the last `per`.
"""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.models import Person
from accounts.roles import Role
from approvals.models import Occasion
from approvals.notifications.outbox import Notice, Recipient, announce
from audit.actors import SYSTEM
from countersign.errors import TooSoon
from countersign.messages import gettext as _
from countersign.messages import joined
from countersign.sql import execute
from skills.catalog.conditions.sentences import window
from skills.catalog.definitions.parts import span
from skills.catalog.definitions.setup import Budget
from skills.catalog.models import Agent, TokenTotal, TokenUse

RUNNING_OUT_AT = 80  # percent
QUIET = timedelta(hours=1)  # the least between two notices of a kind, however short the period

# The clock is read once the total's row is locked, so an agent's times rise with its totals.
# The commit does not wait for the disk: that of the reply itself, which follows, does so for both.
CHARGE = """
    WITH sum AS (
        INSERT INTO catalog_tokentotal AS it (agent_id, total) VALUES ($1, $2)
        ON CONFLICT (agent_id) DO UPDATE SET total = it.total + $2 RETURNING total
    )
    INSERT INTO catalog_tokenuse (agent_id, total, tokens, "by", work_id, created_at)
    SELECT $1, total, $2, $3, $4, clock_timestamp() FROM sum
    RETURNING set_config('synchronous_commit', 'off', true)
"""
# The total, the total before the period, and the time of the last use that must leave the period.
USAGE = """
    SELECT it.total, (
        SELECT total FROM catalog_tokenuse
        WHERE agent_id = $1 AND created_at <= statement_timestamp() - $2::interval
        ORDER BY created_at DESC, total DESC LIMIT 1
    ), (
        SELECT created_at FROM catalog_tokenuse
        WHERE agent_id = $1 AND total > it.total - $3 ORDER BY total LIMIT 1
    )
    FROM catalog_tokentotal it WHERE agent_id = $1
"""


@dataclass(frozen=True)
class Usage:
    """How much of its budget an agent has used."""

    agent: Agent
    budget: Budget
    used: int = 0
    frees_at: datetime | None = None  # if it is used up

    @property
    def percent(self) -> int:
        return 100 * self.used // self.budget.tokens

    @property
    def is_running_out(self) -> bool:
        return self.percent >= RUNNING_OUT_AT

    @property
    def period(self) -> str:
        return window(self.budget.per)

    @property
    def frees_by(self) -> datetime | None:
        """Rounded up to the minute, so that whoever waits until then is not too early."""
        if not self.frees_at:
            return None
        return self.frees_at.replace(second=0, microsecond=0) + timedelta(minutes=1)

    @property
    def sentence(self) -> str:
        words = {
            "agent": self.agent.name,
            "used": f"{self.used:,}",
            "tokens": f"{self.budget.tokens:,}",
            "period": self.period,
        }
        said = _(
            "The agent %(agent)s has used %(used)s tokens in %(period)s, "
            "and its budget is %(tokens)s."
        )
        if not self.frees_by:
            return said % words
        at = timezone.localtime(self.frees_by, timezone.get_default_timezone())
        then = _("It can ask a model again from %s, or once an administrator raises the budget.")
        return joined(said % words, then % f"{at:%Y-%m-%d %H:%M %Z}")


def usage_of(agent: Agent | None) -> Usage | None:
    """None if it has no budget. Three look-ups in an index, however much it has spent."""
    if not (agent and (budget := agent.definition.budget)):
        return None
    per = span(budget.per)
    for total, before, must_leave in execute(USAGE, agent.id, per, budget.tokens):
        used = total - (before or 0)
        return Usage(agent, budget, used, must_leave + per if used >= budget.tokens else None)
    return Usage(agent, budget)


def refuse_if_used_up(usage: Usage | None) -> None:
    if usage and usage.frees_at:
        seconds = math.ceil((usage.frees_at - timezone.now()).total_seconds())
        raise TooSoon("rate_limited", usage.sentence, seconds=max(seconds, 1))


@dataclass(frozen=True)
class AgentPayer:
    """With no agent, as in a try or an evaluation, tokens are counted but meet no budget.

    Use it outside any transaction, so that what was spent stays counted whatever follows.
    """

    agent: Agent | None
    by: TokenUse.By
    work_id: str

    def check(self) -> None:
        usage = usage_of(self.agent)
        if usage and usage.frees_at:
            _tell(usage)  # a lowered budget is used up with no charge
        refuse_if_used_up(usage)

    def charge(self, tokens: int) -> None:
        execute(CHARGE, self.agent.id if self.agent else "", tokens, self.by.value, self.work_id)
        if (usage := usage_of(self.agent)) and usage.is_running_out:
            _tell(usage)


@transaction.atomic
def _tell(usage: Usage) -> None:
    """Each notice goes once in a period, and anew for a budget that was changed."""
    agent, budget, now = usage.agent, usage.budget, timezone.now()
    row = TokenTotal.objects.select_for_update(no_key=True).get(pk=agent.id)
    if row.told_about != (about := f"{budget.tokens}/{budget.per}"):
        row.told_about, row.told_running_out_at, row.told_used_up_at = about, None, None
    last = row.told_used_up_at if usage.frees_at else row.told_running_out_at
    if last and now - last < max(span(budget.per), QUIET):
        return
    row.told_running_out_at = now
    row.told_used_up_at = now if usage.frees_at else row.told_used_up_at
    row.save()

    occasion = Occasion.BUDGET_USED_UP if usage.frees_at else Occasion.BUDGET_RUNNING_OUT
    figures = {"used": usage.used, "tokens": budget.tokens, "per": budget.per}
    agent.trail.record(occasion.value, actor=SYSTEM, message=usage.sentence, tokens=usage.used)
    administrators = Person.objects.filter(roles__contains=[Role.ADMIN])
    notice = Notice(
        occasion,
        about=agent.id,
        summary=usage.sentence,
        asked_by="",
        groups=[],
        requesters=lambda: Q(pk__in=[]),
        details={"topic": agent.name, "budget": figures},
        to=[Recipient(it) for it in administrators],
    )
    announce(notice)
