"""What changed between two definitions, line by line."""

import difflib
from typing import Any

from approvals.cards import DiffLine
from skills.catalog import yamltext

TONES = {"+": "good", "-": "bad"}


def diff(old: dict[str, Any] | None, new: dict[str, Any]) -> list[DiffLine]:
    """A unified diff of their YAML, with … where lines are left out."""
    before = yamltext.dump(old).splitlines() if old else []
    lines = list(difflib.unified_diff(before, yamltext.dump(new).splitlines(), lineterm=""))
    return [
        DiffLine("…" if line.startswith("@@") else f"{line[0]} {line[1:]}", TONES.get(line[0], ""))
        for line in lines[3:]  # after the two file names and the first position
    ]
