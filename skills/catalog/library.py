"""The catalog as definition files: applying all of them or nothing, and exporting them."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import partial

from django.db import transaction

from audit.actors import Actor
from countersign import jsontext
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.files import Document
from skills.catalog.definitions.parser import KINDS, Definition, kind_of
from skills.catalog.definitions.problems import Invalid, Path, Problem, raise_for
from skills.catalog.definitions.setup import (
    AgentDefinition,
    ConnectionDefinition,
    ListDefinition,
    ModelDefinition,
)
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import save_draft
from skills.catalog.entries import TABLES, EntryDefinition, recipients, save_entry
from skills.catalog.models import Agent, Connection, LanguageModel, Skill, ValueList
from skills.catalog.references import companion_problems
from skills.catalog.releases import publication


@transaction.atomic
def apply(documents: Iterable[Document], *, actor: Actor, publish: bool) -> list[str]:
    """Save the definitions, and return a line for each thing that changed."""
    lock("catalog.apply")
    documents = list(documents)
    _refuse_repeats(documents)
    done = []
    for shape in KINDS.values():
        batch = [document for document in documents if isinstance(document.definition, shape)]
        along = {document.definition.name for document in batch}
        done += _each(batch, partial(_save, actor=actor, along=along))
    # Skills may name each other, so these come once all of them are saved.
    skills = [it for it in documents if isinstance(it.definition, SkillDefinition)]
    along = {document.definition.name for document in skills}
    _each(skills, partial(_check_companions, along=along))
    if publish:
        done += _each(skills, partial(_publish, actor=actor, along=along))
    return done


def _each(documents: list[Document], step: Callable[[Definition], str | None]) -> list[str]:
    """Apply `step` to every document, and report all their problems in one refusal."""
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


def _save(definition: Definition, *, actor: Actor, along: set[str]) -> str | None:
    if isinstance(definition, SkillDefinition):
        before = Skill.objects.filter(name=definition.name).values_list("revision").first()
        changed = (save_draft(definition, actor=actor).revision,) != before
    else:
        secret, key = _secret_for(definition), _private_key_for(definition)
        changed = save_entry(definition, actor=actor, secret=secret, private_key=key, along=along)
    return f"Saved {kind_of(definition)} {definition.name}" if changed else None


def _publish(definition: Definition, *, actor: Actor, along: set[str]) -> str | None:
    version = publication.force(definition.name, actor=actor, along=along)
    return "\n  ".join([f"Published {version}", *version.notes]) if version else None


def _check_companions(definition: Definition, *, along: set[str]) -> None:
    assert isinstance(definition, SkillDefinition)
    raise_for(companion_problems(definition, along))


def _secret_for(definition: EntryDefinition) -> str | None:
    """The secret in the variable that the definition names. None keeps the stored one."""
    if isinstance(definition, ListDefinition):
        return None
    variable, at = _variable_of(definition)
    if variable and (secret := os.environ.get(variable, "").strip()):
        return secret
    stored = (
        TABLES[type(definition)].objects.filter(name=definition.name).exclude(secret="").first()
    )
    if variable and not (stored and _variable_of(stored.definition)[0] == variable):
        raise Invalid([Problem(at, _("The environment variable %s is not set.") % variable)])
    if stored and not variable and isinstance(definition, ModelDefinition):
        # A model may have no key, so if its address changes and it names none, drop the old key.
        return "" if recipients(stored.data) != recipients(definition.as_data()) else None
    return None


def _private_key_for(definition: EntryDefinition) -> str | None:
    if not (isinstance(definition, ConnectionDefinition) and (variable := definition.tls.key_env)):
        return None
    if key := os.environ.get(variable, "").strip():
        return key
    stored = Connection.named(definition.name)
    if not (stored and stored.definition.tls.key_env == variable):
        message = _("The environment variable %s is not set.") % variable
        raise Invalid([Problem(("tls", "key_env"), message)])
    return None


def _variable_of(
    definition: ConnectionDefinition | ModelDefinition | AgentDefinition,
) -> tuple[str, Path]:
    if isinstance(definition, AgentDefinition):
        callback = definition.callback
        return callback.secret_env if callback else "", ("callback", "secret_env")
    if isinstance(definition, ModelDefinition):
        return definition.api_key_env, ("api_key_env",)
    return definition.auth.secret_env if definition.auth else "", ("auth", "secret_env")


def _refuse_repeats(documents: list[Document]) -> None:
    seen = set()

    def note(definition: Definition) -> None:
        if (key := (kind_of(definition), definition.name)) in seen:
            raise Invalid([Problem(("name",), _("%s is defined twice.") % definition.name)])
        seen.add(key)

    _each(documents, note)


def export(names: Collection[str] = ()) -> str:
    """Everything with one of these names, or everything. A skill is exported as its draft."""
    names, documents = [jsontext.storable(name) for name in names], []
    for table in (Connection, LanguageModel, ValueList, Skill, Agent):
        rows = table.objects.filter(name__in=names) if names else table.objects.all()
        documents += [{"kind": table.kind, **data} for data in rows.values_list("data", flat=True)]
    if unknown := set(names) - {document["name"] for document in documents}:
        raise Refused("not_found", _("Nothing is named %s.") % ", ".join(sorted(unknown)))
    return "---\n".join(map(yamltext.dump, documents))
