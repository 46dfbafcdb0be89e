"""What a person is shown in order to decide. It is logged as it was shown."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Protocol, Self

from audit.masking import MASK

ONLY_ON_PAGES = ("nested", "origin_note", "passage")
OF_AN_ARGUMENT = ("name", "origin", "origin_label", "is_suspect", "is_unverified")

Tone = Literal["good", "bad", "warn", "wait", "plain"]


@dataclass(frozen=True)
class Passage:
    """A value as it stands in what it came from."""

    before: str
    value: str
    after: str
    field: str = ""


@dataclass(frozen=True)
class Row:
    label: str
    value: str
    is_default: bool = False
    is_sensitive: bool = False
    is_free_text: bool = False  # a model's own words, which a page sets apart from the facts
    was: str | None = None  # before an edit
    unsent: str = ""  # says so if the value, or a part of it, is not sent
    nested: "Nested | None" = None  # how a page lays out the value, which `value` holds in full

    # Only of an argument.
    name: str = ""
    origin: str = "unknown"  # or requester, backend, default, reviewer or model
    origin_label: str = ""  # that in a few words
    is_suspect: bool = False  # it is only in text that was fetched, as a planted value would be
    is_unverified: bool = False  # it is in words that were passed along as the requester's
    # Neither is logged, as a passage may hold the words of someone who is later erased.
    origin_note: str = ""
    passage: Passage | None = None


@dataclass(frozen=True)
class Line:
    """One row of a table."""

    number: int
    cells: list[Row]
    is_added: bool = False
    is_removed: bool = False


@dataclass(frozen=True)
class Nested:
    """An object's `fields`, a list's plain `items`, or the `lines` of a list of rows."""

    fields: list[Row] = field(default_factory=list)
    items: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)  # none, if the lines have too little in common

    @property
    def count(self) -> int:
        return self.lines[-1].number

    @property
    def is_wide(self) -> bool:
        return len(self.columns) > 3


@dataclass(frozen=True)
class Outcome:
    """How something ended, or where it stands."""

    label: str
    tone: Tone
    detail: str = ""
    url: str = ""
    is_imminent: bool = False  # it will change in a moment, so a page keeps looking


@dataclass(frozen=True)
class Precedent:
    """Something done earlier to the same objects."""

    summary: str
    outcome: Outcome
    time: datetime
    # Logged in place of the summary, which may hold the words of someone who is later erased.
    reference: str = ""


@dataclass(frozen=True)
class DiffLine:
    text: str
    tone: str


class Backtest(Protocol):
    """A dataclass that says what a definition would have done to past calls."""

    def for_the_log(self) -> Self: ...


@dataclass(frozen=True, kw_only=True)
class PolicyFindings:
    """What a skill's policy read, and what it made of that. All but the values are sentences."""

    values: list[Row] = field(default_factory=list)  # totals and facts, masked
    read_at: datetime | None = None
    warnings: list[str] = field(default_factory=list)  # about totals that may be too low
    rules: list[str] = field(default_factory=list)  # that the call passed
    tier: str = ""  # that set the number of approvers
    not_covered: list[str] = field(default_factory=list)  # why not, for each standing approval
    sent_back: str = ""  # why people are asked about a call that had been let go

    @property
    def has_reasons(self) -> bool:
        return bool(self.rules or self.tier or self.not_covered)


@dataclass(frozen=True, kw_only=True)
class Card:
    summary: str
    title: str
    source: str  # such as a skill and its version
    part_of: str = ""  # the title of the workflow whose step this is
    destination: str
    rows: list[Row]
    objects: list[str] = field(default_factory=list)
    can_be_undone: bool
    requester: str
    agent: str = ""
    words: str  # the requester's
    logged_words: str = ""  # if the log must get less of them
    words_are_hearsay: bool = False  # an outside agent passed them on
    note: str = ""  # the model's
    facts: list[Row] = field(default_factory=list)  # from the backend
    facts_with_tables: list[Row] = field(default_factory=list)  # the same, if a page needs them
    facts_time: datetime | None = None
    facts_problem: str = ""
    policy: PolicyFindings | None = None
    precedents: list[Precedent] = field(default_factory=list)
    obstacle: str = ""  # why approving it now would come to nothing
    diff: list[DiffLine] = field(default_factory=list)  # when a definition is what is asked
    backtest: Backtest | None = None  # of that definition

    @property
    def suspect_rows(self) -> list[Row]:
        return [it for it in self.rows if it.is_suspect]

    def as_data(self) -> dict[str, Any]:
        data = asdict(self, dict_factory=_as_data)
        del data["logged_words"], data["facts_with_tables"]
        data["rows"] = [{"name": "", "origin": "unknown", **it} for it in data["rows"]]
        for precedent in data["precedents"]:
            del precedent["reference"]
        return data

    def for_the_log(self) -> dict[str, Any]:
        precedents = [
            Precedent(it.reference, Outcome(it.outcome.label, it.outcome.tone), it.time)
            for it in self.precedents
        ]
        words, backtest = self.logged_words or self.words, self.backtest
        backtest = backtest and backtest.for_the_log()
        return replace(self, words=words, precedents=precedents, backtest=backtest).as_data()


def _as_data(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = {key: it.isoformat() if isinstance(it, datetime) else it for key, it in pairs}
    for key in (*ONLY_ON_PAGES, *(() if data.get("name") else OF_AN_ARGUMENT)):
        if "is_default" in data:  # so it is a row
            del data[key]
    if data.get("is_sensitive"):
        data |= {"value": MASK, "was": data["was"] and MASK}
    return data
