"""Where a standing approval stands: whether it applies, and how much of its caps is used."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property

from django.db.models import QuerySet, TextChoices
from django.utils import timezone
from django.utils.translation import gettext_lazy, pgettext_lazy

from accounts.models import Person
from accounts.roles import Role
from countersign.jsontext import Number
from countersign.messages import gettext as _
from skills import expressions
from skills.calls.models import LostWork
from skills.calls.policies import policy_for
from skills.calls.totals import uses_of
from skills.catalog.definitions.policy import StandingTerms
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.models import Consent, Skill, StandingApproval, Version
from skills.catalog.models.skills import read_definitions
from skills.catalog.releases.standing import Given, given_for_each, may_revoke
from skills.catalog.snapshot import Snapshot, current_snapshot
from skills.catalog.teams import is_open_to
from skills.policy.totals import Meter, Share, Use

NEAR_A_CAP = Decimal("0.8")
NOTICE = timedelta(days=7)  # of its last day
READERS = (Role.AUTHOR, Role.ADMIN, Role.AUDITOR)  # and reviewers; `may_see` says of which


class State(TextChoices):
    IN_FORCE = "in_force", gettext_lazy("In force")
    USED_UP = "used_up", gettext_lazy("At its cap")
    NOT_COUNTED = "not_counted", gettext_lazy("Use unknown")
    SUSPENDED = "suspended", gettext_lazy("Suspended")
    GIVER_NOT_ELIGIBLE = "giver_not_eligible", gettext_lazy("Lapsed")
    ENDED = "ended", pgettext_lazy("standing approval", "Ended")
    NOT_LIVE = "not_live", gettext_lazy("Not in the live version")
    REVOKED = "revoked", pgettext_lazy("standing approval", "Revoked")


@dataclass(frozen=True)
class Status:
    row: StandingApproval  # its skill is the snapshot's
    version: Version  # the live one if that has it, or else the latest that does
    given: Given
    use: Use
    is_suspended: bool
    hides_its_sum: bool  # it adds up a sensitive field

    @property
    def terms(self) -> StandingTerms:
        return self.version.definition.standing[self.row.name]

    @cached_property
    def state(self) -> State:
        cap = self.terms.sum
        applies = {
            State.REVOKED: self.given.is_revoked,
            State.NOT_LIVE: self.version != self.row.skill.live,
            State.ENDED: _today() > self.terms.last_day,
            State.GIVER_NOT_ELIGIBLE: self.given.no_longer_eligible,
            State.SUSPENDED: self.is_suspended,
            State.NOT_COUNTED: self.use.uncounted,
            State.USED_UP: self.use.calls >= self.terms.calls
            or (cap and self.use.amount >= cap.at_most),
        }
        return next((state for state, holds in applies.items() if holds), State.IN_FORCE)

    @property
    def has_lapsed(self) -> bool:
        """Whether it covers nothing, for any reason but a full cap."""
        return self.state not in (State.IN_FORCE, State.USED_UP)

    @property
    def is_near_a_cap(self) -> bool:
        """The calls are rounded down, so that a cap of 3 warns at 2."""
        calls, cap = max(int(self.terms.calls * NEAR_A_CAP), 1), self.terms.sum
        is_near = self.use.calls >= calls or (cap and self.use.amount >= cap.at_most * NEAR_A_CAP)
        return bool(is_near) and not self.has_lapsed

    @property
    def ends_soon(self) -> bool:
        return self.terms.last_day - _today() <= NOTICE and not self.has_lapsed

    @property
    def is_only_on_trial(self) -> bool:
        return self.state == State.NOT_LIVE and self.version == self.row.skill.candidate

    @property
    def amount(self) -> Number | None:
        """Its use of its `sum`, if it has one that may be shown."""
        return self.use.amount if self.terms.sum and not self.hides_its_sum else None

    @property
    def suspended_until(self) -> datetime:
        window = max(meter.per for meter in _meters(self.version, self.row.name))
        return LostWork.objects.latest("noticed_at").noticed_at + window

    @property
    def reason(self) -> str:
        """Why it is in its state."""
        if self.is_only_on_trial:
            return _("Only the version on trial has it.")
        return {
            State.IN_FORCE: _("Calls that meet its terms are sent without asking anyone."),
            State.USED_UP: _("It has reached a cap."),
            State.NOT_COUNTED: _("Some of its recent calls could not be counted toward its caps."),
            State.SUSPENDED: _("A backup was restored, so some of its use may have been lost."),
            State.GIVER_NOT_ELIGIBLE: _("%s gave it, and can no longer review this skill.")
            % ", ".join(self.given.no_longer_eligible),
            State.ENDED: _("Its last day was %s.") % self.terms.until,
            State.NOT_LIVE: _("The live version no longer has it."),
            State.REVOKED: _("%s revoked it.") % self.row.revoked_by,
        }[self.state]

    @property
    def warnings(self) -> dict[str, str]:
        """How it is running out, by a code."""
        warnings = {}
        if self.state == State.IN_FORCE and self.is_near_a_cap:
            warnings["near_cap"] = _("It is near a cap.")
        if self.ends_soon:
            warnings["ends_soon"] = _("Its last day is %s.") % self.terms.until
        return warnings


def may_see(person: Person, skill: Skill) -> bool:
    """Agents and requesters may not: its terms would tell them what nobody looks at."""
    return person.has_role(Role.AUDITOR) or may_renew(person, skill) or may_revoke(person, skill)


def may_renew(person: Person, skill: Skill) -> bool:
    return person.has_role(Role.AUTHOR) and is_open_to(person, skill.team)


def visible_to(person: Person) -> list[Status]:
    if not person.has_role(Role.REVIEWER, *READERS):
        return []
    statuses = statuses_of(StandingApproval.objects.all())
    return [it for it in statuses if may_see(person, it.row.skill)]


def status_of(row: StandingApproval) -> Status:
    [status] = statuses_of(StandingApproval.objects.filter(pk=row.pk))
    return status


def statuses_of(rows: QuerySet[StandingApproval]) -> list[Status]:
    """By skill and name. More of them take no more queries."""
    consents = Consent.objects.filter(standing__in=rows).select_related("standing")
    if not (oldest_first := list(consents.order_by("version__published_at"))):
        return []
    snapshot = current_snapshot()
    versions = _versions_with_terms(oldest_first, snapshot)
    read_definitions([*versions.values(), *filter(None, (it.skill.live for it in versions))])
    given = given_for_each(
        {version.id: row.skill.in_force.reviewers for row, version in versions.items()}
    )
    meters = {row: _meters(version, row.name) for row, version in versions.items()}
    uses = uses_of((meter, Share("", 0)) for its in meters.values() for meter in its)
    statuses = (
        Status(
            row,
            version,
            given[version.id][row.name],
            use=uses[meters[row][0].key],
            is_suspended=any(uses[meter.key].is_incomplete for meter in meters[row]),
            hides_its_sum=_adds_up_a_secret(meters[row][0], row.skill, snapshot),
        )
        for row, version in versions.items()
    )
    return sorted(statuses, key=lambda it: (it.row.skill.name, it.row.name))


def _versions_with_terms(
    oldest_first: Iterable[Consent], snapshot: Snapshot
) -> dict[StandingApproval, Version]:
    versions: dict[StandingApproval, Version] = {}
    for consent in oldest_first:
        row = consent.standing
        row.skill = snapshot.rows[row.skill_id]
        if row not in versions or versions[row] != row.skill.live:
            versions[row] = snapshot.versions[consent.version_id]
    return versions


def _meters(version: Version, name: str) -> list[Meter]:
    """Its own, and then its skill's totals."""
    policy = policy_for(version, version)
    return [policy.caps[name], *policy.totals.values()]


def _adds_up_a_secret(meter: Meter, skill: Skill, snapshot: Snapshot) -> bool:
    if not meter.sum:
        return False
    reads = (name_and_pin(fact.skill)[0] for fact in meter.facts.values())
    sensitive = snapshot.sensitive_in([skill.name, *reads])
    paths = expressions.paths_read(expressions.tree_of(meter.sum))
    return any(name in sensitive for path in paths for name in path[1:])


def _today() -> date:
    return timezone.localdate(timezone=timezone.get_default_timezone())
