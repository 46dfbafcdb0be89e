"""Addresses that a file takes from a variable, so that the same file serves every instance.

`base_url_env` stands in for `base_url`, and so on. What is stored has both, and an export only the
variable's name.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from countersign.messages import gettext as _
from skills.catalog.definitions.problems import Invalid, Problem

Keys = tuple[str, ...]

ADDRESSES: dict[str, list[Keys]] = {
    "connection": [("base_url",), ("auth", "token_url")],
    "model": [("base_url",)],
    "agent": [("callback", "url")],
}
NOT_YET_READ = "https://unread.invalid"


def from_variables(kind: str, data: dict[str, Any]) -> Iterator[tuple[Keys, dict[str, Any], str]]:
    """For each such address: its path, the mapping that holds it, and its key there."""
    for *parents, key in ADDRESSES.get(kind, ()):
        holder = data.get(parents[0]) if parents else data
        if isinstance(holder, dict) and holder.get(f"{key}_env"):
            yield (*parents, key), holder, key


def with_stand_ins(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    """So that a document can be checked. Only `apply` may read the environment."""
    if not any(from_variables(kind, data)):
        return data
    for at, holder, key in from_variables(kind, data := deepcopy(data)):
        if holder.get(key):
            message = _("Give %(one)s or %(other)s, not both.") % {
                "one": key,
                "other": f"{key}_env",
            }
            raise Invalid([Problem(at, message)])
        holder[key] = NOT_YET_READ
    return data


def without_addresses(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    for _at, holder, key in from_variables(kind, data := deepcopy(data)):
        del holder[key]
    return data
