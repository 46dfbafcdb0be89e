"""Makes the signals that ask a server to stop unwind it, and end it with status 0."""

import signal
import sys
from types import FrameType

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
