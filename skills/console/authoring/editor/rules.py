"""The rows that have a condition: rules, tiers and standing approvals."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.forms import ValidationError
from django.http import QueryDict
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from countersign import jsontext, messages
from skills import expressions
from skills.catalog.conditions.clauses import Clause, Code, Group, Range, clause_of
from skills.catalog.conditions.fields import Kind
from skills.catalog.conditions.sentences import Sentences, window
from skills.catalog.definitions.problems import Path
from skills.console.authoring.editor import notation, typed_values
from skills.console.authoring.editor.brackets import Chip
from skills.console.authoring.editor.comparison_boxes import Setting
from skills.console.authoring.editor.conditions import TestRow, condition_row
from skills.console.authoring.editor.operands import Wanted
from skills.console.authoring.editor.parts import Data, Line, Part, Places
from skills.console.authoring.editor.policy_row import Expression, PolicyRow


class ConditionalRow(PolicyRow):
    KEY = "when"

    def __init__(
        self,
        posted: QueryDict | None,
        table: str,
        key: str,
        *,
        stored: list[Data],
        setting: Setting,
    ) -> None:
        super().__init__(posted, table, key)
        self.setting, self.stored = setting, self.among(stored) or {}
        self.condition = condition_row(self, self.stored.get(self.KEY, ""), setting)
        self.prepare()

    def prepare(self) -> None:
        raise NotImplementedError

    @property
    def code(self) -> str:
        """Of the condition as it stands. Empty while that is incomplete."""
        return "" if self.condition.is_blank else self.condition.code

    @property
    def sentence(self) -> str:
        return self.code and self.setting.scope.words.condition(self.code)

    def has_changed(self) -> bool:
        return super().has_changed() or not self.condition.is_blank

    def parts(self) -> Iterator[Part]:
        yield from self.condition.rows()
        yield self

    def places(self, at: Path) -> Places:
        own = {(*at, name): self[name] for name in self.declared_fields}
        return {at: self.condition["joiner"], **own}


class RuleRow(ConditionalRow):
    KEY = "require"

    message = Line(_("Message if it is broken"))

    def __init__(self, *arguments: Any, setting: Setting, **options: Any) -> None:
        super().__init__(*arguments, setting=replace(setting, passes_if_missing=True), **options)

    def prepare(self) -> None:
        # The usual message shows as an empty box, so that it follows a change of the condition.
        self._usual_in = self._language_of_a_usual_message()
        self.initial["message"] = "" if self._usual_in else self.stored.get("message")
        self.use_brackets("message", self.setting.wording)
        self.fields["message"].widget.attrs["placeholder"] = self._usual_message()

    def _language_of_a_usual_message(self) -> str | None:
        if not self.stored:
            return None
        usual = _usual_message(self.stored["require"], self.setting.former.words)
        languages = (code for code, _name in settings.LANGUAGES)
        return next((it for it in languages if _said_in(it, usual) == self.stored["message"]), None)

    def _usual_message(self) -> str:
        usual = _usual_message(self.code, self.setting.scope.words)
        return _said_in(self._usual_in or translation.get_language(), usual)

    @property
    def chips(self) -> list[Chip]:
        """The parameters, and the figures that the condition compares."""
        scope, chip = self.setting.scope, self.setting.wording.chip
        codes = [f"args{expressions.selector(name)}" for name in scope.words.skill.inputs]
        for row in self.condition.rows() if self.code else ():
            if isinstance(row, TestRow) and not row.setting.scope.variables:
                codes += row.comparing.figures()
        return [chip(it, scope.words.value_label(it)) for it in dict.fromkeys(codes)]

    def entry(self) -> Data:
        message = self.stored_text("message") or self._usual_message()
        if self.stored and not self._usual_in and not self.changed("message"):
            message = self.setting.scope.renames.in_text(self.stored["message"])
        return {"require": self.condition.code, "message": message}


class TierRow(ConditionalRow):
    quorum = Line(_("Approvers"), inputmode="numeric")

    def prepare(self) -> None:
        self.initial["quorum"] = str(self.stored.get("quorum", 2))

    def entry(self) -> Data:
        return {"when": self.condition.code, "quorum": self.read("quorum", typed_values.count)}


class StandingRow(ConditionalRow):
    name = Line(_("Name"), spellcheck="false", autocapitalize="off")
    calls = Line(_("Most calls"), inputmode="numeric")
    per = Line(_("In any"), placeholder=_("Such as 24 hours"))
    at_most = Line(_("Most it may add up to"), inputmode="decimal")
    until = Line(_("Last day"), type="date")
    spot_check = Line(_("Spot checks, in percent"), inputmode="decimal", placeholder="0")

    def prepare(self) -> None:
        stored, cap = self.stored, self.stored.get("sum", {})
        self.initial |= {
            name: notation.spell(stored.get(name, "")) for name in ("name", "calls", "until")
        }
        self.initial["per"] = window(stored["per"]) if stored else ""
        self.initial["at_most"] = notation.spell(cap.get("at_most", ""))
        if share := stored.get("spot_check"):
            self.initial["spot_check"] = jsontext.as_key(share * 100)
        scope, former = (
            replace(it, decides=False) for it in (self.setting.scope, self.setting.former)
        )
        wanted = Wanted(str(_("Amount to cap")), [Kind.NUMBER], none=str(_("None")), cel=True)
        self.capped = Expression(self, "of", cap.get("of", ""), wanted, scope, former)

    def entry(self) -> Data:
        readers = {
            "name": _name_of_a_standing_approval,
            "calls": typed_values.count,
            "per": typed_values.length_of_time,
            "until": typed_values.day,
            "spot_check": typed_values.share,
        }
        entry = self.stored | {"when": self.condition.code, "sum": self._cap()}
        typed = (name for name in readers if self.changed(name) or not self.stored)
        return entry | {name: self.read(name, readers[name]) for name in typed}

    def _cap(self) -> Data | None:
        if self.capped.operand.is_empty:
            if self.text("at_most"):
                self.add_error("of0", _("Choose the amount to cap, or clear its limit."))
            return None
        at_most = self.read("at_most", lambda text: typed_values.read(text, Kind.NUMBER))
        return {"of": self.capped.code, "at_most": at_most}

    def places(self, at: Path) -> Places:
        cap = {(*at, "sum"): self["of0"], (*at, "sum", "at_most"): self["at_most"]}
        return super().places(at) | cap


def _name_of_a_standing_approval(text: str) -> str:
    if not (name := "_".join(re.findall(r"[\w-]+", text))):
        raise ValidationError(_("Give it a name, such as small_refunds."))
    return name


def _usual_message(code: str, words: Sentences) -> str:
    if not code or _has_code(clause_of(code, words.fields)):
        return messages.gettext("A business rule does not allow this.")
    return messages.gettext("This is allowed only if %s.") % words.condition(code)


def _has_code(clause: Clause) -> bool:
    if isinstance(clause, Range):
        return _has_code(clause.body)
    return (
        any(map(_has_code, clause.parts)) if isinstance(clause, Group) else isinstance(clause, Code)
    )


def _said_in(language: str | None, message: str) -> str:
    with translation.override(language):
        return messages.retold(message).replace("${", "$ {")  # labels and values are only text
