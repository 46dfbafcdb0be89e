"""markdown_to_pdf. The text stays text: no HTML is run, and no image or link is fetched."""

import io
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from reportlab import platypus
from reportlab.lib import colors, pagesizes
from reportlab.lib.styles import ParagraphStyle

from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.builtin.data.fonts import Fonts
from skills.builtin.documents.sources import text_from
from skills.builtin.jobs import Job, builtin
from skills.files.sources import counted
from skills.files.workload import room_for

LONGEST = 100_000  # characters
MOST_COLUMNS = 12
DEEPEST = 60  # levels. The parser drops whatever is nested past its own limit.
MOST_NAMED = 20  # of the characters that no font has
CHINESE = re.compile("[\u2e80-\u9fff\uff00-\uffef]")
WIDTH = pagesizes.A4[0] - 156
BODY = ParagraphStyle("body", fontSize=10.5, leading=16, spaceAfter=7)
HEADINGS = {"h1": 20, "h2": 15, "h3": 12.5}
EMPHASIS = {"strong": "b", "em": "i"}
MARKDOWN = MarkdownIt("commonmark", {"html": False, "maxNesting": DEEPEST + 2})
MARKDOWN.enable(["table", "strikethrough"])


@builtin
def markdown_to_pdf(
    job: Job, markdown: str = "", file: str = "", title: str = ""
) -> dict[str, Any]:
    """Typesets Markdown as a PDF."""
    markdown, unread, name = text_from(job, markdown, file, longest=LONGEST)
    name = re.sub(r"[/:\\]", " ", title) or name
    document = platypus.SimpleDocTemplate(
        pdf := io.BytesIO(), pagesize=pagesizes.A4, title=title or name
    )
    with room_for(markdown.encode()), Fonts() as fonts:
        page = _Page(markdown, title, fonts)
        document.initialFontName = fonts.name("")
        document.build(page.blocks() or [platypus.Spacer(1, 1)])
    notes = [_("Pages: %d.") % document.page, *counted({_("Images left out: %d."): page.images})]
    if lacking := list(fonts.lacking):
        named = ", ".join(
            f"{it if it.isprintable() else ''} U+{ord(it):04X}".strip()
            for it in lacking[:MOST_NAMED]
        )
        more = f", … ({len(lacking)})" if lacking[MOST_NAMED:] else ""
        notes.append(_("Characters shown as □, as the fonts lack them: %s.") % (named + more))
    return {
        "file": job.save(f"{name or 'document'}.pdf", pdf.getvalue()),
        "pages": document.page,
        "notes": joined(*notes, *unread),
    }


def _parsed(markdown: str) -> Node:
    tokens = MARKDOWN.parse(markdown)
    if any(it.level > DEEPEST for block in tokens for it in [block, *(block.children or [])]):
        raise Refused("too_large", _("The Markdown is nested more than %d levels deep.") % DEEPEST)
    return Node(tokens)


