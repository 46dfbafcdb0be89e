"""What a policy's boxes can name, and how those names follow a rename.

A select's value must outlast a rename that is typed while the page is open. So it names a
parameter, a fact or a total as it was called when the edit began, or by its row if that is new.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from skills import expressions
from skills.catalog.conditions.fields import Field, FieldPath, Kind, Variables
from skills.catalog.conditions.sentences import Sentences
from skills.console.authoring.editor.brackets import Brackets, Chip, Wording
from skills.console.authoring.editor.labels import Labelled
from skills.console.authoring.editor.names import Renames, code_of

Keys = tuple[str | int, ...]
SIGN = re.compile(r"(\s*[-+*/−×÷]\s*)")
FACT_OR_TOTAL = re.compile(r"(facts|totals)(\.\w+)+")
NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
AS_TYPED = str.maketrans("−×÷", "-*/")
MOST_PIECES = 60  # of a bracket's arithmetic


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
        return {code_of(self._former_path(it)): it for it in self._offers()}

    def _former_path(self, offer: Offer) -> FieldPath:
        root, *keys = offer.path
        if root not in self.variables:
            return self.renames.former(offer.path)
        return (root, *self.renames.former(offer.field.path)[len(offer.field.path) - len(keys) :])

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
            _("Where values came from"): [*fields.origins.within()] if self.decides else [],
            _("Who and when"): [
                it for path, it in fields.circumstances.items() if self.decides or path != ("now",)
            ],
        }
        yield from (Offer(_keys(it), it, group) for group, some in groups.items() for it in some)

    @cached_property
    def _figures(self) -> dict[str, Offer]:
        """The facts' fields and the totals, which text can hold."""
        return {
            id: it
            for id, it in self.offers.items()
            if it.path[0] in ("facts", "totals") and it.field.kind not in (Kind.OBJECT, Kind.LIST)
        }

    def labelled(self) -> list[Labelled]:
        return [
            Labelled(id, code_of(it.path), str(it.field.label), ".".join(map(str, it.path)))
            for id, it in self._figures.items()
        ]

    def chips(self, wording: Wording) -> list[Chip]:
        chips = []
        for offer in self._figures.values():
            chips.append(wording.chip(code := code_of(offer.path), offer.field.label))
            chips += [wording.chip(f"money({code})")] if offer.field.kind == Kind.NUMBER else []
        return chips


def _keys(field: Field) -> Keys:
    return tuple("" if it is None else it for it in field.path)


@dataclass(frozen=True)
class PolicyBrackets(Brackets):
    """Also facts, totals, and arithmetic such as [Order's Paid - Order's Refunded]."""

    renames: Renames = field(default_factory=Renames)

    def read(self, typed: str) -> str:
        return super().read(self.renames.in_text(typed))

    def _value(self, word: str) -> str | None:
        if code := self._term(word):
            return code
        pieces, code = SIGN.split(word), ""
        if len(pieces) > MOST_PIECES or all(map(NUMBER.fullmatch, pieces[::2])):
            return None
        while pieces:
            # A label may itself hold a sign, so the longest term is taken.
            texts = ((end, "".join(pieces[:end])) for end in range(len(pieces), 0, -2))
            terms = ((end, it if NUMBER.fullmatch(it) else self._term(it)) for end, it in texts)
            end, term = next((it for it in terms if it[1]), (0, None))
            if not term:
                return None
            sign = "".join(pieces[end : end + 1]).strip().translate(AS_TYPED)
            code, pieces = code + term + (sign and f" {sign} "), pieces[end + 1 :]
        return code

    def _term(self, word: str) -> str | None:
        if FACT_OR_TOTAL.fullmatch(word) and word not in self.labels.codes:
            return self.renames.in_code(code_of(tuple(word.split("."))))
        return super()._value(word)

    def _spelt(self, code: str) -> str:
        def term(code: str) -> str:
            path = expressions.path_of(expressions.tree_of(code)) or (code,)
            return self.labels.words.get(code) or ".".join(map(str, path)).removeprefix("args.")

        pieces = [code] if code in self.labels.words else SIGN.split(code)
        pieces[::2] = map(term, pieces[::2])
        return "".join(pieces)
