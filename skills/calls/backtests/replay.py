"""Judging a skill's past calls by another policy, with the gate's own functions.

Each call is judged as it was proposed, oldest first, against the totals and caps that the draft
would have kept. Nothing is sent, and no backend is read.

Not all that decided a call is kept: lists and groups are today's, and a queued call is judged again
on fresh facts. So a difference is reported only if the call's own version, replayed in the same way
against the totals that there really were, gives what really happened.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum, auto
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from audit.erasure import events_about
from audit.masking import Mask
from countersign import jsontext
from countersign.errors import Refused
from skills import expressions
from skills.calls.backtests import probes
from skills.calls.backtests.standing import StandingHistory
from skills.calls.backtests.windows import Windows
from skills.calls.history import BATCH, PastCall, past_calls
from skills.calls.models import LOOKUPS, UNSETTLED, Call, LostWork, Mode, State
from skills.calls.origins import Values, origins_of
from skills.calls.policies import policy_for
from skills.calls.totals import failed_part_done, share_if_any
from skills.catalog.definitions.contracts import with_defaults
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Skill, Version
from skills.catalog.releases.numbers import bare
from skills.catalog.snapshot import current_snapshot
from skills.catalog.workflows.members import Members
from skills.expressions.times import timestamp
from skills.policy.facts import UNAVAILABLE, Facts, Reply, gather
from skills.policy.rulings import (
    Grounds,
    Policy,
    asks_people,
    cover_for,
    policy_of,
    rule_on,
)
from skills.policy.totals import Meter, Share, Use, share_of

BY_POLICY = ("rule_violated", UNAVAILABLE)  # any other refusal comes before the policy is asked
NOT_READ = Reply("", None, Mask(), problem="not read")
A_CALL = Share("", 0)


class Fate(StrEnum):
    REFUSED = auto()
    ASKED = auto()  # put to people, whatever followed
    STANDING = auto()
    RAN = auto()


class Doubt(StrEnum):
    """Why a call is undecidable."""

    FACT = auto()  # it was not read, or was unavailable
    ERASED = auto()
    SENSITIVE = auto()
    ORIGINS = auto()  # they were not looked for
    NOT_KEPT = auto()  # its own version, replayed, does not give what happened


class Verdict(NamedTuple):
    fate: Fate
    cause: str = ""  # such as rule:0, parameters or standing:small


ASKED, RAN = Verdict(Fate.ASKED, "asked"), Verdict(Fate.RAN, "ran")


class Finding(NamedTuple):
    call_id: str
    before: Fate
    after: Verdict | Doubt
    objection: str  # "rejected" or "edited", if a person did that
    had_another_policy: bool  # than the live version's
    is_uncounted: bool  # a total of the draft's had to leave it out


def pinned(draft: SkillDefinition) -> SkillDefinition:
    """As publishing would store it. A fact's reads are found by its pinned skill."""
    return Members().pinned(draft)


def what_decides(skill: SkillDefinition) -> str:
    """The same for two definitions that would give every call the same fate."""
    terms = skill.approval
    return jsontext.canonical(
        [
            [bare(skill.parameters), skill.risk == "high", asks_people(skill, 1), terms.by],
            [[name, it.as_data()] for name, it in (*skill.facts.items(), *skill.totals.items())],
            [it.require for it in skill.rules],
            [terms.quorum, *(it.as_data() for it in terms.tiers)],
            [it.as_data() | {"spot_check": 0} for it in terms.standing],
        ]
    )


def calls_to_judge(skill: Skill) -> QuerySet[Call]:
    return _reached_the_policy(skill).exclude(entrance__in=LOOKUPS)


def _reached_the_policy(skill: Skill) -> QuerySet[Call]:
    calls: QuerySet[Call] = Call.objects.filter(skill=skill.id, mode=Mode.LIVE)
    return calls.filter(~Q(state=State.REFUSED) | Q(code__in=BY_POLICY))


