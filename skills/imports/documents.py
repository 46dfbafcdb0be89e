"""Reading somebody else's JSON or YAML, which may be large, into plain JSON values."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import count
from typing import Any

import yaml

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions import yamltext

MOST_VALUES = 3_000_000  # counting an alias each time that it is used
DEEPEST = 100
NOT_BLANK = re.compile(r"\S")


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers = yamltext.Loader.yaml_implicit_resolvers

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        _refuse_repeats((key.value, isinstance(it, yaml.MappingNode)) for key, it in node.value)
        return super().construct_mapping(node, deep)


def _fraction(literal: str) -> Decimal | str:
    """A Decimal, or text if it is out of range, so one odd example cannot fail the document."""
    try:
        return jsontext.decimal(literal)
    except ValueError:
        return literal


_Loader.add_constructor(yamltext.TAG + "float", lambda loader, node: _fraction(node.value))


def load(text: str) -> Any:
    """The document, or a list of them if there are several, as in JSON Lines."""
    try:
        documents = _json(text) if text.lstrip()[:1] in ("{", "[") else _yaml(text)
        return _plain(documents[0] if len(documents) == 1 else documents, count(), 0)
    except json.JSONDecodeError as error:
        why = _("This is not valid JSON (%s).") % error.msg
        raise _refusal(_("Line %(line)d: %(why)s") % {"line": error.lineno, "why": why}) from None
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml, which reads ahead, met its own limit
            raise _too_deep() from None
        raise _at_its_line(yamltext.explained(error)) from None
    except yamltext.YamlError as error:
        raise _at_its_line(error) from None
    except RecursionError:
        raise _too_deep() from None
    except Refused:
        raise
    except Exception as error:  # a value under a tag such as !!timestamp fails in many ways
        raise _refusal(_("It cannot be read as JSON or YAML (%s).") % str(error)[:200]) from None


def _json(text: str) -> list[Any]:
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_float=_fraction, strict=False)
    documents, at = [], 0
    while start := NOT_BLANK.search(text, at):
        document, at = decoder.raw_decode(text, start.start())
        documents.append(document)
    return documents


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        _refuse_repeats((key, isinstance(value, dict)) for key, value in pairs)
    return mapping


def _yaml(text: str) -> list[Any]:
    # libyaml builds a document by recursion in C, where too deep a one would end the process.
    expansion = yamltext.Expansion(
        deepest=DEEPEST, in_a_document=MOST_VALUES, in_a_file=MOST_VALUES
    )
    for event in yaml.parse(text, _Loader):
        expansion.add(event)
    return [it for it in yaml.load_all(text, _Loader) if it is not None]


def _refuse_repeats(keys: Iterable[tuple[Any, bool]]) -> None:
    """Refuse a repeated key that holds a mapping: a repeated path would hide its operations. A
    repeated description does no harm."""
    seen = set()
    for key, holds_more in keys:
        if holds_more and isinstance(key, str) and key != "<<":
            if key in seen:
                raise _refusal(_("%s is given twice, so one of the two would be lost.") % key[:200])
            seen.add(key)


def _plain(value: Any, counter: "count[int]", depth: int) -> Any:
    if next(counter) > MOST_VALUES:
        raise _refusal(_("The document holds more than %d values.") % MOST_VALUES)
    if depth > DEEPEST:
        raise _too_deep()
    if isinstance(value, dict):
        return {_key(key): _plain(item, counter, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, counter, depth + 1) for item in value]
    if isinstance(value, int) and value.bit_length() > 64:
        str(value)  # raises past 4,300 digits, which !!int can reach in hexadecimal
    return value if isinstance(value, int | Decimal | None) else jsontext.storable(str(value))


def _key(key: Any) -> str:
    return jsontext.storable(jsontext.as_text(key) if isinstance(key, int | None) else str(key))


def _at_its_line(error: yamltext.YamlError) -> Refused:
    return _refusal(_("Line %(line)d: %(why)s") % {"line": error.line, "why": error.message})


def _too_deep() -> Refused:
    return _refusal(_("The document is nested more than %d levels deep.") % DEEPEST)


def _refusal(message: str) -> Refused:
    return Refused("invalid_definition", jsontext.storable(message))
