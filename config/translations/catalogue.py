"""The Chinese catalogue as the source calls for it, what is wrong with it, and its two files."""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from config.translations.extraction import LOCALE, english_of

PO = Path("config", "locale", LOCALE, "LC_MESSAGES", "django.po")
MO = PO.with_suffix(".mo")
# Babel's own check lets a translation leave out a named placeholder, and knows none like ${args.x}.
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[\d.]*[sdfgX%]|\$\{[^}]*\}|\{\w*\}")


def read(root: Path) -> Catalog:
    with (root / PO).open("rb") as file:
        return read_po(file, LOCALE, abort_invalid=True)


def merged(catalogue: Catalog, found: Iterable[Message]) -> Catalog:
    """Exactly the strings that were found, each with the translation that it had."""
    template = Catalog()
    for message in found:
        template[message.id] = message
    catalogue.update(template, no_fuzzy_matching=True, update_creation_date=False)
    return catalogue


def files_of(catalogue: Catalog) -> dict[Path, bytes]:
    po, mo = BytesIO(), BytesIO()
    write_po(po, catalogue, width=0, no_location=True, sort_output=True, ignore_obsolete=True)
    write_mo(mo, read_po(BytesIO(po.getvalue())))
    return {PO: po.getvalue().rstrip() + b"\n", MO: mo.getvalue()}


def problems(root: Path, found: Iterable[Message]) -> Iterator[str]:
    catalogue = merged(read(root), found)
    for message in catalogue:
        if message.id and (fault := _fault(message)):
            name, line = message.locations[0]
            yield f"{name}:{line}: {fault}: {english_of(message)[0]!r}"
    for message in catalogue.obsolete.values():
        yield f"{PO}: obsolete: {english_of(message)[0]!r}"
    for path, content in files_of(catalogue).items():
        if not (root / path).exists() or (root / path).read_bytes() != content:
            yield f"{path}: stale. Run: make messages"


def _fault(message: Message) -> str:
    text = message.string[0] if isinstance(message.string, tuple | list) else message.string
    if not text:
        return "untranslated"
    if message.fuzzy:
        return "fuzzy"
    english = english_of(message)[-1]
    wanted, given = PLACEHOLDER.findall(english), PLACEHOLDER.findall(text)
    has_stray_sign = "%" in PLACEHOLDER.sub("", text) and "%" not in PLACEHOLDER.sub("", english)
    return "wrong placeholders" if sorted(wanted) != sorted(given) or has_stray_sign else ""
