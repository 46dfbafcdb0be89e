"""Written-out SQL, for the few paths that every call and run takes. Elsewhere, use the ORM.

The ORM spends ten times as long on building a short query as PostgreSQL does on a prepared one.
These statements run on Django's own connection, and psycopg prepares each once.
"""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache, cached_property
from types import NoneType
from typing import Any, Generic, TypeVar

from django.core.exceptions import ObjectDoesNotExist
from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.backends.signals import connection_created
from django.db.models.expressions import RawSQL
from django.dispatch import receiver
from psycopg import RawCursor
from psycopg.types.datetime import TimestamptzLoader

from countersign.jsontext import JSONTextField
from countersign.wording import fields_to_write

Row = TypeVar("Row", bound=models.Model)
Field = models.Field[Any, Any]

MOST_STATEMENTS = 200  # that one connection keeps prepared
# Most values go as they are, and asking their fields would take longer than the statement.
PLAIN_FIELDS = {
    *(models.TextField, models.BooleanField, models.ForeignKey, models.OneToOneField),
    *(models.PositiveIntegerField, models.PositiveBigIntegerField),
    models.PositiveSmallIntegerField,
}
PLAIN_VALUES = {str, int, bool, NoneType}
# One look-up for each row. A plain join, planned while the table is small, would read all of it.
JOIN = " LEFT JOIN LATERAL (SELECT * FROM {table} WHERE id = it.{column} OFFSET 0) {name} ON true"


@receiver(connection_created)
def _set_up(connection: Any, **_: Any) -> None:
    connection.cursors_by_statement = {}
    driver = connection.connection
    # The ORM's cursors spell their values out, so they are never prepared, and planned as ever.
    driver.prepare_threshold, driver.prepared_max = 5, MOST_STATEMENTS
    # Or each statement would be planned five times first, and some of them always. And compiling
    # a list's query takes longer than running it.
    driver.execute("SET plan_cache_mode = force_generic_plan; SET jit = off")


