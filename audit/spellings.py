"""Finding values in a text, however they are spelt there, in time linear in both.

Rather than list each spelling of each value, it undoes the text's escapes, a layer at a time, and
searches every such reading for all values at once.
"""

import base64
import html
import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote_plus

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

Span = tuple[int, int]

# A shorter value matches only as a whole word, or "1" would be masked inside every id.
SHORTEST_INSIDE_A_WORD = 4
PIECE = 48  # a longer value is sought in pieces, which also finds a copy that was cut short
MOST_LAYERS = 3  # such as JSON in a URL in JSON

ESCAPE = re.compile(
    r"%[0-7][0-9a-f]|%[cd][0-9a-f]%[89ab][0-9a-f]"
    r"|%e[0-9a-f](?:%[89ab][0-9a-f]){2}|%f[0-4](?:%[89ab][0-9a-f]){3}"
    r"|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\u[0-9a-f]{4}|\\[\"'\\/bfnrt]"
    r"|&(?:#[0-9]{1,7}|#x[0-9a-f]{1,6}|[a-z]{2,8});|\+"
)
# Between digits, as in 6222 0212 and 1,200, and the rest of a run of spaces.
GAP = re.compile(r"(?<=[0-9])(?:[ -]++(?=[0-9])|,(?=[0-9]{3}))|(?<= ) +")
# A value such as an IBAN, whose groups may also begin or end with a letter: GB29 NWBK 6016.
CODE = re.compile(rf"(?=.*[0-9])(?=.*[a-z])[a-z0-9]{{8,{PIECE}}}")
SEPARATORS = re.compile("[ -]+")
BASE64 = re.compile(r"[A-Za-z0-9+/_-]{8,}={0,2}")
FRACTION = re.compile(r"-?[0-9]+\.[0-9]+")
ZEROS = re.compile("0*")
IN_A_WORD = frozenset("0123456789abcdefghijklmnopqrstuvwxyz")
ASCII_SPACES = str.maketrans("\t\n\v\f\r\x1c\x1d\x1e\x1f", " " * 9)


@dataclass(frozen=True)
class Reading:
    """A folded text with some parts replaced, which maps its positions back to the original."""

    text: str
    source: "Reading | None" = None
    ends: list[int] = field(default_factory=list)  # of the replacements
    shifts: list[int] = field(default_factory=lambda: [0])  # before the first, and after each
    is_joined: bool = False

    def origin(self, start: int, end: int) -> Span:
        if not self.source:
            return start, end
        # A gap that was closed right after the span is no part of it.
        last = (bisect_left if self.is_joined else bisect_right)(self.ends, end)
        first = bisect_right(self.ends, start)
        return self.source.origin(start + self.shifts[first], end + self.shifts[last])

    def replacing(self, pattern: re.Pattern[str], by: Callable[[str], str]) -> "Reading":
        ends, shifts = list[int](), [0]

        def note(found: re.Match[str]) -> str:
            new = by(found[0])
            shifts.append(shifts[-1] + len(found[0]) - len(new))
            ends.append(found.end() - shifts[-1])
            return new

        text = pattern.sub(note, self.text)
        return Reading(text, self, ends, shifts, pattern in (GAP, SEPARATORS)) if ends else self


def readings_of(text: str) -> Iterator[Reading]:
    reading = Reading(folded(text))
    for layer in range(MOST_LAYERS + 1):
        yield reading
        if GAP.search(reading.text):
            yield reading.replacing(GAP, lambda _gap: "")
        if layer == MOST_LAYERS or not ESCAPE.search(reading.text):
            return
        reading = reading.replacing(ESCAPE, _unescaped)


def folded(text: str) -> str:
    """Normalise case, width and white space, keeping the text's length."""
    return text.lower().translate(ASCII_SPACES) if text.isascii() else "".join(map(_plain, text))


