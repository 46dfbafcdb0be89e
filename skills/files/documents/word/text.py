"""The text that a Word file shows, with every tracked change accepted."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from countersign.messages import gettext as _
from skills.files.documents.notation import (
    BLANK,
    LOWERED,
    NUMBER,
    RAISED,
    TICKED,
    UNKNOWN,
    UNTICKED,
    Span,
    in_font,
    line_of,
    row_of,
)
from skills.files.documents.word.equations import equation
from skills.files.documents.word.numbering import Numbering
from skills.files.documents.word.package import (
    NOTHING,
    Element,
    M,
    Package,
    R,
    Styles,
    W,
    child,
    is_on,
    name_of,
    value,
    whole,
)

CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
SHIFTS = {"superscript": RAISED, "subscript": LOWERED}
RAISED_FROM = 5  # half-points
PROPERTIES = {"pPr", "rPr", "sectPr", "sdtPr", "sdtEndPr", "tcPr", "trPr", "tblPr", "tblPrEx"}
SILENT_FIELDS = {"", "XE", "TC", "TA", "RD", "SET", "ASK", "ADVANCE", "ADDIN", "PRIVATE", "IF"}
MOST_COLUMNS = 200
LONGEST_REPEATED = 200  # characters of a merged cell


@dataclass
class Field:
    start: Element
    instruction: list[str] = field(default_factory=list)
    has_result: bool = False


@dataclass
class Flow:
    """The body, a cell, a note or a text box, as far as it has been read."""

    is_plain: bool = False  # on white paper
    lines: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)  # of the paragraph in hand
    asides: list[str] = field(default_factory=list)  # notes and boxes, to follow that paragraph
    fields: list[Field] = field(default_factory=list)
    instructions: int = 0  # how many of those fields have not reached their result
    style: str = ""
    is_shaded: bool = False
    leaving_out: str = ""  # why the last text was left out, if it was


class Reader:
    """Reads a Word file, counting omissions in `tally` and characters of output through `spend`."""

    def __init__(self, data: bytes, tally: Counter[str], spend: Callable[[int], None]) -> None:
        self.package, self.tally, self.spend = Package(data), tally, spend
        self.styles = Styles(self.package.part("styles"))
        self.numbering = Numbering(self.package.part("numbering"), self.styles, tally)
        self.settings = self.package.part("settings")
        self.body = child(self.package.document, "body")
        self.sections = [
            it for it in self.body.iter(f"{W}sectPr") if name_of(it.getparent()) != "sectPrChange"
        ]
        self.notes = {
            (kind, it.get(f"{W}id")): it
            for kind in ("footnote", "endnote", "comment")
            for it in self.package.part(f"{kind}s")
        }
        self.prompts = {
            value(it, "docPartPr", "name"): _bare_text(it)
            for it in child(self.package.part("glossaryDocument"), "docParts")
        }
        self.marks: dict[tuple[str, str], str] = {}
        self.marked: Counter[str] = Counter()

    def text(self) -> str:
        backdrops = self.package.document.iter(f"{W}background", "{*}anchor", f"{W}pict")
        body = self._read(self.body, is_plain=next(backdrops, None) is None)
        headers = [_("[Header: %s]") % it for it in self._margins("header")]
        footers = [_("[Footer: %s]") % it for it in self._margins("footer")]
        return "\n".join([*headers, "\n".join(body).strip("\n"), *footers])

    def _margins(self, kind: str) -> list[str]:
        """The distinct headers or footers. A section that names none inherits the last one's."""
        current: dict[str, str] = {}
        shown: dict[Element, None] = {}
        has_even = is_on(child(self.settings, "evenAndOddHeaders"))
        for section in self.sections:
            for it in section.iterchildren(f"{W}{kind}Reference"):
                current[it.get(f"{W}type", "default")] = it.get(f"{R}id", "")
            used = {"first": is_on(child(section, "titlePg")), "even": has_even}
            shown |= {
                self.package.part(it): None for at, it in current.items() if used.get(at, True)
            }
        texts = {_joined(self._read(part)): part for part in shown}
        return [text for text, part in texts.items() if text and not _is_page_number(text, part)]

    def _read(self, element: Element, *, is_plain: bool = False) -> list[str]:
        self._walk(element, flow := Flow(is_plain))
        self._end_line(flow)
        return flow.lines

    def _walk(self, parent: Element, flow: Flow) -> None:
        for element in parent:
            self.spend(0)
            match name := name_of(element):
                case "p":
                    self._paragraph(element, flow)
                case "r":
                    self._run(element, flow)
                case "tbl":
                    self._end_line(flow)
                    self._table(element, flow)
                case "sdt":
                    self._control(element, flow)
                case "del" | "moveFrom":
                    self.tally["changes"] += 1
                case "oMath" | "oMathPara":
                    self._add(flow, equation(element, lambda it: self._in_equation(it, flow)))
                case "AlternateContent":
                    self._walk(_chosen(element), flow)
                case "altChunk" | "subDoc":
                    self.tally["objects"] += 1
                case "fldSimple" if not len(element):
                    self._add(flow, self._computed(Field(element, [element.get(f"{W}instr", "")])))
                case _ if name not in PROPERTIES:
                    self.tally["changes"] += name in ("ins", "moveTo")
                    self._walk(element, flow)

    def _paragraph(self, paragraph: Element, flow: Flow) -> None:
        properties = child(paragraph, "pPr")
        flow.style, flow.leaving_out = self.styles.of_paragraph(properties), ""
        shades = child(properties, "shd"), self.styles.find(flow.style, "pPr", "shd")
        flow.is_shaded = any(map(_is_dark, shades))
        self._walk(paragraph, flow)
        if flow.instructions and "".join(flow.fields[0].instruction[:1]).split()[:1] != ["IF"]:
            flow.fields, flow.instructions = [], 0  # left open, it would swallow all that follows
        mark = self.styles.look(flow.style, child(properties, "rPr"))
        if "del" in mark or "moveFrom" in mark:  # it runs on into the next paragraph
            return
        label = self.numbering.label(properties, flow.style)
        has_text = any(it.text.strip() for it in flow.spans)
        if not has_text and (flow.leaving_out or is_on(mark["vanish"])):
            flow.spans.clear()
        elif has_text or label:
            self.spend(len(label))
            self._end_line(flow, label)
        else:
            flow.spans.clear()
            flow.lines.append("")

    def _end_line(self, flow: Flow, label: str = "") -> None:
        if line := " ".join(filter(None, [label, line_of(flow.spans).strip()])):
            flow.lines.append(line)
        flow.lines += flow.asides
        flow.spans, flow.asides = [], []

    def _add(self, flow: Flow, text: str, shift: str = "") -> None:
        if not flow.instructions:
            self.spend(len(text))
            flow.spans.append(Span(text, shift))

    def _run(self, run: Element, flow: Flow) -> None:
        look = self.styles.look(flow.style, child(run, "rPr"))
        unseen = _why_unseen(look, flow)
        for element in _contents(run):
            name = name_of(element)
            if name == "fldChar":
                self._field_mark(element, flow, is_seen=not unseen)
            elif name == "instrText":
                if flow.fields:
                    flow.fields[-1].instruction.append(element.text or "")
            elif flow.instructions or name in ("rPr", "lastRenderedPageBreak"):
                continue
            elif name in ("drawing", "pict", "object") and not is_on(look["vanish"]):
                self._drawing(element, flow)
            elif unseen and not (unseen == "struck" and _is_space(element)):
                if not _is_space(element):
                    self.tally[unseen] += flow.leaving_out != unseen
                    flow.leaving_out = unseen
            elif name in ("footnoteReference", "endnoteReference", "commentReference"):
                self._note(name.removesuffix("Reference"), element, flow)
            elif name == "ruby":
                self.tally["ruby"] += 1
                self._walk(child(element, "rubyBase"), flow)
            elif text := self._characters(element, look):
                flow.leaving_out = flow.leaving_out if text.isspace() else ""
                self._add(flow, text, _shift(look, text))

    def _characters(self, element: Element, look: dict[str, Element]) -> str:
        if (name := name_of(element)) == "t":
            font = look["rFonts"].get(f"{W}hAnsi") or look["rFonts"].get(f"{W}ascii", "")
            return in_font(element.text or "", font)
        if name == "sym":
            return _symbol(int(element.get(f"{W}char", "FFFD"), 16), element.get(f"{W}font", ""))
        self.tally["pictures"] += name == "contentPart"  # handwriting
        return CHARACTERS.get(name, "")

    def _in_equation(self, run: Element, flow: Flow) -> str:
        self.spend(0)
        if unseen := _why_unseen(self.styles.look(flow.style, child(run, "rPr")), flow):
            self.tally[unseen] += 1
        if unseen or child(run, "del") is not NOTHING:
            return ""
        return "".join(run.itertext(f"{M}t", f"{W}t", with_tail=False))

    def _field_mark(self, mark: Element, flow: Flow, *, is_seen: bool) -> None:
        if (kind := mark.get(f"{W}fldCharType")) == "begin":
            flow.fields.append(Field(mark))
            flow.instructions += 1
        elif flow.fields:
            current = flow.fields[-1]
            is_choice = any(
                child(current.start, "ffData", it) is not NOTHING for it in ("checkBox", "ddList")
            )
            if kind == "end":
                flow.fields.pop()
            if not current.has_result and (kind == "end" or not is_choice):
                current.has_result = True
                flow.instructions -= 1
                if kind == "end" and is_seen and not flow.instructions:
                    self._add(flow, self._computed(current))

    def _computed(self, it: Field) -> str:
        """What Word draws for a field that stores no result."""
        if (box := child(it.start, "ffData", "checkBox")) is not NOTHING:
            state = child(box, "checked")
            return (
                TICKED if is_on(child(box, "default") if state is NOTHING else state) else UNTICKED
            )
        if entries := (menu := child(it.start, "ffData", "ddList")).findall(f"{W}listEntry"):
            chosen = whole(value(menu, "result") or value(menu, "default"))
            return value(entries[chosen]) if 0 <= chosen < len(entries) else BLANK
        kind, _space, rest = "".join(it.instruction).strip()[:500].partition(" ")
        if (kind := kind.upper()) in SILENT_FIELDS or kind in ("PAGE", "NUMPAGES"):
            return ""
        if kind == "EQ" and (found := re.search(r"\\o\s*(?:\\a.)?\s*\(([□○]),(.+)\)", rest)):
            return (
                "☑"
                if found[2].strip() in "√✓✔"
                else TICKED
                if found[2] in "×xX"
                else f"({found[2]})"
            )
        if kind == "SYMBOL" and (found := re.match(r'\s*(\d{1,5})(?:.*\\f\s*"([^"]*)")?', rest)):
            return _symbol(int(found[1]), found[2] or "")
        self.tally["unfilled" if kind in ("MACROBUTTON", "FORMTEXT") else "uncomputed"] += 1
        return BLANK

    def _control(self, control: Element, flow: Flow) -> None:
        properties, content = child(control, "sdtPr"), child(control, "sdtContent")
        state = properties.find("{*}checkbox/{*}checked")
        if state is not None and (shown := next(content.iter(f"{W}r"), None)) is not None:
            # The state is what counts: a program that sets it may leave the old picture.
            is_ticked = next(iter(state.attrib.values()), "1") in ("1", "true")
            sign = "☑" if "☑" in content.itertext() else TICKED
            _rewrite(content, shown, sign if is_ticked else UNTICKED)
        elif is_on(child(properties, "showingPlcHdr")) and self._is_prompt(properties, content):
            self.tally["unfilled"] += 1
            _rewrite(content, next(content.iter(f"{W}r"), None), BLANK)
        self._walk(content, flow)

    def _is_prompt(self, properties: Element, content: Element) -> bool:
        """Whether a control holds only its placeholder. A program may fill it but keep the flag."""
        prompt = self.prompts.get(value(properties, "placeholder", "docPart"))
        return prompt is None or prompt == _bare_text(content)

    def _note(self, kind: str, reference: Element, flow: Flow) -> None:
        key = (kind, reference.get(f"{W}id", ""))
        if kind != "comment" and key not in self.marks:
            self.marks[key] = self._mark(kind, reference)
        if kind != "comment" and not reference.get(f"{W}customMarkFollows"):
            self._add(flow, self.marks[key])
        if text := _joined(self._read(self.notes.pop(key, NOTHING))):
            is_comment = kind == "comment"
            flow.asides.append(
                _("[Comment: %s]") % text if is_comment else f"{self.marks[key]}: {text}"
            )

    def _mark(self, kind: str, reference: Element) -> str:
        if reference.get(f"{W}customMarkFollows"):
            return f"[^{''.join(reference.getparent().itertext()).strip() or '*'}]"
        places = [child(it, f"{kind}Pr") for it in (*self.sections[:1], self.settings)]
        written, start = (
            next(filter(None, (value(it, name) for it in places)), "")
            for name in ("numFmt", "numStart")
        )
        number = whole(start, 1) + self.marked[kind]
        self.marked[kind] += 1
        usual = "decimal" if kind == "footnote" else "lowerRoman"
        return f"[^{self.numbering.written(number, written or usual)}]"

    def _drawing(self, element: Element, flow: Flow) -> None:
        match name_of(element):
            case "txbxContent":
                flow.asides += filter(None, self._read(element))
            case "textpath" if text := element.get("string"):  # WordArt, or a watermark
                self.spend(len(text))
                flow.asides.append(text)
            case "object" | "chart" | "relIds":
                self.tally["objects"] += 1
            case "pic" | "contentPart":
                self.tally["pictures"] += 1
            case "imagedata":  # WPS writes an empty one in every shape
                self.tally["pictures"] += bool(element.get(f"{R}id"))
            case _:
                for inner in _contents(element):
                    self._drawing(inner, flow)

    def _table(self, table: Element, flow: Flow) -> None:
        above: dict[int, str] = {}
        rows = []
        for row in _within(table, "tr"):
            if child(row, "trPr", "del") is not NOTHING:
                self.tally["changes"] += 1
            elif is_on(child(row, "trPr", "hidden")):
                self.tally["hidden"] += 1
            else:
                rows.append(self._cells(row, above))
        # Word's grid has a line wherever any cell ends. A column is where some cell begins.
        columns = sorted({start for cells in rows for start, _end, _lines in cells})
        for number, cells in enumerate(rows):
            if not any(lines for _start, _end, lines in cells):
                continue
            if len(cells) == 1 and cells[0][0] <= columns[0] and cells[0][1] > columns[-1]:
                flow.lines += cells[0][2]
                continue
            texts: dict[int, str] = {}
            for start, end, lines in cells:
                text = _joined(lines)
                is_heading = number == 0 and len(text) <= LONGEST_REPEATED
                texts |= dict.fromkeys(range(start, end), text and (text if is_heading else "←"))
                texts[start] = text
            starts = {start for start, _end, _lines in cells}
            copies = [texts.get(it, "") for it in columns if it not in starts]
            self.tally["merged"] += any(copies)
            self.spend(3 * (len(columns) - 1) + sum(map(len, copies)))
            line = row_of(texts.get(it, "") for it in columns)
            is_nested = name_of(table.getparent()) == "tc"
            flow.lines.append(f"[{line}]" if is_nested and len(columns) > 1 else line)

    def _cells(self, row: Element, above: dict[int, str]) -> list[tuple[int, int, list[str]]]:
        """Each cell's first column, the column after its last, and its lines."""
        cells: list[tuple[int, int, list[str]]] = []
        end = _columns(row, "trPr", "gridBefore", least=0)
        for cell, control in ((it, it.getparent().getparent()) for it in _within(row, "tc")):
            start, end = end, end + _columns(cell, "tcPr", "gridSpan", least=1)
            if name_of(control) == "sdt" and len(cell.getparent()) == 1:
                self._control(control, inner := Flow())
                lines = list(filter(None, inner.lines))
            else:
                lines = list(filter(None, self._read(cell)))
            if child(cell, "tcPr", "cellDel") is not NOTHING:
                lines = []
            if _continues(cell, "hMerge") and cells:
                cells[-1] = (cells[-1][0], end, cells[-1][2])
                continue
            if _continues(cell, "vMerge"):
                self.tally["merged"] += 1
                self.tally["hidden"] += bool(lines) and _joined(lines) != above.get(start)
                text = above.get(start, "")
                lines = ["↑" if len(text) > LONGEST_REPEATED else text] if text else []
                self.spend(sum(map(len, lines)))
            else:
                above[start] = _joined(lines)
            cells.append((start, end, lines))
        return cells


