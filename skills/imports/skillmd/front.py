"""The front matter of a SKILL.md, read as its writer meant it.

Writers seldom quote. As YAML, `Use when: x` is an error and `issue #12` is cut short, so a value
that has no quotes is taken as it stands.
"""

import re
import textwrap
from contextlib import suppress

from django.utils.translation import gettext as _

from skills.catalog import yamltext
from skills.imports.items import Unfit

FRAME = re.compile(r"\s*^---+[ \t]*\n(.*?)^(?:---+|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
KEYS = "name|description|license|compatibility|metadata|allowed-tools|version"
ENTRY = re.compile(
    rf"""^(?:["']?((?i:{KEYS}))["']?[ \t]*[:：]|([a-z][\w-]*):(?=\s))""", re.MULTILINE | re.ASCII
)


def split(text: str) -> tuple[dict[str, str], str]:
    """The front matter's values, and the body."""
    if not (frame := FRAME.match(text)):
        raise Unfit(_("It must start with a name and a description, between two --- lines."))
    pieces = ENTRY.split(textwrap.dedent(frame[1]))[1:]
    values: dict[str, str] = {}
    for known, other, raw in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if known and known.lower() in values:
            raise Unfit(_("Its front matter gives %s twice.") % known)
        values[(known or other).lower()] = _value(raw)
    return values, text[frame.end() :].strip()


def _value(raw: str) -> str:
    if raw.strip()[:1] in ("'", '"', "|", ">"):
        with suppress(yamltext.YamlError, ValueError):
            [document] = yamltext.load_all(f"it: {raw}")
            return str(document.value["it"]).strip()
    lines = [line.strip() for line in raw.splitlines() if not line.startswith("#")]
    text = " ".join(filter(None, lines))
    is_quoted = len(text) > 1 and text[0] + text[-1] in ("''", '""', "“”")
    return text[1:-1] if is_quoted else text
