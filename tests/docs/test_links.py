"""The manual's links lead somewhere, and both READMEs lead to all of it."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.conf import settings
from markdown_it import MarkdownIt

READMES = sorted(settings.BASE_DIR.glob("README*.md"))
CHANGELOG = settings.BASE_DIR / "CHANGELOG.md"
MANUAL = sorted(settings.BASE_DIR.glob("docs/**/*.md"))


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links_of(page):
    """Each file in the repository that the page links to, with the anchor."""
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    for address in filter(None, (it.attrGet("href") or it.attrGet("src") for it in inline)):
        if not (url := urlsplit(address)).scheme:
            target = page.parent / unquote(url.path) if url.path else page
            yield Path(target).resolve(), unquote(url.fragment)


def anchors_of(page):
    """As GitHub makes them."""
    tokens = tokens_of(page)
    headings = [tokens[at + 1].content for at, it in enumerate(tokens) if it.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading_that_exist():
    anchors = {page: anchors_of(page) for page in [*READMES, CHANGELOG, *MANUAL]}

    broken = [
        f"{page.name} -> {target.name}#{anchor}"
        for page in anchors
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors[target])
    ]

    assert not broken, "\n".join(broken)


def test_both_readmes_list_every_page():
    english, chinese = ({target for target, _ in links_of(readme)} for readme in READMES)

    assert (set(MANUAL) - english, set(MANUAL) - chinese) == (set(), set())
