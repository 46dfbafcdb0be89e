"""A list of rows or a nested object, spread over a sheet's columns: lines.1.sku, address.city."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skills.calls import shapes
from skills.catalog.definitions.contracts import Schema

MOST_ROWS = 20
MOST_COLUMNS = 300  # for one parameter

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Column:
    path: Path  # from the parameter's name down, with rows counted from 1
    titles: tuple[str, ...]
    schema: Schema

    @property
    def heading(self) -> str:
        return ".".join(map(str, self.path))


def columns_of(name: str, schema: Schema, root: Schema, rows: int = MOST_ROWS) -> list[Column]:
    """There are none for a plain parameter, which has one column under its own name."""
    whole = Column((name,), (schema.get("title") or name,), schema)
    found = zip(range(MOST_COLUMNS), _spread(whole, root, rows), strict=False)
    return [column for _count, column in found if column != whole]


def _spread(column: Column, root: Schema, rows: int) -> Iterator[Column]:
    """A list within a row stays in one cell."""
    path, titles, schema = column.path, column.titles, shapes.unwrapped(column.schema, root)
    if len(path) <= shapes.DEEPEST and rows and shapes.is_table(schema, root):
        for number in range(1, rows + 1):
            row = Column((*path, number), (*titles, str(number)), shapes.row_of(schema, root))
            yield from _spread(row, root, 0)
    elif len(path) <= shapes.DEEPEST and (fields := shapes.fields_in(schema, root)):
        for name, field in fields.items():
            inner = Column((*path, name), (*titles, field.get("title") or name), field)
            yield from _spread(inner, root, rows)
    else:
        yield Column(path, titles, schema) if len(path) > 1 else column


def cells_of(value: Any, columns: list[Column]) -> dict[Path, Any]:
    """The parts of the arguments that have a column."""
    cells = {}
    for column in columns:
        part = value
        for key in column.path:
            inside = dict(enumerate(part, 1)) if isinstance(part, list) else part
            part = inside.get(key) if isinstance(inside, dict) else None
        if part is not None:
            cells[column.path] = part
    return cells


def gathered(cells: dict[Path, Any]) -> Any:
    """The value that these parts make up. A row that was left empty leaves no gap."""
    if () in cells:
        return cells[()]
    parts = {
        key: gathered({path[1:]: it for path, it in cells.items() if path[0] == key})
        for key in dict.fromkeys(path[0] for path in cells)
    }
    is_list = any(isinstance(key, int) for key in parts)
    return [parts[key] for key in sorted(parts)] if is_list else parts
