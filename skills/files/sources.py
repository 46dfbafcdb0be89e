"""A file that is to be read: the limits on its unpacked size, and the notes on what is left out."""

import copy
import io
import zipfile
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from countersign.charsets import text_of
from countersign.cpu_limits import CpuLimit, TooCostly
from countersign.errors import Refused
from countersign.messages import gettext as _

LARGEST_UNPACKED = 200 * 2**20
MOST_PARTS = 10_000
ATTRIBUTES_AN_ELEMENT = 3
COST_OF_A_STYLE = 10  # in elements. Each becomes a large object, whichever sheet is read.
SECONDS_TO_READ = 60
CHUNK = 2**20


class Source(NamedTuple):
    name: str
    data: bytes
    encoding: str = ""  # of a text file, if its owner named one

    @property
    def text(self) -> str:
        return text_of(self.data, self.encoding)

    def renamed(self, ending: str) -> str:
        return PurePath(self.name).stem + ending


def counted(counts: dict[str, int]) -> list[str]:
    """The sentences whose count is not zero, with it filled in."""
    return [sentence % count for sentence, count in counts.items() if count]


class Timed(io.BytesIO):
    """An in-memory file that refuses further reads once reading has taken too long."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._cpu_limit = CpuLimit(SECONDS_TO_READ)

    def read(self, size: int | None = -1, /) -> bytes:
        self.check()
        return super().read(size)

    def check(self) -> None:
        try:
            self._cpu_limit.check()
        except TooCostly:
            raise _refusal(_("This file takes too long to read. Split it.")) from None


def check_unpacked_size(data: bytes, *, most_elements: int) -> None:
    """Refuse a zip that really unpacks to too many bytes or XML elements, whatever it claims. An
    element can take 6 bytes, and 50 times that once parsed."""
    size = elements = attributes = 0
    for name, chunk in _chunks(data):
        if (size := size + len(chunk)) > LARGEST_UNPACKED:
            raise _too_large()
        cost = COST_OF_A_STYLE if name == "xl/styles.xml" else 1
        elements += cost * (chunk.count(b"<") - chunk.count(b"</"))
        attributes += chunk.count(b"=")
        if elements > most_elements or attributes > most_elements * ATTRIBUTES_AN_ELEMENT:
            message = _("Unpacked, this file has more than %d XML elements. Split it.")
            raise _refusal(message % most_elements)


def _chunks(data: bytes) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if len(parts) > MOST_PARTS:
            raise _refusal(_("It holds more than %d files.") % MOST_PARTS)
        if sum(part.file_size for part in parts) > LARGEST_UNPACKED:
            raise _too_large()
        for part in map(copy.copy, parts):
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile  # Office writes no other, and Python unpacks them whole
            part.file_size = 2 * LARGEST_UNPACKED  # or reading stops at the size it claims
            with archive.open(part) as stream:
                while chunk := stream.read(CHUNK):
                    yield part.filename, chunk


def _too_large() -> Refused:
    return _refusal(_("Unpacked, this file is larger than 200 MB."))


def _refusal(message: str) -> Refused:
    return Refused("unreadable_file", message)
