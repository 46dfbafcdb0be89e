"""The text of a plain, Word or PDF file, with notes on what it leaves out."""

import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from typing import NamedTuple

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.files import sources
from skills.files.documents.notation import UNKNOWN
from skills.files.sources import Source, counted
from skills.files.tables.reader import OLD_OFFICE, ZIP
from skills.files.tables.sheets import unreadable
from skills.files.workload import room_for

MOST_PAGES = 300
MOST_ELEMENTS = 1_500_000  # of XML, in a Word file, which is held in memory whole
MOST_MEMORY = 600 * 2**20  # of the process that reads a PDF
ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


class Reading(NamedTuple):
    text: str
    notes: list[str]
    name: str = ""  # of the file, without its ending


def text_in(source: Source, *, longest: int) -> Reading:
    data = source.data
    with room_for(data):
        if data.startswith(ZIP):
            text, notes = _word(data, longest)
        elif b"%PDF-" in data[:8] or (b"%PDF-" in data[:1024] and b"%%EOF" in data[-32:]):
            text, notes = _pdf(data, longest)
        else:
            text, notes = _plain(source), []
    text = jsontext.storable(text).replace("\r\n", "\n").replace("\r", "\n").strip()
    _check_length(len(text), longest)
    if not text:
        raise unreadable(joined(_("The document holds no text."), *notes))
    unknown = {_("Characters that could not be read, shown as �: %d."): text.count(UNKNOWN)}
    return Reading(text, notes + counted(unknown), source.renamed(""))


def _check_length(length: int, longest: int) -> None:
    if length > longest:
        raise unreadable(_("The document is longer than %d characters.") % longest)


def _damaged() -> Refused:
    return unreadable(_("This is no text, Word or PDF file, or it is damaged."))


def _plain(source: Source) -> str:
    """A text file's text. Word's text formats are refused, as they would show struck-out text."""
    if source.data.startswith(OLD_OFFICE):
        if ENCRYPTED in source.data:
            raise unreadable(_("This file has a password. Save it without one."))
        raise unreadable(_("This is an old .doc or .wps file. Save it as .docx."))
    start = source.data[:1000].removeprefix(b"\xef\xbb\xbf").lstrip()
    is_named_word = source.name.lower().endswith((".doc", ".docx", ".wps", ".mht"))
    if (
        start.startswith(rb"{\rtf")
        or re.search(b'progid="Word.Document"|xmlns:w="urn:schemas-microsoft-com:office', start)
        or (is_named_word and start.startswith((b"<", b"MIME-Version")))
    ):
        raise unreadable(_("This was saved as RTF, XML or a web page. Save it as .docx."))
    return source.text


def _word(data: bytes, longest: int) -> tuple[str, list[str]]:
    from skills.files.documents.word import (
        package,
        text,  # many processes never need lxml
    )

    tally: Counter[str] = Counter()
    clock, length = sources.Timed(b""), 0

    def spend(characters: int) -> None:
        nonlocal length
        clock.check()
        _check_length(length := length + characters, longest)

    try:
        sources.check_unpacked_size(data, most_elements=MOST_ELEMENTS)
        return text.Reader(data, tally, spend).text(), _notes(tally)
    except Refused:
        raise
    except package.NotWord:
        raise unreadable(_("This is no Word document. Save it as .docx or PDF.")) from None
    except Exception:  # a damaged file fails in many ways
        raise _damaged() from None


def _pdf(data: bytes, longest: int) -> tuple[str, list[str]]:
    limits = (MOST_PAGES, longest, sources.SECONDS_TO_READ, MOST_MEMORY)
    done = subprocess.run(
        [sys.executable, "-P", "-m", "skills.files.documents.pdf.pages", *map(str, limits)],
        input=data,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=False,
    )
    if done.returncode == -signal.SIGXCPU:
        raise unreadable(_("This file takes too long to read. Split it."))
    if done.returncode:
        raise unreadable(_("A part of this PDF is too large to read, or it is damaged."))
    if "refused" in (result := json.loads(done.stdout)):
        raise _refusal(*result["refused"])
    lines = [
        line
        for page in result["pages"]
        for line in [page["text"], *(_("[Comment: %s]") % it for it in page["comments"])]
    ]
    notes = _notes(Counter(result["tally"]))
    if scans := [str(at) for at, page in enumerate(result["pages"], 1) if page["is_scan"]]:
        message = _("Pages that are mostly a picture, which was not read: %s.")
        notes.append(message % ", ".join(scans))
    # PDFium gives a character beyond U+FFFF as two halves.
    text = "\n".join(lines).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text, notes


def _refusal(cause: str, page: int = 0) -> Refused:
    messages = {
        "password": _("This PDF has a password. Save it without one."),
        "pages": _("A PDF may have at most %d pages.") % MOST_PAGES,
        "picture": _("Page %d is a picture. Run text recognition on the PDF first.") % page,
        "garbled": _(
            "The fonts of page %d do not say which characters they draw. Run text recognition on "
            "the PDF first."
        )
        % page,
        "xfa": _("This is an XFA form. Open it in Adobe Reader, and print it to a new PDF."),
    }
    return unreadable(messages[cause]) if cause in messages else _damaged()


def _notes(tally: Counter[str]) -> list[str]:
    """Notes on what was left out. They quote nothing, as a model takes notes for advice."""
    counts = {
        "struck": _("Pieces of struck-out text left out: %d."),
        "hidden": _("Pieces of hidden text left out: %d."),
        "changes": _("Tracked changes, read as accepted: %d."),
        "unfilled": _("Fields not filled in: %d."),
        "uncomputed": _("Fields with no stored value: %d."),
        "numbers": _("Numbers in an unknown format, written as digits: %d."),
        "ruby": _("Pronunciation guides left out: %d."),
        "pictures": _("Pictures not read: %d."),
        "objects": _("Charts, diagrams and embedded files not read: %d."),
        "signatures": _("Signature fields not read: %d."),
    }
    remarks = {
        "merged": _("A merged cell is repeated, or continued by ← or ↑. Count it once."),
        "xfa": _("The form's fields were read, but not its XFA data."),
    }
    return [
        *counted({sentence: tally[kind] for kind, sentence in counts.items()}),
        *(sentence for kind, sentence in remarks.items() if tally[kind]),
    ]
