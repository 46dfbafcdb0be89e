"""A PDF page's text, from where its characters, lines and filled-in values lie."""

import unicodedata
from bisect import bisect, bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from skills.files.documents.notation import LOWERED, RAISED, Span, line_of, row_of

SAME_RULE = 4  # points, within which two ruled lines are one
WORD_GAP = 0.15  # of a character's size, past which a gap is a space
LABEL_ABOVE = 20  # points, at most, from a field up to its label


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top


@dataclass(slots=True)
class Glyph:
    """A character, or a whole value."""

    text: str
    left: float
    right: float
    base: float
    size: float
    is_spaced: bool = False  # from the one before
    is_value: bool = False

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.base + 0.3 * self.size


class Rule(NamedTuple):
    """A horizontal or vertical line."""

    at: float
    start: float
    end: float


class Value(NamedTuple):
    """What was filled in or typed on the page."""

    text: str
    box: Box
    name: str = ""


@dataclass
class Page:
    glyphs: list[Glyph] = field(default_factory=list)  # in the order of the file
    level: list[Rule] = field(default_factory=list)
    upright: list[Rule] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    struck: list[Box] = field(default_factory=list)


@dataclass
class Line:
    glyphs: list[Glyph]
    base: float
    size: float


def text_of_page(page: Page, tally: Counter[str]) -> str:
    page.level = _merged(page.level)
    page.upright = _merged(page.upright)
    lines = _with_blanks_filled(_lines(page.glyphs))
    for line in lines:
        _strike(line, page, tally)
    lines = [it for it in lines if it.glyphs]
    for value in sorted(page.values, key=lambda it: (-round(it.box.top / 4), it.box.left)):
        _place(value, lines, page)
    return "\n".join(_rows([it for it in lines if it.glyphs], page))


def _merged(rules: list[Rule]) -> list[Rule]:
    """Join the pieces in which a line is often drawn, and sort the lines by position."""
    merged: list[Rule] = []
    for rule in sorted(rules, key=lambda it: (round(it.at), it.start)):
        if merged and round(merged[-1].at) == round(rule.at) and rule.start <= merged[-1].end + 1:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, rule.end))
        else:
            merged.append(rule)
    return sorted(merged)


def _lines(glyphs: list[Glyph]) -> list[Line]:
    lines: list[Line] = []
    for glyph in glyphs:
        line = lines[-1] if lines else None
        if not line or abs(glyph.base - line.base) > 0.62 * max(glyph.size, line.size):
            lines.append(Line([glyph], glyph.base, glyph.size))
            continue
        _add(glyph, line.glyphs)
        if glyph.size > line.size:
            line.base, line.size = glyph.base, glyph.size
    return lines


def _add(glyph: Glyph, glyphs: list[Glyph]) -> None:
    """Add a glyph to a line. One from another font, such as ☐, may be drawn last, into a gap."""
    x, slack = glyph.middle[0], WORD_GAP * glyph.size
    if x < glyphs[-1].left and unicodedata.bidirectional(glyph.text[:1] or " ") not in ("R", "AL"):
        place = bisect(glyphs, x, hi=len(glyphs) - 1, key=lambda it: it.left)
        before = glyph.left - glyphs[place - 1].right if place else 0
        after = glyphs[place].left - glyph.right
        if min(before, after) > -slack and (place or after < glyph.size):
            glyph.is_spaced, glyphs[place].is_spaced = before > slack, after > slack
            glyphs.insert(place, glyph)
            return
    glyphs.append(glyph)


def _with_blanks_filled(lines: list[Line]) -> list[Line]:
    """Move values onto their labels' lines. A flattened form draws all labels before any value."""
    kept: list[Line] = []
    by_height: dict[int, list[Line]] = defaultdict(list)
    for line in lines:
        height = round(line.base)
        beside = (it for near in range(height - 5, height + 6) for it in by_height[near])
        if label := next((it for it in beside if _has_room_for(line, it)), None):
            for phrase in _phrases(line.glyphs):
                _insert(phrase, label)
        else:
            kept.append(line)
            by_height[height].append(line)
    return kept


