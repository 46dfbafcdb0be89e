"""What happened in a soak, as Markdown tables."""

from collections import Counter

from tests.faults.soak.checks import CHECKS, OUTCOMES
from tests.faults.soak.credits import times_reached
from tests.faults.soak.plan import EVERYTHING, ROUTES, UNASKED, VERDICTS

SHOWN_BREACHES = 5


def report(seen, breaches):
    types = Counter(it["type"] for it in seen.events)
    writes = seen.writes.values()
    routes, verdicts = Counter(it.route for it in writes), Counter(it.verdict for it in writes)
    tables = {
        "Faults": {
            **{f"{name} killed": seen.kills[name] for name in EVERYTHING},
            **{f"{name} frozen past its lease": times for name, times in seen.freezes.items()},
            "Messages dropped": seen.messages["dropped"],
            "Messages doubled": seen.messages["doubled"],
            "Requests repeated after no answer": seen.retries["no answer"],
            "Requests repeated after a 503": seen.retries["503"],
            "Requests repeated after a good answer": sum(it.is_asked_twice for it in writes),
        },
        "Writes asked for": {
            **{f"As a {it}": routes[it] for it in ROUTES},
            **{it.capitalize(): verdicts[it] for it in (*VERDICTS, UNASKED)},
            "Approved in all": sum(it.is_approved for it in writes),
        },
        "Outcomes in the log": dict(sorted(outcomes(seen).items())),
        "Credits, under a policy": {
            "Asked for": len(seen.ledger.credits),
            "Paid": len(seen.ledger.payments),
            "Paid under a standing approval": sum(
                not it.was_approved for it in seen.ledger.payments
            ),
            **times_reached(seen),
            "Unknown for a time": sum(
                it["type"] == "call.unknown" and "credit" in it["arguments"] for it in seen.events
            ),
        },
        "Totals": {
            "Writes that the backend received": len(seen.arrivals),
            "Writes that the backend carried out": sum(
                seen.writes[it.order].reply != "declined" for it in seen.arrivals
            ),
            "Writes that succeeded, by the log": sum(
                times for ending, times in outcomes(seen).items() if ending.endswith("(ok)")
            ),
            "Runs taken over": types["run.recovered"],
            "Reads taken over": types["call.requeued"],
            "Late answers": types["call.answered_late"],
            "Events": len(seen.events),
        },
        "Checks": {
            name: f"FAILED, {len(breaches[name])} times" if name in breaches else "passed"
            for name in CHECKS
        },
    }
    parts = [_table(title, rows) for title, rows in tables.items()]
    parts += ["\n  ".join([f"{name}:", *it[:SHOWN_BREACHES]]) for name, it in breaches.items()]
    return "\n\n".join(parts)


def outcomes(seen):
    def ending(story):
        events = [it for it in story if it["type"] in OUTCOMES]
        said = ", then ".join(it["outcome"] for it in events).capitalize()
        return f"{said} ({events[-1]['code']})" if events else "None"

    return Counter(map(ending, seen.stories().values()))


def _table(title, rows):
    width = max(map(len, [title, *rows]))
    lines = [(title, ""), ("-" * width, "-----:"), *rows.items()]
    return "\n".join(f"| {name:{width}} | {value:>6} |" for name, value in lines)
