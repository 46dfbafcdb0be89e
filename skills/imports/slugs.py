"""Legal names for things that were named elsewhere."""

import hashlib
import re
import unicodedata

LONGEST = 64
LEGAL = re.compile(r"[A-Za-z0-9_-]{1,64}")


def spelled(name: str) -> str:
    """In the letters that a tool's name may hold: 退款查询 gives tui_kuan_cha_xun."""
    if not name.isascii():
        from pypinyin import lazy_pinyin  # its dictionaries are large, and often not needed

        plain = unicodedata.normalize("NFKD", " ".join(lazy_pinyin(name)))
        name = plain.encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")


def plain_name(name: str) -> str:
    """Empty if it cannot be told from others without a mark."""
    legal = name if LEGAL.fullmatch(name) else spelled(name)
    return legal if len(legal) <= LONGEST else ""


def marked(name: str, identity: str, separator: str = "_") -> str:
    """With a mark that depends on nothing but `identity`, so that it is the same every time."""
    mark = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:6]
    start = spelled(name)[: LONGEST - len(mark) - 1].rstrip("_-") or "skill"
    return f"{start}{separator}{mark}"
