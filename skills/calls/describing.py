"""Saying what a call is, in a line and by the things that it affects."""

import hashlib
import unicodedata
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from audit import jsontext
from audit.masking import Mask
from skills.calls.checks import rule_names
from skills.calls.models import Call
from skills.catalog import expressions
from skills.catalog.contracts import with_defaults

LONGEST_SUMMARY = 300
MOST_OBJECTS = 100
UNSEEN = {"Cc", "Cf", "Zl", "Zp"}  # controls, direction marks and characters with no width


def set_arguments(call: Call, arguments: Any) -> None:
    """Give the call its final arguments: these, with the defaults filled in."""
    call.arguments = with_defaults(call.definition.parameters, arguments)
    if isinstance(arguments, dict):
        call.defaulted = [name for name in call.arguments if name not in arguments]
    call.hide(Mask(), call.arguments)


def describe(call: Call) -> None:
    """Work out what follows from arguments that have passed the checks."""
    call.summary = Truncator(visible(" ".join(_summary(call).split()))).chars(LONGEST_SUMMARY)
    call.affects = [
        f"{name}={visible(call.mask.hide_text(jsontext.as_text(value)))[:200]}"
        for name in call.definition.object_names
        for value in jsontext.leaves(call.arguments.get(name))
    ][:MOST_OBJECTS]
    if call.is_write:
        identity = jsontext.canonical([call.skill_name, call.arguments])
        call.fingerprint = hashlib.sha256(identity.encode()).hexdigest()


def visible(text: str) -> str:
    """Text in which nothing can hide or be turned around: unseen characters are spelled out."""
    return "".join(
        f"\\u{ord(it):04x}" if it not in "\n\t" and unicodedata.category(it) in UNSEEN else it
        for it in text.replace("\r\n", "\n")
    )


def shown(value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return "—" if value is None else visible(jsontext.as_text(value))


def label_of(name: str, schema: dict[str, Any]) -> str:
    return str(schema.get("title") or name.replace("_", " ").capitalize())


def _summary(call: Call) -> str:
    skill, mask = call.definition, call.mask
    if skill.approval.summary:
        summary = expressions.render(skill.approval.summary, rule_names(call), unknown="?")
        return mask.hide_text(summary)[: 2 * LONGEST_SUMMARY]
    said = ", ".join(
        f"{label_of(name, skill.inputs[name])} {Truncator(jsontext.as_text(value)).chars(60)}"
        for name, value in mask.hide(call.arguments).items()
    )
    return f"{skill.label}: {said}" if said else skill.label
