"""Eight writers, one event to a transaction, against the same inserts with nothing behind them."""

import multiprocessing
import statistics
import time

from django.db import connection, transaction

from audit.models import Pending, Unsealed
from benchmarks.audit import traffic
from benchmarks.measuring import report, scheduler

WRITERS, SECONDS, ROUNDS = 8, 5, 5


def measure() -> None:
    plain, logged, lags = [], [], []
    for _ in range(ROUNDS):
        with scheduler():
            time.sleep(4)  # until it has started
            logged.append(_rate())
            lags.append(_seconds_to_catch_up())
        _switch_trigger("DISABLE")
        plain.append(_rate())
        _switch_trigger("ENABLE")
    slow, fast = statistics.median(logged), statistics.median(plain)
    report("Plain inserts a second", "Sealed and indexed", "Ratio", "Seconds to catch up")
    report(round(fast), round(slow), f"{slow / fast:.2f}", statistics.median(lags))


def _seconds_to_catch_up() -> float:
    started = time.monotonic()
    while Pending.objects.exists() or Unsealed.objects.exists():
        time.sleep(0.1)
    return time.monotonic() - started


def _switch_trigger(how: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE audit_event {how} TRIGGER note_pending")


def _rate() -> float:
    connection.close()  # each writer needs one of its own
    with multiprocessing.get_context("fork").Pool(WRITERS) as pool:
        return sum(pool.map(_write, range(WRITERS))) / SECONDS


def _write(seed: int) -> int:
    end, entries, written = time.monotonic() + SECONDS, traffic.entries(seed), 0
    while time.monotonic() < end:
        with transaction.atomic():
            next(entries).record()
        written += 1
    return written
