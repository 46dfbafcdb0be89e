"""Cases from a CSV or Excel sheet, and back. A sheet is taken whole, or not at all."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice, zip_longest
from typing import Any

from django.forms import ValidationError
from django.utils.translation import gettext as _

from audit.tokens import fold
from countersign import jsontext
from countersign.amounts import amount_of
from countersign.errors import Refused
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.problems import suggesting
from skills.catalog.definitions.skill import MOST_CASES, Case, SkillDefinition
from skills.console.evals import notation
from skills.console.evals.columns import Column, Path, cells_of, columns_of, gathered
from skills.files.tables.dates import order_in
from skills.files.tables.reader import read_sheet
from skills.files.tables.sheets import Limits, Row, unreadable
from skills.files.tables.writer import as_workbook
from skills.files.workload import room_for

LARGEST_SHEET = 2 * 2**20
LIMITS = Limits(rows=100_000, cells=2_000_000)  # empty ones included
MOST_COMPLAINTS = 10
PARAMETER = "params."
PART = "part."
# Each column's heading, with the other headings that are accepted for it.
COLUMNS = {
    "user_input": "what the user says|input|request|用户输入|用户说|用户说的话|输入|问题|问法",
    "history": "earlier turns|历史|历史对话|上文|之前的对话",
    "trigger": "should trigger|触发|是否触发|应触发",
    "params": "arguments|参数|期望参数",
    "result": "结果|期望结果",
    "kind": "类型|类别",
    "real": "from real traffic|真实|是否真实|真实流量",
    "note": "notes|comment|comments|remark|remarks|id|no|#|备注|说明|序号|编号",
}
NO_REQUEST = "total|sum|合计|总计|小计|```"
YES, NO = "yes|y|true|1|是|对|√|✓", "no|n|false|0|否|不|×|✗"
ANSWERS = {
    "trigger": {"use": f"|{YES}|触发", "avoid": f"{NO}|不触发|near miss", "ask": "ask|追问|询问"},
    "real": {"yes": YES, "no": f"|{NO}"},
    "kind": {
        "plain": "|plain|普通",
        "shorthand": "shorthand|简写|简称|口语",
        "missing": "missing|缺信息|缺少信息|信息缺失",
        "ambiguous": "ambiguous|歧义|有歧义|模糊",
    },
}


def read_cases(
    data: bytes, skill: SkillDefinition, encoding: str = ""
) -> tuple[list[Case], list[str]]:
    """The cases in a sheet, and notes on what was left out, such as hidden or struck-out rows."""
    if len(data) > LARGEST_SHEET:
        raise unreadable(_("The file is larger than 2 MB."))
    with room_for(data):
        sheet = read_sheet(data, LIMITS, encoding=encoding, leave_out=("hidden", "struck"))
    if sheet.unworked:
        raise unreadable(sheet.unworked)
    filled = (
        Row(number, [cell.replace("\r\n", "\n").strip() for cell in cells])
        for number, cells in sheet.rows
    )
    header = next((row for row in filled if "user_input" in map(_own_column, row.cells)), None)
    if not header:
        raise unreadable(_("No row has the heading user_input, or 用户输入."))
    rows = list(islice((row for row in filled if row.cells != header.cells), MOST_CASES + 1))
    if not 0 < len(rows) <= MOST_CASES:
        raise unreadable(_("A sheet must have from 1 to %d cases.") % MOST_CASES)
    return _Sheet(skill, header, rows).cases(), sheet.notes


def write_cases(skill: SkillDefinition) -> bytes:
    """The skill's cases as an Excel workbook. With no cases, it serves as a template."""
    expectations = [case.params or {} for case in skill.cases]
    parameters: dict[str, list[str]] = {}
    for name in skill.inputs:
        parameters |= _cells_for(name, skill, expectations)
    rows = [["user_input", "history", "trigger", *parameters, "params", "result", "kind", "real"]]
    for at, case in enumerate(skill.cases):
        rows.append(
            [
                case.user_input,
                notation.spell_history(case),
                {"use": "yes", "avoid": "no", "ask": "ask"}[notation.expectation_of(case)],
                *(cells[at] for cells in parameters.values()),
                "{}" if case.params == {} else "",
                notation.spell_result(case, skill),
                case.kind,
                "yes" if case.real else "no",
            ]
        )
    return as_workbook(rows)


def _cells_for(
    name: str, skill: SkillDefinition, expectations: list[dict[str, Any]]
) -> dict[str, list[str]]:
    """A parameter's columns by heading. What would not read back from its parts is kept whole."""
    parts = columns_of(name, skill.inputs[name], skill.parameters)
    spread = [_spread(it, name, parts) for it in expectations]
    used = [key for texts in spread for path in texts for key in path if isinstance(key, int)]
    whole = [
        notation.spell_argument(it[name]) if name in it and not texts else ""
        for it, texts in zip(expectations, spread, strict=True)
    ]
    heading = PARAMETER + name if _own_column(name) else name
    return ({heading: whole} if any(whole) or not parts else {}) | {
        column.heading: [texts.get(column.path, "") for texts in spread]
        for column in columns_of(name, skill.inputs[name], skill.parameters, max([2, *used]))
    }


def _spread(expected: dict[str, Any], name: str, columns: list[Column]) -> dict[Path, str]:
    texts = {path: notation.spell_cell(it) for path, it in cells_of(expected, columns).items()}
    with suppress(ValidationError):
        read = {
            it.path: notation.read_argument(text, it.schema, "")
            for it in columns
            if (text := texts.get(it.path, "").strip())
        }
        if jsontext.canonical(gathered(read)) == jsontext.canonical({name: expected.get(name)}):
            return texts
    return {}


