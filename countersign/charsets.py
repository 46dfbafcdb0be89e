"""Bytes as text: a reply in the character set that it declares, and a file in its likeliest."""

import codecs
import re
from email.message import Message
from itertools import islice

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _

# People name the old, narrow set and use the wider one that replaced it, as browsers allow.
WIDER = {
    "ascii": "utf-8",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
OTHER_NAMES = {"gb_2312-80": "gbk", "windows-31j": "cp932", "windows-874": "cp874"}
NOT_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "charmap", "undefined"}

# What a file may be in, under the names that people are offered.
OFFERED = ["UTF-8", "GBK", "Big5", "Shift-JIS", "EUC-KR", "Windows-1252"]
GUESSED = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "big5hkscs", "cp932", "cp949", "cp1252"]
# Only these words tell encodings apart. Given the English around them too, chardet calls most
# tables with a few Chinese names Windows-1252.
FOREIGN_WORD = re.compile(rb"(?<![^\s,;])[^\s,;\x80-\xff]*+[\x80-\xff][^\s,;]*")
WORDS_SAMPLED = 5000
# chardet's confidence in a right answer for a few words is 0.01 to 0.2, and in a wrong one 0.001.
LEAST_CONFIDENCE, LEAST_LEAD = 0.004, 1.5


def decode(content: bytes, content_type: str, errors: str = "strict") -> str:
    """A reply. Raises UnicodeDecodeError if the bytes do not fit."""
    header = Message()
    header["Content-Type"] = content_type
    return _decoded(content, _codec(header.get_content_charset("")) or "utf-8", errors)


def text_of(data: bytes, encoding: str = "") -> str:
    """A file. With no encoding given, one that could be in several is refused as ambiguous."""
    if not (codec := _codec(encoding or _encoding_of(data))):
        words = {"name": encoding[:40], "known": ", ".join(OFFERED)}
        message = _("There is no encoding named %(name)s. Try one of %(known)s.")
        raise Refused("unreadable_file", message % words)
    try:
        text = _decoded(data, codec)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        message = _("Line %(line)d is not in %(name)s. Set encoding, or save the file as UTF-8.")
        code = "unreadable_file" if encoding else "ambiguous"
        raise Refused(code, message % {"line": line, "name": encoding or codec}) from None
    if "\0" in text:
        raise _no_text()
    return text


def _encoding_of(data: bytes) -> str:
    if data.isascii():
        return "utf-8"
    words = [found[0] for found in islice(FOREIGN_WORD.finditer(data), WORDS_SAMPLED)]
    if detected := _detected(b" ".join(words)):
        return detected
    if b"\0" in data:
        raise _no_text()
    if len(readings := _readings(words)) == 1:  # a lone £ or é, of which chardet is never sure
        return next(iter(readings))
    shown = "; ".join(f"{name}: {text}" for name, text in readings.items())
    message = _("The file's encoding is unclear. Set encoding to the one that reads right: %s.")
    raise Refused("ambiguous", message % jsontext.storable(shown or ", ".join(OFFERED)))


def _detected(sample: bytes) -> str | None:
    """chardet's answer, if it clearly leads the others."""
    import chardet  # slow to import, and many processes never need it

    best, *rest = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=GUESSED, no_match_encoding=None
    )
    needed = max([LEAST_CONFIDENCE, *(LEAST_LEAD * it["confidence"] for it in rest)])
    return best["encoding"] if best["confidence"] >= needed else None


def _readings(words: list[bytes]) -> dict[str, str]:
    """How the first words read in each encoding that they fit."""
    readings, data = {}, b" ".join(dict.fromkeys(words))
    for name in OFFERED:
        text = data.decode(_codec(name), "replace")
        # Shift-JIS alone has single bytes for rare half-width signs, so it fits any £ or é.
        is_likely = name == "Windows-1252" or len(text) < len(data)
        if is_likely and "\N{REPLACEMENT CHARACTER}" not in text:
            readings[name] = text[:20]
    return readings


def _no_text() -> Refused:
    return Refused("unreadable_file", _("This is not a text file. Save it as UTF-8."))


def _decoded(data: bytes, codec: str, errors: str = "strict") -> str:
    codec = "utf-8" if data.startswith(codecs.BOM_UTF8) else codec
    text = data.decode(codec, errors)
    if codec == "cp932" and errors == "strict" and re.search("[\x80\uf8f0-\uf8f3]", text):
        raise UnicodeDecodeError(codec, data, 0, 1, "Windows lets undefined bytes through")
    return text.removeprefix("\ufeff")


def _codec(label: str) -> str:
    """Python's name for a character set. Empty if it is none."""
    label = label.strip().lower().removeprefix("x-")
    try:
        name = codecs.lookup(OTHER_NAMES.get(label, label)).name
        "".encode(name)  # refuses the codecs that are not for text, such as zlib
    except (LookupError, ValueError):
        return ""
    return "" if name in NOT_CHARSETS else WIDER.get(name, name)
