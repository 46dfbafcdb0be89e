"""extract_fields. A model may point at a value, but only what the text holds is returned."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from countersign.messages import gettext as _
from countersign.messages import joined
from skills.builtin.documents.pieces import pieces_for
from skills.builtin.documents.sources import text_from
from skills.builtin.jobs import Job, builtin, list_of, record_of, squeezed
from skills.files.sources import counted

LONGEST = 50_000  # characters
TASK = (
    "Find every record in the text, such as each person. Copy each field exactly as it is "
    "written, and give null for one that is not there. Never guess."
)
# Widths, spaces, ligatures and radicals. Normalising all else would turn 10⁶ into 106.
VARIANTS = re.compile("[\xa0\u2000-\u200a\u202f\u2f00-\u2fdf\u3000\uf900-\ufb06\uff00-\uffef]+")
PATTERNS = {
    "email": re.compile(r"[A-Za-z0-9._%+-]{1,64}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"),
    "phone": re.compile(
        r"(?<![\d+-])(?:(?:\+?86[ -]?)?1[3-9]\d(?:[ -]?\d{4}){2}|0\d{2,3}-\d{7,8}"
        r"|\+\d{1,3}(?:[ -]\d{2,4}){2,4})(?![\d@])"
    ),
}


@builtin
def extract_fields(
    job: Job, fields: Sequence[str], text: str = "", file: str = ""
) -> dict[str, Any]:
    """Picks fields, such as contacts, out of free text."""
    text, left_out, _name = text_from(job, text, file, longest=LONGEST)
    text = VARIANTS.sub(lambda it: unicodedata.normalize("NFKC", it[0]), text)
    record = {"type": "object", "properties": {it: {"type": ["string", "null"]} for it in fields}}
    schema, source = record_of({"records": list_of(record)}), squeezed(text)
    found = [
        it for piece in pieces_for(job, text) for it in job.ask(TASK, piece, schema)["records"]
    ]
    invented, records = 0, []
    for claimed in found:
        values = {
            name: value.strip() for name in fields if (value := claimed.get(name)) and value.strip()
        }
        real = {name: it for name, it in values.items() if squeezed(it) in source}
        invented += len(values) - len(real)
        if real and (whole := dict.fromkeys(fields) | real) not in records:
            records.append(whole)
    missed = _missed(text, fields, records)
    notes = {
        _("Values dropped, as they are not in the text: %d."): invented,
        _("Missed by the model, and listed alone: %d."): len(missed),
    }
    records += missed
    said = [_("Records found: %d.") % len(records), *counted(notes), *left_out]
    return {"records": records, "count": len(records), "notes": joined(*said)}


def _missed(
    text: str, fields: Sequence[str], records: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    missed = []
    for name in (it for it in fields if it in PATTERNS):
        have = [squeezed(record[name]) for record in records if record[name]]
        for value in dict.fromkeys(PATTERNS[name].findall(text)):
            if not any(it in squeezed(value) or squeezed(value) in it for it in have):
                missed.append(dict.fromkeys(fields) | {name: value})
    return missed
