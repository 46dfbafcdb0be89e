"""Storing the ids and parameters of messages beside their English text: their wording.

A parameter is stored as the stretch of the text that it fills, by its length. So a wording holds no
value that the text does not, and has nothing of its own to mask, erase or search.

    text      lin rejected it. The reason: Paid.
    wording   [["%s rejected it.", [3]], 1, ["The reason: %s", [5]]]

The wording of a list or an object is an object, with an entry for each item that holds a message.
"""

from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Self, TypeVar

from django.db import models

from countersign.jsontext import JSONTextField
from countersign.messages import Message, Phrase, Placeholder, composed, english_of, pieces_of

Row = TypeVar("Row", bound=models.Model)

HOLDERS = (Message, dict, list, tuple)


def wording_of(value: Any) -> Any:
    """Of every message in a value. It is empty if there is none."""
    if isinstance(value, Message):
        return _parts_of(value)
    items = value.items() if isinstance(value, dict) else enumerate(value)
    found = {}
    for key, item in items:
        if isinstance(item, HOLDERS) and (wording := wording_of(item)):
            found[str(key)] = wording
    return found


def with_wording(value: Any, wording: Any) -> Any:
    """A stored value with its messages. Text that no longer fits its wording stays plain."""
    if isinstance(value, str) and isinstance(wording, list):
        message = _read(value, wording, 0)
        return message if message == value else value
    if isinstance(value, dict) and isinstance(wording, dict):
        return {key: with_wording(it, wording.get(key)) for key, it in value.items()}
    if isinstance(value, list) and isinstance(wording, dict):
        return [with_wording(it, wording.get(str(at))) for at, it in enumerate(value)]
    return value


def _parts_of(text: str) -> list[Any]:
    return [
        [part.id, *(_parts_of(part.parameters[it]) for it in _placeholders(part))]
        if isinstance(part, Phrase)
        else len(part)
        for part in (text.parts if isinstance(text, Message) else [text])
    ]


def _placeholders(phrase: Phrase) -> list[Placeholder]:
    pieces = pieces_of(english_of(phrase.id)) if phrase.parameters else ()
    return [it for it in pieces if isinstance(it, Placeholder)]


def _read(text: str, wording: list[Any], start: int) -> str:
    """The English that a wording spells, with its parameters taken from the text."""
    parts: list[Phrase | str] = []
    for part in wording:
        match part:
            case int(length):
                parts.append(text[start : start + length])
                start += length
            case [str(id), *given]:
                english, parameters, at = english_of(id), {}, start
                for piece in pieces_of(english) if given else ():
                    if isinstance(piece, str):
                        at += len(piece)
                    else:
                        parameters[piece] = _read(text, given.pop(0) if given else [], at)
                        at += len(parameters[piece])
                parts.append(Phrase(id, english, parameters))
                start = at if parameters else start + len(english)
    return composed(parts)


class WordingField(JSONTextField):
    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        names = getattr(model_instance, "WORDED", ())  # a migration's model has none
        return wording_of({name: getattr(model_instance, name) for name in names}) or None


class WordedRows(models.QuerySet[Any]):
    def update(self, **values: Any) -> int:
        """New text takes the whole wording with it, so an erasure leaves none behind."""
        if said := {name: values[name] for name in self.model.WORDED if name in values}:
            values["wording"] = wording_of(said) or None
        return super().update(**values)


class WordedManager(models.Manager[Row]):
    def get_queryset(self) -> models.QuerySet[Row]:
        return WordedRows(self.model, using=self._db)


class Worded(models.Model):
    """A row that gives back the messages which were put in its `WORDED` fields, text or JSON."""

    WORDED: ClassVar[tuple[str, ...]]

    wording = WordingField(null=True, editable=False)

    objects: ClassVar[WordedManager[Self]] = WordedManager()

    class Meta:
        abstract = True

    def save(self, *, update_fields: Iterable[str] | None = None, **options: Any) -> None:
        names = None if update_fields is None else fields_to_write(type(self), [*update_fields])
        super().save(update_fields=names, **options)

    @classmethod
    def from_db(cls, *columns: Any, **options: Any) -> Self:
        row = super().from_db(*columns, **options)
        loaded = vars(row)
        for name, wording in (loaded.get("wording") or {}).items():
            if name in loaded:
                loaded[name] = with_wording(loaded[name], wording)
        return row


def fields_to_write(model: type[models.Model], names: Collection[str]) -> list[str]:
    """These fields, and the wording if one of them may hold a message."""
    is_worded = issubclass(model, Worded) and any(name in names for name in model.WORDED)
    return [*names, "wording"] if is_worded and "wording" not in names else [*names]
