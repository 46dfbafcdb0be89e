"""Applying definition files: all of them, or nothing."""

import os
from collections.abc import Callable, Iterable
from functools import partial

from django.db import transaction
from django.utils.translation import gettext as _

from audit.actors import Actor
from audit.errors import Refused
from audit.locks import lock
from skills.catalog import publishing
from skills.catalog.definitions.parsing import KINDS, Definition, kind_of
from skills.catalog.definitions.problems import Invalid, Problem, raise_for
from skills.catalog.definitions.setup import ConnectionDefinition, ModelDefinition
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafting import save_draft
from skills.catalog.entries import TABLES, EntryDefinition, save_entry
from skills.catalog.models import Skill
from skills.catalog.reading import Document
from skills.catalog.references import companion_problems


@transaction.atomic
def apply(documents: Iterable[Document], *, actor: Actor, publish: bool) -> list[str]:
    """Save the definitions, and return a line for each thing that changed."""
    lock("catalog.apply")
    documents = list(documents)
    _refuse_repeats(documents)
    done = []
    for shape in KINDS.values():
        batch = [document for document in documents if isinstance(document.definition, shape)]
        done += _each(batch, partial(_save, actor=actor))
    # Skills may name each other, so these come once all of them are saved.
    skills = [it for it in documents if isinstance(it.definition, SkillDefinition)]
    if publish:
        done += _each(sorted(skills, key=_names_others), partial(_publish, actor=actor))
    _each(skills, _check_companions)
    return done


def _each(documents: list[Document], step: Callable[[Definition], str | None]) -> list[str]:
    """Take one step for every document, so that the refusal names every problem at once."""
    done: list[str | None] = []
    complaints: list[str] = []
    for document in documents:
        try:
            done.append(step(document.definition))
        except Invalid as invalid:
            complaints += document.place.locate(invalid.problems)
    if complaints:
        raise Refused("invalid_definition", "\n".join(complaints))
    return [line for line in done if line]


def _save(definition: Definition, *, actor: Actor) -> str | None:
    if isinstance(definition, SkillDefinition):
        before = Skill.objects.filter(name=definition.name).values_list("revision").first()
        changed = (save_draft(definition, actor=actor).revision,) != before
    else:
        changed = save_entry(definition, actor=actor, secret=_secret_for(definition))
    return f"Saved {kind_of(definition)} {definition.name}" if changed else None


def _publish(definition: Definition, *, actor: Actor) -> str | None:
    note = "Published from a definition file."
    version = publishing.publish(definition.name, actor=actor, note=note, forced=True)
    return f"Published {version}" if version else None


def _check_companions(definition: Definition) -> None:
    assert isinstance(definition, SkillDefinition)
    raise_for(companion_problems(definition))


def _names_others(document: Document) -> bool:
    return isinstance(document.definition, SkillDefinition) and bool(document.definition.companions)


def _secret_for(definition: EntryDefinition) -> str | None:
    """The secret in the variable that the definition names. None keeps the stored one."""
    match definition:
        case ConnectionDefinition(auth=auth) if auth and auth.secret_env:
            variable, at = auth.secret_env, ["auth", "secret_env"]
        case ModelDefinition(api_key_env=variable) if variable:
            at = ["api_key_env"]
        case _:
            return None
    if secret := os.environ.get(variable, "").strip():
        return secret
    if TABLES[type(definition)].objects.filter(name=definition.name).exclude(secret="").exists():
        return None
    raise Invalid([Problem(tuple(at), _("The environment variable %s is not set.") % variable)])


def _refuse_repeats(documents: list[Document]) -> None:
    seen = set()

    def note(definition: Definition) -> None:
        if (key := (kind_of(definition), definition.name)) in seen:
            raise Invalid([Problem(("name",), _("%s is defined twice.") % definition.name)])
        seen.add(key)

    _each(documents, note)
