"""Whether arguments are the expected ones, and whether a result looks like an example."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from audit.masking import MASK
from countersign import jsontext
from skills.calls.descriptions import label_of
from skills.catalog.definitions.cases import ANY
from skills.catalog.definitions.contracts import with_defaults
from skills.catalog.definitions.skill import SkillDefinition


def argument_problems(
    skill: SkillDefinition, expected: dict[str, Any], given: Any
) -> Iterator[str]:
    """A required argument that the case leaves out may be anything. An optional one may not."""
    if not isinstance(given, dict):
        yield _("The arguments are not a JSON object.")
        return
    wanted = with_defaults(skill.parameters, expected)
    wanted = dict.fromkeys(skill.parameters.get("required", []), ANY) | wanted
    for name in wanted | given:
        label = label_of(name, skill.inputs.get(name, {}))
        if name not in given:
            yield _("%s is missing.") % label
        elif name not in wanted:
            yield _("%s was not asked for.") % label
        elif not _matches(wanted[name], given[name]):
            yield _("%s is wrong.") % label


def _matches(wanted: Any, given: Any) -> bool:
    if wanted in (ANY, MASK):
        return True
    if isinstance(wanted, dict) and isinstance(given, dict):
        return wanted.keys() == given.keys() and all(
            _matches(wanted[it], given[it]) for it in wanted
        )
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_matches, wanted, given))
    if isinstance(wanted, str) and isinstance(given, str):
        return _has_in_order(given.strip(), wanted.strip().split(MASK))
    return jsontext.canonical(wanted) == jsontext.canonical(given)


def _has_in_order(text: str, parts: list[str]) -> bool:
    """Whether the text is these parts, with anything between them."""
    if len(parts) == 1 or not text.startswith(parts[0]):
        return [text] == parts
    rest = text.removeprefix(parts[0])
    for part in parts[1:-1]:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(parts[-1])


def shape_problems(example: Any, result: Any, at: str = "") -> Iterator[str]:
    """The result needs the example's fields, with values of the same kinds. null allows any."""
    words = {"place": at or _("The result"), "wanted": _kind(example), "found": _kind(result)}
    if example is None:
        return
    if words["wanted"] != words["found"]:
        yield _("%(place)s should be %(wanted)s, but is %(found)s.") % words
    elif isinstance(example, dict):
        for name, inner in example.items():
            place = f"{at}.{name}" if at else name
            if name in result:
                yield from shape_problems(inner, result[name], place)
            else:
                yield _("The result has no %s.") % place
    elif isinstance(example, list) and example:
        each = (it for item in result for it in shape_problems(example[0], item, f"{at}[]"))
        yield from dict.fromkeys(each)


def shape_of(result: Any) -> Any:
    """An example that has the result's shape and none of its values."""
    if isinstance(result, dict):
        # Other keys are data themselves, such as the names in a table of balances.
        return {name: shape_of(it) for name, it in result.items() if _is_a_field_name(name)}
    if isinstance(result, list):
        return [shape_of(item) for item in result[:1]]
    return None if result is None else type(result)()


def _is_a_field_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def _kind(value: Any) -> str:
    kinds = {
        dict: _("a group of fields"),
        list: _("a list"),
        str: _("text"),
        bool: _("yes or no"),
    }
    return _("a number") if jsontext.is_number(value) else kinds.get(type(value), _("empty"))
