"""python -m benchmarks.ledger [--calls N] [--visits N] [--keep DIR]"""

import argparse
import sys
import time
from pathlib import Path

from benchmarks.measuring import scratch_instance
from config.operations import process

parser = argparse.ArgumentParser()
parser.add_argument("--calls", type=int, default=1_000_000)
parser.add_argument("--visits", type=int, default=40, help="to each view")
parser.add_argument("--keep", type=Path, help="a data directory to fill once and measure again")
options = parser.parse_args()
filled = options.keep and options.keep / "filled-for-the-ledger"
if filled and not filled.exists() and any(options.keep.glob("*")):
    parser.error(f"{options.keep} is neither empty nor a directory that this has filled")

with scratch_instance(keep=options.keep):
    from benchmarks.ledger import loading, views

    if not (filled and filled.exists()):
        started = time.monotonic()
        loading.load(options.calls)
        print(f"Filled in {time.monotonic() - started:.0f} s.", file=sys.stderr)
        if filled:
            filled.touch()
    process.collect_less()  # as the web server does
    views.measure(options.visits)
