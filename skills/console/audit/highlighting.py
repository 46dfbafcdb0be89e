"""Marking the words that were searched for. Everything else is escaped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

from audit.tokens import fold
from skills.calls.describing import visible

LONGEST_SHOWN = 400
BEFORE_A_MATCH = 80

_folded = lru_cache(maxsize=8192)(fold)


@dataclass(frozen=True)
class Highlighter:
    terms: Sequence[str]  # folded

    def finds(self, text: str) -> bool:
        folded = fold(text)
        return any(term in folded for term in self.terms)

    def excerpt(self, text: str) -> SafeString:
        """The text, or if it is long, the part around its first match."""
        if len(text) <= LONGEST_SHOWN:
            return self.mark(text)
        start = max(min(self._spans(text), default=(0, 0))[0] - BEFORE_A_MATCH, 0)
        end = start + LONGEST_SHOWN
        return self.mark(f"{'…' if start else ''}{text[start:end]}{'…' if text[end:] else ''}")

    def mark(self, text: str) -> SafeString:
        text, done = visible(text), 0
        if not (spans := self._spans(text)):
            return escape(text)
        parts = []
        for start, end in sorted(spans):
            if end > done:
                parts.append((text[done:start], text[max(start, done) : end]))
                done = end
        return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", parts), text[done:])

    def _spans(self, text: str) -> list[tuple[int, int]]:
        if not self.finds(text):
            return []
        # Folding can change a character's length (ß is ss), so note where each came from.
        pieces = list(map(_folded, text))
        origins = [at for at, piece in enumerate(pieces) for _character in piece]
        folded = "".join(pieces)
        return [
            (origins[found.start()], origins[found.end() - 1] + 1)
            for term in self.terms
            for found in re.finditer(re.escape(term), folded)
        ]
