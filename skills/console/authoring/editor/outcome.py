"""The section about a skill's reply: when it is a success, its error codes and the notes."""

from functools import partial

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from skills.catalog.admin.forms import TextBox
from skills.console.authoring.editor import notation
from skills.console.authoring.editor.contract import ContractRows, declared_in
from skills.console.authoring.editor.parts import Data, Line, Part, Places, Row, Rows, look_up
from skills.console.authoring.editor.reply_tests import ReplyTest, known_fields
from skills.console.authoring.editor.typed_values import length_of_time

FOLLOW = ("action", "http", "follow")
READS = _("It reads result, args and status, which is the reply's HTTP status.")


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
    job_address = Line(
        _("Job's address"),
        _("Such as /jobs/[result.id]. If this is empty, the reply's Location header gives it."),
        spellcheck="false",
        autocapitalize="off",
    )
    job_every = Line(_("Look every"), placeholder="5s")
    job_within = Line(_("Give up after"), _("Its outcome is then unknown."), placeholder="1h")
    usage_notes = TextBox(
        label=_("Usage notes"), rows=1, help_text=_("Given to the agent with each success.")
    )
    when_empty = TextBox(label=_("If nothing is found, add"), rows=1)

    hidden = Line(
        _("Other fields to hide in the log"),
        _("The names of sensitive fields that a reply may hold, with commas between them."),
        spellcheck="false",
        autocapitalize="off",
    )

    paths = {"usage_notes": ("usage_notes",), "when_empty": ("when_empty",)}

    def __init__(self, posted: QueryDict | None, base: Data, contract: ContractRows) -> None:
        super().__init__(posted)
        self.load(base)
        known = known_fields({row.now: row.schema for row in contract.returned})
        known = {row.was: (row.now, row.schema) for row in contract.returned if row.was} | {**known}
        test = partial(ReplyTest, self, reads=READS, known=known, wording=contract.wording())
        remote = look_up(base, ("action", "http")) or look_up(base, ("action", "mcp")) or {}
        usually = _("The system reports no error, or the connection's condition holds")
        self._success_was = remote.get("success_when", "")
        self.success_test = test(
            "success", self._success_was, label=_("Success when"), none=usually
        )
        job = remote.get("follow", {})
        label, none = _("The job is done when"), _("There is no job to follow")
        self.job_done_test = test("job_done", job.get("done_when", ""), label=label, none=none)
        label, none = _("It failed, with nothing done, when"), _("Never")
        self.job_failed_test = test(
            "job_failed", job.get("failed_when", ""), label=label, none=none
        )
        self.initial |= {f"job_{key}": job.get(key) for key in ("address", "every", "within")}
        self.use_brackets("job_address", contract.wording(("result",)))
        for name in self.paths:
            self.use_brackets(name, contract.result_wording)
        self._hidden = [it for it in base.get("sensitive", []) if it not in declared_in(base)]
        self.initial["hidden"] = ", ".join(self._hidden)
        self.rows = Rows(
            posted, "errors", len(base.get("errors", {})), partial(ErrorRow, base=base)
        )

    def write(self, data: Data, places: Places) -> None:
        self.write_simple(data, places, self.paths)
        self._write_errors(data, places)
        places["sensitive",] = self["hidden"]
        if self.changed("hidden"):
            kept = [it for it in data["sensitive"] if it not in self._hidden]
            data["sensitive"] = [*dict.fromkeys(kept + notation.split(self.text("hidden")))]
        for kind in data["action"].keys() & {"http", "mcp"}:
            remote = data["action"][kind]
            remote["success_when"] = self.success_test.code(
                remote.get("success_when", self._success_was)
            )
            places["action", kind, "success_when"] = self.success_test.place
        if "http" in data["action"]:
            self._write_follow(data["action"]["http"], places)

    def _write_follow(self, http: Data, places: Places) -> None:
        terms = http.get("follow") or {}
        places[FOLLOW] = self["job_done"]
        for key, test in (("done_when", self.job_done_test), ("failed_when", self.job_failed_test)):
            terms[key], places[*FOLLOW, key] = test.code(terms.get(key)), test.place
        for key in ("address", "every", "within"):
            places[*FOLLOW, key] = self[name := f"job_{key}"]
            if self.changed(name):
                is_time = key != "address" and self.text(name)
                terms[key] = self.read(name, length_of_time) if is_time else self.stored_text(name)
        http["follow"] = {key: it for key, it in terms.items() if it} or None

    @property
    def follows_a_job(self) -> bool:
        return any(self.text(it) for it in self.fields if it.startswith("job_"))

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