class _Sheet:
    def __init__(self, skill: SkillDefinition, header: Row, rows: list[Row]) -> None:
        self._skill, self._headings, self._rows = skill, header.cells, rows
        self._parts = {
            PART + column.heading: column
            for name, schema in skill.inputs.items()
            for column in columns_of(name, schema, skill.parameters)
        }
        self._columns = [_column(heading, skill, self._parts) for heading in header.cells]
        for heading, column in zip(header.cells, self._columns, strict=True):
            if column not in ("", "note") and self._columns.count(column) > 1:
                raise unreadable(_("There is more than one column for %s.") % heading)
        by_column = zip(
            self._columns, zip_longest(*(it.cells for it in rows), fillvalue=""), strict=False
        )
        self._orders = {column: order_in(cells, expected=True) for column, cells in by_column}
        self._complaints: list[str] = []

    def cases(self) -> list[Case]:
        first: dict[str, tuple[int, Case]] = {}
        for row in self._rows:
            with self._complaining(row):
                case = self._case(row)
                number, earlier = first.setdefault(case.key, (row.number, case))
                if earlier != case:
                    raise ValidationError(
                        _("Row %d says the same, but expects otherwise.") % number
                    )
        if complaints := self._complaints:
            rest = [_("And %d more.") % more] if (more := len(complaints[MOST_COMPLAINTS:])) else []
            raise unreadable("\n".join([*complaints[:MOST_COMPLAINTS], *rest]))
        return [case for _number, case in first.values()]

    def _case(self, row: Row) -> Case:
        read: dict[str, Any] = {}
        for column, heading, text in zip_longest(self._columns, self._headings, row.cells):
            if text and not column:
                raise ValidationError(_("“%s” is under no heading.") % text[:50])
            if text and column != "note":
                with self._complaining(row, heading):
                    read[column] = self._value(column, heading, text)
        params = {
            it.removeprefix(PARAMETER): read.pop(it) for it in [*read] if it.startswith(PARAMETER)
        }
        parts = gathered(
            {self._parts[it].path: read.pop(it) for it in [*read] if it in self._parts}
        )
        if twice := params.keys() & parts.keys():
            raise ValidationError(_("%s is given both whole and in parts.") % min(twice))
        if params := params | parts:
            read["params"] = read.get("params", {}) | params
        if unknown := read.get("params", {}).keys() - self._skill.inputs.keys():
            raise ValidationError(_("There is no parameter named %s.") % min(unknown))
        if _is_among(said := read.get("user_input", "?"), NO_REQUEST):
            raise ValidationError(_("“%s” does not look like a request. Delete the row.") % said)
        expecting = notation.expecting(read.pop("trigger", "use"))
        return parse(Case, read | expecting | {"real": read.get("real") == "yes"})

    def _value(self, column: str, heading: str, text: str) -> Any:
        if column.startswith((PARAMETER, PART)):
            part = self._parts.get(column)
            schema = part.schema if part else self._skill.inputs[column.removeprefix(PARAMETER)]
            text = _without_unit(text) if schema.get("type") in ("number", "integer") else text
            return notation.read_argument(text, schema, _("It"), self._orders[column])
        if column in ANSWERS:
            return _answer(column, text)
        if column == "history":
            return notation.read_history(text)
        if column == "result":
            return notation.read_result(text, self._skill)
        if column == "params" and not isinstance(text := notation.read_json(text), dict):
            raise ValidationError(_("Expected keys and values."))
        return text

    @contextmanager
    def _complaining(self, row: Row, heading: str = "") -> Iterator[None]:
        try:
            yield
        except (ValidationError, Refused) as error:
            place = ", ".join(filter(None, [_("Row %d") % row.number, heading]))
            self._complaints.append(f"{place}: {error.message}")


def _without_unit(cell: str) -> str:
    """A cell's format may add a unit to its number, and shows 0.075 as 7.5%."""
    if not (amount := amount_of(cell)) or "point" not in amount.marks:
        return cell
    return amount._replace(power=amount.power - 2 * (amount.unit == "%")).plain("point")


def _key(text: str) -> str:
    return re.sub(r"[\s_*:?.-]+", "", fold(text))


def _is_among(text: str, spellings: str) -> bool:
    return _key(text) in map(_key, spellings.split("|"))


def _own_column(heading: str) -> str:
    return next((it for it in COLUMNS if _is_among(heading, f"{it}|{COLUMNS[it]}")), "")


def _column(heading: str, skill: SkillDefinition, parts: dict[str, Column]) -> str:
    """One of COLUMNS, or a parameter or a part of one by name or title. It may be empty."""
    own = _own_column(heading)
    if not heading or own not in ("", "note"):
        return own
    if PART + heading in parts and heading not in skill.inputs:
        return PART + heading
    for name, schema in skill.inputs.items():
        if _key(heading) in map(_key, (name, PARAMETER + name, schema.get("title") or name)):
            return PARAMETER + name
    for column, part in parts.items():
        if _key(heading) in (_key(part.heading), _key("".join(part.titles))):
            return column
    if own:
        return own
    message = _("The column “%s” is unknown. To keep it, head it note.") % heading[:50]
    raise unreadable(
        suggesting(
            message, heading, [*COLUMNS, *skill.inputs, *(it.heading for it in parts.values())]
        )
    )


def _answer(column: str, text: str) -> str:
    for answer, spellings in ANSWERS[column].items():
        if _is_among(text, spellings):
            return answer
    allowed = ", ".join(it.lstrip("|").partition("|")[0] for it in ANSWERS[column].values())
    words = {"text": text[:50], "allowed": allowed}
    raise ValidationError(_("“%(text)s” is not one of %(allowed)s.") % words)
