"""Cutting a text into pieces, between paragraphs where it can and else between sentences."""

import re
from collections.abc import Iterator

from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.builtin.jobs import Job
from skills.llm.tokens import count_tokens, start_of

MOST_PIECES, LARGEST_PIECE = 12, 12_000  # tokens; a longer one is read less carefully
SENTENCE_END = re.compile(r"(?<=[。！？；])|(?<=[.!?;] )")


def pieces_for(job: Job, text: str) -> list[str]:
    """Each leaves the job's model room for its task and its reply."""
    room = min(job.model.definition.context_tokens // 3, LARGEST_PIECE)
    if len(pieces := list(split(text, room))) > MOST_PIECES:
        message = _(
            "This is too long for the model %(model)s, which can take about %(most)d tokens of it."
        )
        raise Refused("too_long", message % {"model": job.model.name, "most": room * MOST_PIECES})
    return pieces


def split(text: str, tokens: int) -> Iterator[str]:
    piece, size = "", 0
    for part in _parts(text, tokens):
        if size + (cost := count_tokens(part)) > tokens and piece.strip():
            yield piece.strip()
            piece, size = "", 0
        piece, size = piece + part, size + cost
    if piece.strip():
        yield piece.strip()


def _parts(text: str, tokens: int) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        for part in [line] if count_tokens(line) <= tokens else SENTENCE_END.split(line):
            while part:
                yield (start := start_of(part[: 8 * tokens], tokens) or part[0])
                part = part[len(start) :]
