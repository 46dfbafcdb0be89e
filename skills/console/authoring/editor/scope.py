"""What a policy's boxes can name, and how those names follow a rename.

A select's value must outlast a rename that is typed while the page is open. So it names a
parameter, a fact or a total as it was called when the edit began, or by its row if that is new.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from skills import expressions
from skills.catalog.conditions.fields import Field, Kind, Variables
from skills.catalog.conditions.sentences import Sentences
from skills.console.authoring.editor.contract import Chip
from skills.console.authoring.editor.notation import MONEY, Brackets

Keys = tuple[str | int, ...]
SIGN = re.compile(r"\s*([-+*/])\s*")
FACT_OR_TOTAL = re.compile(r"(facts|totals)(\.\w+)+")
AS_TYPED = str.maketrans("−×÷", "-*/")


def code_of(path: Keys) -> str:
    return str(path[0]) + "".join(map(expressions.selector, path[1:]))


@dataclass(frozen=True)
class Renames:
    """{("facts", "order"): "sale"}. A new row's former name is # and its key."""

    now: Mapping[tuple[str, str], str] = field(default_factory=dict)

    @cached_property
    def _former(self) -> dict[Keys, str]:
        return {(root, now): was for (root, was), now in self.now.items()}

    def former(self, path: Keys) -> Keys:
        return (path[0], self._former[path[:2]], *path[2:]) if path[:2] in self._former else path

    def in_code(self, code: str) -> str:
        return expressions.renamed(code, self.now)

    def in_text(self, template: str) -> str:
        return expressions.rewritten(template, lambda it: f"${{{self.in_code(it[2:-1])}}}")

    @cached_property
    def as_typed(self) -> "Renames":
        """For what was typed in this edit, where a name that is in use means its present owner."""
        return Renames({was: now for was, now in self.now.items() if was not in self._former})


@dataclass(frozen=True)
class Offer:
    path: Keys
    field: Field
    group: str


@dataclass(frozen=True)
class Scope:
    words: Sentences
    renames: Renames = field(default_factory=Renames)
    facts: tuple[str, ...] = ()  # those that are read by then
    decides: bool = False  # a condition, which unlike a fact or a total reads totals and now
    variables: Variables = field(default_factory=dict)

    def with_item(self, variable: str, item: Field) -> "Scope":
        return replace(self, variables={**self.variables, variable: item})

    @cached_property
    def offers(self) -> dict[str, Offer]:
        """By the value of their option."""
        return {code_of(self.renames.former(it.path)): it for it in self._offers()}

    def _offers(self) -> Iterator[Offer]:
        fields = self.words.fields
        for variable, item in reversed(list(self.variables.items())):
            for it in (item, *item.within()):
                yield Offer((variable, *_keys(it)[len(_keys(item)) :]), it, item.label)
        groups = {
            _("Parameters"): [*fields.arguments.within()],
            _("Facts"): [
                it
                for name in self.facts
                for it in (fields.facts[name], *fields.facts[name].within())
            ],
            pgettext("of a policy", "Totals"): [*self.words.totals.values()]
            if self.decides
            else [],
            _("Who and when"): [
                it for path, it in fields.circumstances.items() if self.decides or path != ("now",)
            ],
        }
        yield from (Offer(_keys(it), it, group) for group, some in groups.items() for it in some)

    def chips(self) -> list[Chip]:
        """The facts' fields and the totals, to insert into text."""
        chips = []
        for offer in self.offers.values():
            kind, label = offer.field.kind, offer.field.label
            if offer.path[0] not in ("facts", "totals") or kind in (Kind.OBJECT, Kind.LIST):
                continue
            chips.append(self.chip(label, code := code_of(offer.path)))
            if kind == Kind.NUMBER:
                chips.append(self.chip(_("%s as money") % label, f"money({code})"))
        return chips

    def chip(self, label: str, code: str) -> Chip:
        names = {name: name for name in self.words.skill.inputs}
        return Chip(label, PolicyBrackets(names).show(f"${{{code}}}"))


def _keys(field: Field) -> Keys:
    return tuple("" if it is None else it for it in field.path)


@dataclass(frozen=True)
class PolicyBrackets(Brackets):
    """Also [totals.today], and arithmetic such as [facts.order.paid - facts.order.refunded]."""

    renames: Renames = field(default_factory=Renames)

    def read(self, typed: str) -> str:
        return super().read(self.renames.in_text(typed))

    def _code(self, word: str) -> str | None:
        if (bare := word.removesuffix(MONEY)) in self.names:
            return super()._code(word)
        pieces = SIGN.split(bare.translate(AS_TYPED))
        terms = [self._term(it) for it in pieces[::2]]
        if not all(terms) or (terms == pieces[::2] and not any(map(FACT_OR_TOTAL.match, terms))):
            return None
        pieces[::2] = terms
        return " ".join(pieces) if bare == word else f"money({' '.join(pieces)})"

    def _term(self, word: str) -> str:
        if FACT_OR_TOTAL.fullmatch(word):
            return self.renames.in_code(code_of(tuple(word.split("."))))
        return word if re.fullmatch(r"[0-9]+(\.[0-9]+)?", word) else super()._code(word) or ""

    def _word(self, code: str) -> str | None:
        bare, suffix = code, ""
        if code.startswith("money(") and code.endswith(")"):
            bare, suffix = code[len("money(") : -1], MONEY
        pieces = SIGN.split(bare)
        paths = (expressions.path_of(expressions.tree_of(it)) or (it,) for it in pieces[::2])
        pieces[::2] = [".".join(map(str, it)).removeprefix("args.") for it in paths]
        return word if self._code(word := " ".join(pieces) + suffix) == code else None
