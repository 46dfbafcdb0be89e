"""convert_table."""

from typing import Any

from django.utils.translation import gettext as _

from skills.builtin.data.saving import as_file
from skills.builtin.data.tables import ONE_AT_A_TIME, read_table
from skills.builtin.jobs import Job, builtin


@builtin
def convert_table(job: Job, file: str, to: str, **place: Any) -> dict[str, Any]:
    """Converts a table among CSV, Excel and JSON."""
    with ONE_AT_A_TIME:
        table = read_table(source := job.open(file), **place)
        made = job.save(source.renamed(f".{to}"), as_file(table, to))
    size = {"rows": len(table.rows), "columns": len(table.headings)}
    notes = [_("Rows: %(rows)d. Columns: %(columns)d.") % size, *table.notes]
    return {"file": made, **size, "notes": " ".join(notes)}
