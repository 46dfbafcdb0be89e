"""csv_cleaner."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from skills.builtin.data.saving import as_file, format_of
from skills.builtin.data.standardizing import spelling_for
from skills.builtin.data.tables import ONE_AT_A_TIME, Table, read_table
from skills.builtin.jobs import Job, builtin, counted
from skills.catalog.tables.spellings import Order

PREVIEW_ROWS, PREVIEW_COLUMNS, LONGEST_PREVIEWED = 5, 30, 200
BLANKS = " \t\r\n\xa0\u3000\u200b\ufeff"


@builtin
def clean_table(
    job: Job,
    file: str,
    rules: Sequence[str],
    fill_value: str = "N/A",
    date_order: Order | None = None,
    **place: Any,
) -> dict[str, Any]:
    """Cleans a CSV or Excel table into a new file."""
    with ONE_AT_A_TIME:
        table = read_table(source := job.open(file), **place)
        table.records = None
        duplicates = clean(table, rules, fill_value, date_order)
        format = format_of(source)
        made = job.save(source.renamed(f"-cleaned.{format}"), as_file(table, format))
    return {
        "file": made,
        "cleaned_rows": len(table.rows),
        "removed_duplicates": duplicates,
        "preview": preview_of(table),
        "notes": " ".join(table.notes) or _("Nothing needed changing."),
    }


def clean(
    table: Table, rules: Sequence[str], fill_value: str = "", order: Order | None = None
) -> int:
    """Always in this order, so that rows which differ only in spelling count as duplicates."""
    trimmed = _strip(table) if "strip" in rules else 0
    rewritten = _standardize(table, order) if "standardize" in rules else Counter()
    duplicates = _dedupe(table) if "dedupe" in rules else 0
    filled = _fill(table, fill_value) if "fillna" in rules else 0
    dates, numbers, narrowed = (rewritten[kind] for kind in ("date", "number", "text"))
    table.notes[:0] = counted(
        {
            ngettext("%d duplicate removed.", "%d duplicates removed.", duplicates): duplicates,
            ngettext("%d date rewritten.", "%d dates rewritten.", dates): dates,
            ngettext("%d number rewritten.", "%d numbers rewritten.", numbers): numbers,
            ngettext("%d cell made half-width.", "%d cells made half-width.", narrowed): narrowed,
            ngettext("%d cell trimmed.", "%d cells trimmed.", trimmed): trimmed,
            ngettext("%d empty cell filled.", "%d empty cells filled.", filled): filled,
        }
    )
    return duplicates


def preview_of(table: Table) -> list[dict[str, str]]:
    headings = table.headings[:PREVIEW_COLUMNS]
    return [
        {name: cell[:LONGEST_PREVIEWED] for name, cell in zip(headings, row, strict=False)}
        for row in table.rows[:PREVIEW_ROWS]
    ]


def _strip(table: Table) -> int:
    changed = 0
    for row in table.rows:
        if (trimmed := [cell.strip(BLANKS) for cell in row]) != row:
            changed += sum(map(str.__ne__, row, trimmed))
            row[:] = trimmed
    return changed


def _standardize(table: Table, order: Order | None) -> Counter[str]:
    changed = Counter[str]()
    for at, heading in enumerate(table.headings):
        kind, new, notes = spelling_for(heading, table.column(at), order)
        table.notes += notes
        for row in table.rows if new else ():
            if row[at] in new:
                row[at] = new[row[at]]
                changed[kind] += 1
    return changed


def _dedupe(table: Table) -> int:
    before = len(table.rows)
    table.rows = list({tuple(row): row for row in table.rows}.values())
    return before - len(table.rows)


def _fill(table: Table, value: str) -> int:
    filled = 0
    for row in table.rows:
        if empty := [at for at, cell in enumerate(row) if not cell.strip(BLANKS)]:
            filled += len(empty)
            for at in empty:
                row[at] = value
    return filled
