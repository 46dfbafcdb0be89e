"""How long the overlap report takes, and how many pairs it holds.

python -m benchmarks.overlaps DIR

DIR holds the sets of benchmarks.routing.
"""

import argparse
import time
from pathlib import Path

from benchmarks.measuring import report, scratch_instance
from benchmarks.routing import Library, load, with_samples

parser = argparse.ArgumentParser()
parser.add_argument("folder", type=Path)
parser.add_argument("--set", default="acebench_zh")
options = parser.parse_args()

with scratch_instance():
    from skills.catalog.models import Skill
    from skills.evals import overlaps

    skills, _queries = with_samples(*load(options.folder / options.set))
    Library(skills, None)
    started = time.monotonic()
    overlaps.refresh()
    refreshed = time.monotonic()
    overlaps.overlaps_of_draft(Skill.objects.all()[0])
    seconds = refreshed - started, time.monotonic() - refreshed
    report("Skills", "Pairs flagged", "Report, seconds", "One draft, seconds")
    report(len(skills), overlaps.reported(is_open=True).count(), *seconds)
