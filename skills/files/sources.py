"""A file that is to be read, and the notes that count what reading it took."""

from pathlib import PurePath
from typing import NamedTuple

from countersign.charsets import text_of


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
