"""Real workers and schedulers on the tests' own database, to freeze, thaw and kill."""

import os
import signal
import subprocess
from contextlib import suppress

from tests.support.instance import COUNTERSIGN


class Process:
    def __init__(self, command, **env):
        self.process = subprocess.Popen(
            [COUNTERSIGN, command], env=os.environ | env, stdin=subprocess.DEVNULL
        )

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        self.process.wait()
