"""python -m benchmarks [NAME [OPTION...]]. With no name, those of calls, runs and the console."""

import os
import subprocess
import sys

USUAL = [
    "reads",
    "runs",
    "approving",
    "fairness",
    "scaling",
    "starting",
    "waiting",
    "isolation",
    "console",
]

if sys.argv[1:]:  # in this process's place, so that a signal to stop reaches the benchmark
    os.execv(sys.executable, [sys.executable, "-m", f"benchmarks.{sys.argv[1]}", *sys.argv[2:]])
for name in USUAL:
    if code := subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]):
        sys.exit(code)
    print()
