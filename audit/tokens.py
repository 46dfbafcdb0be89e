"""The numbers that the search index holds, for words and for stretches of time.

Chinese has no spaces, so it is indexed as single characters and pairs. Any other word or id is
indexed as every four characters in a row, and by its first one, two and three. Where two words
meet, as in A-1001, the joint is indexed too, which tells it from B-1001.

A GIN index returns its matches in no order, and sorting them all would take longer as the log
grows. So an event is also indexed under its second, its 16 seconds, its 256 seconds and so on. A
search reads outwards from where its page starts, one stretch at a time, until the page is full.
"""

import hashlib
import math
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
RUN = re.compile(f"([{CJK}]+)|([^\\W_{CJK}]+)")
SYMBOL = re.compile(r"[^\w\s]|_")
JOINT = re.compile(r"(?=([^\W_][\W_][^\W_]))")
GRAM = 4


FAN = 16
LEVELS = 8  # the longest period lasts eight and a half years


def fold(text: str) -> str:
    """Ignore case and width: Ａ－１００１ is a-1001."""
    return unicodedata.normalize("NFKC", text).casefold()


def tokens(folded: str) -> set[int]:
    pieces = {*JOINT.findall(folded), *SYMBOL.findall(folded)}
    for chinese, word in set(RUN.findall(folded)):
        if chinese:
            pieces.update(chinese, _grams(chinese, 2))
        else:
            pieces.update([word[:1], word[:2], word[:3]], _grams(word, GRAM))
    return _hashed(pieces)


def requirements(folded_term: str) -> set[int]:
    """The tokens that any event with this term has. Having them does not prove a match."""
    return _hashed(_pieces_of_term(folded_term))


def facet(name: str, value: object) -> int:
    """The hash for an exact filter. At 64 bits, a match needs no check against the event."""
    digest = hashlib.blake2s(f"{name}={value}".encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _pieces_of_term(term: str) -> Iterator[str]:
    yield from JOINT.findall(term)
    yield from SYMBOL.findall(term)
    for run in RUN.finditer(term):
        chinese, word = run.groups()
        if chinese:
            yield from _grams(chinese, 2) or [chinese]
        elif len(word) >= GRAM:
            yield from _grams(word, GRAM)
        # A short first word may be the end of a longer one, so it counts only if it stands alone.
        elif run.start() > 0 or word == term:
            yield word


def _grams(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def _hashed(pieces: Iterable[str]) -> set[int]:
    # Integers make the index smaller and quicker. A collision costs only a look at the text.
    return {zlib.crc32(piece.encode()) >> 1 for piece in pieces}


@dataclass(frozen=True)
class Stretch:
    """Neighbouring periods of FAN ** level seconds, in the order in which they are read."""

    level: int
    periods: range

    @property
    def facets(self) -> list[int]:
        return [_facet(self.level, period) for period in self.periods]

    def parts(self) -> list["Stretch"]:
        """Split into the nearest quarter, which often fills a page, and the rest. One second is not
        split."""
        level, periods = self.level, self.periods
        if len(periods) == 1:
            if level == 0:
                return []
            level, periods = level - 1, _children(periods[0], periods.step)
        near = max(len(periods) // 4, 1)
        return [Stretch(level, periods[:near]), Stretch(level, periods[near:])]


def facets_of(time: datetime) -> list[int]:
    second = _second(time)
    return [_facet(level, second // FAN**level) for level in range(LEVELS)]


def outwards(start: datetime, end: datetime, step: int) -> Iterator[Stretch]:
    """Ever longer stretches that cover `start` to `end` once; backwards if `step` is -1."""
    near, far = _second(start), _second(end)
    for level in range(LEVELS):
        if near // FAN == far // FAN or level == LEVELS - 1:
            yield Stretch(level, range(near, far + step, step))
            return
        yield Stretch(level, range(near, _children(near // FAN, step).stop, step))
        near, far = near // FAN + step, far // FAN


def _children(period: int, step: int) -> range:
    return range(period * FAN, (period + 1) * FAN)[::step]


def _second(time: datetime) -> int:
    return math.floor(time.timestamp())


@lru_cache(maxsize=256)
def _facet(level: int, period: int) -> int:
    return facet(f"period{level}", period)
