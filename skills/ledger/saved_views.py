"""Saving an address of the ledger under a name, and deleting it."""

from django.db import transaction

from accounts.models import Person
from accounts.roles import Role
from audit.models import Erasure
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from skills.ledger.models import SavedView


@transaction.atomic
def save_view(name: str, query: str, *, person: Person) -> SavedView:
    lock("ledger.views")
    if SavedView.objects.filter(name__iexact=name).exists():
        raise Refused("conflict", _("A view has this name already. Choose another."))
    view = SavedView.objects.create(name=name, query=query, person=person)
    view.trail.record("view.saved", actor=person.actor, search=query)
    return view


def may_delete(person: Person, view: SavedView) -> bool:
    return view.person == person or not view.person.has_role(Role.AUDITOR)


@transaction.atomic
def delete_view(view: SavedView, *, person: Person) -> None:
    if not may_delete(person, view):
        raise Refused("forbidden", _("Only the auditor who saved a view can delete it."))
    if SavedView.objects.filter(pk=view.pk).delete()[0]:
        view.trail.record("view.deleted", actor=person.actor)


def erase_views(erasure: Erasure) -> int:
    """A view's name and filters are its auditor's own words."""
    views = SavedView.objects.filter(erasure.covers("created_at"), person=erasure.person_id)
    return views.delete()[0]
