"""A row of the ledger in words, for the page and for a spreadsheet."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from approvals.cards import Outcome
from skills.calls.changes import ChangeState
from skills.calls.descriptions import shown
from skills.calls.endings import Ending
from skills.calls.models import Entrance
from skills.ledger.columns import Columns
from skills.ledger.records import Record
from skills.ledger.values import by_path

Names = Mapping[str, str]  # how to call people, by username


def listed(items: Iterable[str]) -> str:
    return pgettext("between the items of a list", ", ").join(items)


def people(usernames: Iterable[str], names: Names) -> str:
    return listed(names.get(it, it) for it in usernames)


def outcome_of(record: Record) -> Outcome:
    row = record.row
    if row.is_part_done:
        return Outcome(_("Part done"), "warn")
    if row.status == "success" and row.change == ChangeState.UNKNOWN:
        return Outcome(_("May be undone"), "warn")
    if row.status == "needs_confirmation":
        return Outcome(_("Waiting for approval"), "wait")
    ending = Ending.UNDONE if row.change == ChangeState.UNDONE else row.ending
    return Outcome(str(ending.label), ending.tone)


def approved_by(record: Record, names: Names) -> str:
    if not (standing := record.data["standing"]):
        return people(record.data["approvers"], names)
    givers = [_("the operator") if it == "operator" else it for it in standing["given_by"]]
    words = {"name": standing["name"], "people": people(givers, names)}
    return _("Standing approval “%(name)s”, given by %(people)s") % words


def notes_on(record: Record, columns: Columns, names: Names) -> Iterator[str]:
    data = record.data
    if edit := data["edit"]:
        yield _("Edited by %s") % people(edit["by"], names)
        now = by_path(data["arguments"])
        for path, was in (dict.fromkeys(edit["before"], ()) | by_path(edit["before"])).items():
            if was or path in now:
                words = {"label": columns.label(path, data["skill"]), "value": said(was) or "—"}
                yield _("%(label)s was %(value)s") % words
    if data["rejected_by"]:
        yield _("Rejected by %s") % people([data["rejected_by"]], names)
    if data["settled_by"] == "system":
        yield _("Settled by a check or a late answer")
    elif data["settled_by"]:
        yield _("Settled by %s") % people([data["settled_by"]], names)
    if data["overturned"]:
        yield _("A late answer overturned the finding that it was not done")
    if data["erased"]:
        yield _("Erased")
    if data["parent_id"] or data["mode"] != "live":
        yield str(Entrance(data["entrance"]).label)


def said(values: Iterable[Any]) -> str:
    return "; ".join(map(shown, values))
