"""What every long-running process needs: a clean stop on a signal, and few garbage collections."""

import gc
import signal
import sys
from types import FrameType

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

YOUNG_OBJECTS = 20_000  # Python's own 700 starts several rounds in each request


def exit_when_asked() -> None:
    signal.signal(signal.SIGINT, _exit_once)
    signal.signal(signal.SIGTERM, _exit_once)
    # A closed terminal means stop too, except under nohup.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _exit_once)


def remove_handlers() -> None:
    """Call it after the cleaning up: a handler that raises while Python exits gets a traceback."""
    for number in STOPPING:
        if callable(handler := signal.getsignal(number)):
            signal.signal(number, signal.SIG_IGN if handler is _carry_on else signal.SIG_DFL)


def _exit_once(number: int, frame: FrameType | None) -> None:
    for again in STOPPING:
        signal.signal(again, _carry_on)
    sys.exit(0)


def _carry_on(number: int, frame: FrameType | None) -> None:
    """A second signal must not cut the cleaning up short.

    With SIG_IGN in its place, Python would report one that had already arrived as an error.
    """


def space_out_rounds() -> None:
    """Call it before Django is set up, since loading code makes many objects and frees few."""
    gc.set_threshold(YOUNG_OBJECTS)


def collect_less() -> None:
    """Call it once the code is loaded, which is then never looked through again."""
    gc.collect()
    gc.freeze()
    space_out_rounds()
