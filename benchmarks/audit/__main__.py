"""python -m benchmarks.audit [--events N] [--only writing]"""

import argparse

from benchmarks.measuring import scratch_instance

parser = argparse.ArgumentParser()
parser.add_argument("--events", type=int, default=1_000_000)
parser.add_argument("--only", choices=["writing", "reading"])
options = parser.parse_args()

with scratch_instance():
    from benchmarks.audit import loading, reading, writing

    if options.only != "writing":
        key = loading.load(options.events)
        reading.measure_searches(options.events, key)
        reading.measure_jobs(key)
    if options.only != "reading":
        writing.measure()
