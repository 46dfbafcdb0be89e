"""SKILL.md folders as `instructions` skills. Their scripts are neither run nor kept."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.actions import LONGEST_PAGE
from skills.catalog.definitions.checks import LARGEST_REFERENCES, is_reference_path
from skills.catalog.definitions.skill import REFERENCE
from skills.imports.bundles import Bundle, Member
from skills.imports.items import Item, Unfit, filled

SCRIPT = re.compile(
    r"(.*/)?(scripts?|bin)/.*|.*\.(py|[cm]?[jt]s|(ba|z)?sh|ps1|bat|cmd|rb|pl|php|exe)",
    re.IGNORECASE,
)
KEPT_FOR_EXPORT = ("license", "compatibility")
HOW_TO_READ = "A file that the instructions mention. Leave it out to get the instructions."

FRAME = re.compile(r"\s*^---+[ \t]*\n(.*?)^(?:---+|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
KEYS = "name|description|license|compatibility|metadata|allowed-tools|version"
ENTRY = re.compile(
    rf"""^(?:["']?((?i:{KEYS}))["']?[ \t]*[:：]|([a-z][\w-]*):(?=\s))""", re.MULTILINE | re.ASCII
)


def is_skill_md(member: Member) -> bool:
    return member.path.name.lower() == "skill.md"


def skill_items(bundle: Bundle, mains: list[Member]) -> Iterator[Item]:
    """A file belongs to the nearest SKILL.md above it."""
    others: dict[PurePosixPath, list[Member]] = {main.path.parent: [] for main in mains}
    for member in set(bundle.members).difference(mains):
        if home := next((it for it in member.path.parents if it in others and it.name), None):
            others[home].append(member)
    for main in mains:
        yield _item(bundle, main, sorted(others[main.path.parent], key=lambda it: it.path))


def _item(bundle: Bundle, main: Member, others: list[Member]) -> Item:
    try:
        values, body = split(bundle.text_of(main))
    except (Unfit, Refused) as error:
        return Item(str(main.path), reason=str(error))
    name = (values.get("name", "").partition(" #")[0] or main.path.parent.name).strip()[:200]
    extras = {key: values[key] for key in KEPT_FOR_EXPORT if values.get(key)}
    item = Item(str(main.path), name, f"skill.md {name}", extras=extras)
    if not (name and values.get("description")):
        return replace(item, reason=_("Its front matter needs a name and a description."))
    files = partial(_references, bundle, main.path.parent, others)
    return filled(item, lambda notes: _definition(values, body, files(notes), notes))


def _definition(
    values: dict[str, str], body: str, references: dict[str, str], notes: list[str]
) -> dict[str, Any]:
    if values.get("allowed-tools"):
        notes.append(_("Its allowed-tools grant nothing here. An agent's own skills decide."))
    heading = re.match(r"# +(.+)", body)
    choice = {"type": "string", "description": HOW_TO_READ, "enum": list(references)}
    return {
        "title": heading[1].strip()[:80] if heading else "",
        "description": values["description"],
        "risk": "low",
        "parameters": {"type": "object", "properties": {REFERENCE: choice}} if references else {},
        "action": {"instructions": body or values["description"]},
        "references": references,
    }


def _references(
    bundle: Bundle, folder: PurePosixPath, members: list[Member], notes: list[str]
) -> dict[str, str]:
    references: dict[str, str] = {}
    room = LARGEST_REFERENCES
    for member in members:
        path = str(member.path.relative_to(folder))
        try:
            references[path] = _reference(bundle, member, path, room)
            room -= len(references[path])
        except (Unfit, Refused) as error:
            notes.append(_("%(file)s is left out. %(why)s") % {"file": path, "why": error})
    return references


def _reference(bundle: Bundle, member: Member, path: str, room: int) -> str:
    if any(part.startswith(".") for part in path.split("/")):
        raise Unfit(_("It is hidden, and may hold secrets."))
    if SCRIPT.fullmatch(path):
        raise Unfit(_("Scripts are never run."))
    if not is_reference_path(path):
        raise Unfit(_("Its name is not one that every system allows."))
    if not (text := bundle.text_of(member).strip()):
        raise Unfit(_("The file is empty."))
    if len(text) > min(room, LONGEST_PAGE):
        raise Unfit(_("It is too long."))
    return text


def split(text: str) -> tuple[dict[str, str], str]:
    """The front matter's values, and the body.

    Writers seldom quote. As YAML, `Use when: x` is an error and `issue #12` is cut short, so a
    value that has no quotes is taken as it stands.
    """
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
