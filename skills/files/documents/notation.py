"""Plain text for what a page shows by position or font: powers, tick boxes and table rows."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

TICKED, UNTICKED, BLANK, UNKNOWN = "☒", "☐", "____", "�"
RAISED, LOWERED = "^", "_"
SMALL_DIGITS = {
    RAISED: str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"),
    LOWERED: str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"),
}
NUMBER = re.compile(r"[-+−]?[0-9]+")
PLAIN_WHEN_RAISED = re.compile(r"st|nd|rd|th|[®™©°*†‡]*")
# These fonts draw a picture in the place of a letter.
DINGBATS = {
    "wingdings": dict(zip("opqr¨xýþûül§\x9fnuvØàè", "☐☐☐☐☐☒☒☑✗✓●▪•■◆❖➢→→", strict=True)),
    "wingdings2": dict(zip("£*0OPQRST\x97\x98\x99\x9a", "☐☐☐✗✓☒☑☒☒•●○○", strict=True)),
    "wingdings3": {},
    "webdings": {"a": "✓", "c": "☐", "r": "✗"},
}


class Span(NamedTuple):
    text: str
    shift: str = ""  # RAISED or LOWERED


def line_of(spans: Iterable[Span]) -> str:
    """Join spans into a line, keeping raised and lowered digits apart from adjacent numbers."""
    joined = [
        Span("".join(it.text for it in same), shift)
        for shift, same in groupby((it for it in spans if it.text), lambda it: it.shift)
    ]
    texts = ["", *(it.text for it in joined), ""]
    return "".join(
        _shifted(it, texts[place][-1:], texts[place + 2][:1]) if it.shift else it.text
        for place, it in enumerate(joined)
    )


def _shifted(span: Span, before: str, after: str) -> str:
    core = span.text.strip()
    if PLAIN_WHEN_RAISED.fullmatch(core):
        return span.text
    if before.isalpha() and core.isascii() and core.isdigit():
        written = core.translate(SMALL_DIGITS[span.shift])
    elif (NUMBER.fullmatch(core) or len(core) == 1) and not after.isdigit():
        written = span.shift + core
    else:
        written = f"{span.shift}({core})"
    return span.text.replace(core, written, 1)


def in_font(text: str, font: str) -> str:
    """The text as a symbol font draws it. In any other font it is unchanged."""
    name = re.sub(r"^[a-z]{6}\+|[ -]|regular$|mt$", "", font.lower())
    if name in DINGBATS:
        return "".join(
            it if it.isspace() or it > "\xff" else DINGBATS[name].get(it, UNKNOWN)
            for it in map(_low, text)
        )
    if name == "symbol":
        from reportlab.pdfbase import rl_codecs

        rl_codecs.RL_Codecs.register()
        return "".join(
            it if it > "\xff" else it.encode("latin-1").decode("symbol", "replace")
            for it in map(_low, text)
        )
    return text


def _low(character: str) -> str:
    """Map a symbol font's character down from U+F000, where Windows keeps them."""
    return chr(ord(character) - 0xF000) if "\uf000" <= character <= "\uf0ff" else character


def row_of(cells: Iterable[str]) -> str:
    return " | ".join(it.replace("|", r"\|") for it in cells).rstrip()
