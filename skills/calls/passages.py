"""Finding whole values in what people wrote and backends sent, however they were spelt there.

Case, character width, spacing, separators and trailing zeros make no difference, and a number may
be in words. A part of a longer word, number, id or address is no match. Time grows in line with the
text.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import Any

from ahocorasick_rs import AhoCorasick, Implementation

from audit.masking import MASK, Mask
from countersign import jsontext, number_words

# Each character stands for one, so that a place in the folded text is the same in the original.
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
FOLDED = NARROW | DASHES | {ord("İ"): "i", ord("’"): "'"}
APART = "\0"  # between two fields
# Chinese puts no space after a comma or a colon, so "A-1001,300" and "A-1001:30" are two values.
THOUSANDS = r"(?<=\d)(?<!\d{4})(?<!\.\d)(?<!\.\d\d),(?=\d{3}(?!\d))"
MORE_DIGITS = re.compile(rf"[-./]?\d|(?<!\d{{3}}):\d|{THOUSANDS}")
SEPARATORS = re.compile(rf"(?<=\d)[-\s()]+|\s*[-(][-\s()]{{0,3}}(?=\d)|\s+|{THOUSANDS}")
NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
ADDRESS = re.compile(r"@|/|[a-z]\.[a-z]")  # where one hyphen more leads to somebody else
# As cards, accounts and mobile numbers are written.
LAST_GROUP = r" \d{1,3}(?![.,]?\d| ?(?:[元块]|yuan|rmb|cny))"  # a short one, unless it is an amount
IN_GROUPS = re.compile(
    rf"(?<!\d)\d{{4}}(?: \d{{4}}){{2,}}(?!\d)(?:{LAST_GROUP})?"
    r"|(?<!\d)1\d\d \d{4} \d{4}(?! ?\d{4}|\d)"
)
DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
DATE_FORMS = ("{}/{}/{}", "{}.{}.{}", "{}年{}月{}日", "{}年{}月{}号")
IN_THOUSANDS = re.compile(r"-?\d{1,3}([\s,]\d{3})+(\.\d*)?")
DIGITS_APART = re.compile(r"\d[-\s()]+\d")
ZEROS = {True: re.compile(r"0*"), False: re.compile(r"(\.0+)?")}  # by whether it has a fraction
SCALES = {"千": 3, "k": 3, "万": 4, "亿": 8}
SCALED = re.compile(r"[十百]|[km](?![a-z])| ?([千万萬亿億]|thousand|million|billion)")
CURRENCY = re.compile(r"(?<![a-z])(rmb|cny|usd|eur|gbp|hkd|jpy)$")
SHORTEST_GROUPED = 7  # digits. With fewer, "10 20" is two numbers.
LONGEST_UNIT = 3  # letters around a number that is still its field's whole, as in "76 CNY"
# A key that is no field's name but a value, as in a map from accounts to amounts.
DATA_KEY = re.compile(r"\d{3}|(?<!\w)\d|@|://")
AROUND = 100  # characters on either side of a passage's value


@dataclass(frozen=True)
class Passage:
    field: tuple[str, ...]  # the keys that lead to it
    text: str  # the whole of that field
    start: int
    end: int

    @cached_property
    def is_whole(self) -> bool:
        """Whether the field holds the value and nothing else."""
        if len(self.text) - (self.end - self.start) > 4 * LONGEST_UNIT:
            return False
        rest = [it for it in self.text[: self.start] + self.text[self.end :] if it.isalnum()]
        has_a_unit = len(rest) <= LONGEST_UNIT and not any(map(str.isdigit, rest))
        return not rest or (has_a_unit and not any(map(str.isalpha, self.parts[1])))

    @property
    def parts(self) -> tuple[str, str, str]:
        return self.text[: self.start], self.text[self.start : self.end], self.text[self.end :]


@dataclass(frozen=True)
class _Wanted:
    key: str
    spelt: str  # folded, with its own separators
    is_number: bool

    @cached_property
    def is_address(self) -> bool:
        return bool(ADDRESS.search(self.spelt))


class Finder:
    def __init__(self, values: Mapping[str, Any]) -> None:
        """Booleans and blank texts have no spelling of their own, and are never found."""
        self._wanted: dict[str, list[_Wanted]] = {}
        self._keys_of_numbers: dict[Decimal, list[str]] = {}
        for key, value in values.items():
            for it in _spellings(key, value):
                self._wanted.setdefault(SEPARATORS.sub("", it.spelt), []).append(it)
                if it.is_number and NUMBER.fullmatch(it.spelt):
                    self._keys_of_numbers.setdefault(Decimal(it.spelt), []).append(key)
        self._wanted.pop("", None)
        self._patterns = list(self._wanted)
        self._search = AhoCorasick(self._patterns, implementation=Implementation.NoncontiguousNFA)

    def passages(self, content: Any) -> Iterator[tuple[str, Passage]]:
        """Each value's key, with the first place in each field of a JSON value that holds it."""
        fields = list(_fields(content, ()))
        text = _Text(APART.join(it for _field, it in fields))
        starts = [0, *accumulate(len(it) + 1 for _field, it in fields)]
        told: set[tuple[str, int]] = set()
        for index, first, last in self._search.find_matches_as_indexes(
            text.squeezed, overlapping=True
        ):
            start = text.place_of(first)
            number = bisect_right(starts, start) - 1
            for wanted in self._wanted[self._patterns[index]]:
                if (wanted.key, number) in told:
                    continue
                span = text.whole(wanted, start, text.place_of(last - 1) + 1)
                if span and span[1] < starts[number + 1]:
                    told.add((wanted.key, number))
                    start_in, end_in = (it - starts[number] for it in span)
                    yield wanted.key, Passage(*fields[number], start_in, end_in)
        for said, start, end in text.numbers_in_words() if self._keys_of_numbers else ():
            number = bisect_right(starts, start) - 1
            for key in self._keys_of_numbers.get(said, ()):
                if (key, number) not in told:
                    told.add((key, number))
                    yield (
                        key,
                        Passage(*fields[number], start - starts[number], end - starts[number]),
                    )

    def keys_in(self, content: Any) -> set[str]:
        return {key for key, _passage in self.passages(content)}


