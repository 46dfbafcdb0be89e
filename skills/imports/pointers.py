"""Following a $ref inside its own document. Nothing is ever fetched."""

from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext as _

from skills.imports.items import Unfit

LONGEST_CHAIN = 50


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
    """What the node stands for, with any keys that it sets beside its $ref."""
    for _step in range(LONGEST_CHAIN):
        if not isinstance(node, dict):
            return {}
        if not isinstance(reference := node.get("$ref"), str):
            return node
        beside = {key: value for key, value in node.items() if key != "$ref"}
        target = target_of(reference, root)
        node = target | beside if beside and isinstance(target, dict) else target
    raise Unfit(_("Its references lead in a circle, and to nothing else."))
