"""A form never overwrites a change that was made after it was opened, unless that has been shown.

The hidden field `seen` holds a fingerprint of each value as it was stored then. If a save would
replace a value that has changed since, it is refused. The form comes back saying what changed and
who changed it, with both people's changes and a new `seen`, so saving again is done knowingly.

Every form that replaces stored values must be a `GuardedForm`, with `{{ form.seen }}` in its
template. tests/console/test_stale_forms.py fails on one that is not.
"""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar, Self

from django import forms
from django.db.models import Max
from django.http import QueryDict
from django.utils.crypto import salted_hmac
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from audit.models import Event
from countersign.errors import Refused

Value = str | bool | list[str]  # as a browser sends it
EVENTS_SEARCHED = 100_000  # for who made a change; no index leads from a row to its newest events
LONGEST_SHOWN = 300
LAST_TIME = 2**33


@dataclass(frozen=True)
class Unshown:
    """Something stored that no field shows as it is, such as a secret."""

    label: str
    stored: str


class GuardedForm(forms.Form):
    """Call `refuse_if_stale` in the transaction that saves. Its template must hold `seen`."""

    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    logged_as: ClassVar[tuple[str, ...]] = ()  # the types of event that change what it edits

    def stored_id(self) -> str | None:
        """The id of what it edits, as events give it, or None if that is not stored."""
        raise NotImplementedError

    def as_stored(self) -> Self | None:
        """Lock what it edits, and open the form afresh. None if that is not stored."""
        raise NotImplementedError

    def shown(self) -> dict[str, Value]:
        """What the fields hold when the form is opened."""
        boxes = (it for it in self if not (it.is_hidden or it.field.disabled))
        return {it.name: _as_opened(it) for it in boxes}

    def unshown(self) -> dict[str, Unshown]:
        return {}

    def replaces(self, name: str) -> bool:
        """Whether saving would replace this unshown thing."""
        return bool(self.data.get(name))

    def moment(self) -> float:
        """Now, in the terms that `changed_by` takes."""
        return time.time()

    def changed_by(self, moment: float) -> list[str]:
        if (id := self.stored_id()) is None:
            return []
        newest = Event.objects.aggregate(it=Max("number"))["it"] or 0
        events = Event.objects.filter(
            number__gt=newest - EVENTS_SEARCHED,
            time__gte=datetime.fromtimestamp(moment, UTC),
            type__in=self.logged_as,
            header__contains=id,
        )
        found = events.select_related("payload").order_by("-number")[:20]
        return [it.facts["actor"]["name"] for it in found if not it.is_erased]

    def if_gone(self) -> str:
        return _("This was deleted after you opened it. Saving again adds it anew.")

    def next_step(self) -> str:
        return _("The form below has those changes and yours. Check it, then save again.")

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        if field_name != "seen":
            return super().get_initial_for_field(field, field_name)
        return "" if self.is_bound else _seen_of(self)

    def refuse_if_stale(self) -> Self | None:
        """Returns the form as `as_stored` gave it."""
        fresh, (moment, seen, seen_unshown) = self.as_stored(), _read(self.data.get("seen", ""))
        if fresh is None:
            if not seen:
                return None
            self._put({"seen": "[]"})
            raise Refused("conflict", "\n".join([self.if_gone(), *self._who(moment)]))
        now, unshown = fresh.shown(), fresh.unshown()
        changed = [it for it in now if it not in unshown and seen.get(it) != _fingerprint(now[it])]
        typed = {name: _as_typed(fresh.fields[name], self.data, name) for name in changed}
        lines = [_line(fresh[name], now[name]) for name in changed if typed[name] != now[name]]
        lines += [
            _("%(field)s: %(value)s") % {"field": it.label, "value": _("changed")}
            for name, it in unshown.items()
            if seen_unshown.get(name) != _fingerprint(it.stored) and self.replaces(name)
        ]
        for name in sorted(seen.keys() - now.keys() - seen_unshown.keys()):
            text = _tidied(self.data.get(name))
            if text and isinstance(seen[name], str) and seen[name] != _fingerprint(text):
                lines.append(_("A box is gone, in which you had typed: %s") % text)
        if not lines:
            return fresh
        merged = {name: _merged(seen.get(name), typed[name], now[name]) for name in changed}
        self._put({name: it for name, it in merged.items() if it != typed[name]})
        self._put({"seen": _seen_of(fresh)})
        opening = _("This was changed after you opened it. It now has:")
        said = [opening, *lines, *self._who(moment), self.next_step()]
        raise Refused("conflict", "\n".join(said))

    def _who(self, moment: float | None) -> list[str]:
        names = [] if moment is None else [*dict.fromkeys(self.changed_by(moment))]
        return [_("Changed by %s.") % ", ".join(names)] if names else []

    def _put(self, values: dict[str, Value]) -> None:
        assert isinstance(self.data, QueryDict)
        self.data = data = self.data.copy()
        for name, value in values.items():
            if isinstance(value, bool):
                value = ["on"] if value else []
            data.setlist(name, value if isinstance(value, list) else [value])


