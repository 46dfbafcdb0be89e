"""python -m benchmarks [NAME [OPTION...]]. With no name, those of calls, runs and the console."""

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

for name, *options in [sys.argv[1:]] if sys.argv[1:] else [[name] for name in USUAL]:
    if code := subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *options]):
        sys.exit(code)
    print()
