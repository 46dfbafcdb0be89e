"""Saving a row with a statement that is spelled once for each set of fields."""

from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from types import NoneType
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.models.expressions import Combinable, RawSQL

from countersign.prepared.statements import execute

Field = models.Field[Any, Any]

# Most values go as they are, and asking their fields would take longer than the statement.
PLAIN_FIELDS = {
    *(models.TextField, models.BooleanField, models.ForeignKey, models.OneToOneField),
    *(models.PositiveIntegerField, models.PositiveBigIntegerField),
}
PLAIN_VALUES = {str, int, bool, NoneType}


class FromNow(RawSQL):
    """A moment by the database's clock, which is the same for every machine."""

    def __init__(self, span: timedelta) -> None:
        super().__init__("statement_timestamp() + %s", [span], models.DateTimeField())
        self.span = span


class PreparedSaves(models.Model):
    """Its `save` sends no signals, and takes no expression but FromNow."""

    class Meta:
        abstract = True

    def save(self, *, update_fields: Iterable[str] | None = None, **options: Any) -> None:
        model, is_new, database = type(self), self._state.adding, connections[DEFAULT_DB_ALIAS]
        names = None if update_fields is None else tuple(update_fields)
        fields = _saved_fields(model, is_new, names)
        values, from_now = [], []
        for field in fields:
            value = getattr(self, field.attname)
            if type(field) in PLAIN_FIELDS and type(value) in PLAIN_VALUES:
                values.append(value)
            elif isinstance(value, Combinable):
                assert isinstance(value, FromNow)
                values.append(value.span)
                from_now.append(field.column)
            else:
                values.append(field.get_db_prep_save(field.pre_save(self, is_new), database))
        columns = tuple(it.column for it in fields)
        with transaction.mark_for_rollback_on_error():
            if is_new:
                [made] = execute(_insert(model, columns, *from_now), *values)
                vars(self).update(zip(_made_by_the_database(model), made, strict=True))
            elif not execute(_update(model, columns, *from_now), *values, self.pk):
                raise model.DoesNotExist(self.pk)
        self._state.adding, self._state.db = False, DEFAULT_DB_ALIAS


@cache
def _saved_fields(model: type[models.Model], is_new: bool, names: Any) -> tuple[Field, ...]:
    fields: Any = (
        model._meta.concrete_fields if names is None else map(model._meta.get_field, names)
    )
    return tuple(it for it in fields if not it.db_returning and (is_new or not it.primary_key))


@cache
def _made_by_the_database(model: type[models.Model]) -> list[str]:
    return [it.attname for it in model._meta.concrete_fields if it.primary_key or it.db_returning]


@cache
def _insert(model: type[models.Model], columns: tuple[str, ...], *from_now: str) -> str:
    row, returned = _row(columns, from_now, "VALUES"), ", ".join(_made_by_the_database(model))
    return f"INSERT INTO {model._meta.db_table} {row} RETURNING {returned}"


@cache
def _update(model: type[models.Model], columns: tuple[str, ...], *from_now: str) -> str:
    row = _row(columns, from_now, "= ROW")
    return f"UPDATE {model._meta.db_table} SET {row} WHERE id = ${len(columns) + 1} RETURNING 1"


def _row(columns: tuple[str, ...], from_now: tuple[str, ...], joint: str) -> str:
    names = ", ".join(f'"{it}"' for it in columns)
    values = ", ".join(
        f"statement_timestamp() + ${number}::interval" if it in from_now else f"${number}"
        for number, it in enumerate(columns, 1)
    )
    return f"({names}) {joint} ({values})"