def execute(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    """The statement's rows. It names its values $1, $2 and so on. Errors are Django's."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    if database.connection is None:
        database.ensure_connection()
    database.validate_no_broken_transaction()
    if database.force_debug_cursor:
        database.queries_log.append({"sql": sql, "time": "0"})
    with database.wrap_database_errors:
        sql, cursor = database.cursors_by_statement.get(sql) or _new_cursor(database, sql)
        cursor.execute(sql, values, prepare=True)
        return cursor.fetchall() if cursor.rownumber is not None else []


def _new_cursor(database: Any, sql: str) -> tuple[str, RawCursor[Any]]:
    """A cursor that is given the same string again keeps its adapters."""
    if len(cursors := database.cursors_by_statement) >= MOST_STATEMENTS:
        cursors.clear()
    cursor = RawCursor(database.connection)
    # The connection is in UTC already, and Django's loader, which makes sure, is Python.
    cursor.adapters.register_loader("timestamptz", TimestamptzLoader)
    cursors[sql] = sql, cursor
    return sql, cursor


class Select(Generic[Row]):
    """Objects of one model. In the `rest` of the statement, their table is called `it`.

    `related` names foreign keys to join. Each expression in `also` becomes an attribute.
    """

    def __init__(
        self, model: type[Row], rest: str, *, related: Sequence[str] = (), **also: str
    ) -> None:
        self.model, self._rest, self._related, self._also = model, rest, related, also

    def __call__(self, *values: Any, locking: str = "") -> list[Row]:
        return [self._object(row) for row in execute(self._sql + locking, *values)]

    def first(self, *values: Any) -> Row | None:
        return next(iter(self(*values)), None)

    @cached_property
    def _links(self) -> list[Any]:
        return [self.model._meta.get_field(name) for name in self._related]

    @cached_property
    def _sql(self) -> str:
        columns = [f'it."{field.column}"' for field in _fields(self.model)]
        tables = f"{self.model._meta.db_table} it"
        for link in self._links:
            name, other = f'"{link.name}"', link.related_model
            columns += [f'{name}."{field.column}"' for field in _fields(other)]
            tables += JOIN.format(table=other._meta.db_table, column=link.column, name=name)
        return f"SELECT {', '.join([*columns, *self._also.values()])} FROM {tables} {self._rest}"

    def _object(self, row: tuple[Any, ...]) -> Row:
        start = len(_fields(self.model))
        found: Row = _from_columns(self.model, row[:start])
        for link in self._links:
            end = start + len(_fields(link.related_model))
            if getattr(found, link.attname) is not None:
                setattr(found, link.name, _from_columns(link.related_model, row[start:end]))
            start = end
        vars(found).update(zip(self._also, row[start:], strict=True))
        return found


def _from_columns(model: Any, columns: Sequence[Any]) -> Any:
    values = list(columns)
    for place, convert in _converters(model):
        values[place] = convert(values[place], None, None)
    return model.from_db(DEFAULT_DB_ALIAS, None, values)


@cache
def _converters(model: Any) -> list[tuple[int, Any]]:
    fields: Any = enumerate(_fields(model))
    return [(place, it.from_db_value) for place, it in fields if hasattr(it, "from_db_value")]


class FromNow(RawSQL):
    """A moment by the database's clock, which is the same for every machine."""

    KIND: Field = models.DateTimeField()

    def __init__(self, span: timedelta) -> None:
        super().__init__("statement_timestamp() + %s", [span], self.KIND)
        self.span = span


def insert(row: models.Model) -> None:
    """As `save` for a new row, but with no signals, and no expression other than FromNow."""
    columns, slots, values = bound(row)
    sql = f"INSERT INTO {row._meta.db_table} ({columns}) VALUES ({slots}) RETURNING id"
    with transaction.mark_for_rollback_on_error():
        [(row.pk,)] = execute(sql, *values)
    mark_stored(row)


def update(row: models.Model, *names: str) -> None:
    """The same for these fields of a stored row, or else for all of them."""
    columns, slots, values = bound(row, names, first=2)
    sql = f"UPDATE {row._meta.db_table} SET ({columns}) = ROW({slots}) WHERE id = $1 RETURNING 1"
    with transaction.mark_for_rollback_on_error():
        if not execute(sql, row.pk, *values):
            raise ObjectDoesNotExist(row.pk)


def mark_stored(row: models.Model) -> None:
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def bound(
    row: models.Model, names: tuple[str, ...] = (), *, first: int = 1
) -> tuple[str, str, list[Any]]:
    """For a statement that writes these fields: their columns, placeholders and values."""
    database, is_new = connections[DEFAULT_DB_ALIAS], row._state.adding
    fields, columns = _written(type(row), names, is_new)
    values, from_now = [], []
    for field in fields:
        value = getattr(row, field.attname)
        if type(field) in PLAIN_FIELDS and type(value) in PLAIN_VALUES:
            values.append(value)
        elif type(field) is JSONTextField:
            values.append(field.get_prep_value(value))
        elif isinstance(value, FromNow):
            from_now.append(first + len(values))
            values.append(value.span)
        else:
            values.append(field.get_db_prep_save(field.pre_save(row, is_new), database))
    return columns, _placeholders(first, len(values), *from_now), values


@cache
def _fields(model: Any) -> tuple[Field, ...]:
    return tuple(model._meta.concrete_fields)


@cache
def _written(model: Any, names: tuple[str, ...], is_new: bool) -> tuple[list[Field], str]:
    # Django calls any field with a `db_default` returning, even if it has a default of its own.
    ours = (it for it in _fields(model) if it.has_default() or not it.db_returning)
    fields = [model._meta.get_field(name) for name in fields_to_write(model, names)] or [
        it for it in ours if is_new or not it.primary_key
    ]
    return fields, ", ".join(f'"{it.column}"' for it in fields)


@cache
def _placeholders(first: int, count: int, *from_now: int) -> str:
    return ", ".join(
        f"statement_timestamp() + ${number}::interval" if number in from_now else f"${number}"
        for number in range(first, first + count)
    )
