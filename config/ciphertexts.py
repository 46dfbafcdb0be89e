"""Every place where the database holds something that accounts.encryption made."""

from collections.abc import Callable, Iterator
from typing import Any

from django.apps import apps
from django.db.models import QuerySet

COLUMNS = {
    "catalog.Connection": ["secret"],
    "catalog.LanguageModel": ["secret"],
    "approvals.Channel": ["encrypted_url", "encrypted_secret"],
    "mfa.Authenticator": ["data"],
}
# What is encrypted within a column of JSON.
FIELDS = {"secret", "seed", "migrated_codes"}


def stored() -> list[str]:
    found: list[str] = []

    def note(ciphertext: str) -> str:
        found.append(ciphertext)
        return ciphertext

    for rows, column in _columns():
        for value in rows.values_list(column, flat=True):
            _mapped(value, note)
    return found


def rewrite(change: Callable[[str], str]) -> None:
    """In the caller's transaction. Nothing else about a row changes, not even its time."""
    for rows, column in _columns():
        for pk, value in rows.select_for_update(no_key=True).values_list("pk", column):
            if (changed := _mapped(value, change)) != value:
                rows.filter(pk=pk).update(**{column: changed})


def _columns() -> Iterator[tuple[QuerySet[Any], str]]:
    for label, columns in COLUMNS.items():
        for column in columns:
            yield apps.get_model(label)._default_manager.order_by("pk"), column


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _mapped(it, change) if name in FIELDS else it for name, it in value.items()}
    if isinstance(value, list):
        return [_mapped(it, change) for it in value]
    return change(value) if value else value
