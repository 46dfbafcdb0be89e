"""Between a function's parameters and a call's JSON arguments."""

import dataclasses
import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import partial
from inspect import Parameter
from types import NoneType, UnionType
from typing import Any
from uuid import UUID


def check_nameable(function: Callable[..., Any]) -> None:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("A generator cannot be governed, as it has done nothing when it returns.")
    for it in inspect.signature(function).parameters.values():
        if it.kind in (Parameter.VAR_POSITIONAL, Parameter.POSITIONAL_ONLY):
            raise TypeError(f"A governed function takes its arguments by name, unlike {it.name}.")


def by_name(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    """All that the function would get. Its defaults are included, so that the card shows them."""
    bound = inspect.signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        is_rest = bound.signature.parameters[name].kind == Parameter.VAR_KEYWORD
        named |= value if is_rest else {name: value}
    return named


def bind(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Callable[[], Any]:
    """The function, with these arguments as the types that it declares. Raises if they don't fit.

    A parameter that is left out gets None if it takes None. Its default may be the very value
    that a reviewer removed.
    """
    signature, hints = inspect.signature(function), hints_of(function)
    values = {name: as_type(value, hints.get(name)) for name, value in arguments.items()}
    for name, it in signature.parameters.items():
        if it.kind != Parameter.VAR_KEYWORD and NoneType in typing.get_args(hints.get(name)):
            values.setdefault(name, None)
    signature.bind(**values)
    return partial(function, **values)


def hints_of(annotated: Any) -> dict[str, Any]:
    """Those annotations that can be resolved. One may name what only a type checker imports."""
    plain = inspect.unwrap(getattr(annotated, "__func__", annotated))
    scope = getattr(plain, "__globals__", None) or vars(inspect.getmodule(plain) or typing)
    hints: dict[str, Any] = {}
    for name, annotation in getattr(plain, "__annotations__", {}).items():
        alone = type("Alone", (), {"__annotations__": {name: annotation}})
        try:
            hints |= typing.get_type_hints(alone, scope, scope)
        except NameError:
            continue
    return hints


def as_type(value: Any, hint: Any) -> Any:
    """A value from JSON as the annotated type. One with any other annotation stays as it is."""
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if value is None or hint is NoneType:
        return None
    if origin in (typing.Union, UnionType):
        choices = [it for it in inner if it is not NoneType]
        if len(choices) == 1:
            return as_type(value, choices[0])
        wants_float = isinstance(value, Decimal) and float in choices and Decimal not in choices
        return float(value) if wants_float else value
    if origin in (list, Sequence) and inner and isinstance(value, list):
        return [as_type(item, inner[0]) for item in value]
    if origin is tuple and isinstance(value, list):
        kinds = inner[:1] * len(value) if inner[1:] == (...,) else inner
        return tuple(as_type(item, kind) for item, kind in zip(value, kinds, strict=True))
    if origin in (dict, Mapping) and inner and isinstance(value, dict):
        return {name: as_type(item, inner[1]) for name, item in value.items()}
    return _as_class(value, hint) if isinstance(hint, type) else value


def _as_class(value: Any, kind: Any) -> Any:
    if kind in (float, Decimal, UUID) or issubclass(kind, Enum):
        return kind(value)
    if kind is int and isinstance(value, Decimal):
        if value != int(value):
            raise ValueError(f"{value} is not a whole number")
        return int(value)
    if issubclass(kind, date | time):
        return kind.fromisoformat(value)
    if hasattr(kind, "model_validate"):  # Pydantic's
        return kind.model_validate(value)
    if (dataclasses.is_dataclass(kind) or typing.is_typeddict(kind)) and isinstance(value, dict):
        hints: dict[str, Any] = {}
        for base in reversed(kind.__mro__):
            hints |= hints_of(base)
        return kind(**{name: as_type(item, hints.get(name)) for name, item in value.items()})
    return value
