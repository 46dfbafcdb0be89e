"""Makes the signals that ask a server to stop unwind it, and end it with status 0."""

import signal
import sys
from types import FrameType


def exit_when_asked() -> None:
    signal.signal(signal.SIGINT, _exit_once)
    signal.signal(signal.SIGTERM, _exit_once)
    # A closed terminal means stop too, except under nohup.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _exit_once)


def _exit_once(number: int, frame: FrameType | None) -> None:
    # A second signal must not cut the cleaning up short.
    for again in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(again, signal.SIG_IGN)
    sys.exit(0)
