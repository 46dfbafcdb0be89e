"""The XML parts of a Word file, and the styles that they share."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from lxml import etree

Element = Any
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
W, R, M = f"{{{WORD}}}", f"{{{OFFICE}/relationships}}", f"{{{OFFICE}/math}}"
# A file saved as Strict differs, for a reader of text, only in these names.
STRICT = {
    "http://purl.oclc.org/ooxml/wordprocessingml/main": WORD,
    "http://purl.oclc.org/ooxml/officeDocument": OFFICE,
}
NOTHING = etree.Element("nothing")
DEEPEST_STYLE = 30


class NotWord(Exception):
    """The file is a valid zip, but not a Word document."""


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._names = {it.lower().replace("\\", "/"): it for it in self._archive.namelist()}
        self._parsed: dict[str, Element] = {}
        main = self._links("").get("officeDocument", "")
        self.document, self._paths = self._parse(main), self._links(main)
        if self.document.tag != f"{W}document":
            raise NotWord

    def part(self, kind_or_id: str) -> Element:
        return self._parse(self._paths.get(kind_or_id, ""))

    def _links(self, path: str) -> dict[str, str]:
        folder, name = posixpath.split(path)
        return {
            key: posixpath.normpath(posixpath.join("/", folder, unquote(link.get("Target", ""))))[
                1:
            ]
            for link in self._parse(posixpath.join(folder, "_rels", f"{name}.rels"))
            for key in (link.get("Id"), link.get("Type", "").rpartition("/")[2])
        }

    def _parse(self, path: str) -> Element:
        if not (name := self._names.get(path.lower())):
            return NOTHING
        if name not in self._parsed:
            xml = self._archive.read(name)
            for strict, usual in STRICT.items():
                xml = xml.replace(f'"{strict}'.encode(), f'"{usual}'.encode())
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            root = self._parsed[name] = etree.fromstring(xml, parser)
            if root.getroottree().docinfo.doctype:
                raise ValueError("Word declares no entities")
        return self._parsed[name]


def child(element: Element, *names: str) -> Element:
    """The element at the end of the path, or NOTHING."""
    for name in names:
        element = next(element.iterchildren(W + name), NOTHING)
    return element


def value(element: Element, *names: str) -> str:
    return str(child(element, *names).get(f"{W}val", ""))


def is_on(element: Element) -> bool:
    return element is not NOTHING and element.get(f"{W}val") not in ("0", "false", "off")


def whole(text: str | None, default: int = 0) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default


def name_of(element: Element) -> str:
    return str(element.tag.rpartition("}")[2])


class Styles:
    def __init__(self, part: Element) -> None:
        self._styles = {it.get(f"{W}styleId"): it for it in part.iterchildren(f"{W}style")}
        self._usual = {
            it.get(f"{W}type"): name
            for name, it in self._styles.items()
            if it.get(f"{W}default") in ("1", "true", "on")
        }
        self._defaults = child(part, "docDefaults", "rPrDefault", "rPr")
        self._found: dict[tuple[str, ...], Element] = {}
        self._looks: dict[tuple[str, str], dict[str, Element]] = {}

    def of_paragraph(self, properties: Element) -> str:
        return value(properties, "pStyle") or self._usual.get("paragraph", "")

    def lineage(self, name: str) -> Iterator[str]:
        for _step in range(DEEPEST_STYLE):
            if name not in self._styles:
                return
            yield name
            name = value(self._styles[name], "basedOn")

    def find(self, name: str, *path: str) -> Element:
        """The setting of the style, or of the nearest that it is based on."""
        if (key := (name, *path)) not in self._found:
            found = (child(self._styles[it], *path) for it in self.lineage(name))
            self._found[key] = next((it for it in found if it is not NOTHING), NOTHING)
        return self._found[key]

    def look(self, paragraph_style: str, own: Element) -> dict[str, Element]:
        """A run's settings by name: its own, over its style's, over its paragraph's."""
        settings = {name_of(it): it for it in own}
        key = (paragraph_style, value(settings.get("rStyle", NOTHING)))
        if key not in self._looks:
            self._looks[key] = self._inherited(*key)
        return self._looks[key] | settings

    def _inherited(self, *styles: str) -> dict[str, Element]:
        look = {}
        for name in ("dstrike", "vertAlign", "position", "rFonts", "color", "shd", "highlight"):
            found = [child(self._defaults, name), *(self.find(it, "rPr", name) for it in styles)]
            look[name] = next((it for it in reversed(found) if it is not NOTHING), NOTHING)
        for name in ("strike", "vanish"):  # set by both styles, these cancel out
            on = [it for style in styles if is_on(it := self.find(style, "rPr", name))]
            look[name] = on[0] if len(on) == 1 else child(self._defaults, name)
        return look
