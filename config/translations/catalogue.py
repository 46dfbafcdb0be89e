"""The Chinese catalogue as the source calls for it, what is wrong with it, and its two files."""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from config.translations.extraction import LOCALE, Found
from countersign.messages import STORED

PO = Path("config", "locale", LOCALE, "LC_MESSAGES", "django.po")
MO = PO.with_suffix(".mo")
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[\d.]*[sdfgX%]|\$\{[^}]*\}|\{\w*\}")
COMMENT = """\
# Countersign in Simplified Chinese. The translation is model-written.
# docs/languages.md has the glossary. After a change, run: make messages"""


class Undated(Catalog):
    """With no dates or tool versions, the files change only when a string does."""

    @property  # type: ignore[misc]
    def mime_headers(self) -> list[tuple[str, str]]:
        return [
            ("Language", LOCALE),
            ("Plural-Forms", "nplurals=1; plural=0;"),
            ("MIME-Version", "1.0"),
            ("Content-Type", "text/plain; charset=utf-8"),
            ("Content-Transfer-Encoding", "8bit"),
        ]


def read(root: Path) -> Catalog:
    with (root / PO).open("rb") as file:
        return read_po(file, abort_invalid=True)


def merged(old: Catalog, found: Iterable[Found]) -> Catalog:
    """Exactly the strings that were found, each with the translation that it had."""
    new = Undated(locale=LOCALE, header_comment=COMMENT, fuzzy=False)
    for it in sorted(found, key=lambda it: (it.singular, it.context or "")):
        before = old.get(it.singular, it.context)
        text = _text(before) if before else ""
        message = new.add(it.id, text if isinstance(it.id, str) else (text,), context=it.context)
        if before and before.fuzzy:
            message.flags.add("fuzzy")
        if it.may_be_stored:
            new.add(it.id, context=it.context, auto_comments=[STORED])
    for message in new:
        message.flags &= {"fuzzy"}
    return new


def files_of(catalogue: Catalog) -> dict[Path, bytes]:
    write_po(po := BytesIO(), catalogue, width=0, no_location=True)
    compiled = Undated(locale=LOCALE, fuzzy=False)
    for message in catalogue:
        if message.id and _text(message) and not message.fuzzy:
            compiled.add(message.id, message.string, context=message.context)
            if STORED in message.auto_comments:
                for english in _english(message):
                    compiled.add(english, _text(message), context=STORED)
    write_mo(mo := BytesIO(), compiled)
    return {PO: po.getvalue().rstrip() + b"\n", MO: mo.getvalue()}


def problems(root: Path, found: list[Found]) -> Iterator[str]:
    old = read(root)
    new = merged(old, found)
    places = {(it.singular, it.context): it.place for it in found}
    for message in new:
        if message.id and (fault := _fault(message)):
            english = _english(message)[0]
            yield f"{places[english, message.context]}: {fault}: {english!r}"
    for message in [*old, *old.obsolete.values()]:
        if message.id and (_english(message)[0], message.context) not in places:
            yield f"{PO}: obsolete: {_english(message)[0]!r}"
    for path, content in files_of(new).items():
        if not (root / path).exists() or (root / path).read_bytes() != content:
            yield f"{path}: stale. Run: make messages"


def _fault(message: Message) -> str:
    if not (text := _text(message)):
        return "untranslated"
    if message.fuzzy:
        return "fuzzy"
    english = _english(message)[-1]
    wanted, given = PLACEHOLDER.findall(english), PLACEHOLDER.findall(text)
    has_stray_sign = "%" in PLACEHOLDER.sub("", text) and "%" not in PLACEHOLDER.sub("", english)
    return "wrong placeholders" if sorted(wanted) != sorted(given) or has_stray_sign else ""


def _english(message: Message) -> list[str]:
    return [message.id] if isinstance(message.id, str) else list(message.id)


def _text(message: Message) -> str:
    string = message.string or ""
    return string if isinstance(string, str) else string[0]
