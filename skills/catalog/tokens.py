"""How many tokens a text costs. Each model counts differently, so this errs on the high side."""

import re

# What tokenizers commonly keep in one piece. A single space joins whatever follows it.
PIECE = re.compile(r"[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|[!-/:-@\[-`{-~]{1,3}| {2,8}|[^ ]")


def count_tokens(text: str) -> int:
    return PIECE.subn("", text)[1]
