"""What every reader yields: one thing that a source offers, as a definition or a reason."""

import hashlib
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from django.utils.text import Truncator

from countersign import jsontext
from countersign.messages import gettext as _
from skills.catalog.definitions.actions import HttpAction, McpAction
from skills.catalog.definitions.setup import ConnectionDefinition

LONGEST_DESCRIPTION = 4000


LONGEST_CHAIN = 50  # of $refs

LONGEST = 64  # characters in a name
LEGAL = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Unfit(Exception):
    """This item cannot become a skill. The others in its source still may."""


@dataclass(frozen=True)
class Item:
    source: str  # how a person finds it in what they gave
    called: str = ""  # its name there, which may not be a legal one
    key: str = ""  # by which a later import knows it again
    alias: str = ""  # the same, should its key change
    connection: str = ""
    data: dict[str, Any] = field(default_factory=dict)  # a skill's definition, less its name
    extras: dict[str, Any] = field(default_factory=dict)  # kept, but no part of the definition
    notes: list[str] = field(default_factory=list)  # what was changed or left out
    reason: str = ""  # why it cannot be imported
    tags: list[str] = field(default_factory=list)  # under which its source lists it


def filled(item: Item, convert: Callable[[list[str]], dict[str, Any]]) -> Item:
    """The item with the definition that `convert` makes, or the reason why it makes none."""
    notes: list[str] = []
    try:
        return replace(item, data=convert(notes), notes=list(dict.fromkeys(notes)))
    except Unfit as unfit:
        return replace(item, reason=str(unfit))
    except RecursionError:
        return replace(item, reason=_("It is nested too deeply."))


def risk_of(action: HttpAction | McpAction, connection: ConnectionDefinition) -> str:
    """The risk, by the method and the connection's `reads`. A source's own claims are ignored."""
    return "low" if connection.only_reads(action) else "high"


def text_in(holder: dict[str, Any], key: str, longest: int = LONGEST_DESCRIPTION) -> str:
    value = holder.get(key)
    text = jsontext.as_text(value).strip() if isinstance(value, str | jsontext.Number) else ""
    return text if len(text) <= longest else Truncator(text).chars(longest, truncate="…")


def mapping_in(holder: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := holder.get(key), dict) else {}


def list_in(holder: dict[str, Any], key: str) -> list[Any]:
    return value if isinstance(value := holder.get(key), list) else []


def target_of(reference: str, root: Any) -> Any:
    if not reference.startswith("#"):
        message = _("It refers to another file, %s. Bundle the document into one file first.")
        raise Unfit(message % reference[:200])
    node = root
    try:
        start, *steps = unquote(reference).split("/")
        if start != "#":
            raise KeyError(start)
        for step in steps:
            key = step.replace("~1", "/").replace("~0", "~")
            node = node[int(key) if isinstance(node, list) else key]
    except (LookupError, TypeError, ValueError):
        raise Unfit(_("It refers to %s, which is not there.") % reference[:200]) from None
    return node


def resolved(node: Any, root: Any) -> dict[str, Any]:
    """The node with its $ref followed, keeping any keys that it sets beside the $ref."""
    for _step in range(LONGEST_CHAIN):
        if not isinstance(node, dict):
            return {}
        if not isinstance(reference := node.get("$ref"), str):
            return node
        beside = {key: value for key, value in node.items() if key != "$ref"}
        target = target_of(reference, root)
        node = target | beside if beside and isinstance(target, dict) else target
    raise Unfit(_("Its references lead in a circle, and to nothing else."))


def spelled(name: str) -> str:
    """A name in the letters that a tool's name may hold: 退款查询 gives tui_kuan_cha_xun."""
    if not name.isascii():
        from pypinyin import lazy_pinyin  # its dictionaries are large, and often not needed

        plain = unicodedata.normalize("NFKD", " ".join(lazy_pinyin(name)))
        name = plain.encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")


def plain_name(name: str) -> str:
    """A legal name for this one, or "" if it would be empty or too long and so needs `marked`."""
    legal = name if LEGAL.fullmatch(name) else spelled(name)
    return legal if len(legal) <= LONGEST else ""


def marked(name: str, identity: str, separator: str = "_") -> str:
    """A legal name with a short hash of `identity` added, so that it is the same every time."""
    mark = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:6]
    start = spelled(name)[: LONGEST - len(mark) - 1].rstrip("_-") or "skill"
    return f"{start}{separator}{mark}"
