"""The whole form: its sections write one definition, and each problem goes back to its field."""

import copy
import re
from collections.abc import Iterator
from functools import cached_property

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from audit.actors import Actor
from audit.masking import Mask
from countersign import jsontext
from countersign.errors import Refused
from skills.calls.value_boxes import sensitive_paths
from skills.catalog.advice import Advice, advise
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.problems import Invalid, Problem, raise_for
from skills.catalog.definitions.skill import Sample, SkillDefinition
from skills.catalog.models import Skill
from skills.catalog.snapshot import current_snapshot
from skills.console.authoring.editor.action import Action
from skills.console.authoring.editor.companions import Check, Companion
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.draft_form import DraftForm
from skills.console.authoring.editor.facts import reads_in
from skills.console.authoring.editor.outcome import Outcome
from skills.console.authoring.editor.parts import Data, Part, Places, Rows
from skills.console.authoring.editor.policy import PolicyRows, sketch_of
from skills.console.authoring.editor.purpose import Purpose
from skills.console.authoring.editor.references import reference_rows, write_references
from skills.console.authoring.editor.request import Request
from skills.console.authoring.editor.safety import Safety
from skills.console.authoring.editor.samples import sample_rows, write_samples
from skills.console.authoring.editor.starts import Start
from skills.console.authoring.editor.value_rows import ValueRow, value_rows


class SkillForm(DraftForm):
    start = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, posted: QueryDict | None, row: Skill | None, start: Start) -> None:
        super().__init__(posted, row)
        self.posted = posted = None if posted is None else posted.copy()
        self.initial["start"] = start.seal()
        self.base = base = start.data
        self.places: Places = {}
        self.purpose = Purpose(posted, base, row)
        self.contract = contract = ContractRows(posted, base)
        self.action = Action(posted, base, contract)
        self.outcome = Outcome(posted, base, contract)
        self.safety = Safety(posted, base, contract, only_reads=start.only_reads)
        self.policy = PolicyRows(posted, base, contract)
        self.safety.use_brackets("summary", self.policy.setting.wording)
        self.http = Request(posted, base, contract)
        self.references = reference_rows(posted, base)
        reads, label = reads_in(current_snapshot()), _("Read that the reviewer sees")
        self.preview = Companion(
            posted,
            base,
            "preview",
            label=label,
            offered=reads,
            none=_("None"),
            wording=contract.wording(),
        )
        self.check = Check(posted, base, contract, reads)
        self.samples = sample_rows(posted, base, contract)

    @property
    def parts(self) -> Iterator[Part]:
        yield from (self.purpose, self.action, self.outcome, self.safety)
        for section in (self.contract, self.http, self.safety.undo, self.preview, self.check):
            yield from section.parts()
        yield from (*self.references, *self.outcome.rows, *self.samples)
        yield from self.policy.parts

    @property
    def blank_values(self) -> Rows[ValueRow]:
        """The table whose blank row is copied wherever values are nested."""
        return value_rows(None, "values", None, self.contract.wording())

    @property
    def sensitive_boxes(self) -> str:
        """For data-sensitive: the samples' boxes, as the rows are ticked by now."""
        rows = [row for row in self.contract.parts() if row.now]
        names = {*self.written.get("sensitive", [])}
        mask = Mask(frozenset({*names, *(row.former for row in rows if row.now in names)}))
        root = self.base.get("parameters") or {}
        found = (
            sensitive_paths(f"for-{it.key}", it.former, it.schema_by_former_names, root, mask)
            for it in self.contract.parameters
        )
        return jsontext.dumps([it for paths in found for it in paths])

    @cached_property
    def written(self) -> Data:
        """The definition that the edit began from, with what was changed put in."""
        data, places = copy.deepcopy(self.base), self.places
        if self.is_bound:
            sections = (self.purpose, self.action, self.http, self.outcome, self.safety)
            for section in (self.contract, self.policy, *sections, self.preview, self.check):
                section.write(data, places)
            write_references(self.references, data, places)
            write_samples(self.samples, data, places)
        return data

    def is_valid(self) -> bool:
        # Reading `written` first is what reports values that cannot be parsed.
        return bool(self.written) and not self.mistakes() and super().is_valid()

    def definition(self) -> SkillDefinition:
        raise_for(self.contract.loose_ends(self.written))
        return parse(SkillDefinition, self.written)

    def submit(self, actor: Actor) -> Skill | None:
        saved = super().submit(actor)
        self.errors.update({field.html_name: field.errors for field in self.mistakes()})
        if not saved:
            self.follow_labels()
        return saved

    def mistakes(self) -> list[forms.BoundField]:
        return [field for part in self.parts for field in part if field.errors]

    def show(self, refusal: Refused) -> None:
        if not isinstance(refusal, Invalid):
            super().show(refusal)
            return
        for problem in refusal.problems:
            self._place(problem)

    def _place(self, problem: Problem) -> None:
        for length in range(len(problem.path), 0, -1):
            if (field := self.places.get(problem.path[:length])) is not None:
                # The parser writes a path's {name} as files do, but the form shows [name].
                message = re.sub(r"(?<!\$)\{(\w+)\}", r"[\1]", problem.message)
                field.form.add_error(field.name, message)
                return
        self.add_error(None, _("%s Change this in the YAML view.") % problem)

    def advice(self) -> list[Advice]:
        """Hints on the draft as typed. It may be far from complete, so it is not validated."""
        data = self.written
        texts = ("name", "title", "description", "use_when", "avoid_when")
        name = self.purpose.text("name") or self.purpose["name"].field.widget.attrs["placeholder"]
        samples = [{"user_input": "", **it} for it in data.get("samples", [])]
        sketch: Data = {key: data.get(key) or "" for key in texts} | {
            "name": name,
            "risk": data.get("risk"),
            "parameters": data.get("parameters") or {},
            "samples": tuple(Sample.model_construct(**it) for it in samples),
        }
        return [
            *self._strays(),
            *advise(SkillDefinition.model_construct(**sketch, **sketch_of(data))),
        ]

    def _strays(self) -> Iterator[Advice]:
        message = _("%(word)s in “%(label)s” is not a parameter, so it stays as plain text.")
        for part in self.parts:
            for name, brackets in part.worded.items():
                for word in brackets.strays(part.text(name)):
                    words = {"word": word, "label": part[name].label}
                    yield Advice("stray_bracket", message % words)

    def follow_labels(self) -> None:
        """Before the page is drawn again, put the labels as they are now into its brackets."""
        if self.posted and self.written and self.contract.vocabulary.has_moved:
            boxes = ((part, *it) for part in self.parts for it in part.worded.items())
            for part, name, wording in list(boxes):
                if typed := self.posted.get(part.add_prefix(name)):
                    self.posted[part.add_prefix(name)] = wording.updated(typed)
