"""`make soak`. It exits with 1 if a check fails, and then keeps the instance for a post-mortem."""

import argparse
import secrets
import shutil
import signal
import sys
import tempfile
import time

from tests.faults.soak.brokers import BROKERS
from tests.faults.soak.checks import breaches
from tests.faults.soak.plan import plan
from tests.faults.soak.report import report
from tests.faults.soak.soaking import soak

parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
parser.add_argument("--writes", type=int, default=1000, help="to approve; others come on top")
parser.add_argument("--faults", type=int, default=42, help="kills and freezes")
parser.add_argument("--broker", choices=BROKERS, default="database")
parser.add_argument("--seed", type=int, default=secrets.randbelow(1_000_000))
parser.add_argument("--port", type=int, help="of the web process; any free one by default")
options = parser.parse_args()
if not 1 <= options.faults <= options.writes:
    parser.error("--faults must be from 1 to the number of --writes")

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no process is left behind
directory, started = tempfile.mkdtemp(prefix="countersign-soak-"), time.monotonic()
print(f"Seed {options.seed}, broker {options.broker}, in {directory}", flush=True)
seen = soak(
    directory,
    plan(options.seed, approved=options.writes, faults=options.faults),
    seed=options.seed,
    broker=options.broker,
    port=options.port,
    progress=lambda text: print(text, file=sys.stderr),
)
found = breaches(seen)
print(f"\n{report(seen, found)}\n\nSeed {options.seed} took {time.monotonic() - started:.0f} s.")
if found:
    sys.exit(f"The database and the logs are in {directory}.")
shutil.rmtree(directory)
