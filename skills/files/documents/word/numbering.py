"""The numbers and bullets that Word works out as it shows a paragraph, and does not store."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

from skills.files.documents.notation import in_font
from skills.files.documents.word.package import (
    NOTHING,
    Element,
    Styles,
    W,
    child,
    is_on,
    value,
    whole,
)

LEVELS = range(9)
LARGEST_SPELLED = 9999
DIGITS = "〇一二三四五六七八九"
ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
ROMAN |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
ONES += " fifteen sixteen seventeen eighteen nineteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
ORDINALS |= {"nine": "ninth", "twelve": "twelfth"}


class Numbering:
    def __init__(self, part: Element, styles: Styles, tally: Counter[str]) -> None:
        self._styles, self._tally = styles, tally
        self._schemes = {
            it.get(f"{W}abstractNumId"): it for it in part.iterchildren(f"{W}abstractNum")
        }
        self._lists = {it.get(f"{W}numId"): it for it in part.iterchildren(f"{W}num")}
        self._resolved: dict[str, tuple[str, dict[int, Element], dict[int, int]]] = {}
        # Lists of one scheme count together, unless one says where it starts.
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def label(self, properties: Element, style: str) -> str:
        """Advance the counters for a paragraph, and return its number or bullet."""
        name = value(properties, "numPr", "numId")
        name = name or value(self._styles.find(style, "pPr", "numPr", "numId"))
        if name == "0" or name not in self._lists:
            return ""
        scheme, levels, restarts = self._resolve(name)
        if (depth := self._depth(properties, style, levels)) not in levels:
            return ""
        level, counts = levels[depth], self._counts[scheme]
        starts = {at: whole(value(it, "start")) for at, it in levels.items()} | restarts
        for at in range(depth + 1):
            if at in restarts and (name, at) not in self._begun:
                counts.pop(at, None)
            self._begun.add((name, at))
            counts[at] = counts[at] + (at == depth) if at in counts else starts.get(at, 1)
        for at in LEVELS[depth + 1 :]:
            if depth < whole(value(levels.get(at, NOTHING), "lvlRestart"), at):
                counts.pop(at, None)
        if _format(level) == "bullet":
            return "  " * depth + _bullet(level)

        def number(found: re.Match[str]) -> str:
            kind = _format(levels.get(at := int(found[1]) - 1, NOTHING))
            if is_on(child(level, "isLgl")) and kind != "decimalZero":
                kind = "decimal"
            return self.written(counts.get(at, starts.get(at, 1)), kind)

        return re.sub("%([1-9])", number, value(level, "lvlText")[:200]).strip()

    def written(self, number: int, kind: str) -> str:
        if re.match("0+1, ", kind):  # a custom format is given by example: 001, 002, ...
            return str(number).zfill(kind.index(","))
        if kind not in FORMATS:
            self._tally["numbers"] += 1
        elif kind == "none" or 0 < number <= LARGEST_SPELLED:
            return FORMATS[kind](number)
        return str(number)

    def _depth(self, properties: Element, style: str, levels: dict[int, Element]) -> int:
        if own := value(properties, "numPr", "ilvl"):
            return whole(own)
        linked = {value(it, "pStyle"): depth for depth, it in levels.items()}
        if inherited := value(self._styles.find(style, "pPr", "numPr", "ilvl")):
            return linked.get(style, whole(inherited))
        return next((linked[it] for it in self._styles.lineage(style) if it in linked), 0)

    def _resolve(self, name: str) -> tuple[str, dict[int, Element], dict[int, int]]:
        """A list's scheme, its levels, and the numbers from which it starts them afresh."""
        if name not in self._resolved:
            scheme = value(self._lists[name], "abstractNumId")
            if style := value(self._schemes.get(scheme, NOTHING), "numStyleLink"):
                shared = value(self._styles.find(style, "pPr", "numPr", "numId"))
                scheme = value(self._lists.get(shared, NOTHING), "abstractNumId")
            defined = self._schemes.get(scheme, NOTHING).iterchildren(f"{W}lvl")
            levels, restarts = {whole(it.get(f"{W}ilvl")): it for it in defined}, {}
            for override in self._lists[name].iterchildren(f"{W}lvlOverride"):
                depth = whole(override.get(f"{W}ilvl"))
                if (level := child(override, "lvl")) is not NOTHING:
                    levels[depth] = level
                if start := value(override, "startOverride"):
                    restarts[depth] = whole(start)
            self._resolved[name] = (
                scheme,
                {at: levels[at] for at in LEVELS if at in levels},
                restarts,
            )
        return self._resolved[name]


