"""A call's one-line summary, and the objects that it affects."""

import unicodedata
from typing import Any

from django.utils.crypto import salted_hmac
from django.utils.text import Truncator

from audit.masking import MASK, Mask
from countersign import jsontext
from countersign.messages import edited, is_english, joined, pgettext
from countersign.messages import gettext as _
from skills import expressions
from skills.calls import shapes
from skills.calls.decisions import Context, context_of, names_of
from skills.calls.models import Call, Entrance
from skills.calls.proposals import fingerprint
from skills.calls.sensitive import derived
from skills.catalog.definitions.contracts import with_defaults
from skills.catalog.definitions.skill import fields_of, items_of
from skills.catalog.own_words import as_message, of_choice, rendered
from skills.catalog.search.terms import spaced

LONGEST_SUMMARY = 300
MOST_OBJECTS = 100
UNSEEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}  # controls, direction marks, half characters and breaks
# A null here may be a backend's, and leaving a filter or an amount out would widen the call.
FILLED_FROM_REPLIES = (Entrance.FACT, Entrance.CHECK, Entrance.UNDO, Entrance.STEP)


def set_arguments(call: Call, arguments: Any) -> None:
    """Give the call its final arguments: these, less idle nulls and with the defaults filled in."""
    skill, call.request = call.definition, None
    if call.entrance in FILLED_FROM_REPLIES:
        call.arguments = with_defaults(skill.parameters, arguments)
    else:
        call.arguments = skill.final_arguments(arguments)
    if isinstance(arguments, dict):
        call.defaulted = [
            name
            for name, value in call.arguments.items()
            if name not in arguments or (arguments[name] is None and value is not None)
        ]
    call.hide(Mask(), call.arguments)
    if call.mask:
        call.hide(derived(call.mask, _templates_of(call), {"args": call.arguments}))


def _templates_of(call: Call) -> list[Any]:
    """The templates that the call's arguments are filled into on the way to its backend."""
    skill = call.definition
    http, prompt = skill.action.http, skill.action.prompt
    return [http and [http.query, http.body, http.headers], prompt and prompt.template]


def describe(call: Call, context: Context) -> None:
    """Set the summary, affected objects and fingerprint, once the arguments pass the checks."""
    call.summary = summary_of(call, call.arguments, context)
    call.affects = [
        f"{name}={_object_label(call, jsontext.as_key(value))}"
        for name in call.definition.object_names
        for value in jsontext.leaves(call.arguments.get(name))
    ][:MOST_OBJECTS]
    set_fingerprint(call)


def set_fingerprint(call: Call) -> None:
    if call.is_write:
        # Another note for the reviewer does not make it another write.
        call.fingerprint = fingerprint([call.skill_name, call.arguments_for_action])


def summary_of(call: Call, arguments: dict[str, Any], context: Context | None = None) -> str:
    summary = _summary(call, arguments, context or context_of(call))
    return edited(summary, lambda it: _shortened(visible(" ".join(it.split())), LONGEST_SUMMARY))


def _shortened(text: str, length: int) -> str:
    """Truncate the text. The length is checked first, as Truncator is slow even if it fits."""
    text = unicodedata.normalize("NFC", text)
    return text if len(text) <= length else Truncator(text).chars(length)


def visible(text: str) -> str:
    """Spell out invisible and direction-changing characters, so that they cannot disguise text."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(
        f"\\u{ord(it):04x}" if it not in "\n\t" and unicodedata.category(it) in UNSEEN else it
        for it in text.replace("\r\n", "\n")
    )


def shown(value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return "—" if value is None else visible(jsontext.as_text(value))


def shown_as(value: Any, schema: dict[str, Any]) -> str:
    """Like `shown`, but a choice comes with its meaning if the viewer's language has one."""
    if is_english():
        return shown(value)
    if (
        isinstance(value, list)
        and value
        and all(said := [of_choice(it, items_of(schema)) for it in value])
    ):
        return joined(*said, by=pgettext("between the items of a list", ", "))
    return of_choice(value, schema) or shown(value)


def in_a_line(value: Any, schema: dict[str, Any]) -> str:
    """A value with its rows and fields in words: (Item A-1, Quantity 2), (Item B-7, Quantity 1)."""
    if value and isinstance(value, dict):
        fields = fields_of(schema)
        said = (
            f"{label_of(name, field := fields.get(name, {}))} {in_a_line(it, field)}"
            for name, it in value.items()
        )
        return f"({', '.join(said)})"
    if value and isinstance(value, list) and all(isinstance(it, dict) for it in value):
        return ", ".join(in_a_line(it, items_of(schema)) for it in value)
    return jsontext.as_text(value)


def label_of(name: str, schema: dict[str, Any]) -> str:
    return str(schema.get("title") or spaced(name).replace("_", " ").capitalize())


def _object_label(call: Call, text: str) -> str:
    """An object's id, or a keyed hash of it if sensitive, which still finds other calls on it."""
    if call.mask.hide_text(text) == text:
        return visible(text)[:200]
    return MASK + salted_hmac("object", text, algorithm="sha256").hexdigest()[:32]


def objects_of(call: Call) -> list[str]:
    labels = (affected.partition("=")[2] for affected in call.affects)
    return [MASK if label.startswith(MASK) else label for label in labels]


def _summary(call: Call, arguments: dict[str, Any], context: Context) -> str:
    skill = call.definition
    if skill.approval.summary:
        names = {**(call.policy or {}), **names_of(call, context), "args": arguments}
        summary = rendered(skill.approval.summary, skill, lambda it: _rendered(call, it, names))
        return edited(call.mask.hide_text(summary), lambda it: it[: 2 * LONGEST_SUMMARY])
    inputs, title = skill.inputs, as_message(skill.label, skill)
    said = [
        as_message(label_of(name, inputs[name]), skill)
        + f" {_shortened(in_a_line(value, inputs[name]), 60)}"
        for name, value in call.mask.hide(arguments).items()
    ]
    return joined(title, joined(*said, by=", "), by=": ")


def _rendered(call: Call, template: str, names: dict[str, Any]) -> str:
    """An argument that is a list of rows or a group of fields is put in words, not as JSON."""
    in_words: list[str] = []

    def worded(mention: str) -> str:
        name = expressions.lone_argument(mention) or ""
        value = names["args"].get(name)
        if not (isinstance(value, dict) or shapes.are_rows(value)):
            return mention
        masked = call.mask.hide({name: value})[name]
        in_words.append(in_a_line(masked, call.definition.inputs.get(name, {})))
        return f"${{in_words[{len(in_words) - 1}]}}"

    template = expressions.rewritten(template, worded)
    return call.render(template, names | {"in_words": in_words})