@dataclass(frozen=True)
class _Comparison:
    """What is worked out once for all the calls of one version."""

    own: Policy
    draft: Policy  # in this version's parameter names
    real_meters: list[Meter]  # the gate counts a call on every version's
    sensitive: frozenset[str]
    is_as_live: bool

    @cached_property
    def is_same(self) -> bool:
        return what_decides(self.own.skill) == what_decides(self.draft.skill)

    @cached_property
    def has_new_parameters(self) -> bool:
        return bare(self.own.skill.parameters) != bare(self.draft.skill.parameters)

    @cached_property
    def reads_the_same_facts(self) -> bool:
        own, draft = self.own.skill.facts, self.draft.skill.facts
        return [*own.items()] == [*draft.items()] and not self.has_new_parameters

    @cached_property
    def reads_now(self) -> bool:
        return any("now" in it for one in (self.own, self.draft) for it in one.names_read.values())

    @cached_property
    def has_new_facts(self) -> bool:
        return probes.has_new_facts(self.draft.skill, self.own.skill)

    @cached_property
    def newly_read(self) -> set[expressions.ReadPath]:
        return probes.newly_read(self.draft.skill, self.own.skill)


@dataclass
class _Proposed:
    """A call as one policy reads it."""

    policy: Policy
    names: dict[str, Any]
    facts: Facts
    shares: dict[str, Share | None]  # by the key of the meter


