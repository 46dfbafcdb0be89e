"""The fonts of one PDF: Noto's outlines for just the characters that it shows.

ReportLab embeds only TrueType, and has no fallback from one font to the next. Noto's Chinese is
not TrueType, so each style gets one small font, drawn from whichever source has each character.
"""

import io
import re
import threading
import unicodedata
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import noto_cjk_sans_otc
import pymupdf_fonts
from fontTools import ttLib
from fontTools.fontBuilder import FontBuilder
from fontTools.misc.transform import Transform
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.transformPen import TransformPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from reportlab.pdfbase import pdfmetrics, ttfonts

EM = 1000
CHINESE, SIMPLIFIED = "chinese", 2  # the face in the collection, which has Traditional too
STYLES = {"": "notos", "b": "notosbo", "i": "notosit", "bi": "notosbi", "code": "fimo"}
FALLBACKS = (CHINESE, "notos", "symbol2", "symbol1", "math")
MISSING = "□"
# Colour emoji, with the same sign in black.
ALIKE = dict(zip("✅❌❎❓❗➕➖", "✔✘☒?!+−", strict=True))
# These need their letters joined or reordered, which ReportLab does not do.
SHAPED = range(0x0590, 0x1100)


class _Font(ttfonts.TTFont):  # type: ignore[misc]
    def addObjects(self, doc: Any) -> None:
        """ReportLab names a character beyond U+FFFF wrongly, so that 𠮷 would be copied as ₻."""
        super().addObjects(doc)
        for name, it in doc.idToObject.items():
            if name.startswith("toUnicodeCMap:"):
                it.content = re.sub(r"(?<=<)[0-9A-F]{5}(?=>)", _in_utf_16, it.content)


def _in_utf_16(code: re.Match[str]) -> str:
    return chr(int(code[0], 16)).encode("utf-16-be").hex()


class Fonts(ExitStack):
    """Ask for each piece of text with `shown`, and `embed` before laying any out."""

    def __init__(self) -> None:
        super().__init__()
        self.lacking: dict[str, None] = {}
        self._prefix = f"Text{threading.get_native_id()}"  # all threads share ReportLab's register
        self._used: dict[str, dict[str, str]] = {style: {} for style in STYLES}
        self._sources: dict[str, tuple[Any, dict[int, str]]] = {}
        self.shown(" ", "")

    def name(self, style: str) -> str:
        return f"{self._prefix}-{style or 'plain'}"

    def shown(self, text: str, style: str) -> str:
        """The text, with MISSING for each character that no font has."""
        used, drawn = self._used[style], []
        for character in unicodedata.normalize("NFC", text):
            if unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f":
                continue  # joiners and the like, which draw nothing
            if character not in used and not (source := self._source_of(character, style)):
                if not character.isspace():
                    self.lacking[character] = None
                character = " " if character.isspace() else MISSING
                source = self._source_of(character, style)
            if character not in used:
                used[character] = source
            drawn.append(character)
        return "".join(drawn)

    def embed(self) -> None:
        for style, used in self._used.items():
            if used:
                self.shown(" \xa0", style)  # ReportLab adds spaces of its own
                font = _Font(self.name(style), self._built(style))
                pdfmetrics.registerFont(font)
                self.callback(font.unregister)

    def _source_of(self, character: str, style: str) -> str:
        code = ord(ALIKE.get(character, character))
        if code < 0x20 or (code in SHAPED and character != "฿"):
            return ""
        return next((it for it in (STYLES[style], *FALLBACKS) if code in self._open(it)[1]), "")

    def _open(self, name: str) -> tuple[Any, dict[int, str]]:
        if name not in self._sources:
            if name == CHINESE:
                font = ttLib.TTFont(
                    str(noto_cjk_sans_otc.FONT_PATH), fontNumber=SIMPLIFIED, lazy=True
                )
            else:
                font = ttLib.TTFont(io.BytesIO(pymupdf_fonts.myfont(name)), lazy=True)
            self._sources[name] = self.enter_context(font), font.getBestCmap()
        return self._sources[name]

    def _built(self, style: str) -> io.BytesIO:
        used = self._used[style]
        outlines = {it: self._open(it)[0].getGlyphSet() for it in set(used.values())}
        glyphs, widths = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": 0}
        for character, source in used.items():
            font, names = self._open(source)
            glyph = outlines[source][names[ord(ALIKE.get(character, character))]]
            glyph.draw(outline := DecomposingRecordingPen(outlines[source]))
            scale, name = EM / font["head"].unitsPerEm, f"u{ord(character):04X}"
            glyphs[name] = _drawn(outline, scale, style if source != STYLES[style] else "")
            widths[name] = round(glyph.width * scale)
        builder = FontBuilder(EM)
        builder.setupGlyphOrder(list(glyphs))
        builder.setupCharacterMap({ord(it): f"u{ord(it):04X}" for it in used})
        builder.setupGlyf(glyphs)
        builder.setupHorizontalMetrics(
            {name: (widths[name], getattr(it, "xMin", 0)) for name, it in glyphs.items()}
        )
        builder.setupHorizontalHeader(ascent=880, descent=-220)
        builder.setupNameTable(
            {"familyName": "Text", "styleName": "Regular", "psName": self.name(style)}
        )
        builder.setupOS2(fsType=0, sTypoAscender=880, sTypoDescender=-220)
        builder.setupPost(keepGlyphNames=False)
        builder.save(file := io.BytesIO())
        return io.BytesIO(file.getvalue())


def _drawn(outline: Any, scale: float, imitating: str) -> Any:
    """A fallback has no bold or italic, so it is drawn twice over, or slanted."""
    pen = TTGlyphPen(None)
    offsets: Iterable[tuple[int, int]] = [(-14, -7), (14, 7)] if "b" in imitating else [(0, 0)]
    for offset in offsets:
        moved = Transform(scale, 0, 0.2 * scale * ("i" in imitating), scale, *offset)
        outline.replay(TransformPen(Cu2QuPen(pen, max_err=1), moved))
    return pen.glyph()
