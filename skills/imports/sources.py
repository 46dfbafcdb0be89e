"""Detecting each file's format, and reading it into items."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls.actions.mcp import tools_of
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.catalog.models import Connection
from skills.imports import documents, functions, openapi
from skills.imports.bundles import Bundle, Member
from skills.imports.items import Item
from skills.imports.skillmd.reader import is_skill_md, skill_items

MOST_ITEMS = 5000
DOCUMENTS = {".json", ".jsonl", ".yaml", ".yml"}

# Given a document, the connection that its skills are to use. Raises Refused if there is none.
Finder = Callable[[Any], ConnectionDefinition]


@dataclass(frozen=True)
class Offer:
    items: list[Item] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # about a whole document


def offer_of_files(bundle: Bundle, find_connection: Finder) -> Offer:
    """What the files offer: only the SKILL.md files if there are any, as the rest belong to
    them."""
    offer = Offer()
    if mains := _skill_files(bundle):
        offer.items.extend(skill_items(bundle, mains))
        return _checked(offer)
    is_alone = len(bundle.members) == 1
    for member in bundle.members:
        if is_alone or member.path.suffix.lower() in DOCUMENTS:
            try:
                items = list(_read(bundle, member, find_connection, offer.doubts))
            except Refused as refusal:
                offer.items.append(Item(str(member.path), reason=refusal.message))
                continue
            within = "" if is_alone else f"{member.path}: "
            offer.items.extend(replace(it, source=within + it.source) for it in items)
    return _checked(offer)


def offer_of_server(connection: Connection) -> Offer:
    tools = tools_of(connection)
    return _checked(Offer([functions.tool_item(tool, connection.definition) for tool in tools]))


def _skill_files(bundle: Bundle) -> list[Member]:
    """Loose Markdown files are taken for skills too: a browser saves a second as SKILL (1).md."""
    loose = (it for it in bundle.members if len(it.path.parts) == 1)
    named = [member for member in bundle.members if is_skill_md(member)]
    return list(dict.fromkeys([*named, *(it for it in loose if it.path.suffix.lower() == ".md")]))


def _read(bundle: Bundle, member: Member, find: Finder, doubts: list[str]) -> Iterator[Item]:
    document = documents.load(bundle.text_of(member))
    if openapi.is_openapi(document):
        openapi.check_version(document)
        connection = find(document)
        doubts += openapi.doubts_about(document, connection)
        items = openapi.operation_items(document, connection)
    elif _is_our_own(document):
        message = _("This is a Countersign definition. Use apply, or paste it as a skill's YAML.")
        raise Refused("invalid_definition", message)
    elif functions.holds_functions(document):
        items = functions.function_items(document, find(document))
    else:
        message = _("This is neither OpenAPI, nor a SKILL.md, nor a list of function definitions.")
        raise Refused("invalid_definition", message)
    count = 0
    for count, item in enumerate(items, 1):
        if count > MOST_ITEMS:
            raise _too_many()
        yield item
    if not count:
        raise Refused("invalid_definition", _("It describes no operation or function."))


def _is_our_own(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and first.get("kind") in ("skill", "connection", "model")


def _checked(offer: Offer) -> Offer:
    if not offer.items:
        raise Refused("not_found", _("There is nothing in it to import."))
    if len(offer.items) > MOST_ITEMS:
        raise _too_many()
    return offer


def _too_many() -> Refused:
    return Refused("too_large", _("One import takes at most %d skills.") % MOST_ITEMS)