def _why_unseen(look: dict[str, Element], flow: Flow) -> str:
    if is_on(look["vanish"]):
        return "hidden"
    if is_on(look["strike"]) or is_on(look["dstrike"]):
        return "struck"
    if flow.is_plain and value(look["color"]).upper() == "FFFFFF":
        is_marked = value(look["highlight"]) not in ("", "none", "white")
        return "" if flow.is_shaded or is_marked or _is_dark(look["shd"]) else "hidden"
    return ""


def _is_dark(shade: Element) -> bool:
    is_filled = shade.get(f"{W}fill", "auto").upper() not in ("AUTO", "FFFFFF")
    return is_filled or value(shade) not in ("", "clear", "nil")


def _is_space(element: Element) -> bool:
    name = name_of(element)
    return name in ("tab", "br", "cr") or (name == "t" and not (element.text or "").strip())


def _shift(look: dict[str, Element], text: str) -> str:
    if whole(value(look["position"])) >= RAISED_FROM and len(text) < 4 and NUMBER.fullmatch(text):
        return RAISED
    return SHIFTS.get(value(look["vertAlign"]), "")


def _symbol(code: int, font: str) -> str:
    return re.sub("[\ue000-\uf8ff]", UNKNOWN, in_font(chr(code), font))


def _bare_text(element: Element) -> str:
    return "".join(it.text or "" for it in element.iter(f"{W}t")).strip()


