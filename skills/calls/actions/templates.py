"""Filling an action's templates from the arguments, of which the optional ones may be absent."""

from typing import Any

from countersign.errors import Refused
from countersign.messages import gettext as _
from skills import expressions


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
    # As an expression, so that a $ before it and a { after it do not join to make one.
    template = expressions.rewritten(
        template, lambda it: "${''}" if _is_absent(it, arguments) else it
    )
    try:
        return expressions.render(template, {"args": arguments})
    except expressions.ExpressionError as error:
        raise _refusal(error) from None


def _without_absent(template: Any, arguments: dict[str, Any]) -> Any:
    if isinstance(template, dict):
        kept = {key: item for key, item in template.items() if not _is_absent(item, arguments)}
        return {key: _without_absent(item, arguments) for key, item in kept.items()}
    if isinstance(template, list):
        return [
            _without_absent(item, arguments) for item in template if not _is_absent(item, arguments)
        ]
    return template


def _is_absent(template: Any, arguments: dict[str, Any]) -> bool:
    name = expressions.lone_argument(template)
    return name is not None and name not in arguments


def _refusal(error: expressions.ExpressionError) -> Refused:
    return Refused("invalid_arguments", _("The request could not be made, because %s.") % error)
