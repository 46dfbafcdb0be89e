"""JSON in which a number keeps its digits. The standard library cannot write a `Decimal`."""

import dataclasses
import json
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any, NoReturn
from uuid import UUID


def loads(text: str | bytes) -> Any:
    return json.loads(text, parse_float=Decimal, parse_constant=_refuse)


def dumps(value: Any, *, sort_keys: bool = False) -> str:
    """Raises TypeError for what has no form in JSON, and ValueError for NaN and infinity."""
    value = _plain(value)
    if isinstance(value, Decimal):
        return str(value) if value.is_finite() else _refuse(str(value))
    if isinstance(value, Mapping):
        if not all(isinstance(name, str) for name in value):
            raise TypeError("The keys of a JSON object must be strings.")
        names = sorted(value) if sort_keys else value
        pairs = (f"{dumps(name)}:{dumps(value[name], sort_keys=sort_keys)}" for name in names)
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(dumps(item, sort_keys=sort_keys) for item in value) + "]"
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace").decode()  # UTF-8 has no lone surrogates


def with_floats(value: Any) -> Any:
    """A copy as `json.loads` would give it, for a library that takes no `Decimal`."""
    return json.loads(dumps(value))


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {it.name: getattr(value, it.name) for it in dataclasses.fields(value)}
    if hasattr(type(value), "model_dump"):  # Pydantic's
        return value.model_dump(by_alias=True)
    return value


def _refuse(literal: str) -> NoReturn:
    raise ValueError(f"{literal} is not a number that JSON allows.")
