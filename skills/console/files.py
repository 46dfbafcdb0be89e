"""Files in the console: attaching them to a message, and getting them back."""

from collections.abc import Iterable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts.console import page, viewer
from accounts.models import Person
from audit import jsontext
from audit.errors import Refused
from skills.catalog import files
from skills.catalog.models import File

MOST_ATTACHED = 5


@page()
def download(request: HttpRequest, id: str) -> HttpResponseBase:
    try:
        return files.download(get_object_or_404(files.owned_by(viewer(request).id), pk=id))
    except Refused:
        raise Http404 from None


def with_attachments(request: HttpRequest, text: str) -> str:
    """The message, followed by the name and id of each file that came with it."""
    if len(sent := request.FILES.getlist("files")) > MOST_ATTACHED:
        raise Refused("too_large", _("Attach at most %d files.") % MOST_ATTACHED)
    stored = [files.upload(it, actor=viewer(request).actor) for it in sent]
    return "\n".join([text, *(f"[Attached: {file.name}, id {file.id}]" for file in stored)])


def files_named_in(values: Iterable[Any], person: Person) -> list[File]:
    ids = files.MENTION.findall(jsontext.dumps(list(values)))
    return list(files.owned_by(person.id).filter(pk__in=ids).order_by("created_at")) if ids else []
