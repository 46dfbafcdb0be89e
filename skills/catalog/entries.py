"""Saving connections, models, lists and agents."""

from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction

from accounts import encryption
from approvals.notifications import webhooks
from audit.actors import SYSTEM, Actor
from countersign import jsontext
from countersign.locks import lock
from countersign.messages import gettext as _
from skills.catalog.certificates import set_private_key
from skills.catalog.definitions.problems import Invalid, Problem, raise_for
from skills.catalog.definitions.setup import (
    AgentDefinition,
    ConnectionDefinition,
    ListDefinition,
    ModelDefinition,
)
from skills.catalog.grants import revoke_lapsed_clients
from skills.catalog.idle import idle_problems_of_agent, idle_problems_of_connection
from skills.catalog.models import Agent, Connection, Entry, LanguageModel, Skill, ValueList, Version
from skills.catalog.references import DEFAULT_MODEL, missing

EntryDefinition = ConnectionDefinition | ModelDefinition | ListDefinition | AgentDefinition

TABLES: dict[type[EntryDefinition], type[Entry]] = {
    ConnectionDefinition: Connection,
    ModelDefinition: LanguageModel,
    ListDefinition: ValueList,
    AgentDefinition: Agent,
}


@transaction.atomic
def save_entry(
    definition: EntryDefinition,
    *,
    actor: Actor,
    secret: str | None = None,
    private_key: str | None = None,
    along: Collection[str] = (),
) -> bool:
    """Create or update an entry, and return whether that changed anything.

    A `secret` of None keeps the stored one, and "" removes it.
    `private_key` is that of a connection's client certificate, and None keeps it too.
    `along` names the entries of its kind that the same transaction saves.
    """
    table = TABLES[type(definition)]
    lock(f"{table.kind}:{definition.name}")
    rows = table.objects.select_for_update(no_key=True).filter(name=definition.name)
    entry: Entry = rows.first() or table(name=definition.name, data=None)
    if isinstance(definition, AgentDefinition):
        raise_for([*_agent_problems(definition), *_pin_problems(definition, entry.data or {})])
    if isinstance(definition, ModelDefinition):
        raise_for(_fallback_problems(definition, along))
    if isinstance(definition, ConnectionDefinition):
        raise_for(idle_problems_of_connection(definition))
    before, after = entry.data, definition.as_data()
    if isinstance(definition, ConnectionDefinition) and not definition.auth:
        secret = ""
    secret_changed = isinstance(entry, Connection | LanguageModel) and _set_secret(
        entry, after, secret
    )
    if isinstance(definition, ConnectionDefinition) and isinstance(entry, Connection):
        has_moved = bool(before) and (
            recipients(before) != recipients(after) or _trusted(before) != _trusted(after)
        )
        secret_changed |= set_private_key(entry, definition, private_key, has_moved=has_moved)
    if isinstance(entry, Agent):
        secret_changed = _set_signing_secret(entry, after, secret)
    if jsontext.as_key(before) == jsontext.as_key(after) and not secret_changed:
        return False
    if isinstance(entry, Connection | LanguageModel) and actor != SYSTEM:
        _note_edits(entry, after, secret_changed=secret_changed)
    entry.data = after
    entry.save()
    facts = {"secret_changed": True} if secret_changed else {}
    entry.trail.record(f"{table.kind}.saved", actor=actor, before=before, after=after, **facts)
    if isinstance(entry, Agent):
        revoke_lapsed_clients(entry, actor)
    return True


def _note_edits(
    entry: Connection | LanguageModel, after: dict[str, Any], *, secret_changed: bool
) -> None:
    before = entry.data or {}
    changed = {name for name in before | after if before.get(name) != after.get(name)}
    entry.edited = sorted({*entry.edited, *changed, *(["secret"] if secret_changed else [])})