def data_keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from filter(DATA_KEY.search, value)
        value = list(value.values())
    if isinstance(value, list):
        yield from (key for item in value for key in data_keys(item))


def masked(before: str, value: str, after: str, mask: Mask) -> tuple[str, str, str]:
    """The value may stand inside something sensitive, whose two ends no mask knows apart."""
    whole = mask.hide_text(before + value + after)

    def kept(side: str, of: str) -> str:
        same = next((at for at, it in enumerate(side) if of[at : at + 1] != it), None)
        return side if same is None else side[:same] + MASK

    start = kept(mask.hide_text(before), whole)
    return start, value, kept(mask.hide_text(after)[::-1], whole[::-1])[::-1]


def cut(before: str, value: str, after: str) -> tuple[str, str, str]:
    """As much as a person needs around a value, and no more of a long value than shows it."""
    return (
        before if len(before) <= AROUND else f"…{_up_to_a_word(before[::-1])[::-1]}",
        value if len(value) <= AROUND else f"{value[:AROUND]}…",
        after if len(after) <= AROUND else f"{_up_to_a_word(after)}…",
    )


def _up_to_a_word(text: str) -> str:
    """Its start, cut between two words if there is such a place near the limit."""
    ends = (
        at
        for at in range(AROUND, AROUND - 20, -1)
        if not all(map(_is_in_a_word, text[at - 1 : at + 1]))
    )
    return text[: next(ends, AROUND)]


def _spellings(key: str, value: Any) -> Iterator[_Wanted]:
    if isinstance(value, bool):
        return
    spelt = _folded(jsontext.storable(jsontext.as_key(value))).strip()
    if not NUMBER.fullmatch(spelt):
        yield from (_Wanted(key, it, is_number=False) for it in (spelt, *_as_a_date(spelt)))
        return
    yield _Wanted(key, jsontext.as_key(number := Decimal(spelt)), is_number=True)
    sign, digits, exponent = number.as_tuple()
    for word, power in SCALES.items():
        if number.adjusted() >= power:
            scaled = Decimal((sign, digits, int(exponent) - power))
            yield _Wanted(key, jsontext.as_key(scaled) + word, is_number=True)


def _as_a_date(spelt: str) -> Iterator[str]:
    if date := DATE.fullmatch(spelt):
        for parts in dict.fromkeys([date.groups(), tuple(str(int(it)) for it in date.groups())]):
            yield from (form.format(*parts) for form in DATE_FORMS)


def _fields(value: Any, field: tuple[str, ...]) -> Iterable[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            if DATA_KEY.search(name):
                yield field, jsontext.storable(name)
            yield from _fields(item, (*field, name))
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, field)
    elif value is not None and not isinstance(value, bool):
        yield field, jsontext.storable(jsontext.as_text(value))


