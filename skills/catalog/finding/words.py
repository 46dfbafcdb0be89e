"""The terms that a request and a skill are matched on, in Chinese and English."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

from audit.tokens import RUN

PREFIX = 4
HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Words that hold a sentence together, or make it polite, and say nothing of its subject.
FILLER = frozenset(
    """
    a about also am an and any are as at be been being both but by can could d did do does doing
    each for from had has have having he hello help her here hers hey hi him his how i if in into
    is it its just kindly let like ll m may me might mine must my need of on or our ours please re
    s shall she should so some such t than thank thanks that the their theirs them then there these
    they this those to too us ve very want was we were what which while whom whose will with would
    you your yours
    """.split()  # noqa: SIM905
)


def terms_of(text: str) -> Iterator[str]:
    """Chinese has no spaces, so it gives characters and pairs. Other words give their stems."""
    spaced = HUMP.sub(" ", unicodedata.normalize("NFKC", text))
    for chinese, word in RUN.findall(spaced.casefold()):
        if chinese:
            yield from chinese
            yield from map(str.__add__, chinese, chinese[1:])
        elif word not in FILLER:
            yield from _forms_of(word)


@lru_cache(maxsize=20_000)
def _forms_of(word: str) -> tuple[str, ...]:
    stem = Stemmer.Stemmer("english", 0).stemWord(word)  # threads must not share a stemmer
    # The prefix joins what stemming leaves apart, such as finance and financial.
    return stem, f"{stem[:PREFIX]}*"
