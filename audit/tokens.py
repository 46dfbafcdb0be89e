"""Turning text into search tokens, and a search term into the tokens that it must contain.

Chinese has no spaces, so it is indexed as single characters and pairs. Other words are indexed
whole, and ids also as every four characters in a row, so that a part finds them.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
RUN = re.compile(f"([{CJK}]+)|([^\\W_{CJK}]+)")
GRAM = 4
LONGEST_WORD = 40
SHORTEST_ID_WITHOUT_DIGITS = 16


def fold(text: str) -> str:
    """Ignore case and width: Ａ－１００１ is a-1001."""
    return unicodedata.normalize("NFKC", text).casefold()


def tokens(folded: str) -> Iterator[str]:
    for chinese, word in RUN.findall(folded):
        if chinese:
            yield from chinese
            yield from _grams(chinese, 2)
        else:
            yield word[:LONGEST_WORD]
            if not word.isalpha() or len(word) >= SHORTEST_ID_WITHOUT_DIGITS:
                yield from _grams(word, GRAM)


def facet(name: str, value: str) -> str:
    """The token for an exact filter. No word can spell one, whatever the value holds."""
    return f"{name}={hashlib.blake2s(value.encode(errors='replace'), digest_size=8).hexdigest()}"


def requirements(folded_term: str) -> list[str]:
    """Conditions in tsquery syntax that narrow the search to events that may hold the term."""
    conditions, short_words = [], []
    for chinese, word in RUN.findall(folded_term):
        if chinese:
            conditions.append(_all_of(_grams(chinese, 2) or [chinese]))
        elif len(word) >= GRAM:
            conditions.append(f"('{word[:LONGEST_WORD]}':* | {_all_of(_grams(word, GRAM))})")
        else:
            short_words.append(word)
    # A short word may be the end of a longer one, so it narrows only when nothing else can.
    return conditions or [f"'{word}':*" for word in short_words[-1:]]


def _grams(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def _all_of(grams: list[str]) -> str:
    return "(" + " & ".join(f"'{gram}'" for gram in grams) + ")"