def _folded(text: str) -> str:
    return text.translate(FOLDED).lower()


class _Text:
    """A text that is searched without its separators, and judged with them."""

    def __init__(self, text: str) -> None:
        self._text = _folded(text)
        self.squeezed = SEPARATORS.sub("", self._text)

    def numbers_in_words(self) -> Iterator[number_words.Found]:
        return number_words.numbers_in(self._text)

    def place_of(self, index: int) -> int:
        """In the text, of a character of the squeezed one."""
        gaps, removed = self._gaps
        return index + removed[bisect_right(gaps, index)]

    @cached_property
    def _gaps(self) -> tuple[list[int], list[int]]:
        gaps, removed = [], [0]
        for it in SEPARATORS.finditer(self._text):
            gaps.append(it.start() - removed[-1])
            removed.append(removed[-1] + len(it[0]))
        return gaps, removed

    @cached_property
    def _inside_groups(self) -> set[int]:
        groups = IN_GROUPS.finditer(self._text)
        return {place for it in groups for place in range(it.start() + 1, it.end())}

    def whole(self, wanted: _Wanted, start: int, end: int) -> tuple[int, int] | None:
        """Where the value stands, if this match is all of it and not part of something else."""
        text = self._text
        if wanted.is_number:
            if zeros := text[end - 1].isdigit() and ZEROS["." in wanted.spelt].match(text, end):
                end = zeros.end()
            if wanted.spelt.startswith("-"):
                if text[start - 1 : start] != "-":
                    return None
                start -= 1
        elif text.startswith(wanted.spelt, lead := start - _lead_of(wanted.spelt)) and lead >= 0:
            start, end = lead, lead + len(wanted.spelt)
        stands_alone = self._is_a_whole_number if wanted.is_number else self._is_a_whole_word
        if not (stands_alone(wanted, start, end) and _is_spelt_alike(wanted, text[start:end])):
            return None
        return (start, end) if self._inside_groups.isdisjoint((start, end)) else None

    def _is_a_whole_number(self, wanted: _Wanted, start: int, end: int) -> bool:
        before, text = self._text[max(start - 4, 0) : start], self._text
        if MORE_DIGITS.match(text, end) or SCALED.match(text, end):
            return False
        if _is_in_a_word(before[-1:]):
            return bool(CURRENCY.search(before))
        if before[-1:] in ("-", "_") or before[-1:] in SCALES:
            return False  # another sign, or the end of an id or of a larger number
        if before[-1:] == "." and not before[-2:-1].isalpha():
            return False
        is_after_digits = before[-2:-1].isdigit() and MORE_DIGITS.match(text, start - 1)
        is_long = end - start >= SHORTEST_GROUPED  # an id, where a short one may have a unit
        return not (is_after_digits or (is_long and _goes_on(text[end : end + 2], "-_@")))

    def _is_a_whole_word(self, wanted: _Wanted, start: int, end: int) -> bool:
        text = self._text
        joins = "-_@+./" if wanted.is_address else "-_@"
        sides = [
            (text[start], text[max(start - 2, 0) : start][::-1], start - 1),
            (text[end - 1], text[end : end + 2], end),
        ]
        for edge, beyond, next_to_it in sides:
            if _is_in_a_word(edge) and _goes_on(beyond, joins):
                return False
            is_joined = edge.isdigit() and beyond[1:].isdigit() and beyond[0] != ","
            if is_joined and MORE_DIGITS.match(text, next_to_it):
                return False
        return True


def _lead_of(spelt: str) -> int:
    return found.end() if (found := SEPARATORS.match(spelt)) else 0


def _goes_on(beyond: str, joins: str) -> bool:
    return _is_in_a_word(beyond[:1]) or (beyond[:1] in joins and _is_in_a_word(beyond[1:]))


def _is_in_a_word(character: str) -> bool:
    """Chinese and Japanese have no spaces, so a value may begin or end anywhere in them."""
    return character.isalnum() and character < "\u2e80"


def _is_spelt_alike(wanted: _Wanted, written: str) -> bool:
    if written == wanted.spelt:
        return True
    if wanted.is_address:
        return written.split() == wanted.spelt.split()
    if wanted.is_number and IN_THOUSANDS.fullmatch(written):
        return True
    if not (DIGITS_APART.search(written) or DIGITS_APART.search(wanted.spelt)):
        return True
    return sum(map(str.isdigit, written)) >= SHORTEST_GROUPED
