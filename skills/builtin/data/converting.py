"""convert_table."""

from typing import Any

from django.utils.translation import gettext as _

from skills.builtin.data.saving import as_file
from skills.builtin.data.tables import read_table, room_for
from skills.builtin.jobs import Job, builtin


@builtin
def convert_table(job: Job, file: str, to: str, **reading: Any) -> dict[str, Any]:
    """Converts a table among CSV, Excel and JSON."""
    with room_for(source := job.open(file)):
        table = read_table(source, **reading)
        made = job.save(source.renamed(f".{to}"), as_file(table, to))
    size = {"rows": len(table.rows), "columns": len(table.headings)}
    notes = [_("Rows: %(rows)d. Columns: %(columns)d.") % size, *table.notes]
    return {"file": made, **size, "notes": " ".join(notes)}
