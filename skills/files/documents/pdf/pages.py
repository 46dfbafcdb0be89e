"""What PDFium finds on each page.

PDFium is not safe for threads and has no limits of its own, so this runs as a program: a PDF in,
JSON out. Its arguments are the most pages, characters, seconds and bytes of memory.
"""

import ctypes
import json
import math
import re
import resource
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from skills.files.documents.notation import BLANK, TICKED, UNKNOWN, UNTICKED, in_font
from skills.files.documents.pdf.layout import Box, Glyph, Page, Rule, Value, text_of_page

UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]")
MOST_UNKNOWN = 0.3  # of a page's characters
MOST_SEGMENTS = 5000  # in a path that may be a table's lines
FEW_CHARACTERS = 200
OUTLINED = 200  # curves, on a page with no text


class Unreadable(Exception):
    """The PDF cannot be read. The arguments are the cause and, if it has one, the page."""


def read(data: bytes, most_pages: int, longest: int) -> dict[str, Any]:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("password" if is_locked else "damaged") from None
    if (form := document.get_formtype()) == raw.FORMTYPE_XFA_FULL:
        raise Unreadable("xfa")
    if len(document) > most_pages:
        raise Unreadable("pages")
    document.init_forms()
    tally = Counter(objects=document.count_attachments(), xfa=form == raw.FORMTYPE_XFA_FOREGROUND)
    pages = []
    for number in range(len(document)):
        page = document[number]
        pages.append(_Sheet(page, number + 1, tally).read())
        page.close()
        if (longest := longest - len(pages[-1]["text"])) < 0:
            break
    return {"pages": pages, "tally": tally}


