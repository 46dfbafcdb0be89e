"""Finding English in a template that nobody marked, on branches that no test visits too."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path

from django.template.base import Lexer, TokenType

from config.translations.extraction import sources

# Chinese writes these as English does. So it does any word in capitals, such as JSON.
NAMES = {"Countersign", "Excel", "Idempotency-Key", "Lines", "Shift-JIS", "Slack", "ms"}
SPOKEN = {"alt", "aria-label", "data-confirms", "data-done", "placeholder", "title"}
VERBATIM = {"code", "kbd", "pre", "script", "style", "textarea"}
NOT_HTML = {"blocktrans", "blocktranslate", "comment"}
CLASS_NAMES = re.compile(r"{% block width %}[\w-]+{% endblock %}")
# There a message loses its id, and Babel does not find it before Python 3.12.
IN_AN_F_STRING = re.compile(r"""\bf"[^"]*\{[^}"]*\b(?:_|\w*gettext\w*)\('""")
# Not order_id, A-1001, call.refused or /orders.
WORD = re.compile(r"(?<![\w./@$-])[A-Z]?[a-z]+(?:-[A-Za-z]+)*(?![\w/@-]|\.[\w*]|://)", re.ASCII)


class Texts(HTMLParser):
    """What a page says to its reader, with the line of each piece. Code is left out."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.found: list[tuple[int, str]] = []
        self._verbatim = ""  # the tag that we are inside
        self.feed(html)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [(self.getpos()[0], text) for name, text in attrs if name in SPOKEN and text]
        is_icon = "material-symbols" in (dict(attrs).get("class") or "")  # its text picks a glyph
        if not self._verbatim and (is_icon or tag in VERBATIM):
            self._verbatim = tag

    def handle_endtag(self, tag: str) -> None:
        if tag == self._verbatim:
            self._verbatim = ""

    def handle_data(self, data: str) -> None:
        if data.strip() and not self._verbatim:
            blank = data[: len(data) - len(data.lstrip())]
            self.found.append((self.getpos()[0] + blank.count("\n"), " ".join(data.split())))


def english_in(text: str) -> set[str]:
    return {word for word in WORD.findall(text) if len(word) > 1} - NAMES


def problems(root: Path) -> Iterator[str]:
    for path in (it for it in sources(root) if it.suffix == ".py"):
        for line, text in enumerate(path.read_text("utf-8").splitlines(), 1):
            if IN_AN_F_STRING.search(text):
                yield f"{path.relative_to(root).as_posix()}:{line}: marked inside an f-string"
    for path in sorted((root / "templates").rglob("*.html")):
        for line, text in Texts(_plain_html(path.read_text("utf-8"))).found:
            if english_in(text):
                yield f"{path.relative_to(root).as_posix()}:{line}: not marked: {text!r}"


def _plain_html(template: str) -> str:
    """Without Django's tags and whatever they translate, but with every line in its place."""
    html, closer = "", ""
    for token in Lexer(CLASS_NAMES.sub("", template)).tokenize():
        if token.token_type is TokenType.TEXT:
            html += "\n" * token.contents.count("\n") if closer else token.contents
        elif token.token_type is TokenType.BLOCK:
            name = token.contents.partition(" ")[0]
            if name == closer or (not closer and name in NOT_HTML):
                closer = "" if closer else f"end{name}"
            html += " "
    return html