def _format(level: Element) -> str:
    found = next(level.iter(f"{W}numFmt"), NOTHING)
    return str(found.get(f"{W}format") or value(found) or "decimal")


def _bullet(level: Element) -> str:
    font = child(level, "rPr", "rFonts").get(f"{W}ascii", "")
    shown = in_font(value(level, "lvlText")[:1], font)
    return shown if shown in "☐□☑☒✓✔✗" else "•"


def _roman(number: int) -> str:
    written = ""
    for letters, worth in ROMAN.items():
        times, number = divmod(number, worth)
        written += letters * times
    return written


def _repeated(signs: str, number: int) -> str:
    """Count in letters as Word does: after z comes aa, then bb."""
    rounds, place = divmod(number - 1, len(signs))
    return signs[place] * (rounds + 1)


def _listed(signs: str, number: int) -> str:
    return signs[number - 1] if number <= len(signs) else str(number)


def _from(first: str, count: int) -> Callable[[int], str]:
    return partial(_listed, "".join(chr(ord(first) + it) for it in range(count)))


def _by_digit(digits: str, number: int) -> str:
    return "".join(digits[int(it)] for it in str(number))


def _chinese(number: int, digits: str = "零" + DIGITS[1:], units: str = "十百千") -> str:
    places = zip(str(number)[::-1], ["", *units], strict=False)
    parts = [digits[int(digit)] + (unit if digit != "0" else "") for digit, unit in places]
    return (
        re.sub("零+", "零", "".join(reversed(parts)))
        .rstrip("零")
        .removeprefix("一" * (9 < number < 20))
    )


def _counting(number: int) -> str:
    return _chinese(number) if number < 100 else _by_digit(DIGITS, number)


def _ordinal(number: int) -> str:
    last = 0 if number % 100 in (11, 12, 13) else number % 10
    return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(last, "th")


def _in_words(number: int) -> str:
    if number < 20:
        return ONES.split()[number]
    if number < 100:
        return f"{TENS.split()[number // 10 - 2]}-{_in_words(number % 10)}".removesuffix("-zero")
    size, unit = (100, "hundred") if number < 1000 else (1000, "thousand")
    return f"{_in_words(number // size)} {unit} {_in_words(number % size)}".removesuffix(" zero")


def _ordinal_in_words(number: int) -> str:
    def ordinal(last: re.Match[str]) -> str:
        return ORDINALS.get(last[0]) or re.sub("y$", "ie", last[0]) + "th"

    return re.sub(r"\w+$", ordinal, _in_words(number)).capitalize()


FORMATS: dict[str, Callable[[int], str]] = {
    "none": lambda number: "",
    "bullet": lambda number: "",
    "decimal": str,
    "decimalHalfWidth": str,
    "decimalZero": "{:02}".format,
    "decimalFullWidth": partial(_by_digit, "０１２３４５６７８９"),
    "decimalFullWidth2": partial(_by_digit, "０１２３４５６７８９"),
    "numberInDash": "- {} -".format,
    "upperRoman": _roman,
    "lowerRoman": lambda number: _roman(number).lower(),
    "upperLetter": partial(_repeated, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    "lowerLetter": partial(_repeated, "abcdefghijklmnopqrstuvwxyz"),
    "chicago": partial(_repeated, "*†‡§"),
    "ordinal": _ordinal,
    "cardinalText": lambda number: _in_words(number).capitalize(),
    "ordinalText": _ordinal_in_words,
    "chineseCounting": _counting,
    "taiwaneseCounting": _counting,
    "chineseCountingThousand": _chinese,
    "taiwaneseCountingThousand": _chinese,
    "japaneseCounting": lambda number: re.sub("零|一(?=[十百千])", "", _chinese(number)),
    "chineseLegalSimplified": partial(_chinese, digits="零壹贰叁肆伍陆柒捌玖", units="拾佰仟"),
    "ideographLegalTraditional": partial(_chinese, digits="零壹貳參肆伍陸柒捌玖", units="拾佰仟"),
    "ideographDigital": partial(_by_digit, DIGITS),
    "taiwaneseDigital": partial(_by_digit, DIGITS),
    "ideographTraditional": partial(_listed, "甲乙丙丁戊己庚辛壬癸"),
    "ideographZodiac": partial(_listed, "子丑寅卯辰巳午未申酉戌亥"),
    "ideographEnclosedCircle": _from("㈠", 10),
    "decimalEnclosedCircle": _from("①", 20),
    "decimalEnclosedCircleChinese": _from("①", 20),
    "decimalEnclosedParen": _from("⑴", 20),
    "decimalEnclosedFullstop": _from("⒈", 20),
}
