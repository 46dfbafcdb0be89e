"""Running SQL that each connection parses and plans only once."""

from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections


def execute(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    """The statement's rows. Errors are Django's, as from any other query.

    `sql` is one of a fixed few. It names its values $1, $2 and so on, and PostgreSQL infers their
    types.
    """
    database: Any = connections[DEFAULT_DB_ALIAS]
    return database.run_prepared(sql, values)  # type: ignore[no-any-return]
