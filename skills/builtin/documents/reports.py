"""write_weekly_report. Code works the figures out, and the model may only put them in words."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any

from countersign.amounts import Mark
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.builtin.data.cleaner import strip
from skills.builtin.data.tables import read_table
from skills.builtin.documents import phrases
from skills.builtin.documents.figures import Asked, Week, week_of
from skills.builtin.jobs import TEXT, Job, builtin, record_of
from skills.files.tables.dates import Order
from skills.files.workload import room_for

TASK = (
    "Sum up this weekly report in two or three sentences, in its language. Use only numbers "
    "that it shows, and work out none of your own."
)

SCHEMA = record_of({"summary": TEXT})
NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


@builtin
def write_weekly_report(
    job: Job,
    file: str,
    week_ending: str = "",
    title: str = "",
    date_column: str = "",
    date_order: Order | None = None,
    decimal_mark: Mark | None = None,
    skip_rows: Sequence[int] = (),
    **reading: Any,
) -> dict[str, Any]:
    """Writes a weekly report from a table."""
    ending = date.fromisoformat(week_ending) if week_ending else None
    source = job.open(file)
    with room_for(source.data):
        strip(table := read_table(source, **reading))
        week = week_of(table, Asked(ending, date_column, date_order, decimal_mark, skip_rows))
        table.rows, table.records = [], None  # or they would be held while the model is asked
    chinese = phrases.is_chinese(" ".join([title, *table.headings]))
    heading = f"# {phrases.line(title or phrases.worded('Weekly report', chinese=chinese))}"
    period = f"{week.days[0]} – {week.days[1]}" if week.days else ""
    tables = list(_tables(week, chinese))
    shown = "\n\n".join([heading, period, *tables])
    try:
        summary = job.ask(TASK, shown, SCHEMA, partial(_invented, shown))["summary"]
    except Refused:
        summary = ""  # the figures are the report, and stand without it
        table.notes.append(_("It has no summary, as the model gave no usable one."))
    covered = (
        _("It covers %s.") % period
        if period
        else _("The table has no dates, so all of it is covered.")
    )
    return {
        "markdown": "\n\n".join(filter(None, [heading, period, phrases.line(summary), *tables])),
        "summary": summary,
        "rows": int(week.figures[0].now),
        "totals": {it.name: it.total for it in week.figures[1:]},
        "notes": joined(covered, *table.notes),
    }


def _tables(week: Week, chinese: bool) -> Iterator[str]:
    say = partial(phrases.worded, chinese=chinese)
    has_before = week.figures[0].before is not None
    headings = [
        "Figure",
        "This week" if week.days else "Total",
        *["Week before", "Change"] * has_before,
    ]
    rows = [
        [
            it.label or say("Rows"),
            it.spell(it.now),
            it.spell(it.before or Decimal()),
            it.change or "—",
        ]
        for it in week.figures
    ]
    yield phrases.table([*map(say, headings)], [row[: len(headings)] for row in rows])
    if week.groups:
        yield phrases.table(
            [week.grouped_by, say("Rows")], [[name, f"{size:,}"] for name, size in week.groups]
        )


def _invented(shown: str, reply: dict[str, str]) -> list[str]:
    def numbers(text: str) -> set[Decimal]:
        return {Decimal(it.replace(",", "")) for it in NUMBER.findall(text)}

    return [f"the report does not show {it}" for it in numbers(reply["summary"]) - numbers(shown)]
