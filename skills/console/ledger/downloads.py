"""Every row of a view, streamed as CSV, as an Excel workbook or as an evidence pack."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.http import StreamingHttpResponse
from django.utils import timezone, translation
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from accounts.models import Person
from audit.actors import Actor
from audit.downloads import record_download
from audit.proof.seals import trusted_frontier
from countersign import jsontext
from countersign.errors import Refused
from countersign.time_limits import long_job
from skills.catalog.conditions.fields import told_apart
from skills.catalog.snapshot import current_snapshot
from skills.console.ledger import wording
from skills.console.ledger.form import GROUPS, LedgerForm
from skills.console.ledger.omissions import warnings_about
from skills.ledger import packs, queries, sheets
from skills.ledger.columns import Columns
from skills.ledger.entries import catch_up
from skills.ledger.records import LONGEST_SEARCH, Record, every_record
from skills.ledger.sheets import Cell
from skills.ledger.totals import Part, Totals
from skills.ledger.values import by_path

FORMATS = {"csv": "text/csv; charset=utf-8", "xlsx": sheets.XLSX, "zip": "application/zip"}
MOST_ROWS = {"xlsx": sheets.MOST_ROWS, "zip": packs.MOST_ROWS}
MOST_COLUMNS = 200  # of arguments. Any more share one.


def export(form: LedgerForm, format: str, *, actor: Actor) -> StreamingHttpResponse:
    catch_up()
    now, search = timezone.now(), form.address.urlencode()
    query = replace(form.query, until=min(form.query.until or now, now))
    with long_job(LONGEST_SEARCH):
        counts = queries.skills_of(query)
        if (most := MOST_ROWS.get(format)) and (count := sum(counts.values())) > most:
            message = _("This view has %(count)d calls, and such a file holds %(most)d. Narrow it.")
            raise Refused("too_large", message % {"count": count, "most": most})
        places = queries.places(query, None, packs.MOST_ROWS) if format == "zip" else []
        totals = queries.add_up(replace(query, group=""))[0] if query.sum else None
        warnings = warnings_about(query, form.columns, totals)
    table = _Table(query, Columns(counts, current_snapshot()), search, warnings)
    if format == "zip":
        trusted_frontier()  # a log that cannot be sealed is refused now, and not half way
        pieces = packs.pack(
            places, query, search=search, warnings=warnings, table=table.rows, actor=actor
        )
    elif format == "csv":
        pieces = sheets.as_csv(table.rows(every_record(query)))
    else:
        rows = table.rows(every_record(query))
        pieces = sheets.as_workbook({_("Ledger"): rows, _("Totals"): table.totals()})
    named = Person.objects.filter(username__in=[query.requester, query.approver])
    record_download(f"ledger.{format}", actor=actor, about=[it.id for it in named], search=search)
    name = f"ledger-{now.astimezone(query.zone):%Y%m%d-%H%M%S}.{format}"
    return StreamingHttpResponse(
        _in_language(translation.get_language(), pieces),
        content_type=FORMATS[format],
        headers={
            "Content-Disposition": content_disposition_header(True, name),
            "Countersign-Warnings": str(len(warnings)),  # as CSV has no place for them
        },
    )


def _in_language(language: str | None, pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The viewer's language ends with the view, and each piece may be made on another thread."""
    while True:
        with translation.override(language, deactivate=True):
            piece = next(pieces, None)
        if piece is None:
            return
        yield piece


class _Table:
    """The totals are those of the rows that were written, whatever has changed meanwhile."""

    def __init__(
        self, query: queries.Query, columns: Columns, search: str, warnings: list[str]
    ) -> None:
        self.query, self.columns, self.search, self.warnings = query, columns, search, warnings
        self.paths = [it.path for it in columns.declared.values() if it.holds_values][:MOST_COLUMNS]
        self.all, self.groups = Totals(query.sum), dict[str, Totals]()

    def rows(self, chunks: Iterable[list[Record]]) -> Iterator[list[list[Cell]]]:
        before = [_("Call"), _("Time") + f" ({self.query.zone.key})", _("Skill"), _("Version")]
        before += [_("Agent"), _("Requester")]
        after = [_("Other arguments"), _("Approver"), _("Outcome"), _("Status"), _("Result code")]
        after += [_("Remarks"), _("When it was sent"), _("Belongs to")]
        if self.query.sum:
            after += [_("In the total"), _("%s, counted") % self.columns.label(self.query.sum)]
        labels = told_apart({it: self.columns.label(it) for it in self.paths})
        taken = {*before, *after}
        own = [f"{it} ({path})" if it in taken else it for path, it in labels.items()]
        yield [[*before, *own, *after]]
        for records in chunks:
            yield [self._row(it) for it in records]

    def _row(self, record: Record) -> list[Cell]:
        data, call, zone = record.data, record.row.call, self.query.zone
        values = by_path(data["arguments"])
        cells = [_cell(values.pop(it, [])) for it in self.paths]
        others: Any = {path: its[0] if len(its) == 1 else its for path, its in values.items()}
        others = others if isinstance(data["arguments"], dict) else data["arguments"]
        time = call.created_at.astimezone(zone)
        sent = call.sent_at.astimezone(zone) if call.sent_at else None
        counted = data.get("in_total", {"part": Part.COUNTED, "number": None})
        part, number = Part(counted["part"]), counted["number"]
        groups = self._groups_of(record, (sent if self.query.by_sending else None) or time)
        for totals in (self.all, *(self.groups.setdefault(it, Totals()) for it in groups)):
            totals.add(part, 1, number)
        return [
            *(call.id, time, data["skill"], data["version"], data["agent"], data["requester"]),
            *(*cells, jsontext.dumps(others) if others else None, wording.approved_by(record, {})),
            *(wording.outcome_of(record).label, data["status"], data["code"]),
            *("; ".join(wording.notes_on(record, self.columns, {})), sent, data["parent_id"]),
            *([str(part.label), number if part == Part.COUNTED else None] * bool(self.query.sum)),
        ]

    def _groups_of(self, record: Record, time: datetime) -> list[str]:
        if self.query.group == "approver":
            return record.row.approvers or [wording.approved_by(record, {})]
        if self.query.group == "month":
            return [f"{time:%Y-%m}"]
        return [record.data[self.query.group] or ""] if self.query.group else []

    def totals(self) -> Iterator[list[list[Cell]]]:
        """To be read after the rows."""
        query = self.query
        parts = list(Part) if query.sum else []
        summed = [Part.COUNTED, Part.UNDONE, Part.UNKNOWN] if query.sum else []
        label = self.columns.label(query.sum)
        heading: list[Cell] = [str(GROUPS.get(query.group, "")), _("Calls")]
        heading += [f"{label} ({it.label})" for it in summed]
        heading += [_("Calls") + f" ({it.label})" for it in parts]
        lines: list[list[Cell]] = [
            [name or "—", it.count, *map(it.sums.get, summed), *map(it.counts.get, parts)]
            for name, it in [*sorted(self.groups.items()), (_("Total"), self.all)]
        ]
        warnings: list[list[Cell]] = [[it] for it in self.warnings]
        yield [heading, *lines, [], [_("Filters"), self.search], *warnings]


def _cell(values: list[Any]) -> Cell:
    if len(values) != 1:
        return "; ".join(map(jsontext.as_text, values))
    is_plain = isinstance(value := values[0], str | int | Decimal) and not isinstance(value, bool)
    return value if is_plain else wording.said(values)
