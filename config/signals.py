"""Turns SIGINT and SIGTERM into a request to stop."""

import signal
import threading


def stop_requested() -> threading.Event:
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, because the interrupted code may be holding the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=stopped.set).start())
    return stopped
