"""The sections that hold a skill's policy, and keeping them in step with each other's names."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from skills.catalog.admin.forms import put
from skills.catalog.conditions.sentences import Sentences
from skills.catalog.definitions.policy import (
    Fact,
    Rule,
    StandingTerms,
    SumCap,
    Total,
)
from skills.catalog.definitions.skill import ApprovalTerms, SkillDefinition, Tier
from skills.catalog.releases.renames import with_origins
from skills.catalog.snapshot import current_snapshot
from skills.catalog.workflows.members import Members
from skills.console.authoring.editor.brackets import Chip, Wording
from skills.console.authoring.editor.comparison_boxes import Setting
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.facts import FactRow, TotalRow, headings, reads_in
from skills.console.authoring.editor.names import Renames
from skills.console.authoring.editor.parts import Data, Part, Places, Rows, look_up, named
from skills.console.authoring.editor.rules import RuleRow, StandingRow, TierRow
from skills.console.authoring.editor.scope import PolicyBrackets, Scope
from skills.expressions import ReadPath


class PolicyRows:
    def __init__(self, posted: QueryDict | None, base: Data, contract: ContractRows) -> None:
        snapshot = current_snapshot()
        self._members = Members(snapshot=snapshot)
        facts, totals = (headings(posted, table, base) for table in ("facts", "totals"))
        names: dict[ReadPath, str] = {
            (root, f"#{row.key}" if row.was is None else row.was): row.now
            for root, rows in (("facts", facts), ("totals", totals))
            for row in rows.values()
        }
        renames = Renames(with_origins({**contract.renames.now, **names}))
        now: Data = {"parameters": _parameters_of(contract, base)}
        now["facts"] = {
            it.now: {"skill": it.typed("skill"), "each": it.typed("each0")}
            for it in facts.values()
            if it.typed("skill")
        }

        former = self._scope(base, Renames())
        scopes: Data = {"scope": self._scope(now, renames), "former": former}
        stored, reads = base.get("facts", {}), reads_in(snapshot)
        make = partial(FactRow, stored=stored, headings=facts, reads=reads, **scopes)
        self.facts = Rows(posted, "facts", len(stored), make)
        stored = base.get("totals", {})
        self.totals = Rows(
            posted,
            "totals",
            len(stored),
            partial(TotalRow, stored=stored, headings=totals, **scopes),
        )

        now["totals"] = {row.now: row.entry() for row in self.totals}
        scope, former = (replace(it, decides=True) for it in (self._scope(now, renames), former))
        wording = _wording(contract, scope, former)
        self.setting = setting = Setting(scope, former, named(snapshot.lists), wording)

        def rows_of(row_class: Any, *at: str) -> Rows[Any]:
            stored = look_up(base, at) or []
            return Rows(
                posted, at[-1], len(stored), partial(row_class, stored=stored, setting=setting)
            )

        self.rules: Rows[RuleRow] = rows_of(RuleRow, "rules")
        self.tiers: Rows[TierRow] = rows_of(TierRow, "approval", "tiers")
        self.standing: Rows[StandingRow] = rows_of(StandingRow, "approval", "standing")

    def _scope(self, data: Data, renames: Renames) -> Scope:
        skill = SkillDefinition.model_construct(
            parameters=data.get("parameters") or {}, **sketch_of(data)
        )
        return Scope(Sentences(skill, self._members), renames, tuple(skill.facts))

    @property
    def parts(self) -> Iterator[Part]:
        tables: list[Rows[Any]] = [self.facts, self.totals, self.rules, self.tiers, self.standing]
        return (part for rows in tables for row in rows for part in row.parts())

    @cached_property
    def chips(self) -> list[Chip]:
        return self.setting.scope.chips(self.setting.wording)

    def write(self, data: Data, places: Places) -> None:
        for rows in (self.facts, self.totals):
            data[rows.table] = entries = dict[str, Data]()
            for row in rows:
                if row.now in entries:
                    row.add_error("name", _("Another row has this name."))
                entries[row.now] = row.entry()
                places |= {(rows.table,): row["name"]} | row.places((rows.table, row.now))
        tables: dict[tuple[str, ...], Rows[Any]] = {
            ("rules",): self.rules,
            ("approval", "tiers"): self.tiers,
            ("approval", "standing"): self.standing,
        }
        for at, conditional in tables.items():
            put(data, at, [row.entry() for row in conditional])
            for index, row in enumerate(conditional):
                places |= row.places((*at, index))
        if standing := list(self.standing):
            places["approval", "standing"] = standing[-1]["name"]
        if summary := data["approval"].get("summary"):  # whose parameters are renamed already
            renames = self.setting.scope.renames.now
            others = Renames(
                {was: now for was, now in renames.items() if was[0] in ("facts", "totals")}
            )
            data["approval"]["summary"] = others.in_text(summary)


def _wording(contract: ContractRows, scope: Scope, former: Scope) -> Wording:
    """Brackets for parameters, facts and totals, by their labels or their old or new names."""
    before, now = named(contract.before), named(row.now for row in contract.parameters)
    words = contract.vocabulary.glossary(former.labelled(), scope.labelled(), contract.words)
    return Wording(
        PolicyBrackets(before),
        PolicyBrackets(before | contract.kept | now, renames=scope.renames.as_typed),
        contract.words | words,
    )


def _parameters_of(contract: ContractRows, base: Data) -> Data:
    return (base.get("parameters") or {}) | {
        "properties": {row.now: row.schema for row in contract.parameters},
        "required": [row.now for row in contract.parameters if row["required"].value()],
    }


def sketch_of(data: Data) -> Data:
    """The policy's fields of a SkillDefinition, from a draft that may be far from valid."""
    terms = data.get("approval") or {}
    standing = (
        it | {"sum": it.get("sum") and SumCap.model_construct(**it["sum"])}
        for it in terms.get("standing", [])
    )
    totals = {name: it | {"per": it["per"] or "24h"} for name, it in data.get("totals", {}).items()}
    return {
        "facts": {name: Fact.model_construct(**it) for name, it in data.get("facts", {}).items()},
        "totals": {name: Total.model_construct(**it) for name, it in totals.items()},
        "rules": tuple(Rule.model_construct(**it) for it in data.get("rules", [])),
        "approval": ApprovalTerms.model_construct(
            summary=terms.get("summary") or "",
            tiers=tuple(Tier.model_construct(**it) for it in terms.get("tiers", [])),
            standing=tuple(StandingTerms.model_construct(**it) for it in standing),
        ),
    }
