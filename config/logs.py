"""The two formats of the server's log. Both carry the ids of the run and the call at hand."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

from django.db import InterfaceError, OperationalError

from countersign.errors import CannotStart
from countersign.logs import ids_at_hand

# What any other error says may quote an argument, a secret or somebody's words.
QUOTABLE = (CannotStart, ImportError, InterfaceError, NameError, OperationalError)


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        head = f"{self.formatTime(record)} {record.levelname} {record.name}: {record.getMessage()}"
        line = " ".join([head, *(f"{name}={it}" for name, it in _fields(record).items())])
        return f"{line}\n{_traceback(error)}" if (error := _error(record)) else line


class JSON(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_fields(record),
        }
        if error := _error(record):
            line["traceback"] = _traceback(error)
        return json.dumps(line, default=str)


def _error(record: logging.LogRecord) -> BaseException | None:
    return record.exc_info[1] if record.exc_info else None


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    return {**ids_at_hand(_error(record)), **getattr(record, "fields", {})}


def _traceback(error: BaseException) -> str:
    chain = [error]
    while (cause := chain[0].__cause__ or chain[0].__context__) and cause not in chain:
        chain.insert(0, cause)
    return "\n\nThat led to:\n\n".join(map(_frames, chain))


def _frames(error: BaseException) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__))
    words = ": " + str(error).partition("\n")[0] if isinstance(error, QUOTABLE) else ""
    return f"Traceback (most recent call last):\n{frames}{type(error).__qualname__}{words}"
