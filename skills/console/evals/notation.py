"""The parts of a case as people type them, into the form or into a sheet."""

import re
from dataclasses import replace
from typing import Any

from django.forms import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from audit.masking import MASK
from countersign import jsontext
from skills.calls.value_boxes import Notation
from skills.catalog.definitions.contracts import Contract, Schema, blank_of
from skills.catalog.definitions.skill import ANY, Case, SkillDefinition, fields_of
from skills.console.authoring.editor import notation
from skills.files.tables import dates

SPEAKER = re.compile(
    r"\s*(?:(user|用户|客户|我)|agent|assistant|ai|智能体|助手|客服)\s*[:：]\s*", re.I
)
EXPECTATIONS = {
    "use": gettext_lazy("Use this skill"),
    "ask": gettext_lazy("Ask for what is missing or unclear"),
    "avoid": gettext_lazy("Not use this skill: it is a near miss"),
}
KINDS = {
    "plain": gettext_lazy("A plain request"),
    "shorthand": gettext_lazy("Shorthand"),
    "missing": gettext_lazy("A detail is missing"),
    "ambiguous": gettext_lazy("Ambiguous"),
}


def expectation_of(case: Case) -> str:
    return "ask" if case.asks else "use" if case.trigger else "avoid"


def expecting(expectation: str) -> dict[str, bool]:
    return {"trigger": expectation != "avoid", "asks": expectation == "ask"}


def read_history(text: str) -> Any:
    """Parse earlier turns. A line that names no speaker continues the turn before it."""
    if text.lstrip().startswith("[{"):
        return read_json(text)
    turns: list[dict[str, str]] = []
    for line in text.strip().splitlines():
        if (named := SPEAKER.match(line)) or not turns:
            role = "assistant" if named and not named[1] else "user"
            turns.append({"role": role, "content": line[named.end() if named else 0 :]})
        else:
            turns[-1]["content"] += f"\n{line}"
    return turns


def spell_history(case: Case) -> str:
    speakers, turns = {"user": "User", "assistant": "Agent"}, [it.as_data() for it in case.history]
    text = "\n".join(f"{speakers[turn['role']]}: {turn['content']}" for turn in turns)
    return text if read_history(text) == turns else jsontext.dumps(turns)


def read_result(text: str, skill: SkillDefinition) -> Any:
    """Parse an expected result: an example in JSON, or just the names of its fields."""
    if not (text := text.strip()):
        return None
    if text.startswith(("{", "[")):
        return read_json(text)
    declared = fields_of(skill.returns)
    by_title = {field.get("title"): name for name, field in declared.items()}
    names = [by_title.get(name, name) for name in notation.split(text)]
    return {name: blank_of(declared.get(name, {})) for name in names}


def spell_result(case: Case, skill: SkillDefinition) -> str:
    if case.result is None:
        return ""
    names = ", ".join(case.result) if isinstance(case.result, dict) else "["
    is_enough = not names.startswith(("{", "[")) and read_result(names, skill) == case.result
    return names if is_enough else jsontext.dumps(case.result)


def read_argument(text: str, schema: Schema, label: str, order: dates.Order | None = None) -> Any:
    if text in (ANY, MASK):
        return text
    kind = schema.get("type")
    if schema.get("format") == "date":
        text = _date(text, order)
    is_json = kind == "object" or (kind != "string" and text.startswith(("{", "[")))
    value = read_json(text) if is_json else notation.read(text, schema)
    is_checkable = MASK not in text and "$ref" not in jsontext.dumps(schema)
    if is_checkable and (problems := Contract(schema, label).problems(value)):
        raise ValidationError(f"{problems[0]}.")
    return value


def spell_argument(value: Any) -> str:
    return (
        notation.spell(value)
        if notation.fits_a_box(value) and value != []
        else jsontext.dumps(value)
    )


IN_A_SAMPLE = Notation(lambda value, _schema: spell_cell(value), read_argument)
IN_A_CASE = replace(IN_A_SAMPLE, offers_any=True)


def spell_cell(value: Any) -> str:
    return notation.spell(value) if isinstance(value, bool) else spell_argument(value)


def read_json(text: str) -> Any:
    try:
        return jsontext.loads(text)
    except ValueError:
        raise ValidationError(_("This is not valid JSON.")) from None


def _date(text: str, order: dates.Order | None) -> str:
    try:
        return dates.iso_date(text, order, expected=True) or text
    except dates.Ambiguous:
        message = _("%s could be either of two dates. Write the year first: YYYY-MM-DD.")
        raise ValidationError(message % text) from None