def _rewrite(content: Element, run: Element, text: str) -> None:
    """Replace a content control's text with this text, in this run."""
    for it in list(content.iter(f"{W}t", f"{W}sym", f"{W}rFonts")):
        it.getparent().remove(it)
    if run is not None:
        run.append(written := run.makeelement(f"{W}t"))
        written.text = text


def _chosen(alternatives: Element) -> Element:
    """The first alternative. The others are copies of it for older programs."""
    return next(iter(alternatives), NOTHING)


def _contents(parent: Element) -> Iterator[Element]:
    for element in parent:
        if name_of(element) != "AlternateContent":
            yield element
        elif element.find("{*}Choice/{*}symEx") is not None:  # an emoji, plainer in the copy
            yield from element[-1]
        else:
            yield from _contents(_chosen(element))


def _within(parent: Element, name: str) -> Iterator[Element]:
    """Rows or cells, which content controls and the like may wrap."""
    for element in _contents(parent):
        if name_of(element) == name:
            yield element
        elif name_of(element) in ("sdt", "sdtContent", "customXml", "ins", "moveTo"):
            yield from _within(element, name)


def _columns(element: Element, *path: str, least: int) -> int:
    return min(max(whole(value(element, *path)), least), MOST_COLUMNS)


def _continues(cell: Element, merge: str) -> bool:
    found = child(cell, "tcPr", merge)
    return found is not NOTHING and value(found) != "restart"


def _joined(lines: list[str]) -> str:
    return "; ".join(it.strip() for line in lines for it in line.split("\n") if it.strip())


def _is_page_number(text: str, part: Element) -> bool:
    instructions = [*part.itertext(f"{W}instrText")]
    instructions += [it.get(f"{W}instr", "") for it in part.iter(f"{W}fldSimple")]
    is_bare = re.fullmatch(r"(?:[\d\s;/|—–\-第共页頁，,]|page|of)*", text, re.IGNORECASE)
    return bool(is_bare) and "PAGE" in "".join(instructions).upper()
