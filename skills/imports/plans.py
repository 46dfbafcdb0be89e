"""What importing would do: each item's name and draft, or why it cannot have them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import edited, joined
from countersign.messages import gettext as _
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.problems import Invalid
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Skill
from skills.imports.items import Item, marked, plain_name
from skills.imports.models import Origin

State = Literal["new", "changed", "unchanged", "rejected"]

DEEPEST = jsontext.MAX_DEPTH - 4  # so that it can still be exported, and logged inside an event
LARGEST = 2_000_000

ABSENT: Any = object()
SETS = {"required", "enum", "sensitive", "allow_separators"}


@dataclass(frozen=True)
class PlannedItem:
    """One item's part in an import."""

    item: Item
    state: State
    name: str = ""
    draft: SkillDefinition | None = None
    revision: int = 0  # of the draft that it replaces
    notes: list[str] = field(default_factory=list)
    reason: str = ""
    published: str = ""  # the version that carrying it out made, if any


def plan(
    items: Sequence[Item], is_wanted: Callable[[Item, str], bool] = lambda item, name: True
) -> Iterator[PlannedItem]:
    """`is_wanted` is given an item and its skill's name, which is the same whatever is left out."""
    usable = {(it.connection, it.key): it for it in reversed(items) if not it.reason}
    origins = _origins(usable)
    names = _names({at: item for at, item in usable.items() if at not in origins})
    for item in items:
        at = item.connection, item.key
        origin = origins.get(at)
        if not is_wanted(item, origin.skill.name if origin else names.get(at, "")):
            continue
        if item.reason:
            yield PlannedItem(item, "rejected", reason=item.reason)
        elif usable[at] is not item:
            reason = _("It repeats %s, which comes before it.") % usable[at].source
            yield PlannedItem(item, "rejected", reason=reason)
        elif origin:
            yield step_onto(origin.skill, origin.data, item)
        else:
            yield _step(item, "new", item.data | {"name": names[at]}, _name_notes(item, names[at]))


def step_onto(skill: Skill, base: dict[str, Any], item: Item) -> PlannedItem:
    """Plan an update of an existing skill. `base` is what the source gave last time."""
    kept: list[str] = []
    data = merge(_without_empty(base), _without_empty(skill.data), _without_empty(item.data), kept)
    notes = [_("The source changed %s too, and the author's version is kept.") % it for it in kept]
    state: State = "unchanged" if data == _without_empty(skill.data) else "changed"
    return _step(item, state, data, notes, skill)


def _without_empty(data: dict[str, Any]) -> dict[str, Any]:
    """Drop empty values, which an item spells out and a stored draft leaves out."""
    return {key: value for key, value in data.items() if value not in ("", [], {})}


def as_one_line(refusal: Refused, most: int | None = None) -> str:
    problems = refusal.problems[:most] if isinstance(refusal, Invalid) else [refusal.message]
    return edited(joined(*map(str, problems)), lambda it: it.replace("\n", " "))


def _step(
    item: Item, state: State, data: dict[str, Any], notes: list[str], skill: Skill | None = None
) -> PlannedItem:
    try:
        draft = skill.draft if skill and state == "unchanged" else _parsed(data)
    except Refused as refusal:
        return PlannedItem(item, "rejected", reason=as_one_line(refusal, most=3))
    revision = skill.revision if skill else 0
    return PlannedItem(item, state, draft.name, draft, revision, [*item.notes, *notes])


def _parsed(data: dict[str, Any]) -> SkillDefinition:
    if jsontext.deeper_than(data, DEEPEST):
        raise Refused("too_large", _("It is nested too deeply."))
    if len(jsontext.dumps(data)) > LARGEST:
        raise Refused("too_large", _("It would have more than %d characters.") % LARGEST)
    return parse(SkillDefinition, data)


def _origins(items: dict[tuple[str, str], Item]) -> dict[tuple[str, str], Origin]:
    """The earlier imports of these items. An operation whose path has changed is found by alias."""
    connections = {connection for connection, _key in items}
    known = Origin.objects.filter(connection__in=connections).select_related("skill")
    found = {(it.connection, it.key): it for it in known}
    moved = {
        (it.connection, it.alias): it for at, it in found.items() if it.alias and at not in items
    }
    for at, item in items.items():
        if at not in found and (origin := moved.pop((item.connection, item.alias), None)):
            found[at] = origin
    return found


def _names(items: dict[tuple[str, str], Item]) -> dict[tuple[str, str], str]:
    """A name for each new item: its own if legal and free. No name depends on the items' order."""
    taken = set(Skill.objects.values_list("name", flat=True))
    plain = {at: plain_name(item.called) for at, item in items.items()}
    wanted, exact = Counter(plain.values()), Counter(item.called for item in items.values())

    def is_free(name: str, item: Item) -> bool:
        rivals = exact[name] if name == item.called else wanted[name]
        return bool(name) and name not in taken and rivals == 1

    return {
        at: plain[at] if is_free(plain[at], item) else marked(item.called, " ".join(at))
        for at, item in items.items()
    }


def _name_notes(item: Item, name: str) -> list[str]:
    wanted = plain_name(item.called)
    return [_("Another skill is named %s.") % wanted] if wanted and wanted != name else []


def merge(base: Any, draft: Any, source: Any, kept: list[str], at: tuple[str, ...] = ()) -> Any:
    """A three-way merge. Where both changed `base`, the draft wins; see `kept`."""
    if source in (base, draft):
        return draft
    if draft == base:
        return source
    if isinstance(draft, dict) and isinstance(source, dict):
        before, merged = base if isinstance(base, dict) else {}, {}
        for key in draft | source:
            was, has, says = (it.get(key, ABSENT) for it in (before, draft, source))
            merged[key] = merge(was, has, says, kept, (*at, key))
        return {key: value for key, value in merged.items() if value is not ABSENT}
    lists: list[Any] = [[] if it is ABSENT else it for it in (base, draft, source)]
    old, ours, theirs = lists
    if at[-1] in SETS and all(isinstance(it, list) for it in lists):
        # An author who narrowed the choices does not want new ones either.
        added = [] if at[-1] == "enum" else [it for it in theirs if it not in old + ours]
        if joined := [it for it in ours if it in theirs or it not in old] + added:
            return joined
    kept.append(".".join(at))
    return draft