def _seen_of(form: GuardedForm) -> str:
    """forms.js also reads this, to tell whether text that it kept is for what the page shows."""
    if form.stored_id() is None:
        return ""
    shown = {name: _fingerprint(it) for name, it in form.shown().items()}
    unshown = {name: _fingerprint(it.stored) for name, it in form.unshown().items()}
    return json.dumps([form.moment(), shown, unshown], separators=(",", ":"))


def _read(seen: str) -> tuple[float | None, dict[str, Any], dict[str, Any]]:
    """A form that does not say what it showed has seen nothing."""
    with suppress(ValueError, RecursionError):
        match json.loads(seen):
            case [int() | float() as moment, dict(shown), dict(unshown)] if 0 <= moment < LAST_TIME:
                return moment, shown, unshown
    return None, {}, {}


def _fingerprint(value: Value) -> Value:
    """Ticks stay as they are, so that two people's can be merged."""
    if not isinstance(value, str):
        return value
    return salted_hmac("seen", json.dumps(value), algorithm="sha256").hexdigest()[:16]


def _merged(seen: Any, typed: Any, now: Value) -> Any:
    """Mine where I changed it, and otherwise theirs, so nothing that they removed comes back."""
    if isinstance(now, list):
        offered = seen if isinstance(seen, list) else typed
        kept = [it for it in now if it in typed or it not in offered]
        return sorted({*kept, *(it for it in typed if it not in offered)})
    if seen is None:
        return typed if typed and isinstance(typed, str) else now
    return now if seen == _fingerprint(typed) else typed


def _as_opened(box: forms.BoundField) -> Value:
    """What a browser would send for this field if nobody touched it."""
    widget, value = box.field.widget, box.value()
    if isinstance(widget, forms.CheckboxInput):
        return bool(value)
    if isinstance(widget, forms.PasswordInput):
        return ""
    if not isinstance(widget, forms.widgets.ChoiceWidget):
        return _tidied(widget.format_value(value))
    chosen = widget.format_value(value)
    if widget.allow_multiple_selected:
        return sorted(chosen)
    offered = [*_labels(box)]
    is_first = isinstance(widget, forms.Select) and offered and chosen[0] not in offered
    return _tidied(offered[0] if is_first else chosen[0])


def _as_typed(field: forms.Field, data: Any, name: str) -> Value:
    value = field.widget.value_from_datadict(data, {}, name)
    if isinstance(value, list):
        return sorted(value)
    return value if isinstance(value, bool) else _tidied(value)


def _tidied(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n").strip()


def _labels(box: forms.BoundField) -> dict[str, str]:
    choices = getattr(box.field.widget, "choices", ())
    groups = (it if isinstance(it, list | tuple) else [(value, it)] for value, it in choices)
    return {str(value): str(label) for group in groups for value, label in group}


def _line(box: forms.BoundField, value: Value) -> str:
    widget = box.field.widget
    if isinstance(value, bool):
        text = _("Yes") if value else _("No")
    elif isinstance(value, list):
        text = ", ".join(value)
    elif isinstance(widget, forms.widgets.Input | forms.Textarea | forms.widgets.ChoiceWidget):
        text = _labels(box).get(value, value)
    else:
        text = _("changed")  # its value is not for reading
    label = box.field.label or widget.attrs.get("aria-label") or box.label
    shortened = Truncator(text or "—").chars(LONGEST_SHOWN)
    return _("%(field)s: %(value)s") % {"field": label, "value": shortened}
