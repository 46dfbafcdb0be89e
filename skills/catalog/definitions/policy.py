"""The parts of a skill's policy: its facts, totals, rules and standing approvals."""

import re
from datetime import date
from decimal import Decimal
from enum import StrEnum, auto
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from countersign.messages import gettext as _
from skills.catalog.definitions.parts import NUMBER, Duration, Filled, Line, Part
from skills.catalog.definitions.workflow import Condition, Identifier, PinnedName

MOST_FACTS, MOST_TOTALS, MOST_STANDING = 10, 10, 10
MOST_ITEMS = 20  # that one fact's `each` may go through


class Origin(StrEnum):
    """Where a value came from, as a condition reads it in `origins`."""

    REQUESTER = auto()
    REVIEWER = auto()
    BACKEND = auto()  # a field of a reply
    DEFAULT = auto()  # or anything else that a definition holds
    UNVERIFIED = auto()  # words that somebody else passed along as the requester's
    DOCUMENT = auto()  # only the free text of a reply or a file
    MODEL = auto()
    UNKNOWN = auto()


def _name(text: str) -> str:
    # People read it on cards and pages, and no model is given it as a tool's name.
    if not re.fullmatch(r"[\w-]{1,64}", text):
        raise ValueError(_("Use 1 to 64 letters of any language, digits, _ and -."))
    return text


def _day(text: str) -> str:
    try:
        if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text) and date.fromisoformat(text):
            return text
    except ValueError:
        pass
    raise ValueError(_("Write a date, such as 2027-03-31."))


class Fact(Part):
    """A read that the gate makes itself. With `each`, it is made once for every item of a list."""

    skill: PinnedName
    arguments: dict[str, Any] = Field(default={}, alias="with")
    each: Condition = ""


class Total(Part):
    """With no `sum` it counts calls, and with no `by` it takes all of the skill's together."""

    sum: Condition = ""
    by: Condition = ""
    per: Duration


class Rule(Part):
    require: Filled
    message: Filled


class SumCap(Part):
    of: Filled
    at_most: Annotated[Decimal, Field(gt=0), NUMBER]


class StandingTerms(Part):
    """Which calls a standing approval covers, how many, and until when."""

    name: Annotated[Line, AfterValidator(_name)]
    when: Filled
    calls: Annotated[int, Field(ge=1, le=1_000_000), NUMBER]
    sum: SumCap | None = None
    per: Duration
    until: Annotated[Line, AfterValidator(_day)]
    spot_check: Annotated[Decimal, Field(ge=0, le=1), NUMBER] = Decimal(0)

    @property
    def last_day(self) -> date:
        """It applies until this day ends in the instance's time zone."""
        return date.fromisoformat(self.until)


Facts = Annotated[dict[Identifier, Fact], Field(max_length=MOST_FACTS)]
Totals = Annotated[dict[Identifier, Total], Field(max_length=MOST_TOTALS)]
