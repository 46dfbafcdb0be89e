"""Turning text into the numbers that the index holds, and a term into those that it needs.

Chinese has no spaces, so it is indexed as single characters and pairs. Any other word or id is
indexed as every four characters in a row, and by its first one, two and three. Where two words
meet, as in A-1001, the joint is indexed too, which tells it from B-1001.
"""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
RUN = re.compile(f"([{CJK}]+)|([^\\W_{CJK}]+)")
SYMBOL = re.compile(r"[^\w\s]|_")
JOINT = re.compile(r"(?=([^\W_][\W_][^\W_]))")
GRAM = 4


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
    """The tokens of an event that holds this term. Other events may have them all too."""
    return _hashed(_pieces_of_term(folded_term))


def facet(name: str, value: object) -> int:
    """The number for an exact filter. At 64 bits, it needs no second look at the event."""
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
