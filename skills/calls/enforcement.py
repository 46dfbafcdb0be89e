"""Enforcing a policy: locking and reading what `decide` needs, and storing what it decided.

Only a call whose skill has facts, totals or standing approvals comes here.
"""

from dataclasses import replace
from datetime import datetime
from typing import Any

from countersign.locks import lock_all
from countersign.sql import update
from skills.calls import fact_leases, totals
from skills.calls.decisions import Context, Decision, context_of, decide, names_of
from skills.calls.duplicates import write_lock_name
from skills.calls.facts import Reading, by_request, current_reading, reading_for, stored_replies
from skills.calls.models import Call
from skills.calls.policies import policies_of
from skills.catalog.releases import standing
from skills.catalog.releases.standing import Given
from skills.policy.rulings import Grounds

LOGGED = ("facts", "totals", "uncounted", "incomplete", "passed_over")


def applies_to(call: Call, context: Context) -> bool:
    return policies_of(call, context.snapshot).need_reading


class Enforcement:
    """One judgement of one call. Make it with `with_fresh_facts`, inside a transaction."""

    def __init__(self, call: Call, context: Context, reading: Reading, subjects: list[str]) -> None:
        self._call, self._reading, self._base = call, reading, context
        self._policies = policies_of(call, context.snapshot)
        self._earlier: dict[str, Any] = call.policy or {}
        self.subjects = subjects  # the facts that it holds while it is being sent
        names = names_of(call, context)
        self._shares = [
            (meter, totals.share_if_any(meter, names, reading.replies))
            for meter in self._policies.meters.values()
        ]

    def lock(self) -> None:
        """Until the transaction ends, so that two calls cannot both take the last of a limit."""
        call = self._call
        tallies = [
            totals.tally_id(it, share) for it, share in self._shares if share and not it.is_cap
        ]
        names = [*(f"tally:{it}" for it in tallies), *fact_leases.lock_names(self.subjects)]
        if any(meter.is_cap for meter, _share in self._shares):
            names.append(standing.lock_name(str(call.skill_id)))
        # The gate has taken the write's own lock by now, so that one comes first everywhere.
        lock_all([*filter(None, [write_lock_name(call)]), *sorted(names)])

    def read(self, *, is_locked: bool) -> Context:
        call, snapshot = self._call, self._base.snapshot
        read = {it.key for policy in self._policies.binding for it in policy.meters}
        uses = totals.uses_of(
            ((meter, share) for meter, share in self._shares if share and meter.key in read),
            besides=call.id,
            catching_up=snapshot.rows[call.skill_id or ""] if is_locked else None,
        )
        self.others = fact_leases.others(call, self.subjects, self._reading.began)
        grounds = Grounds(self._reading.replies, uses, self._given(), self.others.are_unknown)
        self.context = replace(self._base, grounds=grounds)
        return self.context

    @property
    def is_out_of_turn(self) -> bool:
        """Whether another write is changing its facts, or may have since they were read."""
        return self.others.are_sending or self.others.ended_since

    def _given(self) -> dict[str, Given]:
        """The standing approvals that the call's version shares with the live one."""
        call = self._call
        live, own = self._base.snapshot.rows[call.skill_id or ""].live, call.definition.standing
        # A person's question stays with people, and so does a step that may have been sent before.
        if not (own and live) or call.approval_id or (call.parent and call.parent.was_restored):
            return {}
        given = standing.given_for(call.version or live, live.definition.reviewers)
        return {
            name: it
            for name, it in given.items()
            if own.get(name) == live.definition.standing.get(name)
        }

    def decide(self) -> Decision:
        """Also gives the call its `policy`: the masked record of what decided."""
        decision = decide(self._call, self.context)
        reads = {key: reply.call_id for key, reply in self._reading.replies.items()}
        first_reads = self._earlier.get("first_reads", self._earlier.get("reads"))
        # Once people have been asked, no standing approval is looked at again.
        passed_over = (self._earlier.get(it, {}) for it in ("once_passed_over", "passed_over"))
        record = {
            **decision.shown,
            "read_at": _as_text(self._reading.began),
            "reads": reads,
            "first_reads": first_reads,
            "once_passed_over": {name: why for it in passed_over for name, why in it.items()},
            "subjects": self.subjects or self._earlier.get("subjects"),
            "standing": self._earlier.get("standing"),
        }
        self._call.policy = {name: it for name, it in record.items() if it} or {"reads": {}}
        return decision

    def note_sent_back(self) -> None:
        """Keep what had let the call go, so that its card can say why people are asked."""
        before = {part: self._earlier.get(part, {}) for part in ("facts", "totals")}
        self._call.policy["sent_back"] = before | {
            "was_approved": bool(self._call.approval_id),
            "standing": self._earlier.get("standing", {}).get("name"),
        }

    def given_by(self, decision: Decision) -> Given | None:
        """The standing approval that covers the call, if one does."""
        return self.context.grounds.given.get(decision.cover.name)

    def link_reads(self) -> None:
        self._reading.link_to(self._call)

    def count(self, decision: Decision, *, is_new: bool) -> None:
        """Enter a stored call that was not refused in its totals, and in the caps that cover it."""
        meters = [(it, share) for it, share in self._shares if share or is_new or it.is_cap]
        covered = (it for it in meters if not it[0].is_cap or it[0].name == decision.cover.name)
        totals.count(
            self._call, covered, in_place_of=[] if is_new else [it.key for it, _ in meters]
        )


