"""What a view of the ledger finds, in words for its page."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.http import QueryDict
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.lists import PAGE_SIZE
from accounts.models import Person
from countersign import amounts
from skills.catalog.own_words import title_of
from skills.console.ledger import wording
from skills.console.ledger.form import GROUPS, LedgerForm, cursor_of
from skills.console.ledger.omissions import warnings_about
from skills.console.names import skill_titles
from skills.ledger import queries
from skills.ledger.records import Record, records_at
from skills.ledger.totals import UNCOUNTED, Part, Totals
from skills.ledger.values import by_path

MOST_GROUPS = 200
MOST_COLUMNS = 8
LONGEST_VALUE = 120  # the call's timeline and the exports have all of it


def url_of(address: QueryDict, **changes: str) -> str:
    address = address.copy()
    for name, value in changes.items():
        address.setlist(name, [value] if value else [])
    return f"{reverse('ledger')}?{address.urlencode(safe='/')}"


class Found:
    def __init__(self, form: LedgerForm) -> None:
        self.form, self.query, self.columns = form, form.query, form.columns
        query, after = self.query, form.cleaned_data["after"]
        totals, groups = queries.add_up(query)
        places = queries.places(query, after, PAGE_SIZE + 1, count=totals.count)
        records = records_at(places[:PAGE_SIZE], query)
        self.has_more_groups, groups = len(groups) > MOST_GROUPS, groups[:MOST_GROUPS]
        usernames = {it.key for it in groups} | {name for it in records for name in it.usernames}
        self.names = {it.username: str(it) for it in Person.objects.filter(username__in=usernames)}
        self._titles = skill_titles(form.snapshot)

        self.zone = query.zone
        self.span, self.warnings = self._span(), warnings_about(query, self.columns, totals)
        self.summed = query.sum and self.columns.label(query.sum)
        self.grouped = GROUPS.get(query.group)
        self.totals = _figures(totals)
        self.groups = [self._group(it) for it in groups]
        values = [by_path(it.data["arguments"]) for it in records]
        self.paths = self._paths(values)
        self.headings = [
            (self.columns.label(path), any(_is_a_number(it.get(path, [])) for it in values))
            for path in self.paths
        ]
        self.rows = [self._row(*it) for it in zip(records, values, strict=True)]
        self.has_others = any(it["others"] for it in self.rows)
        self.first_page = after and url_of(form.address)
        has_next = len(places) > PAGE_SIZE
        self.next_page = has_next and url_of(form.address, after=cursor_of(places[PAGE_SIZE - 1]))

    def _span(self) -> str:
        def said(time: datetime | None, *, ends: bool) -> str:
            if not time:
                return "…"
            time = time.astimezone(self.zone)
            if time.time() != datetime.min.time():
                return f"{time:%Y-%m-%d %H:%M}"
            return f"{time - timedelta(days=ends):%Y-%m-%d}"

        since, until = self.query.since, self.query.until
        return f"{said(since, ends=False)} – {said(until, ends=True)}" if since or until else ""

    def _paths(self, values: list[dict[str, Any]]) -> list[str]:
        """What the view asks about and, for one skill, its other arguments."""
        query = self.query
        asked = [it for it in (*(it.column.path for it in query.conditions), query.sum) if it]
        given = [it for it in self.columns.declared if any(it in its for its in values)]
        chosen = [*dict.fromkeys([*asked, *(given if query.skill else ())])]
        chosen = chosen[: max(MOST_COLUMNS, len(asked))]
        return [*dict.fromkeys([*(it for it in given if it in chosen), *chosen])]

    def _row(self, record: Record, values: dict[str, list[Any]]) -> dict[str, Any]:
        data, row = record.data, record.row
        cells = [values.pop(it, []) for it in self.paths]
        notes = list(wording.notes_on(record, self.columns, self.names))
        if self.query.sum and data["in_total"]["part"] == Part.REPEATED:
            notes.append(str(Part.REPEATED.label))
        return {
            "url": reverse("timeline", args=[row.call.id]),
            "time": f"{row.call.created_at.astimezone(self.zone):%Y-%m-%d %H:%M}",
            "skill": self._titles.get(data["skill"], data["skill"]) or "—",
            "cells": [(_short(it), _is_a_number(it)) for it in cells],
            "others": [
                (self.columns.label(path, data["skill"]), _short(its))
                for path, its in [*values.items()][:MOST_COLUMNS]
            ],
            "requester": self.names.get(row.requester, ""),
            "agent": title_of(row.call.agent.definition) if row.call.agent else "",
            "approved_by": wording.approved_by(record, self.names),
            "outcome": wording.outcome_of(record),
            "notes": notes,
        }

    def _group(self, group: queries.Group) -> dict[str, Any]:
        by, key = self.query.group, group.key
        label, narrowed = self.names.get(key, key), {by: key} if key else {}
        if by == "skill":
            label = self._titles.get(key, key)
        elif by == "agent" and (agent := self.form.snapshot.agents.get(key)):
            label = title_of(agent.definition)
        elif by == "month":
            label, narrowed = key, self._days_of(key)
        elif group.standing and not key:
            label = _("Standing approval “%s”") % group.standing
            narrowed = {"standing": group.standing}
        url = narrowed and url_of(self.form.address, group="", **narrowed)
        return {"label": label or _("None"), "url": url, **_figures(group.totals)}

    def _days_of(self, month: str) -> dict[str, str]:
        start = datetime.strptime(month, "%Y-%m").replace(tzinfo=self.zone)
        stop = (start + timedelta(days=31)).replace(day=1)
        since, until = max(start, self.query.since or start), min(stop, self.query.until or stop)
        return {
            "period": "",
            "since": f"{start:%Y-%m-%d}" if since == start else since.isoformat(),
            "until": f"{stop - timedelta(days=1):%Y-%m-%d}" if until == stop else until.isoformat(),
        }


def _figures(totals: Totals) -> dict[str, Any]:
    return {
        "count": f"{totals.count:,}",
        **{
            it.value: {"count": totals.counts[it], "sum": amounts.written(totals.sums[it])}
            for it in (Part.COUNTED, Part.UNDONE, Part.UNKNOWN, Part.NOT_DONE)
        },
        "uncounted": sum(totals.counts[it] for it in UNCOUNTED),
        "reasons": [(it.label, totals.counts[it]) for it in UNCOUNTED if totals.counts[it]],
    }


def _short(values: list[Any]) -> str:
    text = wording.said(values[:LONGEST_VALUE])
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"


def _is_a_number(values: list[Any]) -> bool:
    return len(values) == 1 and type(values[0]) in (int, Decimal)
