"""Eight writers, one event to a transaction, against the same inserts with nothing behind them."""

import multiprocessing
import signal
import statistics
import time

from django.db import connection, transaction

from audit.index import waiting
from audit.models import Unsealed
from benchmarks.audit import traffic
from benchmarks.measuring import report, scheduler

WRITERS, SECONDS, ROUNDS = 8, 3, 11


def measure() -> None:
    """Each round is compared within itself, since the machine's speed drifts."""
    plain, logged, lags = [], [], []
    with scheduler() as process:
        time.sleep(6)  # until it has started
        for _ in range(ROUNDS):
            logged.append(_rate())
            lags.append(_seconds_to_catch_up())
            _switch_trigger("DISABLE")
            process.send_signal(signal.SIGSTOP)
            plain.append(_rate())
            process.send_signal(signal.SIGCONT)
            _switch_trigger("ENABLE")
    ratios = sorted(slow / fast for slow, fast in zip(logged, plain, strict=True))
    ratio = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    report("Plain inserts a second", "Sealed and indexed", "Ratio", "Seconds to catch up")
    report(
        *(round(statistics.median(it)) for it in (plain, logged)), ratio, statistics.median(lags)
    )


def _seconds_to_catch_up() -> float:
    started = time.monotonic()
    while waiting(1) or Unsealed.objects.exists():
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