def with_fresh_facts(call: Call, context: Context) -> Enforcement:
    """Raises FactsNeeded until they have been read. A live call then holds its locks."""
    policies = policies_of(call, context.snapshot)
    reading = reading_for(call, policies, names_of(call, context))
    # A workflow sends nothing itself, and holding a fact would stop its own steps.
    is_sent = call.is_live and call.is_write and not call.is_workflow
    subjects = sorted({it.subject for it in reading.replies.values()}) if is_sent else []
    enforcement = Enforcement(call, context, reading, subjects)
    if call.is_live:
        enforcement.lock()
    enforcement.read(is_locked=call.is_live)
    return enforcement


def in_its_turn(call: Call, context: Context) -> Enforcement | None:
    """For a queued call. None, with the call lined up, while another write has one of its facts."""
    subjects = subjects_of(call)
    # Before reading, or a long line would read its facts once for each call ahead of it.
    if current_reading().began or not fact_leases.others(call, subjects).are_sending:
        enforcement = with_fresh_facts(call, context)
        enforcement.link_reads()
        if not enforcement.is_out_of_turn:
            return enforcement
        subjects = enforcement.subjects
        call.policy = (call.policy or {}) | {"subjects": subjects}
        update(call, "policy")
    fact_leases.line_up(call, subjects)
    return None


def context_as_last_read(call: Call) -> Context:
    """With the facts that were last read for a stored call, and today's totals, unlocked."""
    if not applies_to(call, context := context_of(call)):
        return context
    reads = (call.policy or {}).get("reads", {})
    replies = by_request(reads, stored_replies(reads.values(), context.snapshot))
    return Enforcement(call, context, Reading(replies), subjects_of(call)).read(is_locked=False)


def subjects_of(call: Call) -> list[str]:
    return list((call.policy or {}).get("subjects", []))


def for_the_log(call: Call) -> dict[str, Any]:
    """What an event says of the facts and totals that decided, and of the calls that read them."""
    record = call.policy or {}
    said = {part: record[part] for part in LOGGED if part in record}
    said |= {"reads": [*reads.values()]} if (reads := record.get("reads")) else {}
    return {"policy": said} if said else {}


def _as_text(time: datetime | None) -> str:
    return time.isoformat(timespec="seconds") if time else ""
