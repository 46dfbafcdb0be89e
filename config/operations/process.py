"""What every process needs: a clean stop on a signal or a failure, and few garbage collections."""

import gc
import os
import resource
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from django.db import DatabaseError, InterfaceError, OperationalError

from countersign.errors import CannotStart, Refused

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

YOUNG_OBJECTS = 20_000  # Python's own 700 starts several rounds in each request
MOST_SOCKETS = 2**16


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


def _ask_again_if_swallowed(unraisable: "sys.UnraisableHookArgs") -> None:
    """A signal's handler may run inside a finalizer, where Python drops whatever it raises."""
    is_a_stop = isinstance(unraisable.exc_value, SystemExit | KeyboardInterrupt)
    if not (is_a_stop and threading.current_thread() is threading.main_thread()):
        sys.__unraisablehook__(unraisable)
        return
    if signal.getsignal(signal.SIGTERM) is _carry_on:
        exit_when_asked()
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGTERM]).start()


def space_out_rounds() -> None:
    """Call it before Django is set up, since loading code makes many objects and frees few."""
    gc.set_threshold(YOUNG_OBJECTS)


def collect_less() -> None:
    """Call it once the code is loaded, which is then never looked through again."""
    gc.collect()
    gc.freeze()
    space_out_rounds()


def allow_many_sockets() -> None:
    """Each waiting client has one, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MOST_SOCKETS)), hard))


@contextmanager
def clean_exit() -> Iterator[None]:
    """End with one line for a failure that the operator can mend, and none for a signal."""
    # Unwind on SIGTERM too, so that the private cluster's last user still stops it.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    sys.unraisablehook = _ask_again_if_swallowed
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (CannotStart, Refused, OSError, DatabaseError, InterfaceError) as error:
        if "--traceback" in sys.argv:
            raise
        sys.exit(_describe(error))
    finally:
        remove_handlers()


def _describe(error: Exception) -> str:
    cause = str(error).partition("\n")[0]
    if isinstance(error, OperationalError | InterfaceError):
        source = " at DATABASE_URL" if os.environ.get("DATABASE_URL") else ""
        return f"Cannot use the database{source}: {cause}"
    if isinstance(error, DatabaseError):
        return f"The database refused: {cause}"
    return str(error)
