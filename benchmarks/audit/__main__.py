"""python -m benchmarks.audit [--events N] [--only writing]"""

import argparse

from benchmarks.measuring import scratch_instance

parser = argparse.ArgumentParser()
parser.add_argument("--events", type=int, default=1_000_000)
parser.add_argument("--only", choices=["writing", "reading"])
options = parser.parse_args()

with scratch_instance():
    from benchmarks.audit import reading, writing

    if options.only != "writing":
        reading.measure(options.events)
    if options.only != "reading":
        writing.measure()
