"""`countersign import_skills`."""

import json
from argparse import ArgumentParser
from collections import Counter
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from accounts.models import Group
from audit.actors import OPERATOR
from countersign.commands import PlainCommand
from countersign.errors import Refused
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.problems import Invalid, raise_for, suggesting
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.catalog.entries import save_entry
from skills.catalog.models import Connection
from skills.catalog.references import missing
from skills.imports import items, openapi
from skills.imports.bundles import Bundle, members_at
from skills.imports.importer import carry_out
from skills.imports.plans import PlannedItem, plan
from skills.imports.sources import Offer, offer_of_files, offer_of_server
from skills.imports.teams import for_team


class Command(PlainCommand):
    help = "Makes drafts from OpenAPI, SKILL.md, function definitions or an MCP server's tools."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path",
            nargs="?",
            type=Path,
            metavar="PATH",
            help="a file, a folder or a zip; leave it out if the connection is an MCP server",
        )
        parser.add_argument("--connection", metavar="NAME", help="where the skills' calls go")
        parser.add_argument(
            "--team", metavar="GROUP", help="whose the skills are; by default, the connection's"
        )
        parser.add_argument(
            "--move",
            action="append",
            default=[],
            metavar="NAME",
            help="take this skill from the team that has it",
        )
        parser.add_argument(
            "--only",
            action="append",
            metavar="PATTERN",
            help="take just the items whose name or source matches this glob; repeatable",
        )
        parser.add_argument(
            "--publish", action="store_true", help="publish too, skipping review and evaluation"
        )
        parser.add_argument("--json", action="store_true", dest="as_json", help="report as JSON")

    def handle(
        self,
        *,
        path: Path | None,
        connection: str | None,
        team: str | None,
        move: list[str],
        only: list[str] | None,
        publish: bool,
        as_json: bool,
        **_: Any,
    ) -> None:
        chosen = _named(connection) if connection else None
        self.team = _group(team) if team is not None else chosen.team if chosen else ""
        offer = self._read(path, chosen)
        wanted = self._chosen(offer, only) if only else plan(offer.items)
        planned = for_team(wanted, self.team, move=move)
        steps = list(carry_out(planned, actor=OPERATOR, publish=publish))
        for doubt in offer.doubts:
            self.stderr.write(doubt)
        self.stdout.write(_as_json(steps) if as_json else _as_lines(steps))
        if all(step.reason for step in steps):
            raise Refused("invalid_definition", f"Nothing was imported. {_line(steps[0])}")

    def _chosen(self, offer: Offer, patterns: list[str]) -> list[PlannedItem]:
        used: set[str] = set()

        def is_wanted(item: items.Item, name: str) -> bool:
            # Among several files, a source starts with its file's path.
            sources = {item.source, item.source.partition(": ")[2]}
            names = {name, item.called, items.plain_name(item.called), *sources} - {""}
            matching = [glob for glob in patterns if any(fnmatchcase(it, glob) for it in names)]
            used.update(matching)
            return bool(matching) or not item.key  # what could not be read may hold a match

        steps = list(plan(offer.items, is_wanted))
        unused = ", ".join(repr(it) for it in patterns if it not in used)
        if not steps:
            first = offer.items[0]
            raise Refused(
                "not_found",
                f"Nothing was imported, as nothing matches --only {unused}. A pattern must match "
                f"a whole name, such as {first.called!r}, or source, such as {first.source!r}.",
            )
        if unused:
            self.stderr.write(f"Nothing matches --only {unused}.")
        return steps

    def _read(self, path: Path | None, connection: Connection | None) -> Offer:
        if path:
            return offer_of_files(Bundle(members_at(path)), partial(self._connection, connection))
        if not connection:
            raise Refused("invalid_request", "Give a PATH, or an MCP server as --connection.")
        return offer_of_server(connection)

    def _connection(self, chosen: Connection | None, document: Any) -> ConnectionDefinition:
        """The chosen connection, or else one to the document's own server, added if need be."""
        if chosen:
            return chosen.definition
        servers = openapi.servers_of(document) if openapi.is_openapi(document) else []
        known: list[ConnectionDefinition] = [
            connection.definition for connection in Connection.objects.all()
        ]
        fitting = [it for it in known if it.base_url in servers]
        if len(fitting) == 1 and fitting[0].team in ("", self.team):
            return fitting[0]
        name = (
            items.plain_name(openapi.title_of(document).lower().partition(" - ")[0])
            if servers
            else ""
        )
        refusal = Refused("invalid_request", "Say where its calls go, with --connection NAME.")
        if fitting or not name or name in {it.name for it in known}:
            raise refusal
        key = openapi.key_in_query(document)
        auth = {"type": "query", "parameter": key} if key else None
        try:
            data = {"name": name, "team": self.team, "base_url": servers[0], "auth": auth}
            added = parse(ConnectionDefinition, data)
        except Invalid:
            raise refusal from None
        save_entry(added, actor=OPERATOR)
        self.stderr.write(f"Added the connection {name}, to {added.base_url}.")
        if key:
            self.stderr.write(f"It sends its secret in the query, as {key}. Give it that secret.")
        return added


def _group(name: str) -> str:
    known = list(Group.objects.values_list("name", flat=True))
    if name and name not in known:
        raise Refused("not_found", suggesting(f"There is no group named {name}.", name, known))
    return name


def _named(name: str) -> Connection:
    raise_for(missing(Connection, name, ()))
    connection: Connection = Connection.objects.get(name=name)
    return connection


def _as_json(steps: list[PlannedItem]) -> str:
    imported = [
        {"source": it.item.source, "name": it.name} | ({"notes": it.notes} if it.notes else {})
        for it in steps
        if not it.reason
    ]
    rejected = [{"source": it.item.source, "reason": it.reason} for it in steps if it.reason]
    return json.dumps({"imported": imported, "rejected": rejected}, ensure_ascii=False)


def _as_lines(steps: list[PlannedItem]) -> str:
    lines = [text for step in steps for text in (_line(step), *(f"    {it}" for it in step.notes))]
    counts = Counter(step.state for step in steps)
    total = ", ".join(f"{count} {state}" for state, count in counts.items())
    published = [f"Published {step.published}" for step in steps if step.published]
    afterwards = f"{len(published)} published." if published else "Nothing was published."
    return "\n".join([*map(_printable, lines), *published, f"{total}. {afterwards}"])


def _line(step: PlannedItem) -> str:
    if step.reason:
        return _printable(f"Rejected {step.item.source}: {step.reason}")
    origin = "" if step.item.source == step.name else f", from {step.item.source}"
    return f"{step.state.capitalize()} {step.name}{origin}"


def _printable(text: str) -> str:
    return "".join(it if it.isprintable() else " " for it in text)
