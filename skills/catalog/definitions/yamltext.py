"""YAML as people mean it: `no`, 2026-01-31, 12:30 and 007 stay text, as they would in JSON."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import yaml

from countersign import jsontext
from countersign.messages import gettext as _
from skills.catalog.definitions.problems import Path

TAG = "tag:yaml.org,2002:"
MOST_VALUES = 200_000  # in one document, counting keys, and an alias each time that it is used
MOST_VALUES_IN_A_FILE = 1_000_000
MOST_CHARACTERS = 30_000_000  # in one file, counted likewise
PLAIN_VALUES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+]?[0-9]+)?|[eE][-+]?[0-9]{1,2})",
    "merge": r"<<",
}


class YamlError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


@dataclass(frozen=True)
class Loaded:
    value: Any
    lines: dict[Path, int]


class Expansion:
    """Measures a file from its parser events, as if every alias were expanded.

    This runs before any value is built, as a few lines of aliases can expand to terabytes.
    """

    def __init__(self, *, deepest: int, in_a_document: int, in_a_file: int) -> None:
        self._deepest, self._in_a_document, self._in_a_file = deepest, in_a_document, in_a_file
        self._values = self._characters = self._values_before = 0
        self._open: list[tuple[str | None, int, int]] = []
        self._anchored: dict[str | None, tuple[int, int]] = {}

    def add(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            self._anchored[event.anchor] = size = (1, len(event.value))
            self._grow(event, *size)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._open.append((event.anchor, self._values, self._characters))
            self._grow(event, 1, 0)
            if len(self._open) > self._deepest:
                raise self._too_deep(event)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values, characters = self._open.pop()
            self._anchored[anchor] = (self._values - values, self._characters - characters)
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, *_before in self._open):
                raise self._too_deep(event)  # it holds itself
            self._grow(event, *self._anchored.get(event.anchor, (1, 0)))
        else:
            self._values_before = self._values

    def _grow(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values - self._values_before > self._in_a_document:
            message = _("The document holds more than %d values.") % self._in_a_document
        elif self._values > self._in_a_file:
            message = _("The file holds more than %d values.") % self._in_a_file
        elif self._characters > MOST_CHARACTERS:
            message = _("With its aliases written out, the file has more than %d characters.")
            message %= MOST_CHARACTERS
        else:
            return
        raise YamlError(event.start_mark.line + 1, message)

    def _too_deep(self, event: Any) -> YamlError:
        return YamlError(event.start_mark.line + 1, _too_deep(self._deepest))


class Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {
        None: [(TAG + tag, re.compile(rf"(?:{form})\Z")) for tag, form in PLAIN_VALUES.items()]
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._expansion = Expansion(
            deepest=jsontext.MAX_DEPTH, in_a_document=MOST_VALUES, in_a_file=MOST_VALUES_IN_A_FILE
        )

    def get_event(self) -> Any:
        self._expansion.add(event := super().get_event())  # type: ignore[no-untyped-call]
        return event

    def scan_flow_scalar(self, style: Any) -> Any:
        try:
            return super().scan_flow_scalar(style)
        except (ValueError, OverflowError):
            message = _("An escape that starts with \\U names no character.")
            raise YamlError(self.line + 1, message) from None

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        # YAML would drop the ! from `require: ! args.blocked`, and so turn the rule around.
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if event.tag == "!":
            raise YamlError(event.start_mark.line + 1, _needs_quotes())
        return super().compose_scalar_node(anchor)


class Dumper(yaml.SafeDumper):
    """Quotes whatever our loader, or a YAML 1.1 one, would not read back as text."""

    yaml_implicit_resolvers = {
        **yaml.SafeDumper.yaml_implicit_resolvers,
        **Loader.yaml_implicit_resolvers,
    }

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Only double quotes keep the line breaks of Unicode as they are.
        style = '"' if re.search("[\x85\u2028\u2029]", data) else "|" if "\n" in data else None
        return self.represent_scalar(TAG + "str", data, style)

    def represent_decimal(self, data: Decimal) -> yaml.ScalarNode:
        text = jsontext.dumps(data)
        if "e" in text and "." not in text:  # YAML 1.1 reads 1e+23 as text
            text = text.replace("e", ".0e") if "e+" in text else f"{data:f}"
        return self.represent_scalar(TAG + ("float" if "." in text else "int"), text)


Dumper.add_representer(str, Dumper.represent_str)
Dumper.add_representer(Decimal, Dumper.represent_decimal)


def load_all(text: str) -> list[Loaded]:
    """Each document as JSON values, with the line on which each part stands."""
    try:
        return [_Builder().load(node) for node in yaml.compose_all(text, Loader)]
    except yaml.MarkedYAMLError as error:
        raise explained(error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        message = _("This line holds U+%04X, which is not text.") % error.character
        raise YamlError(line, message) from None
    except RecursionError:
        raise YamlError(1, _too_deep()) from None


def dump(value: Any) -> str:
    return yaml.dump(value, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=100)


class _Builder:
    def __init__(self) -> None:
        self.lines: dict[Path, int] = {}

    def load(self, node: yaml.Node) -> Loaded:
        return Loaded(self.build(node, ()), self.lines)

    def build(self, node: yaml.Node, path: Path) -> Any:
        line = self.lines.setdefault(path, node.start_mark.line + 1)
        if len(path) > jsontext.MAX_DEPTH:
            raise YamlError(line, _too_deep())
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, path)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*path, index)) for index, item in enumerate(node.value)]
        return _scalar(node, line)

    def mapping(self, node: yaml.MappingNode, path: Path) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if key.tag == TAG + "merge":
                merged |= self.merged(value, path, line)
            elif not isinstance(key, yaml.ScalarNode):
                raise YamlError(line, _("A value that starts with { or [ needs quotes."))
            elif key.value in own:
                raise YamlError(line, _("%s is given twice. Is a --- line missing?") % key.value)
            else:
                self.lines[*path, key.value] = line
                own[key.value] = self.build(value, (*path, key.value))
        return merged | own

    def merged(self, node: yaml.Node, path: Path, line: int) -> dict[str, Any]:
        """The keys that a `<<` merge adds. Of several mappings, the first wins."""
        parts = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not all(isinstance(part, yaml.MappingNode) for part in parts):
            raise YamlError(line, _("Expected keys and values."))
        return {key: it for part in reversed(parts) for key, it in self.build(part, path).items()}


def _scalar(node: yaml.Node, line: int) -> Any:
    tag = node.tag.removeprefix(TAG)
    if tag in {"str", "merge"}:
        # JSON spells an emoji as two escapes, which PyYAML leaves apart.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    if tag not in PLAIN_VALUES or not re.fullmatch(PLAIN_VALUES[tag], node.value):
        raise YamlError(line, _needs_quotes())
    try:
        return None if tag == "null" else jsontext.loads(node.value.lower())
    except ValueError:
        raise YamlError(line, _("This number is too large. If it is text, quote it.")) from None


def explained(error: yaml.MarkedYAMLError) -> YamlError:
    problem = error.problem or ""
    # An unclosed quote or bracket, or a key with no colon, is noticed only further down.
    starts_above = re.search("flow|quoted|simple key", error.context or "")
    mark = error.context_mark if starts_above else error.problem_mark
    if "'\\t'" in problem:
        advice = _("Use spaces instead of tabs.")
    elif "mapping values" in problem:
        advice = _(
            "Put text that holds a colon in quotes, and check the line above for ： in place of :."
        )
    elif "expected ':'" in problem:
        advice = _("A key needs a plain colon and a space after it, not ：.")
    else:
        advice = _("Check the indentation, and put text with special characters in quotes.")
    message = _("This is not valid YAML (%(problem)s). %(advice)s")
    return YamlError(mark.line + 1 if mark else 1, message % {"problem": problem, "advice": advice})


def _needs_quotes() -> str:
    return _("A value that starts with ! needs quotes.")


def _too_deep(deepest: int = jsontext.MAX_DEPTH) -> str:
    return _("The document is nested more than %d levels deep.") % deepest
