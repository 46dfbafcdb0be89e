"""Filling an action's templates from the arguments, of which the optional ones may be absent."""

import re
from typing import Any

from django.utils.translation import gettext as _

from audit.errors import Refused
from skills import expressions

ONE_ARGUMENT = re.compile(
    r"""\$\{\s*args(?:\.|\[['"])((?<=\.)\w+|(?<!\.)[\w.-]+(?=['"]))(?:['"]\])?\s*\}"""
)


def filled_mapping(mapping: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """A key whose value is just one absent argument is left out."""
    try:
        return dict(expressions.fill(_without_absent(mapping, arguments), {"args": arguments}))
    except expressions.ExpressionError as error:
        raise _refusal(error) from None


def filled_fields(fields: dict[str, Any], names: expressions.Names) -> dict[str, Any]:
    """A step's input, without what is just one absent argument or comes to null.

    A result that lacks a value raises, since leaving that out could make it another action.
    """
    filled = expressions.fill(_without_absent(fields, names["args"]), names)
    return {name: value for name, value in filled.items() if value is not None}


def filled_text(template: str, arguments: dict[str, Any]) -> str:
    """An absent argument reads as nothing."""
    template = ONE_ARGUMENT.sub(lambda found: found[0] if found[1] in arguments else "", template)
    try:
        return expressions.render(template, {"args": arguments})
    except expressions.ExpressionError as error:
        raise _refusal(error) from None


def _without_absent(template: Any, arguments: dict[str, Any]) -> Any:
    def is_absent(value: Any) -> bool:
        found = ONE_ARGUMENT.fullmatch(value) if isinstance(value, str) else None
        return found is not None and found[1] not in arguments

    if isinstance(template, dict):
        kept = {key: item for key, item in template.items() if not is_absent(item)}
        return {key: _without_absent(item, arguments) for key, item in kept.items()}
    if isinstance(template, list):
        return [_without_absent(item, arguments) for item in template if not is_absent(item)]
    return template


def _refusal(error: expressions.ExpressionError) -> Refused:
    return Refused("invalid_arguments", _("The request could not be made, because %s.") % error)
