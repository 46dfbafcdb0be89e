"""`countersign backtest`."""

import json
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.core.management import CommandError
from django.utils import timezone

from countersign import jsontext
from countersign.commands import PlainCommand
from skills.calls.backtests.replay import Replay, Verdict, pinned
from skills.calls.backtests.reports import Report, report_of
from skills.calls.backtests.results import Result, Summing, kind_of
from skills.catalog.definitions.problems import suggesting
from skills.catalog.models import Skill

EARLIEST_YEAR = 1970


def _time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError("write a date, such as 2027-03-31") from None
    if time.year < EARLIEST_YEAR:
        raise ArgumentTypeError(f"write a date from {EARLIEST_YEAR} on")
    return time if time.tzinfo else time.replace(tzinfo=timezone.get_default_timezone())


class Command(PlainCommand):
    help = "Judges a skill's past calls by its draft's policy. It sends nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("skill", type=jsontext.storable, metavar="SKILL")
        parser.add_argument(
            "--since", type=_time, metavar="DATE", help="only the calls from this day on"
        )
        parser.add_argument("--json", dest="as_json", action="store_true")

    def handle(self, *, since: datetime | None, as_json: bool, **options: Any) -> None:
        if not (skill := Skill.objects.filter(name=(name := options["skill"])).first()):
            names = Skill.objects.values_list("name", flat=True)
            raise CommandError(suggesting(f"There is no skill {name}.", name, [*names]))
        draft, summing, changed = pinned(skill.draft), Summing(), []
        for finding in filter(None, Replay(skill, draft, since, timezone.now()).findings()):
            summing.add(finding)
            if as_json and kind_of(finding) and isinstance(after := finding.after, Verdict):
                changed.append(
                    {"call_id": finding.call_id, "before": finding.before, "after": after.fate}
                )
        report = report_of(result := summing.result(), draft, viewer=None)
        said = {"calls": report.calls, "undecidable": report.undecidable, "changed": changed}
        self.stdout.write(json.dumps(said) if as_json else "\n".join(_lines(report, result)))


def _lines(report: Report, result: Result) -> Iterator[str]:
    yield f"{report.calls:>7}  Past calls"
    for change in report.changes:
        yield f"{change.calls:>7}  {change.label}"
        yield from (f"{'':9}{it.calls}: {it.reason}" for it in change.reasons)
        if latest := [id for id, *_fates in result["examples"].get(change.kind, [])[:3]]:
            yield f"{'':9}Latest: {', '.join(latest)}"
    yield f"{report.undecidable:>7}  Undecidable"
    yield from (f"{'':9}{it.calls}: {it.reason}" for it in report.doubts)
    yield from report.notes
