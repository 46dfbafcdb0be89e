"""The fields that a skill's policy can read, each with its label and its kind."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property

from countersign.messages import gettext as _
from countersign.messages import pgettext
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.policy import Origin
from skills.catalog.definitions.schemas import followed, types_of
from skills.catalog.definitions.skill import SkillDefinition, fields_of, items_of
from skills.catalog.facts import schema_of_names
from skills.catalog.own_words import of_skill
from skills.catalog.workflows.members import Members

FieldPath = tuple[str | int | None, ...]  # None stands for any item of a list

DEEPEST_OFFERED = 3
LOOKS_UP_ZH = re.compile("^(查询|查看|查找|获取|读取|列出|搜索|检索)(?=.)")


class Kind(StrEnum):
    NUMBER = auto()
    TEXT = auto()
    DATE = auto()
    TIME = auto()
    BOOLEAN = auto()
    LIST = auto()
    OBJECT = auto()
    ORIGIN = auto()  # of an argument's value
    UNKNOWN = auto()  # no schema says


KINDS = {
    "number": Kind.NUMBER,
    "integer": Kind.NUMBER,
    "string": Kind.TEXT,
    "boolean": Kind.BOOLEAN,
    "array": Kind.LIST,
    "object": Kind.OBJECT,
}
FORMATS = {"date": Kind.DATE, "date-time": Kind.TIME, "origin": Kind.ORIGIN}
ORIGIN: Schema = {"type": "string", "format": "origin", "enum": [*map(str, Origin)]}


@dataclass(frozen=True)
class Field:
    path: FieldPath
    label: str  # with what it belongs to: "Order's Paid"
    own_label: str  # "Paid"
    declared: Schema
    document: Schema  # the schema whose `$defs` it may refer to
    level: int = 0  # of the loop whose item it is, from 1
    skill: SkillDefinition | None = None  # that declares it

    @cached_property
    def schema(self) -> Schema:
        return followed(self.declared, self.document)

    @cached_property
    def kind(self) -> Kind:
        schema = self.schema
        kinds = {KINDS[it] for it in types_of(schema) if it in KINDS}
        if kinds == {Kind.TEXT} or (not kinds and self.choices):
            return FORMATS.get(schema.get("format", ""), Kind.TEXT)
        if not kinds and "properties" in schema:
            return Kind.OBJECT
        return kinds.pop() if len(kinds) == 1 else Kind.UNKNOWN

    @property
    def choices(self) -> list[str]:
        """The texts that it can be, if they are listed."""
        listed = [it for it in self.schema.get("enum", []) if it is not None]
        return listed if all(isinstance(it, str) for it in listed) else []

    @property
    def is_open(self) -> bool:
        """Whether it may have fields that are not declared."""
        allows_more = self.schema.get("additionalProperties") not in (None, False)
        is_closed = bool(fields_of(self.schema)) and not allows_more
        return self.kind in (Kind.OBJECT, Kind.UNKNOWN) and not is_closed

    @property
    def item(self) -> "Field":
        """Any item of a list, under the list's labels."""
        return replace(self, path=(*self.path, None), declared=items_of(self.schema))

    def at(self, *keys: str | int | None) -> "Field":
        field = self
        for key in keys:
            field = field._inside(key)
        return field

    def _inside(self, key: str | int | None) -> "Field":
        if key is None:
            return self.item
        if isinstance(key, int):
            label = _("%(list)s no. %(number)d") % {"list": self.label, "number": key + 1}
            return replace(self.item, path=(*self.path, key), label=label)
        declared = fields_of(self.schema).get(key, {})
        own = of_skill(_label_of(key, declared), self.skill)
        words = {"owner": self.label, "field": self._without_echo(key, own)}
        label = _("%(owner)s's %(field)s") % words if self.label else own
        return Field((*self.path, key), label, own, declared, self.document, skill=self.skill)

    def _without_echo(self, key: str, label: str) -> str:
        """For "Order's total" and not "Order's Order total", unless another field is "Total"."""
        whole = spelt_out(key) if label == self.own_label else label
        echo = f"{self.own_label} " if self.own_label.isascii() else self.own_label
        # One character is rarely a Chinese word: 订单号 stays whole.
        if not self.label or (short := whole.removeprefix(echo)) == label or len(short) < 2:
            return label
        labels = (_label_of(*it) for it in fields_of(self.schema).items())
        taken = {of_skill(it, self.skill).casefold() for it in labels}
        return short if short[:1].isalpha() and short.casefold() not in taken else label

    def within(self, depth: int = DEEPEST_OFFERED) -> Iterator["Field"]:
        """Its declared fields and theirs, but not those inside a list."""
        for name in fields_of(self.schema) if depth else ():
            yield (inner := self.at(name))
            yield from inner.within(depth - 1)


