"""Issuing a key for a person or an agent. `accounts` knows nothing of an agent's skills."""

from datetime import timedelta

from django.utils.translation import gettext as _

from accounts.keys import issue_key
from accounts.models import Person
from accounts.scopes import Scope
from audit.actors import Actor
from audit.errors import Refused
from skills.catalog.grants import granted_versions
from skills.catalog.models import Agent


def issue_key_to(
    holder: Agent | Person, *, actor: Actor, label: str, scope: Scope, lifetime: timedelta | None
) -> str:
    if isinstance(holder, Agent):
        _check_scope(holder, scope)
    return issue_key(holder.actor, actor=actor, label=label, scope=scope, lifetime=lifetime)


def _check_scope(agent: Agent, scope: Scope) -> None:
    """Refuse a new key's scope if it names a skill that the key could not call."""
    if not scope.skills:
        return
    usable = {it.skill.name for it in granted_versions(agent, scope=scope)}
    if others := sorted(scope.skills - usable):
        message = (
            _("These are not among the reads of %(agent)s: %(skills)s.")
            if scope.reads_only
            else _("These are not among the published skills of %(agent)s: %(skills)s.")
        )
        words = {"agent": agent.name, "skills": ", ".join(others)}
        raise Refused("invalid_request", message % words)