def _has_room_for(line: Line, label: Line) -> bool:
    first = line.glyphs[0]
    before = [it for it in label.glyphs if it.left < first.left]
    if not before or before[-1].text not in ":：_":
        return False
    is_short = len(_phrases(before)[-1]) < 30  # or it is the end of a column's line
    return before[-1].text == "_" or (is_short and before[-1].right <= first.left + 1)


def _phrases(glyphs: list[Glyph]) -> list[list[Glyph]]:
    phrases = [glyphs[:1]]
    for last, glyph in pairwise(glyphs):
        if glyph.left - last.right > glyph.size:
            phrases.append([])
        phrases[-1].append(glyph)
    return phrases


def _insert(phrase: list[Glyph], line: Line) -> None:
    """Insert a phrase into a line by its position, replacing the blank that it is written on."""
    left, right = phrase[0].left, phrase[-1].right
    phrase[0].is_spaced = True
    kept = []
    for is_blank, same in groupby(line.glyphs, lambda it: it.text == "_"):
        run = list(same)
        if not (is_blank and run[0].left < right and left < run[-1].right):
            kept += run
    start = left if phrase[0].is_value else phrase[0].middle[0]
    place = max((at + 1 for at, it in enumerate(kept) if it.left < start), default=0)
    if place < len(kept):
        kept[place].is_spaced = True
    line.glyphs = [*kept[:place], *phrase, *kept[place:]]


def _strike(line: Line, page: Page, tally: Counter[str]) -> None:
    boxes = [it for it in page.struck if it.bottom <= line.base + line.size and line.base <= it.top]
    low, high = (bisect_left(page.level, (line.base + it * line.size,)) for it in (0.12, 0.55))
    for rule in page.level[low:high]:
        under = [it for it in line.glyphs if rule.start <= it.middle[0] <= rule.end]
        if not any(it.base < rule.at for it in under):  # it underlines a raised letter: Nº
            continue
        # A line that strikes text out ends where the text does. A chart's or a form's goes on.
        if max(under[0].left - rule.start, rule.end - under[-1].right) < line.size:
            boxes.append(Box(rule.start, line.base - line.size, rule.end, line.base + line.size))
    if not boxes:
        return
    kept, is_spaced = [], False
    for is_struck, same in groupby(line.glyphs, lambda it: any(b.holds(*it.middle) for b in boxes)):
        run = list(same)
        tally["struck"] += is_struck
        if is_struck:
            is_spaced = run[0].is_spaced
        else:
            run[0].is_spaced |= is_spaced
            kept += run
    line.glyphs = kept


def _place(value: Value, lines: list[Line], page: Page) -> None:
    """Put a value on its label's line, after a label just above it, or else by its field name."""
    box = value.box
    size = min(box.top - box.bottom, 12)
    base = max(box.top - 18, (box.top + box.bottom) / 2 - 0.3 * size)
    glyph = Glyph(value.text, box.left, box.right, base, size, is_spaced=True, is_value=True)
    beside = [
        it for it in lines if it.glyphs and box.bottom - 2 <= it.base + 0.3 * it.size <= box.top
    ]
    if labelled := [it for it in beside if not all(g.is_value for g in it.glyphs)]:
        _insert([glyph], min(labelled, key=lambda it: _distance(it, glyph)))
        return
    is_in_table = len(_edges(page, glyph.middle[1])) > 2
    above = [it for it in lines if it.glyphs and it.base > base]
    for line in sorted(above, key=lambda it: it.base) if not is_in_table else []:
        if line.base > box.top + LABEL_ABOVE:
            break
        for phrase in _phrases(line.glyphs):
            last = phrase[-1]
            if abs(phrase[0].left - box.left) < LABEL_ABOVE and not any(
                it.is_value for it in phrase
            ):
                glyph.left = glyph.right = last.right
                _insert([glyph], line)
                return
    if value.name and not is_in_table:
        glyph.text = f"{value.name}: {value.text}"
    if beside:
        _insert([glyph], beside[0])
        return
    nearest = min(reversed(above), key=lambda it: round(it.base), default=None)
    place = next((at + 1 for at, it in enumerate(lines) if it is nearest), 0)
    lines.insert(place, Line([glyph], base, size))


