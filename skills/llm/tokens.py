"""How many tokens a text costs. Each model counts differently, so this errs on the high side."""

import re
from itertools import islice
from typing import Any

from countersign import jsontext

# What tokenizers commonly keep in one piece. A single space joins whatever follows it.
PIECE = re.compile(r"[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|[!-/:-@\[-`{-~]{1,3}| {2,8}|[^ ]")
# Encrypted thinking, which a provider counts as the tokens that it stands for.
SEALED = re.compile(r'"(?:encrypted_content|thought_signature|signature|data)":"[\w+/=-]{200,}"')


def count_in_messages(messages: Any) -> int:
    text = jsontext.dumps(messages)
    rest = SEALED.sub("", text)
    return count_tokens(rest) + (len(text) - len(rest)) // 5


def count_tokens(text: str) -> int:
    return PIECE.subn("", text)[1]


def start_of(text: str, tokens: int) -> str:
    """As much of the text as fits. The rest is not read, however long it is."""
    beyond = next(islice(PIECE.finditer(text), max(tokens, 0), None), None)
    return text[: beyond.start()] if beyond else text
