"""csv_cleaner and convert_table."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from countersign.amounts import Mark, currency_of
from countersign.messages import gettext as _
from countersign.messages import joined, ngettext
from skills.builtin.data.columns import OF_AN_ID, OF_MONEY, Column, Columns, says
from skills.builtin.data.formats import as_file
from skills.builtin.data.tables import ROUNDED_ID, Table, format_of, read_table
from skills.builtin.data.total_rows import is_labelled_a_total
from skills.builtin.jobs import Job, builtin
from skills.files.sources import counted
from skills.files.tables.dates import Order
from skills.files.tables.sheets import MOST_NAMED, listed
from skills.files.workload import room_for

PREVIEW_ROWS, PREVIEW_COLUMNS, LONGEST_PREVIEWED = 5, 30, 200
BLANKS = " \t\r\n\xa0\u3000\u200b\ufeff"
NARROW = {
    code: code - 0xFEE0
    for first, last in ("０９", "ＡＺ", "ａｚ")
    for code in range(ord(first), ord(last) + 1)
}


class Duplicate(NamedTuple):
    number: int
    of: int
    cells: list[str]


@builtin
def clean_table(
    job: Job,
    file: str,
    rules: Sequence[str],
    fill_value: str = "N/A",
    date_order: Order | None = None,
    decimal_mark: Mark | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Cleans a CSV or Excel table into a new file."""
    source, removed = job.open(file), b""
    with room_for(source.data):
        table = read_table(source, **reading)
        table.records = None
        duplicates = clean(table, rules, fill_value, date_order, decimal_mark)
        format = format_of(source)
        cleaned = as_file(table, format)
        if len(duplicates) > MOST_NAMED:
            rows = [[str(it.number), str(it.of), *it.cells] for it in duplicates]
            removed = as_file(Table(["row", "repeats_row", *table.headings], rows, []), "csv")
    made = job.save(source.renamed(f"-cleaned.{format}"), cleaned)
    if removed:
        saved = job.save(source.renamed("-removed.csv"), removed)
        table.notes.append(_("All the removed rows are in %s.") % saved)
    return {
        "file": made,
        "cleaned_rows": len(table.rows),
        "removed_duplicates": len(duplicates),
        "preview": preview_of(table),
        "notes": joined(*table.notes) or _("Nothing needed changing."),
    }


def clean(
    table: Table,
    rules: Sequence[str],
    fill_value: str = "",
    order: Order | None = None,
    mark: Mark | None = None,
) -> list[Duplicate]:
    """Always in this order, so that rows which differ only in spelling count as duplicates."""
    trimmed = strip(table) if "strip" in rules else 0
    rewritten = _standardize(table, order, mark) if "standardize" in rules else Counter()
    duplicates = _dedupe(table) if "dedupe" in rules else []
    filled = _fill(table, fill_value) if "fillna" in rules else 0
    removed = len(duplicates)
    dates, numbers, narrowed = (rewritten[kind] for kind in ("date", "number", "text"))
    table.notes[:0] = counted(
        {
            ngettext("%d duplicate removed.", "%d duplicates removed.", removed): removed,
            ngettext("%d date rewritten.", "%d dates rewritten.", dates): dates,
            ngettext("%d number rewritten.", "%d numbers rewritten.", numbers): numbers,
            ngettext("%d cell made half-width.", "%d cells made half-width.", narrowed): narrowed,
            ngettext("%d cell trimmed.", "%d cells trimmed.", trimmed): trimmed,
            ngettext("%d empty cell filled.", "%d empty cells filled.", filled): filled,
        }
    )
    if duplicates:
        pairs = listed([f"{it.number} ({it.of})" for it in duplicates])
        table.notes.append(_("Rows removed, each with the row that it repeats: %s.") % pairs)
    if any(map(is_labelled_a_total, table.rows[-1:])):
        table.notes.append(_("The last row holds totals, which were not worked out again."))
    return duplicates


def preview_of(table: Table) -> list[dict[str, str]]:
    headings = table.headings[:PREVIEW_COLUMNS]
    return [
        {name: cell[:LONGEST_PREVIEWED] for name, cell in zip(headings, row, strict=False)}
        for row in table.rows[:PREVIEW_ROWS]
    ]


