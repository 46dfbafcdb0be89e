"""The running tallies behind totals and caps.

A meter has a tally for each value of its `by`, and each call in the window has an entry in one.
So a total costs the same to read however many calls it counts. A tally is read and added to under
its lock. An outcome takes no such lock: it only sets when the call's entries stop counting, and a
sweep takes those out later.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce, Now
from django.utils import timezone
from django.utils.crypto import salted_hmac

from countersign.errors import Refused
from countersign.jsontext import Number
from countersign.messages import ngettext
from countersign.sql import execute
from countersign.time_limits import long_job
from skills import expressions
from skills.calls.changes import MAY_STAND, state_of
from skills.calls.history import BATCH, PastCall, past_calls
from skills.calls.models import (
    UNSETTLED,
    Call,
    LostWork,
    MeterBuild,
    Mode,
    State,
    Tally,
    TallyEntry,
)
from skills.calls.policies import policy_for
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.models import Skill, Version
from skills.catalog.releases.publication import Findings
from skills.catalog.snapshot import current_snapshot
from skills.catalog.workflows.members import Members
from skills.policy.facts import Reply, Unread, among, gather
from skills.policy.rulings import policy_of
from skills.policy.totals import Meter, Share, Use, meters_of, share_of

UNCOUNTED = "?"  # the group of the calls whose share could not be worked out
KEY_LENGTH = 32  # a tally's id starts with its meter's key
# A call that the gate accepts while a meter is being built is not among those that it is built
# from. The gate looks for such calls for the first seconds, and the sweep once more after a while.
AT_FIRST, AT_LAST = timedelta(seconds=3), timedelta(minutes=10)

READ = f"""
    SELECT wanted.id, coalesce(it.calls, 0) - off.calls, coalesce(it.amount, 0) - off.amount,
        (SELECT statement_timestamp() - max(noticed_at) FROM calls_lostwork),
        EXISTS (
            SELECT FROM calls_meterbuild WHERE key = left(wanted.id, {KEY_LENGTH})
            AND (caught_up_at >= seen_at + $3::interval) IS NOT TRUE
        )
    FROM unnest($1::text[]) wanted (id) LEFT JOIN calls_tally it ON it.id = wanted.id, LATERAL (
        SELECT count(*) AS calls, coalesce(sum(amount), 0) AS amount FROM (
            SELECT id, amount FROM calls_tallyentry
                WHERE tally = wanted.id AND until <= statement_timestamp()
            UNION SELECT id, amount FROM calls_tallyentry WHERE call_id = $2 AND tally = wanted.id
        ) AS entries
    ) AS off
"""
# In the order of their ids, so that two of these never wait for each other.
REPLACE = f"""
    WITH old AS (
        DELETE FROM calls_tallyentry WHERE call_id = $1 AND left(tally, {KEY_LENGTH}) = ANY ($2)
        RETURNING tally, -1 AS calls, -amount AS amount
    ), new AS (
        INSERT INTO calls_tallyentry (call_id, tally, amount, per, until) SELECT * FROM unnest(
            $3::text[], $4::text[], $5::text[]::numeric[], $6::interval[], $7::timestamptz[]
        )
        RETURNING tally, 1 AS calls, amount
    )
    INSERT INTO calls_tally AS it (id, calls, amount)
    SELECT tally, sum(calls), sum(amount) FROM (TABLE old UNION ALL TABLE new) AS changes
    GROUP BY tally HAVING sum(calls) <> 0 OR sum(amount) <> 0 ORDER BY tally
    ON CONFLICT (id) DO UPDATE
    SET calls = it.calls + excluded.calls, amount = it.amount + excluded.amount
"""
CLOSE = """
    UPDATE calls_tallyentry SET until = coalesce($2::timestamptz + per, '-infinity')
    WHERE call_id = $1
