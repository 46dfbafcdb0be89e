"""What must hold after a soak. Each check yields a sentence for every breach of it."""

import json
import re
from collections import Counter

from tests.faults.soak import credits
from tests.faults.soak.plan import DATABASE, LAPSING, UNASKED

OUTCOMES = ("call.succeeded", "call.failed", "call.unknown", "call.settled")
FINAL = ("succeeded", "failed")
OUTAGES = ("Cannot use the database", "consumer: Cannot connect", "Service Unavailable")
OUTAGE_ERRORS = re.compile("^(OperationalError|InterfaceError|PoolTimeout|AdminShutdown)", re.M)
# To a process, a deadlock or a lack of connections looks just like an outage.
# Giving up on a lock is no trouble: the frozen worker may hold it.
DATABASE_TROUBLE = re.compile("ERROR: (?!.*(client|due to lock timeout))|too many clients")


def no_write_was_sent_twice(seen):
    for order, times in Counter(it.order for it in seen.arrivals).items():
        if times > 1:
            yield f"{order} reached the backend {times} times."


def no_write_was_sent_unapproved(seen):
    for arrival in seen.arrivals:
        write = seen.writes[arrival.order]
        if not arrival.was_approved and write.verdict != UNASKED:
            yield f"{write.order} ({write.verdict}) was sent without its approval."
        if not write.allowed.items() <= arrival.arguments.items():
            yield f"{write.order} was sent as {arrival.arguments}, not as {write.allowed}."


def no_request_or_decision_was_lost(seen):
    stored, stories = {it.id for it in seen.calls + seen.runs}, seen.stories()
    for order, write in seen.writes.items():
        ids, types = set(seen.ids[order]), Counter(it["type"] for it in stories[order])
        if len(ids) != 1 or not ids <= stored:
            yield f"{order} was acknowledged as {ids}, which is not one stored call or run."
        expected = {
            "call.accepted": 1,
            "approval.approved": int(write.is_approved),
            "approval.rejected": int(write.verdict == "rejected"),
            "approval.expired": int(write.verdict in LAPSING),
            "call.sending": int(write.is_to_be_sent),
        }
        for kind, times in expected.items():
            if types[kind] != times:
                yield f"{order} ({write.verdict}) has {types[kind]} {kind} events, not {times}."


def every_call_ended_final_or_unknown(seen):
    for row in seen.stuck:
        yield f"{row.id} stayed {row.state}."


def settling_the_unknown_let_everything_finish(seen):
    for call in seen.calls:
        if call.state not in FINAL and (call.skill, call.state) != (credits.SKILL, "refused"):
            yield f"{call.id} of {call.skill} is {call.state} ({call.code})."
    for run in seen.runs:
        if run.state != "succeeded":
            yield f"{run.id} for {run.input} is {run.state}. {run.message}"


def the_log_agrees_with_the_backend(seen):
    arrivals = {it.order: it for it in seen.arrivals}
    states, stories = {it.id: it.state for it in seen.calls}, seen.stories()
    for order, write in seen.writes.items():
        arrival, story = arrivals.get(order), stories[order]
        intents = [it["ids"]["call"] for it in story if it["type"] == "call.sending"]
        if arrival and arrival.call_id not in intents:
            yield f"{order} reached the backend with no intent in the log."
        truth = "succeeded" if arrival and write.reply != "declined" else "failed"
        outcomes = [it for it in story if it["type"] in OUTCOMES]
        # The log may be in doubt for a while, but must never say what is not so.
        said = [it["outcome"] for it in outcomes]
        if said not in ([truth], ["unknown", truth]):
            yield f"{order} {truth} at the backend, but the log says {said}."
        elif (state := states[outcomes[-1]["ids"]["call"]]) != truth:
            yield f"{order} {truth} at the backend and in the log, but its call is {state}."


def audit_verify_passes(seen):
    said = (seen.verification.stdout + seen.verification.stderr).strip()
    if seen.verification.returncode or not said.startswith(f"Verified {len(seen.events)} events"):
        yield f"Of {len(seen.events)} events, it says: {said}"


def nothing_broke_but_what_was_killed(seen):
    yield from seen.crashes
    yield from seen.surprises
    for name, lines in seen.logs.items():
        for line in lines:
            if DATABASE_TROUBLE.search(line) if name == DATABASE else not _tells_of_an_outage(line):
                yield f"{name} logged {line}"


def _tells_of_an_outage(line):
    entry = json.loads(line) if line.startswith("{") else {"message": line}
    if "traceback" in entry:
        return OUTAGE_ERRORS.search(entry["traceback"])
    return entry.get("level") == "warning" or entry["message"].startswith(OUTAGES)


CHECKS = {
    "No write was sent twice": no_write_was_sent_twice,
    "No write was sent unapproved": no_write_was_sent_unapproved,
    "No request or decision was lost": no_request_or_decision_was_lost,
    "Every call ended final or unknown": every_call_ended_final_or_unknown,
    "Settling the unknown let everything finish": settling_the_unknown_let_everything_finish,
    "The log agrees with the backend": the_log_agrees_with_the_backend,
    "No balance, total or cap was exceeded": credits.no_limit_was_exceeded,
    "Each of them was reached": credits.every_limit_was_reached,
    "The tallies agree with the backend": credits.the_tallies_agree_with_the_backend,
    "`audit verify` passes": audit_verify_passes,
    "Nothing broke but what was killed": nothing_broke_but_what_was_killed,
}


def breaches(seen):
    """By the name of the check, for those that fail."""
    return {name: found for name, check in CHECKS.items() if (found := list(check(seen)))}
