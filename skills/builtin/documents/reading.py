"""The text of a plain, Word or PDF file, and read_document."""

import io
import logging
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from audit import jsontext
from audit.errors import Refused
from skills.builtin.jobs import Job, Source, builtin
from skills.catalog.tables.reading import OLD_OFFICE, ZIP, text_of, unreadable
from skills.catalog.unpacking import Timed, check_unpacked_size

LONGEST = 200_000  # characters
MOST_PAGES = 300
MOST_ELEMENTS = 1_500_000  # of XML, in a Word file, which is held in memory whole
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
COPY_FOR_OLD_READERS = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"


@builtin
def read_document(job: Job, file: str) -> dict[str, Any]:
    """Gives the text of a plain, Word or PDF file."""
    source = job.open(file)
    text = text_in(source, longest=LONGEST)
    notes = _("%(name)s has %(count)d characters.") % {"name": source.name, "count": len(text)}
    return {"name": source.name, "text": text, "characters": len(text), "notes": notes}


def text_from(job: Job, text: str, file: str, *, longest: int) -> tuple[str, str]:
    """Whichever was given, and the file's name without its ending."""
    if bool(text.strip()) == bool(file):
        raise Refused("invalid_input", _("Give either the text or a file, and not both."))
    if not file:
        return jsontext.storable(text), ""
    return text_in(source := job.open(file), longest=longest), source.renamed("")


def text_in(source: Source, *, longest: int) -> str:
    if source.data.startswith(OLD_OFFICE):
        raise unreadable(
            _("This is an old .doc file, or has a password. Save it as .docx, with none.")
        )
    is_pdf = b"%PDF-" in source.data[:8]
    reader = _pdf if is_pdf else _word if source.data.startswith(ZIP) else _plain
    parts, length = [], 0
    try:
        for part in reader(source.data):
            parts.append(part)
            if (length := length + len(part)) > longest:
                raise unreadable(_("The document is longer than %d characters.") % longest)
    except Refused:
        raise
    except Exception:  # a damaged file fails in many ways
        raise unreadable(_("This is no text, Word or PDF file, or it is damaged.")) from None
    if not (
        text := jsontext.storable("\n".join(parts))
        .replace("\r\n", "\n")
        .replace("\r", "\n")
        .strip()
    ):
        raise unreadable(_("The document holds no text."))
    return text


def _plain(data: bytes) -> Iterator[str]:
    yield text_of(data)


def _pdf(data: bytes) -> Iterator[str]:
    import pypdf  # slow to import, and many processes never need it

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        yield from _pages(pypdf.PdfReader(file := Timed(data)), file)
    except pypdf.errors.LimitReachedError:
        raise unreadable(_("Unpacked, a part of this PDF is too large to read.")) from None


def _pages(document: Any, file: Timed) -> Iterator[str]:
    if document.is_encrypted and not document.decrypt(""):
        raise unreadable(_("This PDF has a password. Save it without one."))
    if len(document.pages) > MOST_PAGES:
        raise unreadable(_("A PDF may have at most %d pages.") % MOST_PAGES)
    for number, page in enumerate(document.pages, 1):
        text = page.extract_text(visitor_operand_before=lambda *_operation: file.check())
        file.check()
        # Leaving a scanned page out would quietly leave out whatever it says.
        if not text.strip() and len(page.images):
            raise unreadable(
                _("Page %d is a picture. Run text recognition on the PDF first.") % number
            )
        yield text


def _word(data: bytes) -> Iterator[str]:
    """As it reads with every tracked change accepted, tables and text boxes included."""
    import docx  # slow to import, and many processes never need it

    check_unpacked_size(data, most_elements=MOST_ELEMENTS)
    for block in docx.Document(io.BytesIO(data)).element.body:
        yield _words_in(block).strip()


def _words_in(element: Any) -> str:
    tag = element.tag.removeprefix(WORD)
    if tag in ("del", "moveFrom", "pPr", COPY_FOR_OLD_READERS):
        return ""
    inner = [_words_in(child) for child in element if isinstance(child.tag, str)]
    if tag == "tr":
        return " | ".join(filter(None, map(str.strip, inner))) + "\n"
    own = {"t": element.text or "", "tab": "\t", "br": "\n", "p": "\n", "noBreakHyphen": "-"}
    return "".join(inner) + own.get(tag, "")