class _Page:
    """All the text is marked up first, as the fonts are made for the characters that it uses."""

    def __init__(self, markdown: str, title: str, fonts: Fonts) -> None:
        self.fonts, self.images = fonts, 0
        self.lines, self.tree = re.split("\r\n?|\n", markdown), _parsed(markdown)
        self.markup: dict[Node, str] = {}
        for node in self.tree.walk():
            if node.type in ("heading", "paragraph", "th", "td"):
                self.markup[node] = self.inline(node, "b" if node.type == "heading" else "")
            elif node.type in ("fence", "code_block"):
                lines = node.content.expandtabs(4).replace(" ", "\xa0").splitlines()
                self.markup[node] = "<br/>".join(self._text(it, "code") for it in lines)
        for row in (row for it in self.tree.walk() if it.type == "tbody" for row in it.children):
            self.markup[row.children[-1]] += self._text(self._surplus(row), "")
        opening = next((it for it in self.lines if it.strip()), "").strip("# ")
        self.title = "" if title.strip() == opening else self._text(title.strip(), "b")
        fonts.shown("•0123456789.", "")
        fonts.embed()
        self.body = _like(BODY, fontName=fonts.name(""), bulletFontName=fonts.name(""))

    def blocks(self) -> list[Any]:
        title = [_heading(self.title, self.body, HEADINGS["h1"])] if self.title else []
        return title + [it for node in self.tree.children for it in self.block(node, self.body)]

    def block(self, node: Node, style: Any) -> Iterator[Any]:
        match node.type:
            case "heading":
                yield _heading(self.markup[node], style, HEADINGS.get(node.tag, 11))
            case "paragraph":
                yield _paragraph(self.markup[node], style)
            case "bullet_list" | "ordered_list":
                yield from self._list(node, _indented(style))
            case "blockquote":
                quoted = _like(_indented(style), textColor=colors.dimgray)
                yield from (it for inner in node.children for it in self.block(inner, quoted))
            case "fence" | "code_block":
                code = _like(style, fontSize=9, leading=13, backColor=colors.whitesmoke)
                yield _paragraph(self.markup[node], code)
            case "table":
                yield self._table(node)
            case "hr":
                yield platypus.HRFlowable(width="100%", color=colors.lightgrey, spaceAfter=7)

    def inline(self, node: Node, face: str) -> str:
        face = "".join(sorted({*face, *EMPHASIS.get(node.type, "")}))
        inner = "".join(self.inline(it, face) for it in node.children)
        match node.type:
            case "text":
                return self._text(node.content, face)
            case "code_inline":
                return self._text(node.content, "code")
            case "softbreak" | "hardbreak":
                return "<br/>"
            case "s":
                return f"<strike>{inner}</strike>"
            case "image":
                self.images += 1
                return self._text("[", face) + inner + self._text("]", face)
            case "link" if node.markup != "autolink":
                address = MARKDOWN.normalizeLinkText(str(node.attrs["href"]))
                if (said := f"{address} {node.attrs.get('title', '')}".strip()) and self._text(
                    said, face
                ) != inner:
                    return inner + self._text(f" ({said})", face)
        return inner

    def _surplus(self, row: Node) -> str:
        """Markdown drops the cells that a row has beyond its headings."""
        line = self.lines[row.map[0] if row.map else 0].lstrip("> \t").strip().removeprefix("|")
        cells = re.split(r"(?<!\\)\|", line)[len(row.children) :]
        return "".join(f" | {it.strip()}" for it in cells if it.strip())

    def _list(self, node: Node, style: Any) -> Iterator[Any]:
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            mark = f"{number}." if node.type == "ordered_list" else "•"
            first = (
                item.children[0] if item.children and item.children[0].type == "paragraph" else None
            )
            yield _paragraph(
                self.markup[first] if first else "\xa0", _like(style, spaceAfter=3), mark
            )
            for inner in item.children[bool(first) :]:
                yield from self.block(inner, style)

    def _table(self, node: Node) -> Any:
        small = _like(self.body, fontSize=9, leading=13, spaceAfter=0)
        rows = [
            [_paragraph(self.markup[cell], small) for cell in row.children]
            for part in node.children
            for row in part.children
        ]
        if len(rows[0]) > MOST_COLUMNS:
            raise Refused("too_large", _("A table may have at most %d columns.") % MOST_COLUMNS)
        lines = [
            ("GRID", (0, 0), (-1, -1), 0.5, colors.lightgrey),
            ("BACKGROUND", (0, 0), (-1, 0), colors.whitesmoke),
            ("FONTNAME", (0, 0), (-1, -1), self.body.fontName),
            ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ]
        widths = [WIDTH / len(rows[0])] * len(rows[0])
        return platypus.Table(rows, widths, style=lines, repeatRows=1, splitInRow=1, spaceAfter=9)

    def _text(self, text: str, face: str) -> str:
        shown = escape(self.fonts.shown(text, face), quote=False)
        return f'<font name="{self.fonts.name(face)}">{shown}</font>' if face and shown else shown


def _heading(markup: str, style: Any, size: float) -> Any:
    larger = _like(
        style, fontSize=size, leading=1.4 * size, spaceBefore=size / 2, keepWithNext=True
    )
    return _paragraph(markup, larger)


def _paragraph(markup: str, style: Any, mark: str | None = None) -> Any:
    """Chinese may break anywhere, and English only between words."""
    return platypus.Paragraph(
        markup, _like(style, wordWrap="CJK") if CHINESE.search(markup) else style, mark
    )


def _indented(style: Any) -> Any:
    indent = min(style.leftIndent, 200)
    return _like(style, leftIndent=indent + 20, bulletIndent=indent + 4)


def _like(style: Any, **changes: Any) -> Any:
    return ParagraphStyle("derived", style, **changes)
