"""Which reads a call's facts take, and the values that their replies make."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any

from audit.masking import Mask
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.policy import MOST_ITEMS, Fact

UNAVAILABLE = "fact_unavailable"


@dataclass(frozen=True)
class Request:
    """One read. Facts that come to the same request share its reply."""

    fact: Fact
    names: expressions.Names  # that its arguments were filled in from
    arguments: dict[str, Any]

    @cached_property
    def key(self) -> str:
        request = jsontext.canonical([self.fact.skill, self.arguments])
        return sha256(request.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Reply:
    call_id: str
    data: Any
    mask: Mask  # what is sensitive in it
    subject: str = ""  # the same for every read of one skill with the same arguments
    problem: str = ""  # why it is no fact


class Unread(Exception):
    """A fact needs a reply that has not been read."""


ReplyTo = Callable[[Request], Reply]


def among(replies: Mapping[str, Reply]) -> ReplyTo:
    """Answers from replies that were read before, by the keys of their requests."""

    def reply_to(request: Request) -> Reply:
        if request.key not in replies:
            raise Unread
        return replies[request.key]

    return reply_to


@dataclass
class Facts:
    values: dict[str, Any] = field(default_factory=dict)  # by name
    replies: dict[str, Reply] = field(default_factory=dict)  # those that they came from
    problem: Refused | None = None  # if so, the facts from that one on are missing

    @property
    def mask(self) -> Mask:
        mask = Mask()
        for reply in self.replies.values():
            mask |= reply.mask
        return mask


def gather(wanted: Mapping[str, Fact], names: expressions.Names, reply_to: ReplyTo) -> Facts:
    """Work the facts out in order, as far as the first that is unavailable."""
    facts = Facts()
    names = {**names, "facts": facts.values}
    for name, fact in wanted.items():
        try:
            found = [_data(it, reply_to, facts) for it in _requests(fact, names)]
        except expressions.ExpressionError as error:
            why = _("Its arguments could not be worked out, because %s.") % error
        except Refused as refusal:
            why = refusal.message
        else:
            facts.values[name] = found if fact.each else found[0]
            continue
        message = _("The fact %(name)s could not be read, so nothing was sent. %(why)s")
        words = {"name": name, "why": facts.mask.hide_text(why)}
        facts.problem = Refused(UNAVAILABLE, message % words)
        break
    return facts


def _data(request: Request, reply_to: ReplyTo, facts: Facts) -> Any:
    facts.replies[request.key] = reply = reply_to(request)
    if reply.problem:
        raise Refused(UNAVAILABLE, reply.problem)
    return reply.data


def _requests(fact: Fact, names: expressions.Names) -> list[Request]:
    if not fact.each:
        return [_request(fact, names)]
    if not isinstance(items := expressions.evaluate(fact.each, names), list):
        raise expressions.ExpressionError(_("its each gives no list"))
    if len(items) > MOST_ITEMS:
        message = _("It would take %(count)d reads, and one fact may take at most %(most)d.")
        raise Refused(UNAVAILABLE, message % {"count": len(items), "most": MOST_ITEMS})
    return [_request(fact, {**names, "item": item}) for item in items]


def _request(fact: Fact, names: expressions.Names) -> Request:
    """An optional argument that the call leaves out is left out here too."""
    given = {
        name: template
        for name, template in fact.arguments.items()
        if (argument := expressions.lone_argument(template)) is None or argument in names["args"]
    }
    return Request(fact, names, expressions.fill(given, names))


def needed_for(sources: Iterable[str], facts: Mapping[str, Fact]) -> dict[str, Fact]:
    """The facts that these expressions read, and those that they need in turn, in order."""
    needed = set(_fact_names_in(sources))
    for name, fact in reversed(list(facts.items())):
        if name in needed:
            needed.update(_fact_names_in([fact.each, *expressions.inside(fact.arguments)]))
    return {name: fact for name, fact in facts.items() if name in needed}


def _fact_names_in(sources: Iterable[str]) -> Iterator[str]:
    return (name for code in sources for name in expressions.fields_read(code, "facts") or ())


def parts_read(value: Any, paths: Collection[expressions.ReadPath]) -> Any:
    """A copy of the value with nothing but what lies along the paths."""
    if () in paths:
        return value
    if isinstance(value, list):
        inside = [path[1:] for path in paths if path[0] is None]
        return [parts_read(item, inside) for item in value] if inside else []
    if not isinstance(value, dict):
        return value
    inner = ((key, [path[1:] for path in paths if path[0] in (key, None)]) for key in value)
    return {key: parts_read(value[key], inside) for key, inside in inner if inside}
