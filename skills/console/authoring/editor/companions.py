"""The skills that are called on this one's behalf: its undo, its preview and its check."""

from collections.abc import Iterator, Mapping

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from skills.catalog.definitions.skill import SkillDefinition, fields_of
from skills.catalog.models import Skill
from skills.catalog.own_words import of_skill
from skills.console.authoring.editor.brackets import Chip, Wording
from skills.console.authoring.editor.contract import ContractRows, labelled
from skills.console.authoring.editor.labels import Labelled
from skills.console.authoring.editor.parts import Data, Part, Pick, Places
from skills.console.authoring.editor.reply_tests import ReplyTest, known_fields
from skills.console.authoring.editor.value_rows import Slot


class Companion(Part):
    """A choice of skill, and a box for each of its parameters."""

    def __init__(
        self,
        posted: QueryDict | None,
        base: Data,
        role: str,
        *,
        label: str,
        offered: Mapping[str, str],
        none: str,
        wording: Wording,
    ) -> None:
        super().__init__(posted)
        self.role, self.stored = role, base.get(role, {})
        self.fields[role] = Pick(label)
        self.initial[role] = self.stored.get("skill")
        self.offer(role, offered, none=none)
        self.chosen = chosen = self.text(role)
        row = Skill.objects.filter(name=chosen).first() if chosen.isprintable() and chosen else None
        self.other: SkillDefinition | None = row.in_force if row else None
        inputs = self.other.inputs if self.other else {}
        given = self.stored.get("with", {}) if chosen == self.stored.get("skill") else {}
        schemas: Data = inputs | {it: {} for it in given if it not in inputs}
        self._slots = {
            name: Slot(
                self,
                f"{role}-{chosen}-{name}",
                of_skill(schema.get("title") or name, self.other),
                schema,
                given.get(name),
                wording,
            )
            for name, schema in schemas.items()
        }

    @property
    def skill(self) -> forms.BoundField:
        return self[self.role]

    @property
    def slots(self) -> list[Slot]:
        return list(self._slots.values())

    def parts(self) -> Iterator[Part]:
        yield self
        yield from (part for slot in self.slots for part in slot.parts())

    def write(self, data: Data, places: Places) -> None:
        if not self.chosen:
            data[self.role] = None
            return
        kept = data.get(self.role) or {}
        arguments = {} if self.changed(self.role) else kept.get("with", {})
        data[self.role] = kept | {"skill": self.chosen, "with": arguments}
        places[self.role,] = self.skill
        for name, slot in self._slots.items():
            places[self.role, "with", name] = slot.box
            slot.write(arguments, name)
            if self.other and name in self.other.needed and name not in arguments:
                places.setdefault((self.role, "with"), slot.box)


class Check(Companion):
    def __init__(
        self,
        posted: QueryDict | None,
        base: Data,
        contract: ContractRows,
        reads: Mapping[str, str],
    ) -> None:
        call = [Labelled("call.id", "call.id", _("Call ID"), "call.id")]
        words = contract.words | contract.vocabulary.glossary(call, call, contract.words)
        wording = contract.wording(("call", "reply"), words)
        label, none = _("Read that looks for it"), _("None")
        super().__init__(
            posted, base, "check", label=label, offered=reads, none=none, wording=wording
        )
        self.chips: list[Chip] = [wording.chip("call.id"), *contract.chips]
        returns = self.other.returns if self.other else None
        self.done = ReplyTest(
            self,
            "check_done",
            self.stored.get("done_when", ""),
            label=_("It was done if"),
            none=_("What was found counts as a success"),
            reads=_("It reads result, which is what was found, and args, call.id and reply."),
            known=known_fields(fields_of(returns)),
            wording=wording,
        )
        found = labelled(returns, "result", _("Found: %s"), id="found")
        words |= contract.vocabulary.glossary(found, found, words)
        wording = contract.wording(("call", "reply", "result"), words)
        self.result_chips = [*(wording.chip(it.code) for it in found), *self.chips]
        label, stored = _("In place of the lost answer"), self.stored.get("result")
        self.result = Slot(self, "check_result", label, {"type": "object"}, stored, wording)

    def parts(self) -> Iterator[Part]:
        yield from super().parts()
        yield from self.result.parts()

    def write(self, data: Data, places: Places) -> None:
        super().write(data, places)
        if terms := data["check"]:
            terms["done_when"] = self.done.code(terms.get("done_when"))
            self.result.write(terms, "result")
            places["check", "done_when"] = self.done.place
            places["check", "result"] = self.result.box
