"""What `apply` takes from its environment: secrets and addresses. A stored one stays if the
variable that it came from is not set."""

import os

from countersign.messages import gettext as _
from skills.catalog.definitions.addresses import from_variables
from skills.catalog.definitions.parser import kind_of, parse
from skills.catalog.definitions.problems import Invalid, Path, Problem
from skills.catalog.definitions.setup import (
    AgentDefinition,
    ConnectionDefinition,
    ListDefinition,
    ModelDefinition,
)
from skills.catalog.entries import TABLES, EntryDefinition, recipients
from skills.catalog.models import Connection


def with_addresses(definition: EntryDefinition) -> EntryDefinition:
    kind, data = kind_of(definition), definition.as_data()
    if not (wanted := list(from_variables(kind, data))):
        return definition
    stored = TABLES[type(definition)].named(definition.name)
    kept = {
        (at, holder[f"{key}_env"]): holder[key]
        for at, holder, key in from_variables(kind, stored.data if stored else {})
    }
    for at, holder, key in wanted:
        variable = holder[f"{key}_env"]
        holder[key] = os.environ.get(variable, "").strip() or kept.get((at, variable))
        if not holder[key]:
            raise _unset(variable, (*at[:-1], f"{key}_env"))
    return parse(type(definition), data)


def secret_for(definition: EntryDefinition) -> str | None:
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
        raise _unset(variable, at)
    if stored and not variable and isinstance(definition, ModelDefinition):
        # A model may have no key, so if its address changes and it names none, drop the old key.
        return "" if recipients(stored.data) != recipients(definition.as_data()) else None
    return None


def private_key_for(definition: EntryDefinition) -> str | None:
    if not (isinstance(definition, ConnectionDefinition) and (variable := definition.tls.key_env)):
        return None
    if key := os.environ.get(variable, "").strip():
        return key
    stored = Connection.named(definition.name)
    if not (stored and stored.definition.tls.key_env == variable):
        raise _unset(variable, ("tls", "key_env"))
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


def _unset(variable: str, at: Path) -> Invalid:
    return Invalid([Problem(at, _("The environment variable %s is not set.") % variable)])
