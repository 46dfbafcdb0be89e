"""read_document, and the text that other skills are given: as it is, or in a file."""

from typing import Any

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.builtin.jobs import Job, builtin
from skills.files.documents.reader import Reading, text_in

LONGEST = 200_000  # characters


@builtin
def read_document(job: Job, file: str) -> dict[str, Any]:
    """Gives the text of a plain, Word or PDF file."""
    source = job.open(file)
    text, notes, _name = text_in(source, longest=LONGEST)
    size = _("%(name)s has %(count)d characters.") % {"name": source.name, "count": len(text)}
    said = joined(size, *notes)
    return {"name": source.name, "text": text, "characters": len(text), "notes": said}


def text_from(job: Job, text: str, file: str, *, longest: int) -> Reading:
    """Whichever was given."""
    if bool(text.strip()) == bool(file):
        raise Refused("invalid_input", _("Give either the text or a file, and not both."))
    return (
        text_in(job.open(file), longest=longest) if file else Reading(jsontext.storable(text), [])
    )