class Finder:
    def __init__(self, values: Iterable[str]) -> None:
        words = {it.text.strip() for value in values for it in _spellings_of(value)} - {""}
        short = {it for it in words if _is_short(it)}
        long = {it for it in words if len(it) > PIECE}
        # Few of these can start at one place, so every match can be listed.
        self._each = _automaton(short.union(*map(_pieces_of, long)), MatchKind.Standard)
        self._longest = _automaton(words - short - long, MatchKind.LeftmostLongest)
        codes = set(filter(CODE.fullmatch, map(_ungrouped, words)))
        self._codes = _automaton(codes, MatchKind.LeftmostLongest)

    def spans_in(self, reading: Reading) -> Iterator[Span]:
        text = reading.text
        found = self._longest.find_matches_as_indexes(text) if self._longest else []
        if self._each:
            found += self._each.find_matches_as_indexes(text, overlapping=True)
        for _word, start, end in found:
            word = text[start:end]
            if "." in word and FRACTION.fullmatch(word) and (zeros := ZEROS.match(text, end)):
                end = zeros.end()
            if not _is_short(word) or (
                not reading.is_joined
                and IN_A_WORD.isdisjoint(text[max(start - 1, 0) : start] + text[end : end + 1])
            ):
                yield reading.origin(start, end)
        # Mapping every space back is slow, so it is done only for a text that holds a code.
        if self._codes and (found := self._codes.find_matches_as_indexes(_ungrouped(text))):
            joined = reading.replacing(SEPARATORS, lambda _gap: "")
            yield from (joined.origin(start, end) for _code, start, end in found)

    def spans_in_base64(self, text: str) -> Iterator[Span]:
        """Each whole stretch of Base64 that holds a value, such as a cursor or a token's claims."""
        for found in BASE64.finditer(text):
            run = found[0].rstrip("=")
            if run not in (run.lower(), run.upper()) and any(map(self._holds, _decodings_of(run))):
                yield found.span()

    def _holds(self, text: str) -> bool:
        spans = (span for reading in readings_of(text) for span in self.spans_in(reading))
        # A shorter match would turn up by chance in random bytes.
        return any(len(text[start:end].encode()) > SHORTEST_INSIDE_A_WORD for start, end in spans)


def _spellings_of(value: str) -> Iterator[Reading]:
    readings = readings_of(value)
    yield next(readings)
    yield from (it for it in readings if not _is_short(it.text.strip()))


def _ungrouped(text: str) -> str:
    return text.replace(" ", "").replace("-", "")


def _is_short(word: str) -> bool:
    return len(word) < SHORTEST_INSIDE_A_WORD and word.isascii()


def _pieces_of(word: str) -> set[str]:
    return {word[at : at + PIECE] for at in range(0, len(word) - PIECE, PIECE)} | {word[-PIECE:]}


def _automaton(words: set[str], kind: MatchKind) -> AhoCorasick | None:
    quick_to_build = Implementation.NoncontiguousNFA
    return AhoCorasick(words, kind, False, quick_to_build) if words else None


def _decodings_of(run: str) -> Iterator[str]:
    """Decode from each of the four alignments, as a path before the value looks like Base64 too."""
    for start in range(4):
        padding = "A" * (-len(run[start:]) % 4)
        yield base64.urlsafe_b64decode(run[start:] + padding).decode(errors="replace")


@lru_cache(maxsize=2**14)
def _plain(character: str) -> str:
    if character.isspace():
        return " "
    if "\ud800" <= character <= "\udfff":  # the automaton reads UTF-8
        return "\ufffd"
    plain = unicodedata.normalize("NFKC", character).casefold()
    return plain if len(plain) == 1 else character.lower()[0]


@lru_cache(maxsize=2**14)
def _unescaped(escape: str) -> str:
    if escape[0] == "\\":
        return "'" if escape == "\\'" else folded(json.loads(f'"{escape}"'))
    return folded(html.unescape(escape) if escape[0] == "&" else unquote_plus(escape))
