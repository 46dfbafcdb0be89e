"""What a text must look like, as named choices that stand for a `format` or a `pattern`."""

import re
from dataclasses import dataclass

from django.forms import ValidationError
from django.utils.translation import gettext_lazy as _

from skills.catalog.definitions.contracts import Schema
from skills.console.authoring.editor import typed_values

PREFIXED, OWN = "prefixed", "own"
SHAPES = {
    "": _("Anything"),
    PREFIXED: _("A prefix and digits, such as A-1001"),
    "digits": _("Digits only"),
    "code": _("Letters, digits, - and _"),
    "phone": _("A phone number"),
    "mobile": _("A mainland China mobile number"),
    "email": _("An email address"),
    "uri": _("A web address"),
    "date-time": _("A date and time"),
    "month": _("A month, such as 2027-03"),
    "uuid": _("A UUID"),
    OWN: _("A regular expression"),
}
PATTERNS = {
    "code": "^[A-Za-z0-9_-]+$",
    "phone": r"^\+?\(?[0-9](?:[ ()-]{0,2}[0-9]){5,14}$",
    "mobile": "^1[3-9][0-9]{9}$",
    "month": "^[0-9]{4}-(?:0[1-9]|1[0-2])$",
}
SPECIAL = r"[\\^$.*+?()[\]{}|]"
PREFIX_AND_DIGITS = re.compile(
    rf"\^((?:\\{SPECIAL}|(?!{SPECIAL})\S)*)(?:\[0-9\]|\\d)(?:\+|\{{([0-9]+)(?:,([0-9]+))?\}})\$"
)
RANGE = re.compile(r"\s*(?:[-\u2013~\uff5e到至]|to)\s*")
MOST_DIGITS = 100


@dataclass(frozen=True)
class TextShape:
    """What is in each of a row's boxes."""

    shape: str = ""  # one of SHAPES, or else a format
    start: str = ""  # the prefix
    digits: str = ""  # how many: 4, 4-8, or empty for any number
    pattern: str = ""

    @classmethod
    def of(cls, schema: Schema) -> "TextShape":
        if (pattern := schema.get("pattern")) is None:
            return cls(schema.get("format", ""))
        if found := PREFIX_AND_DIGITS.fullmatch(pattern):
            prefix = re.sub(r"\\(.)", r"\1", found[1])
            digits = "-".join(filter(None, found.group(2, 3)))
            return cls(PREFIXED if prefix else "digits", prefix, digits)
        named = next((name for name, it in PATTERNS.items() if it == pattern), None)
        return cls(named) if named else cls(OWN, pattern=pattern)

    def keywords(self) -> Schema:
        """Raises ValidationError, with the box to blame."""
        if self.shape == OWN:
            return {"pattern": self._filled("pattern")}
        if self.shape in (PREFIXED, "digits"):
            prefix = self._filled("start") if self.shape == PREFIXED else ""
            return {"pattern": "^" + re.sub(SPECIAL, r"\\\g<0>", prefix) + self._digits() + "$"}
        if self.shape in PATTERNS:
            return {"pattern": PATTERNS[self.shape]}
        return {"format": self.shape} if self.shape else {}

    def _filled(self, box: str) -> str:
        if not (text := getattr(self, box)):
            raise ValidationError({box: _("This is required.")})
        return str(text)

    def _digits(self) -> str:
        if not self.digits:
            return "[0-9]+"
        mistake = ValidationError({"digits": _("Write how many, such as 4, or 4-8.")})
        try:
            counts = [typed_values.count(it) for it in RANGE.split(self.digits, maxsplit=1)]
        except ValidationError:
            raise mistake from None
        if not 1 <= counts[0] <= counts[-1] <= MOST_DIGITS:
            raise mistake
        return f"[0-9]{{{','.join(map(str, counts))}}}"
