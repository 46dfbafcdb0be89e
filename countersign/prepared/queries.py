"""An ORM query, compiled once."""

import re
from collections.abc import Callable
from functools import cache, wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Expression, Field, QuerySet
from django.db.models.base import ModelState
from django.db.models.query import FlatValuesListIterable, ModelIterable

from countersign.prepared.statements import execute

Values = ParamSpec("Values")
Row = TypeVar("Row")


def prepared(build: Callable[Values, QuerySet[Any, Row]]) -> Callable[Values, list[Row]]:
    """Turn a function that builds a query into one that returns its rows.

    The function runs only once, on stand-ins for its arguments. So it may do nothing with them but
    filter by them, and whatever else it reads, such as the clock, is fixed for good. Pass plain
    values by position: an id and not its object, and a list for `__in`. None matches nothing.
    """

    @cache
    def compiled() -> _Compiled:
        slots: Any = [_Slot(number + 1) for number in range(len(signature(build).parameters))]
        return _Compiled(build(*slots))  # type: ignore[call-arg]

    @wraps(build)
    def rows(*values: Any) -> list[Row]:
        return compiled().rows(values)

    return rows  # type: ignore[return-value]


class _Slot(Expression):
    def __init__(self, number: int) -> None:
        super().__init__(output_field=Field())
        self.number = number

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[()]]:
        return f"${self.number}", ()


class _Compiled:
    def __init__(self, queryset: Any) -> None:
        self._locks, self._kind = queryset.query.select_for_update, queryset._iterable_class
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, constants = compiler.as_sql()
        # Constants are spelled out, or a plan for any value could use no partial index.
        sql = connection.ops.compose_sql(sql, constants)  # type: ignore[attr-defined]
        self._sql = re.sub(r"IN \((\$\d+)\)", r"= ANY(\1)", sql)
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        self._converters = [
            (place, convert, column)
            for place, (chain, column) in converters.items()
            for convert in chain
        ]
        if self._kind is ModelIterable:
            assert not compiler.annotation_col_map, "annotations need values_list"
            self._builder = _Builder(compiler.klass_info, compiler.select)

    def rows(self, values: tuple[Any, ...]) -> list[Any]:
        assert not self._locks or connection.in_atomic_block, "a lock needs a transaction"
        rows = [list(row) for row in execute(self._sql, *values)]
        for row in rows:
            for place, convert, column in self._converters:
                row[place] = convert(row[place], column, connection)
        if self._kind is ModelIterable:
            return list(map(self._builder.build, rows))
        return [row[0] if self._kind is FlatValuesListIterable else tuple(row) for row in rows]


class _Builder:
    """Makes a row's object, and those selected with it, as unpickling would: with no __init__."""

    def __init__(self, selected: dict[str, Any], columns: list[Any]) -> None:
        self._model, places = selected["model"], selected["select_fields"]
        self._names = [columns[place][0].target.attname for place in places]
        self._columns = slice(places[0], places[-1] + 1)
        self._key = places[self._names.index(self._model._meta.pk.attname)]
        self._related = [
            (it["local_setter"], it["remote_setter"], _Builder(it, columns))
            for it in selected.get("related_klass_infos", [])
        ]

    def build(self, row: list[Any]) -> Any:
        if row[self._key] is None:
            return None
        found, state = self._model.__new__(self._model), ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        vars(found).update(zip(self._names, row[self._columns], strict=True), _state=state)
        for link, link_back, builder in self._related:
            link(found, related := builder.build(row))
            if related:
                link_back(related, found)
        return found