def _distance(line: Line, value: Glyph) -> float:
    """How far a line is from a value, favouring the left, where labels usually are."""
    across = min(max(value.left - it.right, 3 * (it.left - value.right), 0) for it in line.glyphs)
    return across + 5 * abs(line.base - value.base)


def _edges(page: Page, height: float) -> list[float]:
    edges: list[float] = []
    for rule in page.upright:
        if rule.start <= height <= rule.end and not (edges and rule.at - edges[-1] < SAME_RULE):
            edges.append(rule.at)
    return edges


def _rows(lines: list[Line], page: Page) -> list[str]:
    """The lines as text. In a ruled table, cells stay apart and one that wraps stays in its row."""
    rows: list[list[str]] = []
    last_row, last_column = None, 0
    unruled = _unruled(lines)
    for place, line in enumerate(lines):
        edges = _edges(page, line.base + 0.3 * line.size)
        columns = [bisect(edges, it.middle[0]) - 1 for it in line.glyphs]
        if len(edges) < 3 or min(columns) < 0 or max(columns) > len(edges) - 2:
            rows.append(unruled.get(place) or [_words(line.glyphs)])
            last_row = None
            continue
        x = line.glyphs[0].middle[0]
        over = page.level[bisect(page.level, (line.base + 0.55 * line.size,)) :]
        row = (next((round(it.at) for it in over if it.start <= x <= it.end), None), len(edges))
        if row != last_row or columns[0] < last_column or (row[0] is None):
            rows.append([""] * (len(edges) - 1))
        last_row, last_column = row, columns[-1]
        for column, same in groupby(zip(columns, line.glyphs, strict=True), lambda it: it[0]):
            rows[-1][column] = f"{rows[-1][column]} {_words([it for _at, it in same])}".strip()
    return [row_of(it) if len(it) > 1 else it[0] for it in rows]


def _unruled(lines: list[Line]) -> dict[int, list[str]]:
    """The cells of tables without rules, with three or more columns, by each line's index."""
    cells: dict[int, list[str]] = {}
    headings: list[list[Glyph]] = []
    top = 0
    for place, line in enumerate(lines):
        phrases = _phrases(line.glyphs)
        columns = [_column_of(it, headings) for it in phrases]
        if -1 in columns or any(left >= right for left, right in pairwise(columns)):
            is_heading = len(phrases) > 2 and not any(it.is_value for it in line.glyphs)
            headings, top = phrases if is_heading else [], place
        elif len(phrases) > 1:
            filled = dict(zip(columns, map(_words, phrases), strict=True))
            cells[place] = [filled.get(it, "") for it in range(len(headings))]
            cells[top] = cells.get(top) or [_words(it) for it in headings]
    return cells


def _column_of(phrase: list[Glyph], headings: list[list[Glyph]]) -> int:
    """The index of the only heading that the phrase is under or nearly under, or else -1."""
    gaps = [max(it[0].left - phrase[-1].right, phrase[0].left - it[-1].right) for it in headings]
    for within in (0, 2 * phrase[0].size):
        if near := [column for column, gap in enumerate(gaps) if gap < within]:
            return near[0] if len(near) == 1 else -1
    return -1


def _words(glyphs: list[Glyph]) -> str:
    spans: list[Span] = []
    # A footnote begins with its raised mark.
    normal, last = max(glyphs[:4], key=lambda it: round(it.size)), glyphs[0]
    for glyph in glyphs:
        rise, shift = (glyph.base - normal.base) / (normal.size or 1), ""
        is_close = glyph.left - last.right < 0.5 * normal.size
        is_power = rise > 0.25 and not glyph.is_spaced and (last.text + glyph.text).isdigit()
        is_small = glyph.size < 0.9 * normal.size
        if is_close and (is_small or is_power) and not (glyph.is_value or normal.is_value):
            shift = RAISED if rise > 0.2 else LOWERED if rise < -0.05 else ""
        if not shift:
            normal = glyph
        if glyph.is_spaced and spans and not (shift and glyph.left - last.right < 0.15 * last.size):
            spans.append(Span(" ", shift if shift == spans[-1].shift else ""))
        spans.append(Span(glyph.text, shift))
        last = glyph
    return line_of(spans)