"""
TAKE_OUT = f"""
    WITH gone AS (
        DELETE FROM calls_tallyentry WHERE id IN (
            SELECT entry.id FROM calls_tallyentry entry JOIN calls_tally it ON it.id = entry.tally
            WHERE until <= statement_timestamp() LIMIT {BATCH} FOR UPDATE SKIP LOCKED
        )
        RETURNING tally, amount
    )
    UPDATE calls_tally it SET calls = it.calls - sums.calls, amount = it.amount - sums.amount
    FROM (SELECT tally, count(*) AS calls, sum(amount) AS amount FROM gone GROUP BY tally) AS sums
    WHERE it.id = sums.tally RETURNING it.id, it.calls
"""


class Entry(NamedTuple):
    call_id: str
    tally: str
    amount: Number
    per: timedelta
    until: datetime | None  # none while the call is unsettled


def tally_id(meter: Meter, share: Share | None) -> str:
    """It holds only a keyed hash of the group, so it can outlast an erasure of the call."""
    if not (share and share.group):
        return meter.key + ("" if share else UNCOUNTED)
    return meter.key + salted_hmac(meter.key, share.group, algorithm="sha256").hexdigest()[:32]


def share_if_any(
    meter: Meter, names: expressions.Names, replies: Mapping[str, Reply]
) -> Share | None:
    try:
        facts = gather(meter.facts, names, among(replies))
        return None if facts.problem else share_of(meter, {**names, "facts": facts.values})
    except (Refused, Unread):
        return None


def uses_of(
    shares: Iterable[tuple[Meter, Share]], *, besides: str = "", catching_up: Skill | None = None
) -> dict[str, Use]:
    """What is on each meter in the share's group, by its key, `besides` the call with that id.

    The gate, which holds these tallies' locks, gives the skill as `catching_up`.
    """
    ids = {meter.key: (meter, tally_id(meter, it), tally_id(meter, None)) for meter, it in shares}
    if not (wanted := [id for _meter, *pair in ids.values() for id in pair]):
        return {}
    found = {id: row for id, *row in execute(READ, wanted, besides, AT_FIRST)}
    if catching_up and (behind := {id[:KEY_LENGTH] for id, row in found.items() if row[-1]}):
        _catch_up(catching_up, behind)
        found = {id: row for id, *row in execute(READ, wanted, besides, AT_FIRST)}
    uses = {}
    for key, (meter, own, uncounted) in ids.items():
        calls, amount, since_a_loss, _is_behind = found[own]
        is_incomplete = since_a_loss is not None and since_a_loss < meter.per
        uses[key] = Use(calls, amount, found[uncounted][0], is_incomplete)
    return uses


def count(
    call: Call, shares: Iterable[tuple[Meter, Share | None]], *, in_place_of: Iterable[str]
) -> None:
    """Enter an unsettled call, in place of what it had on the meters with these keys."""
    entries = [_entry(call.id, meter, share, None) for meter, share in shares]
    _store(entries, replacing=call.id, keys=in_place_of)


def _entry(call_id: str, meter: Meter, share: Share | None, sent: datetime | None) -> Entry:
    amount = share.amount if share else 0
    return Entry(call_id, tally_id(meter, share), amount, meter.per, sent and sent + meter.per)


def _store(entries: list[Entry], *, replacing: str = "", keys: Iterable[str] = ()) -> None:
    if (keys := [*keys]) or entries:
        rows = [it._replace(amount=f"{it.amount}") for it in entries]  # type: ignore[arg-type]
        columns = [[row[place] for row in rows] for place in range(len(Entry._fields))]
        execute(REPLACE, replacing, keys, *columns)


def note_outcome(call: Call) -> None:
    """One that was done counts for `per` from its sending, and any other stops counting."""
    assert call.skill
    if call.state != State.UNKNOWN:
        execute(CLOSE, call.id, (call.sent_at or call.finished_at) if was_done(call) else None)
    elif call.was_overturned:  # it stopped counting when it was settled as not done
        for version, meter in _meters_of(call.skill).values():
            entries = _entries_for(version, meter, Call.objects.filter(pk=call.id))
            _store([*entries], replacing=call.id, keys=[meter.key])


def was_done(call: Call) -> bool:
    """An undo gives nothing back, and a workflow that failed may have done a part.

    That a claimed call failed is only its agent's word, which must not win it more room.
    """
    if call.is_for_its_caller:
        return call.was_taken_up
    return call.state == State.SUCCEEDED or (call.is_workflow and state_of(call) in MAY_STAND)


def note_lost_work() -> None:
    """After a restore. Totals are marked, and standing approvals suspended, for one window."""
    LostWork.objects.create()


# Building a meter from past calls


def build_new_meters(version: Version) -> list[str]:
    """For a version that is being published. Returns notes on what could not be counted."""
    notes = []
    for meter in meters_of(version.definition) if version.has_totals else ():
        if MeterBuild.objects.get_or_create(key=meter.key)[1]:
            with long_job():
                _build(version, meter, _calls_of(version.skill))
        notes += _note_on(meter, _uncounted_on(meter))
    return notes


def uncounted_in_draft(skill: Skill) -> Findings:
    """What publishing the draft would fail to count, for its author and its reviewer."""
    draft, notes = skill.draft.with_pins(Members().pins_for(skill.draft)), []
    for meter in meters_of(draft):
        if MeterBuild.objects.filter(key=meter.key).exists():
            notes += _note_on(meter, _uncounted_on(meter))
        else:
            with long_job():
                entries = _entries_for(draft, meter, _calls_of(skill))
                notes += _note_on(meter, sum(it.tally.endswith(UNCOUNTED) for it in entries))
    return Findings(notes=notes)


def _uncounted_on(meter: Meter) -> int:
    return uses_of([(meter, Share("", 0))])[meter.key].uncounted


def _note_on(meter: Meter, uncounted: int) -> list[str]:
    message = ngettext(
        "%(count)d recent call could not be counted toward %(name)s.",
        "%(count)d recent calls could not be counted toward %(name)s.",
        uncounted,
    )
    return [message % {"count": uncounted, "name": meter.name}] if uncounted else []


@long_job()
@transaction.atomic
def rebuild_all() -> None:
    """Under a new Django key, since the groups were hashed with the old one."""
    TallyEntry.objects.all().delete()
    Tally.objects.all().delete()
    for skill in current_snapshot().skills.values():
        for version, meter in _meters_of(skill).values():
            _build(version, meter, _calls_of(skill))


def _build(version: Version, meter: Meter, calls: QuerySet[Call]) -> None:
    """Enter those of the calls that count."""
    entries = _entries_for(version, meter, calls)
    while batch := list(islice(entries, 10 * BATCH)):
        _store(batch)


def _entries_for(
    source: Version | SkillDefinition, meter: Meter, calls: QuerySet[Call]
) -> Iterator[Entry]:
    """`source` is what defines the meter."""
    skill = source.definition if isinstance(source, Version) else source
    fitted: dict[str, list[Meter]] = {}  # by the id of the version whose calls they count
    for past in past_calls(_counting(calls, meter), current_snapshot()):
        row, called = past.row, past.version
        if row.state == State.FAILED and not failed_part_done(past):
            continue
        if called.id not in fitted:
            fitted[called.id] = _fitted_to(called.definition, skill, meter)
        sent = row.sent_at or row.finished_at
        names = past.names(row.arguments, sent or row.created_at)
        shares = (share_if_any(it, names, past.replies) for it in fitted[called.id])
        share = next(filter(None, shares), None)
        yield _entry(row.id, meter, share, None if row.state in UNSETTLED else sent)


def _fitted_to(called: SkillDefinition, skill: SkillDefinition, meter: Meter) -> list[Meter]:
    """The ways to count a call of `called` on one of the skill's meters, best first.

    A total must not start again from zero because a fact's read has a new major version, so the
    replies of the other major will do. A cap needs no such help: it stops until it is sure.
    """
    renamed = next(it for it in policy_of(skill, called).meters if it.key == meter.key)
    as_read = {
        name: had
        for name, fact in renamed.facts.items()
        if (had := called.facts.get(name)) and had.skill != fact.skill
        if name_and_pin(had.skill)[0] == name_and_pin(fact.skill)[0]
    }
    if meter.is_cap or not as_read:
        return [renamed]
    return [renamed, replace(renamed, facts={**renamed.facts, **as_read})]


def failed_part_done(past: PastCall) -> bool:
    action = past.version.definition.action
    if action.caller:
        return bool(past.row.lease)
    return action.workflow is not None and was_done(Call.objects.get(pk=past.row.id))


def _calls_of(skill: Skill) -> QuerySet[Call]:
    calls: QuerySet[Call] = Call.objects.filter(skill=skill.id, mode=Mode.LIVE)
    return calls


def _counting(calls: QuerySet[Call], meter: Meter) -> QuerySet[Call]:
    """Those that may be on the meter now."""
    was_sent = Q(state=State.SUCCEEDED) | Q(state=State.FAILED, lease__gt=0)
    is_recent = Q(sent__gt=timezone.now() - meter.per)
    calls = calls.alias(sent=Coalesce("sent_at", "finished_at"))
    calls = calls.filter(Q(state__in=UNSETTLED) | (was_sent & is_recent))
    return calls.filter(standing__name=meter.name) if meter.is_cap else calls


def _meters_of(skill: Skill) -> dict[str, tuple[Version, Meter]]:
    """Of a skill in a snapshot, by key, each with a version that defines it."""
    versions = skill.versions_with_totals
    return {it.key: (one, it) for one in versions for it in policy_for(one, one).meters}


def _catch_up(skill: Skill, keys: Iterable[str]) -> None:
    """Take in the calls that were accepted, or ended, while these meters were being built."""
    meters = _meters_of(skill)
    for build in MeterBuild.objects.filter(key__in=keys).order_by("key").select_for_update():
        entries = TallyEntry.objects.filter(tally__startswith=build.key)
        version, meter = meters[build.key]
        recent = _calls_of(skill).filter(created_at__gt=build.built_at - AT_LAST)
        missed = _counting(recent, meter).filter(~Exists(entries.filter(call=OuterRef("pk"))))
        # A call that is locked is being judged again, which enters it, or is being ended.
        free = missed.select_for_update(of=["self"], no_key=True, skip_locked=True)
        _build(version, meter, Call.objects.filter(pk__in=list(free.values_list("pk", flat=True))))
        _close_settled(entries)
        times: dict[str, Any] = {"seen_at": Coalesce("seen_at", Now()), "caught_up_at": Now()}
        MeterBuild.objects.filter(pk=build.pk).update(**times)


def _close_settled(entries: QuerySet[TallyEntry]) -> None:
    """For calls whose sender knew nothing of a meter that was built while it was sending."""
    open_entries = entries.filter(until=None).exclude(call__state__in=UNSETTLED)
    settled = Call.objects.filter(pk__in=open_entries.values("call"))
    for call in settled.select_for_update(of=["self"], no_key=True, skip_locked=True):
        note_outcome(call)


# Sweeps


def take_out_expired() -> None:
    while True:
        with transaction.atomic():
            if not (changed := execute(TAKE_OUT)):
                return
            Tally.objects.filter(pk__in=[id for id, calls in changed if not calls]).delete()


def finish_builds() -> None:
    behind = MeterBuild.objects.exclude(caught_up_at__gte=F("seen_at") + AT_LAST)
    is_due = Q(seen_at=None) | Q(seen_at__lt=Now() - AT_LAST)
    if keys := set(behind.filter(is_due).values_list("key", flat=True)):
        for skill in current_snapshot().skills.values():
            if own := keys.intersection(_meters_of(skill)):
                with transaction.atomic():
                    _catch_up(skill, own)
    with transaction.atomic():
        _close_settled(TallyEntry.objects.all())