class _Sheet:
    def __init__(self, page: Any, number: int, tally: Counter[str]) -> None:
        self.page, self.number, self.tally = page, number, tally
        self.found = Page()
        self.turn = pdfium.PdfMatrix()  # makes most of the text level
        self.pictures: list[Box] = []
        self.fills: list[Box] = []
        self.curves = 0
        self.comments: list[str] = []

    def read(self) -> dict[str, Any]:
        text = self.page.get_textpage()
        count = text.count_chars()
        sample = range(0, count, count // 50 + 1)
        angles = Counter(
            round(raw.FPDFText_GetCharAngle(text, it) / math.pi * 2) % 4
            for it in sample
            if not raw.FPDFText_IsGenerated(text, it)
        )
        self.turn = self.turn.rotate(90 * max(angles, key=angles.__getitem__, default=0), ccw=True)
        self._drawings(self.page.get_objects(max_depth=1), self.turn)
        glyphs = self.found.glyphs = list(self._glyphs(text, count))
        # Leaving such a page out would quietly leave out whatever it says.
        if not glyphs and (self.pictures or self.curves > OUTLINED):
            raise Unreadable("picture", self.number)
        if sum(it.text == UNKNOWN for it in glyphs) > max(MOST_UNKNOWN * len(glyphs), 3):
            raise Unreadable("garbled", self.number)
        for place in range(raw.FPDFPage_GetAnnotCount(self.page)):
            self._annotation(annotation := raw.FPDFPage_GetAnnot(self.page, place))
            raw.FPDFPage_CloseAnnot(annotation)
        self.tally["pictures"] += len(self.pictures)
        covered = sum((it.right - it.left) * (it.top - it.bottom) for it in self.pictures)
        return {
            "is_scan": len(glyphs) < FEW_CHARACTERS
            and covered > math.prod(self.page.get_size()) / 2,
            "text": text_of_page(self.found, self.tally),
            "comments": self.comments,
        }

    def _drawings(self, objects: Iterator[Any], matrix: Any) -> None:
        for it in objects:
            if it.type == raw.FPDF_PAGEOBJ_FORM:
                inner = self.page.get_objects(max_depth=1, form=it)
                self._drawings(inner, it.get_matrix().multiply(matrix))
            elif it.type == raw.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(Box(*matrix.on_rect(*it.get_bounds())))
            elif it.type == raw.FPDF_PAGEOBJ_SHADING:
                self.fills.append(Box(*matrix.on_rect(*it.get_bounds())))
            elif it.type == raw.FPDF_PAGEOBJ_PATH:
                fill, stroke = ctypes.c_int(), ctypes.c_int()
                raw.FPDFPath_GetDrawMode(it, fill, stroke)
                is_filled = fill.value and not _is_white(it)
                if is_filled:
                    self.fills.append(Box(*matrix.on_rect(*it.get_bounds())))
                if stroke.value or is_filled:
                    self._path(it, it.get_matrix().multiply(matrix), is_stroked=bool(stroke.value))

    def _path(self, path: Any, matrix: Any, *, is_stroked: bool) -> None:
        shapes: list[list[tuple[float, float, int]]] = []
        x, y = ctypes.c_float(), ctypes.c_float()
        for place in range(min(raw.FPDFPath_CountSegments(path), MOST_SEGMENTS)):
            segment = raw.FPDFPath_GetPathSegment(path, place)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            kind = raw.FPDFPathSegment_GetType(segment)
            self.curves += kind == raw.FPDF_SEGMENT_BEZIERTO
            if kind == raw.FPDF_SEGMENT_MOVETO or not shapes:
                shapes.append([])
            shapes[-1].append((*matrix.on_point(x.value, y.value), kind))
        for points in shapes:
            if not is_stroked:  # Word draws a line by filling a thin rectangle
                xs, ys, _kinds = zip(*points, strict=True)
                self._rule(min(xs), min(ys), max(xs), max(ys))
                continue
            for (x0, y0, _kind), (x1, y1, kind) in pairwise(points):
                if kind == raw.FPDF_SEGMENT_LINETO:
                    self._rule(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))

    def _rule(self, left: float, bottom: float, right: float, top: float) -> None:
        if top - bottom < min(2.5, (right - left) / 2):
            self.found.level.append(Rule((top + bottom) / 2, left, right))
        elif right - left < 2.5 and top - bottom > 11:  # a tick box's side is shorter
            self.found.upright.append(Rule((left + right) / 2, bottom, top))

    def _glyphs(self, text: Any, count: int) -> Iterator[Glyph]:
        paper = Box(*self.turn.on_rect(*self.page.get_bbox()))
        x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
        last: Glyph | None = None
        address, is_spaced, was_hidden = None, False, False
        size, font, is_clear, is_white = 0.0, "", False, False
        for place in range(count):
            character = chr(min(raw.FPDFText_GetUnicode(text, place), 0x10FFFF))
            if character.isspace():  # PDFium also breaks the line at some superscripts
                is_spaced |= character not in "\r\n"
                continue
            run = raw.FPDFText_GetTextObject(text, place)
            if address != (address := ctypes.cast(run, ctypes.c_void_p).value):
                size, font = _size_and_font(text, place)
                is_clear = (
                    raw.FPDFTextObj_GetTextRenderMode(run) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
                )
                is_white = raw.FPDFTextObj_GetTextRenderMode(run) == 0 and _is_white(run)
            raw.FPDFText_GetLooseCharBox(text, place, box)
            raw.FPDFText_GetCharOrigin(text, place, x, y)
            left, _bottom, right, _top = self._turned(box)
            if character == "\x02" and raw.FPDFText_IsHyphen(text, place):
                character = "-"
            elif raw.FPDFText_HasUnicodeMapError(text, place) and "dings" not in font:
                character = character if "Type3" in font else UNKNOWN
            if character >= "\uf000" or "dings" in font:
                character = in_font(character, font)
            base = self.turn.on_point(x.value, y.value)[1]
            glyph = Glyph(NOT_TEXT.sub(UNKNOWN, character), left, right, base, size)
            # OCR lays invisible text over its picture, so such text does not count as hidden.
            behind = (
                self.pictures if is_clear else [*self.pictures, *self.fills] if is_white else None
            )
            is_hidden = not paper.holds(*glyph.middle) or (
                behind is not None and not any(it.holds(*glyph.middle) for it in behind)
            )
            self.tally["hidden"] += is_hidden and not was_hidden
            if not (was_hidden := is_hidden):
                is_apart = last and not last.left - size < left < last.right + 0.9 * size
                glyph.is_spaced = is_spaced or bool(is_apart)
                last, is_spaced = glyph, False
                yield glyph

    def _turned(self, box: Any) -> Box:
        return Box(*self.turn.on_rect(box.left, box.bottom, box.right, box.top))

    def _annotation(self, annotation: Any) -> None:
        raw.FPDFAnnot_GetRect(annotation, corners := raw.FS_RECTF())
        box, kind = self._turned(corners), raw.FPDFAnnot_GetSubtype(annotation)
        said = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        if kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            return
        if raw.FPDFAnnot_GetFlags(annotation) & UNSEEN:
            self.tally["hidden"] += 1
        elif kind == raw.FPDF_ANNOT_WIDGET:
            self._field(annotation, box)
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            rich = re.sub("<[^<>]*>", " ", _string(raw.FPDFAnnot_GetStringValue, annotation, b"RC"))
            self.found.values.append(Value(said or " ".join(rich.split()) or UNKNOWN, box))
        elif kind == raw.FPDF_ANNOT_CARET and said:  # text to insert, often for what is struck
            self.found.values.append(Value(said, box._replace(top=box.top + 4)))
        else:
            if kind in (raw.FPDF_ANNOT_STRIKEOUT, raw.FPDF_ANNOT_REDACT):
                self.found.struck += list(self._marked(annotation)) or [box]
            self.tally["pictures"] += kind in (raw.FPDF_ANNOT_INK, raw.FPDF_ANNOT_STAMP)
            self.tally["objects"] += kind == raw.FPDF_ANNOT_FILEATTACHMENT
            self.comments += [said] if said else []

    def _marked(self, annotation: Any) -> Iterator[Box]:
        for place in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
            raw.FPDFAnnot_GetAttachmentPoints(annotation, place, it := raw.FS_QUADPOINTSF())
            xs, ys = (it.x1, it.x2, it.x3, it.x4), (it.y1, it.y2, it.y3, it.y4)
            yield Box(*self.turn.on_rect(min(xs), min(ys), max(xs), max(ys)))

    def _field(self, annotation: Any, box: Box) -> None:
        field = (self.page.formenv, annotation)
        kind = raw.FPDFAnnot_GetFormFieldType(*field) if self.page.formenv else -1
        if kind == -1:  # pages that were copied out of a form keep their fields, but not its list
            text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
            state = _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
            name = _string(raw.FPDFAnnot_GetStringValue, annotation, b"T")
            text = (UNTICKED if state == "Off" else TICKED) if state else text
            self.found.values.append(Value(text or BLANK, box, name))
            return
        text = _string(raw.FPDFAnnot_GetFormFieldValue, *field)
        if kind == raw.FPDF_FORMFIELD_PUSHBUTTON:
            return
        if kind == raw.FPDF_FORMFIELD_SIGNATURE:
            self.tally["signatures"] += 1
            return
        if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
            text = TICKED if _is_ticked(field, kind) else UNTICKED
        elif kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
            chosen = [
                _string(raw.FPDFAnnot_GetOptionLabel, *field, it)
                for it in range(raw.FPDFAnnot_GetOptionCount(*field))
                if raw.FPDFAnnot_IsOptionSelected(*field, it)
            ]
            text = ", ".join(chosen) or text
        elif text and raw.FPDFAnnot_GetFormFieldFlags(*field) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
            self.tally["hidden"] += 1
            text = "****"
        self.tally["unfilled"] += not text
        name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, *field)
        name = name or _string(raw.FPDFAnnot_GetFormFieldName, *field)
        self.found.values.append(Value(text or BLANK, box, name))


