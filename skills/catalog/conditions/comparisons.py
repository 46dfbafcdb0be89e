"""The comparisons that a condition is built from: the CEL of each, and how it is said."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from functools import cached_property

from django_stubs_ext import StrOrPromise

from countersign.messages import gettext_lazy as _
from skills import expressions
from skills.catalog.conditions.fields import Kind
from skills.expressions import Node, times

HOLE = Node("name", "hole")
NOW = Node("name", "now")


class Takes(Enum):
    """What the subject is compared with."""

    NOTHING = auto()
    SAME = auto()  # a value or a field of the comparison's kind
    ITEM = auto()  # a value or a field like the subject's items
    VALUES = auto()
    NAMED_LIST = auto()
    LIST_FIELD = auto()
    SPAN = auto()
    DAYS = auto()


@dataclass(frozen=True)
class Comparison:
    name: str
    suits: tuple[Kind, ...]  # the first is what an undeclared field is taken for
    takes: Takes
    words: StrOrPromise
    patterns: tuple[str, ...]  # the first is written, and all are recognised

    @property
    def label(self) -> str:
        return (self.words % {"a": "", "b": "…"}).strip()

    @cached_property
    def shapes(self) -> list[Node]:
        return [expressions.parse(it.format(a="hole.a", b="hole.b")) for it in self.patterns]

    def written(self, subject: str, other: str = "") -> str:
        pattern = self.patterns[0]
        for hole, code in (("{a}", subject), ("{b}", other)):
            pattern = pattern.replace(f"timestamp({hole})", hole) if code == "now" else pattern
        return pattern.format(a=subject, b=other)


def _row(
    name: str, suits: tuple[Kind, ...], takes: Takes, words: StrOrPromise, *patterns: str
) -> tuple[str, Comparison]:
    return name, Comparison(name, suits, takes, words, patterns)


NUMBER, TEXT, DATE, LIST = (Kind.NUMBER,), (Kind.TEXT,), (Kind.DATE,), (Kind.LIST,)
TIME = (Kind.TIME, Kind.TEXT)  # a schema often calls a time just text
SINGLE = (Kind.UNKNOWN, Kind.TEXT, Kind.NUMBER, Kind.DATE, Kind.ORIGIN)
ORIGIN = (Kind.ORIGIN,)
PEOPLE, TRUSTED = '["requester", "reviewer"]', '["requester", "reviewer", "backend", "default"]'
YES_OR_NO, ANY = (Kind.BOOLEAN,), tuple(Kind)
DAY, TODAY = 'timestamp({a} + "T00:00:00Z")', 'timestamp(today + "T00:00:00Z")'
AGE, WAIT = "now - timestamp({a})", "timestamp({a}) - now"

# fmt: off
COMPARISONS = dict([
    _row("at_most", NUMBER, Takes.SAME, _("%(a)s is at most %(b)s"), "{a} <= {b}"),
    _row("under", NUMBER, Takes.SAME, _("%(a)s is less than %(b)s"), "{a} < {b}"),
    _row("at_least", NUMBER, Takes.SAME, _("%(a)s is at least %(b)s"), "{a} >= {b}"),
    _row("over", NUMBER, Takes.SAME, _("%(a)s is more than %(b)s"), "{a} > {b}"),
    _row("said", ORIGIN, Takes.NOTHING, _("%(a)s is the requester or a reviewer"),
         "{a} in " + PEOPLE),
    _row("trusted", ORIGIN, Takes.NOTHING, _("%(a)s is a person, a backend's record or a default"),
         "{a} in " + TRUSTED),
    _row("untrusted", ORIGIN, Takes.NOTHING,
         _("%(a)s is not a person, a backend's record or a default"), "!({a} in " + TRUSTED + ")"),
    _row("fetched", ORIGIN, Takes.NOTHING, _("%(a)s is only a fetched text"), '{a} == "document"'),
    _row("not_fetched", ORIGIN, Takes.NOTHING, _("%(a)s is not only a fetched text"),
         '{a} != "document"'),
    _row("is", SINGLE, Takes.SAME, _("%(a)s is %(b)s"), "{a} == {b}"),
    _row("is_not", SINGLE, Takes.SAME, _("%(a)s is not %(b)s"), "{a} != {b}"),
    _row("yes", YES_OR_NO, Takes.NOTHING, _("%(a)s is yes"), "{a} == true", "{a}"),
    _row("no", YES_OR_NO, Takes.NOTHING, _("%(a)s is no"), "{a} == false", "!{a}"),
    _row("one_of", SINGLE, Takes.VALUES, _("%(a)s is one of %(b)s"), "{a} in {b}"),
    _row("none_of", SINGLE, Takes.VALUES, _("%(a)s is none of %(b)s"), "!({a} in {b})"),
    _row("on_list", SINGLE, Takes.NAMED_LIST, _("%(a)s is on the list %(b)s"), "{a} in {b}"),
    _row("off_list", SINGLE, Takes.NAMED_LIST, _("%(a)s is not on the list %(b)s"),
         "!({a} in {b})"),
    _row("among", SINGLE, Takes.LIST_FIELD, _("%(a)s is among %(b)s"), "{a} in {b}"),
    _row("not_among", SINGLE, Takes.LIST_FIELD, _("%(a)s is not among %(b)s"), "!({a} in {b})"),
    _row("includes", LIST, Takes.ITEM, _("%(a)s includes %(b)s"), "{b} in {a}"),
    _row("lacks", LIST, Takes.ITEM, _("%(a)s does not include %(b)s"), "!({b} in {a})"),
    _row("starts", TEXT, Takes.SAME, _("%(a)s starts with %(b)s"), "{a}.startsWith({b})"),
    _row("ends", TEXT, Takes.SAME, _("%(a)s ends with %(b)s"), "{a}.endsWith({b})"),
    _row("contains", TEXT, Takes.SAME, _("%(a)s contains %(b)s"), "{a}.contains({b})"),
    _row("omits", TEXT, Takes.SAME, _("%(a)s does not contain %(b)s"), "!{a}.contains({b})"),
    _row("empty", TEXT, Takes.NOTHING, _("%(a)s is empty"), '{a} == ""'),
    _row("filled", TEXT, Takes.NOTHING, _("%(a)s is not empty"), '{a} != ""'),
    _row("by", DATE, Takes.SAME, _("%(a)s is on or before %(b)s"), "{a} <= {b}"),
    _row("before", DATE, Takes.SAME, _("%(a)s is before %(b)s"), "{a} < {b}"),
    _row("from", DATE, Takes.SAME, _("%(a)s is on or after %(b)s"), "{a} >= {b}"),
    _row("after", DATE, Takes.SAME, _("%(a)s is after %(b)s"), "{a} > {b}"),
    _row("last_days", DATE, Takes.DAYS, _("%(a)s is a day within the last %(b)s"),
         "{a} <= today && " + DAY + " >= " + TODAY + " - duration({b})"),
    _row("days_ago", DATE, Takes.DAYS, _("%(a)s is a day more than %(b)s ago"),
         DAY + " < " + TODAY + " - duration({b})"),
    _row("next_days", DATE, Takes.DAYS, _("%(a)s is a day within the next %(b)s"),
         "{a} >= today && " + DAY + " <= " + TODAY + " + duration({b})"),
    _row("days_ahead", DATE, Takes.DAYS, _("%(a)s is a day more than %(b)s ahead"),
         DAY + " > " + TODAY + " + duration({b})"),
    _row("last", TIME, Takes.SPAN, _("%(a)s is within the last %(b)s"),
         "timestamp({a}) <= now && " + AGE + " <= duration({b})"),
    _row("recent", TIME, Takes.SPAN, _("%(a)s is no more than %(b)s ago"),
         AGE + " <= duration({b})", "timestamp({a}) >= now - duration({b})",
         "now <= timestamp({a}) + duration({b})"),
    _row("ago", TIME, Takes.SPAN, _("%(a)s is more than %(b)s ago"),
         AGE + " > duration({b})", "timestamp({a}) < now - duration({b})"),
    _row("next", TIME, Takes.SPAN, _("%(a)s is within the next %(b)s"),
         "timestamp({a}) >= now && " + WAIT + " <= duration({b})"),
    _row("ahead", TIME, Takes.SPAN, _("%(a)s is more than %(b)s ahead"),
         WAIT + " > duration({b})", "timestamp({a}) > now + duration({b})"),
    _row("earlier", TIME, Takes.SAME, _("%(a)s is earlier than %(b)s"),
         "timestamp({a}) < timestamp({b})"),
    _row("later", TIME, Takes.SAME, _("%(a)s is later than %(b)s"),
         "timestamp({a}) > timestamp({b})"),
    _row("no_earlier", TIME[:1], Takes.SAME, _("%(a)s is no earlier than %(b)s"),
         "timestamp({a}) >= timestamp({b})"),
    _row("no_later", TIME[:1], Takes.SAME, _("%(a)s is no later than %(b)s"),
         "timestamp({a}) <= timestamp({b})"),
    _row("given", ANY, Takes.NOTHING, _("%(a)s is given"), "has({a}) && {a} != null"),
    _row("not_given", ANY, Takes.NOTHING, _("%(a)s is not given"), "!has({a}) || {a} == null"),
    # These take null for a value, which few people mean, so they are read but not offered.
    _row("present", (), Takes.NOTHING, _("%(a)s is present"), "has({a})"),
    _row("absent", (), Takes.NOTHING, _("%(a)s is absent"), "!has({a})"),
])
# fmt: on


def suited_to(kind: Kind) -> list[Comparison]:
    every = COMPARISONS.values()
    if kind == Kind.UNKNOWN:
        return [it for it in every if it.suits not in ((), ORIGIN)]
    return [it for it in every if kind in it.suits]


def readings(tree: Node) -> Iterator[tuple[Comparison, Node, Node | None]]:
    """Each comparison that the tree spells, with its subject and what that is compared with."""
    for comparison in COMPARISONS.values():
        for shape in comparison.shapes:
            holes: dict[str, Node] = {}
            if _fills(shape, tree, holes) and _is_taken(comparison, holes["a"], holes.get("b")):
                yield comparison, holes["a"], holes.get("b")


def _fills(shape: Node, tree: Node, holes: dict[str, Node]) -> bool:
    if shape.parts == (HOLE,):
        return holes.setdefault(shape.value, tree) == tree
    if tree == NOW and (shape.kind, shape.value) == ("call", "timestamp"):
        return _fills(shape.parts[0], tree, holes)
    if (shape.kind, shape.value, len(shape.parts)) != (tree.kind, tree.value, len(tree.parts)):
        return False
    return all(_fills(*pair, holes) for pair in zip(shape.parts, tree.parts, strict=True))


def _is_taken(comparison: Comparison, subject: Node, other: Node | None) -> bool:
    if not other:
        return bool(expressions.path_of(subject))
    is_named = len(path := expressions.path_of(other)) == 2 and path[0] == "lists"
    match comparison.takes:
        case Takes.VALUES:
            return other.kind == "[]" and bool(other.parts)
        case Takes.NAMED_LIST:
            return is_named
        case Takes.LIST_FIELD:
            return not is_named and other.kind != "[]" and expressions.constant_of(subject) is None
        case Takes.ITEM:
            return expressions.constant_of(other) is not None
        case Takes.SPAN:
            return bool(span_in(other))
        case Takes.DAYS:
            return bool((span := span_in(other)) and not span.seconds)
    return True


def span_in(text: Node) -> timedelta | None:
    """The length of time that a duration's text spells, if it is some whole seconds."""
    try:
        seconds, rest = divmod(times.duration(text.value).nanoseconds, times.SECOND)
    except (expressions.ExpressionError, TypeError, ValueError, ArithmeticError):
        return None
    return (
        timedelta(seconds=seconds) if text.kind == "string" and seconds > 0 and not rest else None
    )
