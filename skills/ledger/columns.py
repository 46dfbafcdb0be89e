"""The arguments that skills declare, in any of their versions: each a column with a label."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from django.utils.translation import get_language

from skills.calls import shapes
from skills.calls.descriptions import label_of, visible
from skills.catalog.conditions.fields import Field, Kind
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.skill import SkillDefinition, items_of
from skills.catalog.models import Version
from skills.catalog.models.skills import read_definitions
from skills.catalog.own_words import of_skill
from skills.catalog.snapshot import Snapshot
from skills.ledger.values import path_of

MOST_LABELS = 4
MOST_IN_A_VERSION = 200  # a schema may refer to itself many times over


@dataclass(frozen=True)
class Column:
    path: str
    titles: tuple[str, ...] = ()  # its own, after those of what it is inside
    skill: SkillDefinition | None = None  # whose words they are
    kinds: frozenset[Kind] = frozenset({Kind.UNKNOWN})
    is_sensitive: bool = False
    is_open: bool = False  # it may hold fields that are not declared
    is_id: bool = False
    sensitive_inside: frozenset[str] = frozenset()  # the names that are masked at any depth

    @property
    def label(self) -> str:
        return visible(" · ".join(of_skill(it, self.skill) for it in self.titles) or self.path)

    @property
    def may_be_a_number(self) -> bool:
        return not self.kinds.isdisjoint({Kind.NUMBER, Kind.TEXT, Kind.UNKNOWN})

    @property
    def holds_values(self) -> bool:
        return self.kinds != {Kind.OBJECT}

    @property
    def is_usable(self) -> bool:
        return self.holds_values and not self.is_sensitive


class Columns:
    """Those of the skills with these names."""

    def __init__(self, names: Iterable[str], snapshot: Snapshot) -> None:
        chosen = filter(None, map(snapshot.skills.get, names))
        self._versions = {it.name: tuple(it.loaded_versions or ()) for it in chosen}
        read_definitions(it for its in self._versions.values() for it in its)
        self._shared_labels: dict[tuple[str, str | None], str] = {}
        self.by_skill = {name: _of_skill(its) for name, its in self._versions.items()}
        self.declared = _merged(it for its in self.by_skill.values() for it in its.values())

    def find(self, path: str) -> Column | None:
        found = (_find(path, its) for its in self.by_skill.values())
        return _merged(filter(None, found)).get(path)

    def skills_with(self, path: str) -> list[str]:
        return [name for name, its in self.by_skill.items() if _find(path, its)]

    def skills_hiding(self, path: str) -> list[str]:
        found = {name: _find(path, its) for name, its in self.by_skill.items()}
        return [name for name, it in found.items() if it and it.is_sensitive]

    def in_place_of(self, path: str) -> dict[str, list[str]]:
        """By skill: the paths that no version has beside this one, as after a rename."""
        found = {}
        for name, columns in self.by_skill.items():
            if path in columns and len(self._versions[name]) > 1:
                with_it = [it for it in _paths_of(self._versions[name]) if path in it]
                beside = frozenset[str]().union(*with_it)
                found[name] = [
                    it.path for it in columns.values() if it.is_usable and it.path not in beside
                ]
        return {name: others for name, others in found.items() if others}

    def label(self, path: str, skill: str = "") -> str:
        """The skill's own, or else those that the skills give it: "Refund / Credit"."""
        if column := self.by_skill.get(skill, {}).get(path):
            return column.label
        if path not in self._by_path:  # anyone may type one, so it is not remembered
            return Column(path).label
        if (key := (path, get_language())) not in self._shared_labels:
            self._shared_labels[key] = self._shared_label(path)
        return self._shared_labels[key]

    def _shared_label(self, path: str) -> str:
        labels: dict[str, None] = {}
        for column in self._by_path[path]:
            labels[column.label] = None
            if len(labels) > MOST_LABELS:
                return path
        return " / ".join(labels)

    @cached_property
    def _by_path(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in (it for its in self.by_skill.values() for it in its.values()):
            found.setdefault(column.path, []).append(column)
        return found

    @property
    def usable(self) -> list[Column]:
        return [it for it in self.declared.values() if it.is_usable]


@lru_cache(maxsize=1)
def all_columns(snapshot: Snapshot) -> Columns:
    return Columns(snapshot.skills, snapshot)


def _find(path: str, columns: dict[str, Column]) -> Column | None:
    if path in columns:
        return columns[path]
    parts = path.split(".")
    for length in reversed(range(1, len(parts))):
        if outer := columns.get(".".join(parts[:length])):
            is_inside = outer.is_open or outer.is_sensitive
            is_sensitive = outer.is_sensitive or not outer.sensitive_inside.isdisjoint(parts)
            return Column(path, is_sensitive=is_sensitive) if is_inside else None
    return None


def _merged(columns: Iterable[Column]) -> dict[str, Column]:
    """The first of each path gives it its label. It is sensitive only if all of them are."""
    merged: dict[str, Column] = {}
    for it in columns:
        first = merged.setdefault(it.path, it)
        if first is not it and not it.is_sensitive:
            kinds, is_open = first.kinds | it.kinds, first.is_open or it.is_open
            merged[it.path] = (
                it if first.is_sensitive else replace(first, kinds=kinds, is_open=is_open)
            )
    return merged


@lru_cache(maxsize=4096)
def _of_skill(versions: tuple[Version, ...]) -> dict[str, Column]:
    """They are newest first, and never change."""
    sensitive = frozenset(name for it in versions for name in it.sensitive)
    return _merged(it for version in versions for it in _of_version(version.definition, sensitive))


@lru_cache(maxsize=4096)
def _paths_of(versions: tuple[Version, ...]) -> set[frozenset[str]]:
    each = (_of_version(it.definition, frozenset()) for it in versions)
    return {frozenset(it.path for it in columns) for columns in each}


def _of_version(skill: SkillDefinition, sensitive: frozenset[str]) -> Iterator[Column]:
    root, room = skill.parameters, iter(range(MOST_IN_A_VERSION))

    def inside(schema: Schema, outer: Column, depth: int) -> Iterator[Column]:
        for (name, declared), _place in zip(
            shapes.fields_in(schema, root).items(), room, strict=False
        ):
            item = declared = shapes.unwrapped(declared, root)
            for _level in range(shapes.DEEPEST):
                if Field((), "", "", item, root).kind == Kind.LIST:
                    item = shapes.unwrapped(items_of(item), root)
            field, is_deepest = Field((), "", "", item, root), depth == shapes.DEEPEST
            column = Column(
                path_of(outer.path, name),
                (*outer.titles, label_of(name, declared)),
                skill,
                frozenset({field.kind}),
                is_sensitive=name in sensitive,
                is_open=field.is_open or is_deepest,
                is_id=name in skill.object_names,
                sensitive_inside=sensitive,
            )
            if column.is_sensitive:
                yield replace(column, kinds=frozenset({Kind.TEXT}))  # it is masked as a whole
            else:
                yield column
                yield from () if is_deepest else inside(item, column, depth + 1)

    return inside(root, Column(""), 1)