def _is_ticked(field: tuple[Any, Any], kind: int) -> bool:
    """Whether a box is ticked. A program may set its value without changing its appearance."""
    value = _string(raw.FPDFAnnot_GetStringValue, field[1], b"V")
    is_set = value.lower() not in ("", "off", "no", "false", "0")
    return bool(raw.FPDFAnnot_IsChecked(*field)) or (is_set and kind == raw.FPDF_FORMFIELD_CHECKBOX)


def _size_and_font(text: Any, place: int) -> tuple[float, str]:
    raw.FPDFText_GetMatrix(text, place, matrix := raw.FS_MATRIX())
    raw.FPDFText_GetFontInfo(text, place, name := ctypes.create_string_buffer(200), 200, None)
    size = abs(raw.FPDFText_GetFontSize(text, place)) * math.hypot(matrix.c, matrix.d)
    return size, name.value.decode("latin-1") or "Type3"


def _is_white(drawn: Any) -> bool:
    colour = [ctypes.c_uint() for _channel in "RGBA"]
    return bool(raw.FPDFPageObj_GetFillColor(drawn, *colour)) and all(
        it.value == 255 for it in colour[:3]
    )


def _string(get: Callable[..., int], *of: Any) -> str:
    buffer = ctypes.create_string_buffer(size := get(*of, None, 0))
    get(*of, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


if __name__ == "__main__":
    most_pages, longest, seconds, memory = map(int, sys.argv[1:])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is in force, or the system has none for memory
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        result = read(sys.stdin.buffer.read(), most_pages, longest)
    except Unreadable as refusal:
        result = {"refused": refusal.args}
    except pdfium.PdfiumError:
        result = {"refused": ["damaged"]}
    json.dump(result, sys.stdout)
