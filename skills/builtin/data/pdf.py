"""markdown_to_pdf. The text stays text: no HTML is run, and no image or link is fetched."""

import io
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from reportlab import platypus
from reportlab.lib import colors, pagesizes
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import cidfonts, pdfmetrics

from audit.errors import Refused
from skills.builtin.documents.reading import text_from
from skills.builtin.jobs import Job, builtin, counted

LONGEST = 100_000  # characters
MOST_COLUMNS = 12
# PDF readers bring this face themselves, so no server needs a Chinese font.
CHINESE = "STSong-Light"
BEYOND_LATIN = re.compile(r"[^\x00-\xff–—‘’“”•€]+")
WIDTH = pagesizes.A4[0] - 156
BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=10.5, leading=16, spaceAfter=7)
HEADINGS = {"h1": 20, "h2": 15, "h3": 12.5}
TAGS = {"strong": "b", "em": "i", "s": "strike"}

pdfmetrics.registerFont(cidfonts.UnicodeCIDFont(CHINESE))


@builtin
def markdown_to_pdf(
    job: Job, markdown: str = "", file: str = "", title: str = ""
) -> dict[str, Any]:
    """Typesets Markdown as a PDF."""
    markdown, name = text_from(job, markdown, file, longest=LONGEST)
    name = re.sub(r"[/:\\]", " ", title) or name
    page, pdf = _Page(), io.BytesIO()
    tree = Node(
        MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).parse(markdown)
    )
    document = platypus.SimpleDocTemplate(pdf, pagesize=pagesizes.A4, title=title or name)
    document.build(
        [it for node in tree.children for it in page.block(node, BODY)] or [platypus.Spacer(1, 1)]
    )
    left_out = {
        _("Images left out: %d."): page.images,
        _("Characters shown as □, as the fonts lack them: %d."): page.lacking,
    }
    return {
        "file": job.save(f"{name or 'document'}.pdf", pdf.getvalue()),
        "pages": document.page,
        "notes": " ".join([_("Pages: %d.") % document.page, *counted(left_out)]),
    }


class _Page:
    def __init__(self) -> None:
        self.images = self.lacking = 0

    def block(self, node: Node, style: Any) -> Iterator[Any]:
        match node.type:
            case "heading":
                size = HEADINGS.get(node.tag, 11)
                larger = _like(
                    style,
                    fontSize=size,
                    leading=1.4 * size,
                    spaceBefore=size / 2,
                    keepWithNext=True,
                )
                yield _paragraph(f"<b>{self.inline(node)}</b>", larger)
            case "paragraph":
                yield _paragraph(self.inline(node), style)
            case "bullet_list" | "ordered_list":
                yield from self._list(node, _indented(style))
            case "blockquote":
                quoted = _like(_indented(style), textColor=colors.dimgray)
                yield from (it for inner in node.children for it in self.block(inner, quoted))
            case "fence" | "code_block":
                lines = (
                    self._text(line.replace(" ", "\xa0")) for line in node.content.splitlines()
                )
                code = _like(
                    style, fontName="Courier", fontSize=9, leading=13, backColor=colors.whitesmoke
                )
                yield _paragraph("<br/>".join(lines), code)
            case "table":
                yield self._table(node)
            case "hr":
                yield platypus.HRFlowable(width="100%", color=colors.lightgrey, spaceAfter=7)

    def inline(self, node: Node) -> str:
        inner = "".join(map(self.inline, node.children))
        match node.type:
            case "text":
                return self._text(node.content)
            case "code_inline":
                return f'<font name="Courier">{self._text(node.content)}</font>'
            case "softbreak" | "hardbreak":
                return "<br/>"
            case "image":
                self.images += 1
                return f"[{inner}]"
            case "link" if (address := self._text(str(node.attrs["href"]))) != inner:
                return f"{inner} ({address})"
        return f"<{tag}>{inner}</{tag}>" if (tag := TAGS.get(node.type)) else inner

    def _list(self, node: Node, style: Any) -> Iterator[Any]:
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            mark = f"{number}." if node.type == "ordered_list" else "•"
            first = (
                item.children[0] if item.children and item.children[0].type == "paragraph" else None
            )
            yield _paragraph(
                self.inline(first) if first else "\xa0", _like(style, spaceAfter=3), mark
            )
            for inner in item.children[bool(first) :]:
                yield from self.block(inner, style)

    def _table(self, node: Node) -> Any:
        small = _like(BODY, fontSize=9, leading=13, spaceAfter=0)
        rows = [
            [_paragraph(self.inline(cell), small) for cell in row.children]
            for part in node.children
            for row in part.children
        ]
        if len(rows[0]) > MOST_COLUMNS:
            raise Refused("too_large", _("A table may have at most %d columns.") % MOST_COLUMNS)
        lines = [
            ("GRID", (0, 0), (-1, -1), 0.5, colors.lightgrey),
            ("BACKGROUND", (0, 0), (-1, 0), colors.whitesmoke),
            ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ]
        widths = [WIDTH / len(rows[0])] * len(rows[0])
        return platypus.Table(rows, widths, style=lines, repeatRows=1, splitInRow=1, spaceAfter=9)

    def _text(self, text: str) -> str:
        def in_chinese(found: re.Match[str]) -> str:
            drawable = "".join(it if it.encode("gbk", "ignore") else "□" for it in found[0])
            self.lacking += drawable.count("□") - found[0].count("□")
            return f'<font name="{CHINESE}">{drawable}</font>'

        return BEYOND_LATIN.sub(in_chinese, escape(text, quote=False))


def _paragraph(markup: str, style: Any, mark: str | None = None) -> Any:
    """Chinese may break anywhere, and English only between words."""
    return platypus.Paragraph(
        markup, _like(style, wordWrap="CJK") if CHINESE in markup else style, mark
    )


def _indented(style: Any) -> Any:
    indent = min(style.leftIndent, 200)
    return _like(style, leftIndent=indent + 20, bulletIndent=indent + 4)


def _like(style: Any, **changes: Any) -> Any:
    return ParagraphStyle("derived", style, **changes)
