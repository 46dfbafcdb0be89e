"""The section about a skill's reply: when it is a success, its error codes and the notes."""

import re
from functools import partial

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from countersign import jsontext
from skills import expressions
from skills.catalog.admin.forms import TextBox, guess, put
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.notation import NAME
from skills.console.authoring.editor.parts import Data, Line, Part, Pick, Places, Row, Rows, look_up

SUCCESS_WHEN = ("action", "http", "success_when")
FOLLOW = ("action", "http", "follow")
OF_A_JOB = ("done_when", "failed_when", "address", "every", "within")
FIELD = rf"{NAME}(?:\.{NAME})*"
TESTS = {
    "": _("The system reports no error, or the connection's condition holds"),
    "equals": _("A field of the reply has a certain value"),
    "cel": _("A condition holds (CEL)"),
}


class ErrorRow(Row):
    code = Line(pgettext_lazy("of a result", "Code"), spellcheck="false", autocapitalize="off")
    message = Line(_("What it means"))

    def __init__(self, posted: QueryDict | None, table: str, key: str, *, base: Data) -> None:
        super().__init__(posted, table, key)
        code, message = self.among(list(base.get("errors", {}).items())) or ("", "")
        self.initial = {"code": code, "message": message}

    def entry(self) -> tuple[str, str]:
        code, message = (
            self.text(name) if self.changed(name) else self.initial[name] for name in self.fields
        )
        return code, message


class Outcome(Part):
    success = Pick(_("Success when"), TESTS)
    success_field = Line(_("Field"), spellcheck="false", autocapitalize="off")
    success_value = Line(_("Equals"))
    success_when = TextBox(
        label=_("Success condition"),
        rows=1,
        code=True,
        example="result.count > 0",
        help_text=_("It reads result, args and status, which is the reply's HTTP status."),
    )
    job_done_when = TextBox(
        label=_("The job is done when"),
        rows=1,
        code=True,
        example="result.state == 'done'",
        help_text=_("It reads result, args and status, which is the reply's HTTP status."),
    )
    job_failed_when = TextBox(
        label=_("It failed, with nothing done, when"),
        rows=1,
        code=True,
        example="result.state == 'failed'",
    )
    job_address = Line(
        _("Job's address"),
        _("Such as /jobs/${result.id}. If this is empty, the reply's Location header gives it."),
        spellcheck="false",
        autocapitalize="off",
    )
    job_every = Line(_("Look every"), placeholder="5s")
    job_within = Line(_("Give up after"), _("Its outcome is then unknown."), placeholder="1h")
    usage_notes = TextBox(
        label=_("Usage notes"), rows=1, help_text=_("Given to the agent with each success.")
    )
    when_empty = TextBox(label=_("If nothing is found, add"), rows=1)

    paths = {"usage_notes": ("usage_notes",), "when_empty": ("when_empty",)}

    def __init__(self, posted: QueryDict | None, base: Data, contract: ContractRows) -> None:
        super().__init__(posted)
        self.contract = contract
        self.load(base)
        self._load_success(look_up(base, SUCCESS_WHEN) or "")
        self.initial |= {f"job_{key}": look_up(base, (*FOLLOW, key)) for key in OF_A_JOB}
        for name in self.paths:
            contract.word(self, name, with_result=True)
        self.rows = Rows(
            posted, "errors", len(base.get("errors", {})), partial(ErrorRow, base=base)
        )

    def _load_success(self, condition: str) -> None:
        self.initial |= {"success": "cel" if condition else "", "success_when": condition}
        tree = expressions.tree_of(condition)
        if not tree or tree.kind != "==":
            return
        path, value = expressions.dotted(tree.parts[0]), expressions.constant_of(tree.parts[1])
        if path.startswith("result.") and value is not None:
            self.initial |= {"success": "equals", "success_field": path.removeprefix("result.")}
            self.initial["success_value"] = notation.spell_for_guessing(value)

    def write(self, data: Data, places: Places) -> None:
        self.write_simple(data, places, self.paths)
        self._write_errors(data, places)
        if "http" not in data["action"]:
            return
        self._write_follow(data["action"]["http"], places)
        beside = "success_when" if self.text("success") == "cel" else "success_field"
        places[SUCCESS_WHEN] = self[beside]
        if self.changed("success", "success_field", "success_value", "success_when"):
            with self.reporting_at(beside):
                put(data, SUCCESS_WHEN, self._condition())

    def _write_follow(self, http: Data, places: Places) -> None:
        places[FOLLOW] = self["job_done_when"]
        places |= {(*FOLLOW, key): self[f"job_{key}"] for key in OF_A_JOB}
        changes = {key: self.text(f"job_{key}") for key in OF_A_JOB if self.changed(f"job_{key}")}
        terms = (http.get("follow") or {}) | changes
        http["follow"] = {key: it for key, it in terms.items() if it} or None

    @property
    def follows_a_job(self) -> bool:
        return any(self[f"job_{key}"].value() for key in OF_A_JOB)

    def _condition(self) -> str:
        if self.text("success") != "equals":
            return self.text("success_when") if self.text("success") else ""
        field, text = self.text("success_field").removeprefix("result."), self.text("success_value")
        row = next((it for it in self.contract.returned if field in (it.now, it.title)), None)
        field = row.now if row else field
        if not (re.fullmatch(FIELD, field) and text):
            raise forms.ValidationError(_("Name a field and its value, such as state and paid."))
        quoted = text.startswith('"')
        value = notation.read(text, row.schema) if row and not quoted else guess(text)
        if isinstance(value, str) and re.fullmatch(r"[\w .-]*", value):
            return f"result.{field} == '{value}'"
        return f"result.{field} == {jsontext.dumps(value)}"

    def _write_errors(self, data: Data, places: Places) -> None:
        data["errors"] = errors = {}
        for row in self.rows:
            code, message = row.entry()
            if code in errors:
                row.add_error("code", _("Another row has this code."))
            elif not code:
                row.add_error("code", _("This is required."))
            errors[code] = message
            places["errors", code] = row["message"]
