"""Showing a definition's own text: as written, but translated if it ships with Countersign."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.utils import translation

from countersign import messages
from skills.catalog.definitions import texts
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.setup import AgentDefinition, ModelDefinition
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.texts import BUILT_IN, DEMO, as_message_id, values_in

Described = SkillDefinition | AgentDefinition


def of_skill(text: str, skill: Described | None) -> str:
    """For a title, a description or a label, in the active language."""
    context = _context_of(skill)
    return translation.pgettext(context, text) if text and context else text


def title_of(definition: Described | None) -> str:
    return of_skill(definition.label, definition) if definition else ""


def notice_of(model: ModelDefinition) -> str:
    return model.notice and translation.pgettext(DEMO, model.notice)


def of_choice(value: Any, schema: Schema) -> str:
    """A code with its meaning, as in 破损（damaged）, if Countersign ships its list of choices.

    Else "". In English it is the code alone, which a page can put into its own language.
    """
    choices = schema.get("enum")
    if not (isinstance(value, str) and texts.are_codes(choices) and value in schema["enum"]):
        return ""
    context = texts.context_of_choices(schema["enum"])
    return messages.pgettext(context, value) if _is_in_the_catalogue(context, value) else ""


def as_message(text: str, skill: Described | None) -> str:
    """For a text that is stored: the same text, which a page can put into its own language."""
    if not (text and (context := _context_of(skill))):
        return text
    with messages.in_english():
        return messages.pgettext(context, text)


def rendered(template: str, skill: SkillDefinition | None, render: Callable[[str], str]) -> str:
    """As `as_message`, for a template. Its values become the message's parameters."""
    text = render(template)
    if not (text and _context_of(skill)) or "%" in template:
        return text
    # A template that someone has since changed may hold more than `values_in` can take apart.
    if not _is_in_the_catalogue(_context_of(skill), id := as_message_id(template)):
        return text
    values = {name: _as_choice_of(skill, render(it)) for name, it in values_in(template).items()}
    message = as_message(id, skill) % values
    return message if message == text else text


def _as_choice_of(skill: SkillDefinition | None, text: str) -> str:
    if not (skill and text.isidentifier() and text.isascii()):
        return text
    with messages.in_english():
        said = (of_choice(text, {"enum": it}) for it in texts.choices_in(skill.as_data()))
        return next(filter(None, said), text)


def _context_of(definition: Described | None) -> str:
    """The demo's definitions are stored like anyone's, and are known by their descriptions."""
    # A draft that is still being typed may have neither.
    action, about = getattr(definition, "action", None), getattr(definition, "description", "")
    if action and str(action.python).startswith("countersign."):
        return BUILT_IN
    return DEMO if _is_in_the_catalogue(DEMO, about) else ""


@lru_cache(maxsize=4096)
def _is_in_the_catalogue(context: str, text: str) -> bool:
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            if text and translation.pgettext(context, text) != text:
                return True
    return False
