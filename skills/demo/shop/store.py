"""Keeps the shop's records in one JSON file, so that they survive a restart."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from skills.demo.shop.records import Records
from skills.demo.shop.seed import opening_records


class Store:
    def __init__(self, path: Path, *, today: date) -> None:
        self._path = path
        self._lock = threading.Lock()
        if path.exists():
            self.records = Records.model_validate_json(path.read_bytes())
        else:
            self._save(opening_records(today))

    @contextmanager
    def changing(self) -> Iterator[Records]:
        """Lends a copy to one writer at a time, and keeps it unless the writer raises."""
        with self._lock:
            records = self.records.model_copy(deep=True)
            yield records
            self._save(records)

    def _save(self, records: Records) -> None:
        # Renaming is atomic, so a kill in mid-write leaves the old file whole.
        partial = self._path.with_suffix(".partial")
        partial.write_text(records.model_dump_json(indent=1), encoding="utf-8")
        partial.replace(self._path)
        self.records = records
