"""Files in the console: attaching them to a message, and getting them back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts.console import page, viewer
from accounts.models import Person
from countersign.errors import Refused
from skills.catalog.models import File
from skills.files import storage

MOST_ATTACHED = 5


@page()
def download(request: HttpRequest, id: str) -> HttpResponseBase:
    try:
        return storage.download(get_object_or_404(storage.owned_by(viewer(request).id), pk=id))
    except Refused:
        raise Http404 from None


@contextmanager
def attaching(request: HttpRequest, text: str) -> Iterator[str]:
    """Yields the message with each file's name and id. If it is refused, no file is stored."""
    if len(sent := request.FILES.getlist("files")) > MOST_ATTACHED:
        raise Refused("too_large", _("Attach at most %d files.") % MOST_ATTACHED)
    actor, refusal = viewer(request).actor, None
    attached = [storage.file_for(it, owner=actor) for it in sent]
    with transaction.atomic():  # so that no worker reads the message before its files exist
        try:
            yield "\n".join([text, *map(storage.as_attached, attached)])
        except Refused as error:
            refusal = error  # raised only after the commit, which keeps its event
        else:
            for content, file in zip(sent, attached, strict=True):
                storage.store(content, file, actor=actor)
    if refusal:
        raise refusal


def files_named_in(values: Iterable[Any], person: Person) -> list[File]:
    ids = storage.mentioned_in(*values)
    return (
        list(storage.owned_by(person.id).filter(pk__in=ids).order_by("created_at")) if ids else []
    )