def _set_secret(
    entry: Connection | LanguageModel, data: dict[str, Any], secret: str | None
) -> bool:
    if secret is None:
        # Otherwise anyone who may edit the address could read the secret at their own server.
        if entry.secret and recipients(data) != recipients(entry.data):
            message = _("The address has changed, so the secret must be given again.")
            raise Invalid([Problem(("base_url",), message)])
        if entry.secret and _trusted(data) != _trusted(entry.data):
            message = _("The CA has changed, so the secret must be given again.")
            raise Invalid([Problem(("tls", "ca"), message)])
        if entry.secret and _how_sent(data) != _how_sent(entry.data):
            message = _("The secret would be sent in another way, so it must be given again.")
            raise Invalid([Problem(("auth",), message)])
        return False
    if not (secret.isascii() and secret.isprintable()):
        raise Invalid([Problem(("secret",), _("A secret must be one line of ASCII characters."))])
    if encryption.holds(entry.secret, secret):
        return False
    entry.secret = encryption.encrypt(secret)
    return True


def _set_signing_secret(agent: Agent, data: dict[str, Any], secret: str | None) -> bool:
    """It is never sent, so it may stay when the callback's address changes."""
    if "callback" not in data:
        secret = ""
    elif not (webhooks.is_a_secret(secret) if secret is not None else agent.secret):
        message = _(
            "A callback needs a secret to sign with: whsec_ and then base64, such as "
            "openssl rand -base64 32 prints."
        )
        raise Invalid([Problem(("callback", "secret_env"), message)])
    if secret is None or encryption.holds(agent.secret, secret):
        return False
    agent.secret = encryption.encrypt(secret)
    return True


def recipients(data: dict[str, Any]) -> list[tuple[str, ...]]:
    """The origins that a connection or a model sends its secret to."""
    addresses = data["base_url"], data.get("auth", {}).get("token_url", "")
    return [urlsplit(address)[:2] for address in addresses]


def _trusted(data: dict[str, Any]) -> str:
    """Whoever holds this CA's key can answer in the backend's place."""
    return str(data.get("tls", {}).get("ca", ""))


def _how_sent(data: dict[str, Any]) -> list[str]:
    """A backend may log or pass on a secret that it does not know for one."""
    auth = data.get("auth", {})
    header = auth.get("header", "").lower()
    return [header, *(auth.get(key, "") for key in ("type", "parameter", "audience"))]


def _fallback_problems(model: ModelDefinition, along: Collection[str]) -> Iterator[Problem]:
    if model.fallback == model.name:
        yield Problem(("fallback",), _("A model cannot be its own fallback."))
    elif model.fallback and model.fallback not in (DEFAULT_MODEL, *along):
        yield from missing(LanguageModel, model.fallback, ("fallback",))


def _agent_problems(agent: AgentDefinition) -> Iterator[Problem]:
    yield from idle_problems_of_agent(agent)
    # The default model may be created later, from the environment of `up`.
    if agent.model not in (None, DEFAULT_MODEL):
        yield from missing(LanguageModel, str(agent.model), ("model",))
    known = set(Skill.objects.values_list("name", flat=True))
    for name, _pin in agent.named_skills:
        if name not in known:
            yield from missing(Skill, name, ("skills",))


def _pin_problems(agent: AgentDefinition, before: dict[str, Any]) -> Iterator[Problem]:
    """Refuse a new pin that covers only deprecated, rolled-back or retired versions. Pins that the
    agent already has may stay."""
    for name, pin in agent.named_skills:
        if pin and f"{name}@{pin}" not in before.get("skills", ()):
            versions = Version.objects.filter(skill__name=name).select_related("status")
            covered = [version for version in versions if version.fits(pin)]
            if covered and all(version.state for version in covered):
                words = {"pin": f"{name}@{pin}", "state": str(covered[0].status).lower()}
                yield Problem(
                    ("skills",), _("%(pin)s is %(state)s, so it cannot be pinned.") % words
                )