Variables = Mapping[str, Field]  # the item that each loop's variable stands for
NO_VARIABLES: Variables = {}


def item_beside(items: Field | None, variables: Variables) -> Field:
    """What a new loop's variable stands for, with a label unlike those of the loops around it."""
    level = 1 + max((it.level for it in variables.values()), default=0)
    labels = {1: _("the item"), 2: _("the inner item")}
    label = labels.get(level) or _("the level %d item") % level
    item = items.item if items else Field((), "", "", {}, {})
    return replace(item, label=label, own_label=label, level=level)


class Fields:
    """The skill may be a draft that is still being typed, and so not validated."""

    def __init__(self, skill: SkillDefinition, members: Members | None = None) -> None:
        self.skill, self.members = skill, members or Members()

    @cached_property
    def arguments(self) -> Field:
        schema = self.skill.parameters
        return Field(("args",), "", "", schema, schema, skill=self.skill)

    @cached_property
    def origins(self) -> Field:
        """In the shape of the arguments."""
        fields = {
            name: _origins_in(it := self.arguments.at(name))
            | {"title": _("Origin of %s") % it.label}
            for name in self.skill.inputs
        }
        return Field(("origins",), "", "", {"type": "object", "properties": fields}, {})

    @cached_property
    def facts(self) -> dict[str, Field]:
        schemas = fields_of(fields_of(schema_of_names(self.skill, self.members))["facts"])
        nouns, found = {name: self._noun(name) for name in schemas}, {}
        arguments = {it.label for it in self.arguments.within(1)}
        for name, noun in told_apart(nouns).items():
            schema = schemas[name]
            # A list that the gate read must not be taken for one that the model gave.
            is_twin = noun in arguments and "array" in types_of(schema)
            label = _("looked-up %s") % noun if is_twin else noun
            document = items_of(schema) if self.skill.facts[name].each else schema
            source = self.members.get(self.skill.facts[name].skill)
            found[name] = Field(("facts", name), label, label, schema, document, skill=source)
        return found

    def _noun(self, name: str) -> str:
        """A fact's name cannot be Chinese, so the read's title serves: 查询订单 gives 订单."""
        if source := self.members.get(self.skill.facts[name].skill):
            if title := (source.returns or {}).get("title"):
                return str(title)
            if re.search(r"[\u3400-\u9fff]", title := of_skill(source.title, source)):
                return LOOKS_UP_ZH.sub("", title)
        return spelt_out(name)

    @cached_property
    def circumstances(self) -> dict[FieldPath, Field]:
        """Who calls, and when."""
        text: Schema = {"type": "string"}
        known: dict[FieldPath, tuple[str, Schema]] = {
            ("caller", "user"): (_("Requester"), text),
            ("caller", "groups"): (_("Requester's groups"), {"type": "array", "items": text}),
            ("caller", "agent"): (_("Agent"), text),
            ("today",): (pgettext("in a condition", "today"), text | {"format": "date"}),
            ("now",): (pgettext("in a condition", "now"), text | {"format": "date-time"}),
        }
        return {path: Field(path, label, label, it, {}) for path, (label, it) in known.items()}

    def at(self, path: FieldPath, variables: Variables = NO_VARIABLES) -> Field | None:
        """Any but a total, which `Sentences` labels by what it adds up."""
        match path:
            case (str(root), *rest) if root in variables:
                return variables[root].at(*rest)
            case ("args", str(), *_):
                return self.arguments.at(*path[1:])
            case ("origins", str(), *_):
                return self.origins.at(*path[1:])
            case ("facts", str(name), *rest) if name in self.facts:
                return self.facts[name].at(*rest)
        return self.circumstances.get(path)

    def is_always_given(self, path: FieldPath) -> bool:
        match path:
            case ("args" | "origins", str(name)) if name in self.skill.inputs:
                return not self.skill.may_lack(name)
        return False


def _origins_in(field: Field, depth: int = DEEPEST_OFFERED) -> Schema:
    if field.kind == Kind.LIST:
        return {"type": "array", "items": _origins_in(field.item, depth - 1) if depth else {}}
    if field.kind != Kind.OBJECT:
        return ORIGIN
    inner = {
        str(it.path[-1]): _origins_in(it, depth - 1) | {"title": it.own_label}
        for it in field.within(min(depth, 1))
    }
    return {"type": "object", "properties": inner}


def _label_of(name: str, declared: Schema) -> str:
    return str(declared.get("title") or spelt_out(name))


def spelt_out(name: str) -> str:
    """A label for what has none: order_id and orderId give "Order id"."""
    words = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda it: f" {it[0].lower()}", name)
    words = words.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]


def told_apart(labels: Mapping[str, str]) -> dict[str, str]:
    """Labels by name. Those that are the same get their name added."""
    uses = Counter(labels.values())
    return {name: it + f" ({name})" if uses[it] > 1 else it for name, it in labels.items()}
