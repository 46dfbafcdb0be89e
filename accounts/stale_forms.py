"""Keeping a form that was open for a while from overwriting what changed in the meantime.

The form carries the values that it was opened with. If they have changed, nothing is saved, and
it comes back with both people's changes, so that saving again puts back nothing that was removed.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from countersign.errors import Refused

Values = Mapping[
    str, str | bool | list[str]
]  # by field, as the form shows them, with lists in order


class SeenField(forms.JSONField):
    """Name it `seen`, and give it the form's values as its initial one."""

    def __init__(self) -> None:
        super().__init__(widget=forms.HiddenInput, required=False)

    def to_python(self, value: Any) -> Any:
        seen = super().to_python(value)
        return seen if isinstance(seen, dict) else {}


def refuse_if_stale(form: forms.BaseForm, now: Values, *, write_only: Collection[str] = ()) -> None:
    """For a valid form, while its row is locked. A write-only field's value is a fingerprint."""
    seen = form.cleaned_data["seen"]
    changed = [name for name in now if seen.get(name) != now[name]]
    typed = {name: _as_typed(form[name].data) for name in changed}
    lost = [it for it in changed if (typed[it] if it in write_only else typed[it] != now[it])]
    if not lost:
        return
    assert isinstance(form.data, QueryDict)
    form.data = data = form.data.copy()
    data["seen"] = json.dumps(now)
    for name in set(changed).difference(write_only):
        _put(data, name, _merged(seen.get(name), typed[name], now[name]))
    lines = [
        _("%(field)s: %(value)s")
        % {
            "field": form[name].label,
            "value": _("changed") if name in write_only else _shown(form[name], now[name]),
        }
        for name in lost
    ]
    opening = _("This was changed after you opened it. It now has:")
    closing = _("The form below has those changes and yours. Check it, then save again.")
    raise Refused("conflict", "\n".join([opening, *lines, closing]))


def _merged(seen: Any, typed: Any, now: Any) -> Any:
    if not isinstance(now, list):
        return now if seen in (typed, None) else typed
    offered = seen if isinstance(seen, list) else typed
    kept = [it for it in now if it in typed or it not in offered]
    return sorted({*kept, *(it for it in typed if it not in offered)})


def _put(data: QueryDict, name: str, value: Any) -> None:
    if isinstance(value, bool):
        value = ["on"] if value else []
    data.setlist(name, value if isinstance(value, list) else [value])


def _as_typed(value: Any) -> Any:
    if isinstance(value, str | None):
        return (value or "").replace("\r\n", "\n").strip()
    return sorted(value) if isinstance(value, list) else value


def _shown(box: forms.BoundField, value: str | bool | list[str]) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    labels = {str(it): str(label) for it, label in getattr(box.field, "choices", ())}
    if isinstance(value, str):
        return labels.get(value, value) or "—"
    return ", ".join(value) or "—"
