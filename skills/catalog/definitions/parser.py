"""The one parser: from loose data to a checked definition, or to every problem with it."""

from collections.abc import Iterator
from typing import Any, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.catalog.definitions.checks import skill_problems
from skills.catalog.definitions.parts import Part
from skills.catalog.definitions.problems import Invalid, Path, Problem, raise_for, suggesting
from skills.catalog.definitions.setup import (
    AgentDefinition,
    ConnectionDefinition,
    ListDefinition,
    ModelDefinition,
)
from skills.catalog.definitions.skill import SkillDefinition

Definition = (
    ConnectionDefinition | ModelDefinition | ListDefinition | SkillDefinition | AgentDefinition
)
Shape = TypeVar("Shape", bound=Part)

# In the order in which they depend on each other.
KINDS: dict[str, type[Definition]] = {
    "connection": ConnectionDefinition,
    "model": ModelDefinition,
    "list": ListDefinition,
    "skill": SkillDefinition,
    "agent": AgentDefinition,
}


def parse_document(data: Any) -> Definition:
    """Parse a document that names its own `kind`."""
    if not isinstance(data, dict):
        raise Invalid([Problem((), _("Expected keys and values, starting with kind: and name:."))])
    kind = data.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        message = _("It must be one of %s.") % ", ".join(KINDS)
        raise Invalid([Problem(("kind",), suggesting(message, kind, KINDS))])
    return parse(KINDS[kind], {key: value for key, value in data.items() if key != "kind"})


def parse(shape: type[Shape], data: dict[str, Any]) -> Shape:
    raise_for(_unstorable(data, ()))
    try:
        definition = shape.model_validate(data)
    except ValidationError as error:
        problems = [_problem(shape, details) for details in error.errors()]
        # A misspelt key is also reported as missing, which would only distract.
        said = joined(*(problem.message for problem in problems))
        raise Invalid([it for it in problems if not _explained(it, said)]) from None
    if isinstance(definition, SkillDefinition):
        raise_for(skill_problems(definition))
    return definition


def kind_of(definition: Definition) -> str:
    return next(kind for kind, shape in KINDS.items() if isinstance(definition, shape))


def _explained(problem: Problem, said: str) -> bool:
    is_missing = problem.message == _("This is required.")
    return is_missing and _("Did you mean %s?") % problem.path[-1] in said


def _problem(shape: type[Part], error: ErrorDetails) -> Problem:
    path = tuple(key for key in error["loc"] if key != "[key]")
    match error["type"]:
        case "missing" | "string_too_short":
            return Problem(path, _("This is required."))
        case "extra_forbidden":
            owner = _part_at(shape, path[:-1])
            return Problem(path, suggesting(_("Unknown key."), path[-1], owner.keys_allowed()))
        case "value_error":
            return Problem(path, str(error["ctx"]["error"]))
        case "tuple_type":
            return Problem(path, _("Expected a list, such as [a, b]."))
        case "string_type":
            return Problem(path, _("Expected text. Put it in quotes."))
        case "string_too_long":
            return Problem(
                path, _("It must have at most %d characters.") % error["ctx"]["max_length"]
            )
        case "too_long":
            return Problem(path, _("It must have at most %d items.") % error["ctx"]["max_length"])
        case "greater_than":
            return Problem(path, _("It must be greater than %d.") % error["ctx"]["gt"])
        case "greater_than_equal":
            return Problem(path, _("It must be greater than or equal to %d.") % error["ctx"]["ge"])
        case "less_than_equal":
            return Problem(path, _("It must be less than or equal to %d.") % error["ctx"]["le"])
        case "decimal_type" | "decimal_parsing" | "finite_number":
            return Problem(path, _("Expected a number."))
        case "string_pattern_mismatch":
            return Problem(path, _("Use only the letters a to z, digits, _ and -."))
        case "bool_type" | "bool_parsing":
            return Problem(path, _("Expected true or false."))
        case "model_type" | "dict_type":
            return Problem(path, _("Expected keys and values."))
    return Problem(path, error["msg"].replace("Input should", "It must") + ".")


def _part_at(part: type[Part], path: Path) -> type[Part]:
    keys = iter(path)
    for key in keys:
        if isinstance(key, str):
            annotation = part.keys_allowed()[key]
            part = next(_parts_in(annotation))
            if get_origin(annotation) is dict:
                next(keys)  # a name of the author's choosing
    return part


def _parts_in(annotation: Any) -> Iterator[type[Part]]:
    if isinstance(annotation, type) and issubclass(annotation, Part):
        yield annotation
    for inner in get_args(annotation):
        yield from _parts_in(inner)


def _unstorable(value: Any, path: Path) -> Iterator[Problem]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _unstorable(key, path)
            yield from _unstorable(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unstorable(item, (*path, index))
    elif isinstance(value, str) and value != jsontext.storable(value):
        yield Problem(path, _("It holds a character that is not text."))
