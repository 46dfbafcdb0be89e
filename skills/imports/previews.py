"""Keeping what was read until its reader has chosen from it."""

from dataclasses import asdict
from datetime import timedelta

from django.utils import timezone

from accounts.models import Person
from audit import jsontext
from skills.imports.items import Item
from skills.imports.models import Preview
from skills.imports.sources import Offer

KEPT_FOR = timedelta(days=1)


def keep(offer: Offer, title: str, person: Person) -> Preview:
    items, title = [asdict(item) for item in offer.items], jsontext.storable(title)[:200]
    return Preview.objects.create(person=person, title=title, items=items, doubts=offer.doubts)


def items_of(preview: Preview) -> list[Item]:
    return [Item(**item) for item in preview.items]


def sweep() -> None:
    Preview.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
