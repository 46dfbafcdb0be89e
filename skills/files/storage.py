"""Storing files, and handing each to its owner alone."""

import hashlib
import re
from pathlib import PureWindowsPath
from typing import Any

from django.core.files import File as Content
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import FileResponse

from audit.actors import Actor
from audit.erasure import BATCH, still_open
from audit.log import Trail
from audit.models import Erasure
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.models import File

LARGEST = 50 * 2**20
MENTION = re.compile(r"\bfile_[0-9a-z]{20}\b")
ATTACHED_NAME = re.compile(r"(?<=^\[Attached: ).*(?=, id file_[0-9a-z]{20}\]$)", re.MULTILINE)


def check_size(size: int) -> None:
    if size > LARGEST:
        raise Refused("too_large", _("A file may be at most 50 MB."))


def upload(content: "Content[Any]", *, actor: Actor) -> File:
    return store(content, file_for(content, owner=actor), actor=actor)


def file_for(content: "Content[Any]", *, owner: Actor) -> File:
    """An unsaved File for an upload, with its id, name and owner."""
    if not content.size:
        raise Refused("invalid_request", _("The file is empty."))
    check_size(content.size)
    whose = {"person_id" if owner.kind == "person" else "agent_id": owner.id}
    return File(name=_name_of(content), **whose)


def store(content: "Content[Any]", file: File, *, actor: Actor) -> File:
    """Save the content under `file`. The bytes go first, so no row names a missing file."""
    digest = hashlib.sha256()
    for chunk in content.chunks():
        digest.update(chunk)
    file.name, file.size = _name_of(content), content.size
    file.stored_as = default_storage.save(file.id, content)
    with transaction.atomic():
        file.save()
        subjects = {
            "file": file.id,
            "call": file.call_id,
            "requester": file.person_id,
            "agent": file.agent_id,
        }
        facts = {"name": file.name, "bytes": file.size, "sha256": digest.hexdigest()}
        Trail(subjects).record("file.stored", actor=actor, **facts)
    return file


def owned_by(*owner_ids: str | None) -> QuerySet[File]:
    ids = [id for id in owner_ids if id]
    return File.objects.filter(Q(person__in=ids) | Q(agent__in=ids))


def as_attached(file: File) -> str:
    """The line that tells of it in a message, in which ATTACHED_NAME finds its name."""
    return f"[Attached: {file.name}, id {file.id}]"


def mentioned_in(*values: Any) -> set[str]:
    return set(MENTION.findall(jsontext.dumps(values)))


def bytes_of(file: File) -> bytes:
    with _opened(file) as stream:
        return bytes(stream.read())


def download(file: File) -> FileResponse:
    """Serve a file as an untyped attachment, so that no upload can run as a page."""
    kind = "application/octet-stream"
    return FileResponse(_opened(file), as_attachment=True, filename=file.name, content_type=kind)


def erase_files(erasure: Erasure) -> int:
    files = File.objects.filter(erasure.covers("created_at")).exclude(pk__in=still_open())
    erased = list((files.filter(person=erasure.person_id) if erasure.person_id else files)[:BATCH])
    for file in erased:
        default_storage.delete(file.stored_as)  # first, as only the row remembers it
    return File.objects.filter(pk__in=[file.pk for file in erased]).delete()[0]


def _name_of(content: "Content[Any]") -> str:
    name = PureWindowsPath(content.name or "").name
    return "".join(filter(str.isprintable, name))[-200:] or "file"


def _opened(file: File) -> "Content[bytes]":
    try:
        return default_storage.open(file.stored_as)
    except FileNotFoundError:
        raise Refused("not_found", _("The storage no longer has %s.") % file.name) from None