class Replay:
    """`draft` is pinned. Only the calls from `since` to `until` are reported."""

    def __init__(
        self, skill: Skill, draft: SkillDefinition, since: datetime | None, until: datetime
    ) -> None:
        self._snapshot = current_snapshot()
        self._skill, self._draft = self._snapshot.rows[skill.id], draft
        self._since, self._until = since, until
        self._comparisons: dict[str, _Comparison] = {}
        self._drafted, self._real = Windows(), Windows()
        self._lists = {
            name: expressions.ListValues(it.definition.values)
            for name, it in self._snapshot.lists.items()
        }
        self._losses = list(LostWork.objects.values_list("noticed_at", flat=True))
        live = self._skill.published
        is_changed = not live or what_decides(live) != what_decides(draft)
        self._standing = StandingHistory(self._skill, draft if is_changed else None)

    @cached_property
    def calls(self) -> QuerySet[Call]:
        """Those that are replayed. The window before `since` fills the totals, and the one before
        that decides which of those calls the draft would have counted."""
        calls = _reached_the_policy(self._skill).filter(created_at__lte=self._until)
        if not self._since:
            return calls
        policies = [policy_for(it, it) for it in self._skill.versions_with_totals]
        spans = [it.per for policy in (*policies, policy_of(self._draft)) for it in policy.meters]
        if not spans:
            return calls.filter(created_at__gte=self._since)
        start = self._since - 2 * max(spans)
        return calls.filter(Q(state__in=UNSETTLED) | Q(finished_at__gte=start))

    def findings(self) -> Iterator[Finding | None]:
        """One for each of `calls`, with None for those that only fill the totals."""
        for past in past_calls(self.calls, self._snapshot):
            finding, row = self._replay(past), past.row
            is_early = self._since and row.created_at < self._since
            yield None if is_early or row.entrance in LOOKUPS else finding

    def _replay(self, past: PastCall) -> Finding:
        row, comparison = past.row, self._comparison_for(past.version)
        self._drafted.move_to(row.created_at)
        self._real.move_to(row.created_at)
        before, names = self._what_happened(row), self._names_of(past, comparison)
        after, proposed = self._by_the_draft(past, comparison, names)
        if isinstance(after, Verdict) and not _is_alike(after, before):
            after = self._checked(past, comparison, names, proposed, before, after)
        is_uncounted = self._count(past, comparison, names, proposed, before, after)
        objection = "edited" if row.unedited is not None else ""
        objection = "rejected" if row.code == "rejected" else objection
        return Finding(
            row.id, before.fate, after, objection, not comparison.is_as_live, is_uncounted
        )

    def _comparison_for(self, version: Version) -> _Comparison:
        if version.id not in self._comparisons:
            skill, draft = self._skill, policy_of(self._draft, version.definition)
            live = policy_for(skill.live or version, version).skill
            policies = (policy_for(it, version) for it in skill.versions_with_totals)
            meters = {it.key: it for policy in policies for it in policy.meters}
            self._comparisons[version.id] = _Comparison(
                own=policy_for(version, version),
                draft=draft,
                real_meters=[*meters.values()],
                sensitive=self._snapshot.sensitive_in([skill.name]).union(
                    live.sensitive, draft.skill.sensitive
                ),
                is_as_live=what_decides(live) == what_decides(version.definition),
            )
        return self._comparisons[version.id]

    def _what_happened(self, row: Any) -> Verdict:
        if row.approval_id:
            return ASKED
        # One that was queued may have been refused on fresh facts, just before it would have left.
        if row.code in BY_POLICY and not row.lease:
            return Verdict(Fate.REFUSED)
        if row.standing_id:
            return _covered_by(self._standing.name_of(row.standing_id))
        return RAN

    def _names_of(self, past: PastCall, comparison: _Comparison) -> dict[str, Any]:
        row = past.row
        names = past.names(row.arguments if row.unedited is None else row.unedited, row.created_at)
        if comparison.reads_now:
            names["now"] = timestamp(row.created_at.isoformat())
        if comparison.own.skill.reads_origins:
            names["origins"] = origins_of(_as_proposed(row), names["args"])
        return names | {"lists": self._lists}

    # Judging one call

    def _by_the_draft(
        self, past: PastCall, comparison: _Comparison, names: dict[str, Any]
    ) -> tuple[Verdict | Doubt, _Proposed]:
        row, skill, replies = past.row, comparison.draft.skill, past.first_replies
        if row.is_erased:
            return Doubt.ERASED, _as_read_by(comparison.draft, names, {})
        if comparison.has_new_parameters:
            defaulted = _as_proposed(row).defaulted
            given = {name: it for name, it in names["args"].items() if name not in defaulted}
            names = names | {"args": with_defaults(skill.parameters, given)}
        if skill.reads_origins:
            names = names | {"origins": origins_of(_as_proposed(row), names["args"])}
        mask = _mask_of(past, comparison)
        if comparison.has_new_facts and (mask.values or row.hidden_names):
            replies = {}
        proposed = _as_read_by(comparison.draft, names, replies)
        read = {"args": names["args"], "facts": proposed.facts.values}
        paths = comparison.newly_read if mask else ()
        if any(probes.is_sensitive_at(read, it, mask) for it in paths):
            return Doubt.SENSITIVE, proposed
        if comparison.has_new_parameters and skill.input.problems(names["args"]):
            return Verdict(Fate.REFUSED, "parameters"), proposed
        if skill.reads_origins and not row.origins:
            return Doubt.ORIGINS, proposed
        return self._judge(past, proposed, is_the_draft=True), proposed

    def _checked(
        self,
        past: PastCall,
        comparison: _Comparison,
        names: dict[str, Any],
        proposed: _Proposed,
        before: Verdict,
        after: Verdict,
    ) -> Verdict | Doubt:
        """A verdict that differs from what happened, if the draft is what makes it differ."""
        facts = proposed.facts if comparison.reads_the_same_facts else None
        proposed = _as_read_by(comparison.own, names, past.first_replies, facts)
        own = self._judge(past, proposed, is_the_draft=False)
        if own is Doubt.FACT and past.row.code == UNAVAILABLE:
            return after  # it was refused for want of a fact that the draft does without
        if isinstance(own, Verdict) and _is_alike(own, before):
            return after
        return before if comparison.is_same and own == after else Doubt.NOT_KEPT

    def _judge(self, past: PastCall, proposed: _Proposed, *, is_the_draft: bool) -> Verdict | Doubt:
        row, policy, facts = past.row, proposed.policy, proposed.facts
        windows, now = self._drafted if is_the_draft else self._real, row.created_at
        uses = {
            meter.key: Use(*windows.tally(meter, share), 0, self._follows_a_loss(meter, now))
            for meter in policy.meters
            if (share := proposed.shares[meter.key])
        }
        ruling = rule_on(policy, proposed.names, Grounds(uses=uses), facts)
        if ruling.broken:
            return Verdict(Fate.REFUSED, f"rule:{policy.skill.rules.index(ruling.broken[0][0])}")
        if any(it.problem for it in facts.replies.values()):
            return Doubt.FACT
        if ruling.problem:
            return Verdict(Fate.REFUSED, "unworkable")
        if not asks_people(policy.skill, ruling.quorum):
            return RAN
        if policy.skill.approval.by == "requester" and not row.requester_id:
            return Verdict(Fate.REFUSED, "nobody_named")
        if not policy.caps:
            return ASKED
        given = self._standing.given(past, policy, is_the_draft=is_the_draft)
        is_held = bool(policy.skill.facts) and self._standing.shares_an_unknown(
            past, is_the_draft=is_the_draft
        )
        grounds = Grounds(uses=uses, given=given, shares_an_unknown=is_held)
        cover = cover_for(ruling, grounds, quorum=ruling.quorum, requester=row.requester_id)
        return _covered_by(cover.name) if cover.name else ASKED

    def _follows_a_loss(self, meter: Meter, now: datetime) -> bool:
        return any(timedelta(0) <= now - loss < meter.per for loss in self._losses)

    # Keeping the totals and caps

    def _count(
        self,
        past: PastCall,
        comparison: _Comparison,
        names: dict[str, Any],
        proposed: _Proposed,
        before: Verdict,
        after: Verdict | Doubt,
    ) -> bool:
        """Enter the call as it really counted, and as the draft would have counted it. Returns
        whether one of the draft's totals had to leave it out."""
        row, draft = past.row, comparison.draft
        verdict = after if isinstance(after, Verdict) else before
        if verdict.fate is Fate.REFUSED and row.not_done_after:
            self._standing.never_sent.add(row.id)
        # Nothing sensitive may show through later calls' totals. Both sides leave it out, so that
        # its absence is not taken for the draft's doing.
        is_hidden = after is Doubt.SENSITIVE
        follows = past.has_changed and not (is_hidden or _is_sensitive_later(past, comparison))
        known = proposed.shares if proposed.names["args"] == names["args"] else {}
        for meter in _counting(comparison.real_meters, before):
            share = known.get(meter.key) or share_if_any(meter, names, past.first_replies)
            self._count_as_it_went(self._real, meter, None if is_hidden else share, past, follows)

        goes_at_once = before.fate is Fate.REFUSED or (
            before.fate is Fate.ASKED and verdict.fate is not Fate.ASKED
        )
        is_uncounted = False
        for meter in _counting(draft.meters, verdict):
            share = None if is_hidden else proposed.shares[meter.key]
            is_uncounted |= not (share or _any_calls_share(meter))
            if not goes_at_once:
                self._count_as_it_went(self._drafted, meter, share, past, follows)
            elif share and not (row.state == State.FAILED and row.lease):
                end = None if row.state == State.UNKNOWN else row.created_at + meter.per
                self._drafted.count(meter, share, row.created_at, end)
        return is_uncounted

    def _count_as_it_went(
        self, windows: Windows, meter: Meter, share: Share | None, past: PastCall, follows: bool
    ) -> None:
        """For as long as the call really counted. If it `follows`, then from an edit or from fresh
        facts on, the call adds what those made of it."""
        row, start, end = past.row, past.row.created_at, _end_of(past, meter)
        if follows:
            final = share_if_any(meter, past.names(row.arguments, start), past.replies)
            if final != share:
                changed_at = self._edited_at.get(row.id) or row.sent_at or row.finished_at or start
                if share:
                    windows.count(meter, share, start, min(changed_at, end or changed_at))
                share, start = final, changed_at
        if share := share or _any_calls_share(meter) or (A_CALL if meter.is_cap else None):
            windows.count(meter, share, start, end)

    @cached_property
    def _edited_at(self) -> dict[str, datetime]:
        """When each edited call was last edited, which only the log says."""
        ids = iter(self.calls.filter(unedited__isnull=False).values_list("pk", flat=True))
        times = dict[str, datetime]()
        while batch := list(islice(ids, BATCH)):
            edits = (it for it in events_about(batch) if it.type == "call.edited")
            times |= {it.subjects["call"]: it.time for it in sorted(edits, key=lambda it: it.time)}
        return times


