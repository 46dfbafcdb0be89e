"""python -m benchmarks.console [--keep DIR] [--only TEXT] [--visits N] [--percent N]"""

import argparse
import sys
import time
from dataclasses import astuple
from pathlib import Path
from typing import Any

from benchmarks.measuring import p95, report, scratch_instance
from config.operations import process

parser = argparse.ArgumentParser()
parser.add_argument("--keep", type=Path, help="a data directory to fill once and measure again")
parser.add_argument("--only", default="", help="measure the pages with this in their name")
parser.add_argument("--visits", type=int, default=20, help="to each page, in each language")
parser.add_argument("--percent", type=int, default=100, help="of the full size")
options = parser.parse_args()
filled = options.keep and options.keep / "filled-for-benchmarks"
if filled and not filled.exists() and any(options.keep.glob("*")):
    parser.error(f"{options.keep} is neither empty nor a directory that this has filled")

with scratch_instance(keep=options.keep):
    from accounts.roles import Role
    from approvals.models import Approval
    from audit.models import Event
    from benchmarks.console import filling, pages
    from skills.calls.models import Call
    from skills.catalog.models import Skill
    from skills.runs.models import Run

    if not (filled and filled.exists()):
        started = time.monotonic()
        filling.fill(filling.Size(*(it * options.percent // 100 for it in astuple(filling.Size()))))
        print(f"Filled in {time.monotonic() - started:.0f} s.", file=sys.stderr)
        if filled:
            filled.touch()

    waiting = Approval.objects.filter(state=Approval.State.PENDING)
    logged: list[Any] = [Event.objects, Call.objects, Run.objects, Approval.objects]
    sizes = [*logged, waiting, Skill.objects]
    report("Events", "Calls", "Runs", "Approvals", "Of them waiting", "Skills")
    report(*["---:"] * 6)
    report(*(f"{rows.count():,}" for rows in sizes))
    print()

    browsers = {role: pages.browser_of(role) for role in Role}
    process.collect_less()  # as the web server does
    report("Page", "As", "First visit, ms", "p95 ms, English", "Chinese", "Queries")
    report("---", "---", *["---:"] * 4)
    for page in (*pages.lists(), *pages.narrowed(), *pages.details()):
        if options.only not in page.name:
            continue
        times: dict[str, list[float]] = {language: [] for language in pages.LANGUAGES}
        for _ in range(options.visits + 1):
            for language, its_times in times.items():
                started = time.perf_counter()
                visit = pages.visit(browsers[page.role], page, language)
                its_times.append(1000 * (time.perf_counter() - started))
        later = (round(p95(it[1:])) for it in times.values())
        report(page.name, page.role, round(times["en"][0]), *later, len(visit.queries))
