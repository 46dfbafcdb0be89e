"""Looking a value up in one of the catalog's lists.

Whoever types 1001 into a list does not know whether a skill takes it as text or as a number, so
an entry is read as the type of the value that is looked up.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from countersign import jsontext
from countersign.messages import gettext as _
from skills.expressions import numbers
from skills.expressions.syntax import ExpressionError

# What YAML reads as a boolean.
BOOLEANS = {
    spell(word): word == "true"
    for word in ("true", "false")
    for spell in (str.lower, str.title, str.upper)
}


class ListValues(list[Any]):
    """A catalog list's values. Lookups are cached, so it must not change after the first."""

    def has(self, value: Any) -> bool:
        if isinstance(value, bool):
            return value in self._booleans
        if isinstance(value, str):
            return value in self._texts or self._has_spelt(value)
        return type(value) in numbers.TYPES and value in self._numbers

    def _has_spelt(self, text: str) -> bool:
        """Whether a number or a boolean in the list was typed as this text."""
        if text in BOOLEANS:
            return any(it is BOOLEANS[text] for it in self)
        if (number := numbers.number_in(text)) is None:
            return False
        if not (spellings := self._spellings.get(number)):
            return False
        # 12e3 is stored as 1.2e+4.
        if text in spellings or ("e" in text.lower() and f"{number:e}" in spellings):
            return True
        if all(it.lstrip("-").isdigit() for it in spellings):
            return False
        # 1.5 may have been typed as 1.50. Either answer could let the wrong call through.
        message = _("a list has this number with other digits, so put that entry in quotes")
        raise ExpressionError(message)

    @cached_property
    def _texts(self) -> set[str]:
        return {it for it in self if isinstance(it, str)}

    @cached_property
    def _spellings(self) -> dict[Decimal, set[str]]:
        found: dict[Decimal, set[str]] = {}
        for number in filter(jsontext.is_number, self):
            text = str(number) if isinstance(number, int) else jsontext.dumps(number)
            found.setdefault(Decimal(text), set()).add(text)
        return found

    @cached_property
    def _numbers(self) -> set[Decimal | None]:
        return {*self._spellings, *map(numbers.number_in, self._texts)}

    @cached_property
    def _booleans(self) -> set[bool | None]:
        return {it if isinstance(it, bool) else BOOLEANS.get(it) for it in self}


@dataclass(frozen=True, slots=True)
class Entry:
    """A value taken out of a catalog list, which still compares as loosely as it did in there."""

    value: Any

    def matches(self, other: Any) -> bool:
        if type(other) is type(self.value):
            return bool(other == self.value)
        return ListValues([self.value]).has(other)