def _as_read_by(
    policy: Policy, names: dict[str, Any], replies: Mapping[str, Reply], facts: Facts | None = None
) -> _Proposed:
    facts = facts or gather(policy.skill.facts, names, lambda it: replies.get(it.key, NOT_READ))
    with_facts, shares = {**names, "facts": facts.values}, dict[str, Share | None]()
    for meter in policy.meters:
        try:
            shares[meter.key] = share_of(meter, with_facts)
        except Refused:  # but it may need only facts that come after the missing one
            shares[meter.key] = share_if_any(meter, names, replies)
    return _Proposed(policy, names, facts, shares)


def _mask_of(past: PastCall, comparison: _Comparison) -> Mask:
    mask = Mask(comparison.sensitive.union(past.row.hidden_names), frozenset(past.row.hidden))
    for reply in (*past.first_replies.values(), *past.replies.values()):
        mask |= reply.mask
    return mask


def _is_sensitive_later(past: PastCall, comparison: _Comparison) -> bool:
    """Whether an edit, or a later read, put something sensitive where the draft newly reads."""
    is_exposed = comparison.newly_read or comparison.has_new_facts
    if not (is_exposed and (mask := _mask_of(past, comparison))):
        return False
    names = past.names(past.row.arguments, past.row.created_at)
    wanted = comparison.draft.skill.facts
    facts = gather(wanted, names, lambda it: past.replies.get(it.key, NOT_READ))
    read = {"args": names["args"], "facts": facts.values}
    return comparison.has_new_facts or any(
        probes.is_sensitive_at(read, it, mask) for it in comparison.newly_read
    )


def _covered_by(name: str) -> Verdict:
    return Verdict(Fate.STANDING, f"standing:{name}")


def _is_alike(one: Verdict, other: Verdict) -> bool:
    return one == other or one.fate is other.fate is Fate.REFUSED


def _counting(meters: list[Meter], verdict: Verdict) -> list[Meter]:
    if verdict.fate is Fate.REFUSED:
        return []
    return [it for it in meters if not it.is_cap or verdict == _covered_by(it.name)]


def _any_calls_share(meter: Meter) -> Share | None:
    """For a meter that only counts calls, and so needs to know nothing of one."""
    return None if meter.sum or meter.by else Share("", 1)


def _end_of(past: PastCall, meter: Meter) -> datetime | None:
    row = past.row
    if row.state in UNSETTLED:
        return None
    ended: datetime = row.finished_at
    if row.state == State.SUCCEEDED or (row.lease and failed_part_done(past)):
        return max(ended, (row.sent_at or ended) + meter.per)
    return ended


def _as_proposed(row: Any) -> Values:
    """Its `defaulted` is of the arguments as a reviewer left them."""
    if row.unedited is None:
        return Values(row.origins, row.arguments, defaulted=row.defaulted)
    return Values(row.origins, row.unedited)
