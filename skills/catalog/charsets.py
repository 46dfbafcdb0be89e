"""Reading a reply's bytes in the character set that it declares."""

import codecs
import re
from email.message import Message

# Servers name the old, narrow set and send the wider one that replaced it, as browsers allow.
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


def decode(content: bytes, content_type: str, errors: str = "strict") -> str:
    """Raises UnicodeDecodeError if the bytes do not fit."""
    charset = "utf-8" if content.startswith(codecs.BOM_UTF8) else _charset(content_type)
    text = content.decode(charset, errors)
    if charset == "cp932" and errors == "strict" and re.search("[\x80\uf8f0-\uf8f3]", text):
        raise UnicodeDecodeError(charset, content, 0, 1, "Windows lets undefined bytes through")
    return text.removeprefix("\ufeff")


def _charset(content_type: str) -> str:
    """UTF-8, unless another character set is named."""
    header = Message()
    header["Content-Type"] = content_type
    try:
        label = header.get_content_charset("utf-8").removeprefix("x-")
        name = codecs.lookup(OTHER_NAMES.get(label, label)).name
        "".encode(name)  # refuses the codecs that are not for text, such as zlib
    except (LookupError, ValueError):
        return "utf-8"
    return "utf-8" if name in NOT_CHARSETS else WIDER.get(name, name)