def strip(table: Table) -> int:
    changed = 0
    for row in table.rows:
        if (trimmed := [cell.strip(BLANKS) for cell in row]) != row:
            changed += sum(map(str.__ne__, row, trimmed))
            row[:] = trimmed
    return changed


def _standardize(table: Table, order: Order | None, mark: Mark | None) -> Counter[str]:
    changed, columns = Counter[str](), Columns(table.headings, table.rows, mark)
    for at, column in enumerate(columns.all):
        if column.holds_dates:
            kind, new = "date", _dates(table, column, order)
        elif not says(OF_AN_ID, column.heading) and column.holds_numbers:
            kind, new = "number", _numbers(table, columns, column)
        else:
            kind, new = (
                "text",
                {it: it.translate(NARROW) for it in column.values if not it.isascii()},
            )
        new = {old: it for old, it in new.items() if it != old}
        for row in table.rows if new else ():
            if row[at] in new:
                row[at] = new[row[at]]
                changed[kind] += 1
    return changed


def _dates(table: Table, column: Column, order: Order | None) -> dict[str, str]:
    read = column.dates(order)
    table.notes += column.on_dates()
    if odd := next((it for it, date in read.items() if date is None), None):
        message = _("In %(heading)s, values such as “%(value)s” are no dates, and were left.")
        table.notes.append(message % {"heading": column.heading, "value": odd[:30]})
    return {it: date for it, date in read.items() if date}


def _numbers(table: Table, columns: Columns, column: Column) -> dict[str, str]:
    """A unit stays with its number, but for the yuan of a column that holds nothing else."""
    amounts = column.amounts
    if not says(OF_MONEY, column.heading) and all(map(_may_be_a_label, amounts)):
        return {}
    units = {it.unit for it in amounts.values()} - {""}
    is_in_yuan = set(map(currency_of, units)) == {"¥"}
    new, unclear = {}, []
    for text, amount in amounts.items():
        if (text.isdecimal() and text.isascii()) or ROUNDED_ID.fullmatch(text):
            continue
        if mark := columns.mark_for(column, amount):
            new[text] = amount.plain(mark) if is_in_yuan else amount.with_unit(mark)
        elif "," in text or len(amount.marks) > 1:
            unclear.append(text)
    if unclear:
        message = _(
            "In %(heading)s, the comma or point in %(value)s is ambiguous, so it was left. "
            "Set decimal_mark to point or comma."
        )
        table.notes.append(message % {"heading": column.heading, "value": unclear[0][:30]})
    if is_in_yuan and new:
        message = _("%(heading)s is in %(unit)s, which was taken off its numbers.")
        table.notes.append(message % {"heading": column.heading, "unit": min(units)})
    return new


def _may_be_a_label(text: str) -> bool:
    """(1) numbers a clause, and 2E5 names a part."""
    bare = text.strip("()（）")
    return (bare != text and bare.isdecimal()) or (text.isalnum() and "e" in text.lower())


def _dedupe(table: Table) -> list[Duplicate]:
    first: dict[tuple[str, ...], int] = {}
    duplicates = [
        Duplicate(number, earlier, row)
        for number, row in zip(table.numbers, table.rows, strict=True)
        if number not in table.sharing
        and (earlier := first.setdefault(tuple(row), number)) != number
    ]
    table.remove({it.number for it in duplicates})
    return duplicates


def _fill(table: Table, value: str) -> int:
    filled = 0
    for row in table.rows:
        if empty := [at for at, cell in enumerate(row) if not cell.strip(BLANKS)]:
            filled += len(empty)
            for at in empty:
                row[at] = value
    return filled


@builtin
def convert_table(job: Job, file: str, to: str, **reading: Any) -> dict[str, Any]:
    """Converts a table among CSV, Excel and JSON."""
    source = job.open(file)
    with room_for(source.data):
        table = read_table(source, **reading)
        converted = as_file(table, to)
    made = job.save(source.renamed(f".{to}"), converted)
    size = {"rows": len(table.rows), "columns": len(table.headings)}
    notes = [_("Rows: %(rows)d. Columns: %(columns)d.") % size, *table.notes]
    return {"file": made, **size, "notes": joined(*notes)}
