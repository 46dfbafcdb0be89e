"""The line on which each part of a JSON text stands, which Python's parser does not tell."""

import json
import re

from django.utils.translation import gettext as _

from skills.catalog.definitions.problems import Path

TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{},\n]|[^\s\[\]{},"]+')


class RepeatedKey(Exception):
    """Python would keep the last of the two values without a word."""

    def __init__(self, line: int, key: str) -> None:
        self.line = line
        self.message = _("%s is given twice.") % key


def lines_of(valid_json: str) -> dict[Path, int]:
    lines: dict[Path, int] = {}
    path: list[str | int] = []
    line = 1
    for token in TOKEN.finditer(valid_json):
        if token[2]:
            path[-1] = key = json.loads(token[1])
            if tuple(path) in lines:
                raise RepeatedKey(line, key)
        if token[0] in ("]", "}"):
            path.pop()
        elif token[0] == "," and isinstance(path[-1], int):
            path[-1] += 1
        elif token[0] not in (",", "\n"):
            lines.setdefault(tuple(path), line)
        if token[0] in ("[", "{"):
            path.append(0 if token[0] == "[" else "")
        line += token[0].count("\n")
    return lines
