"""The files that a call or a key may use, and their REST routes."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.api import AnyAccept, ErrorSerializer, key_of
from accounts.models import Key
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls.access import visible_with
from skills.calls.models import Call
from skills.catalog.definitions.contracts import FILE_ID
from skills.catalog.grants import agent_of, granted_versions
from skills.catalog.models import File
from skills.files import storage

ENVELOPE = 2**16  # bytes of a multipart body that are not the file


def usable_by(call: Call) -> QuerySet[File]:
    if not (call.is_live or call.requester_id):
        return File.objects.filter(person=None, agent=None)  # made by the operator's evaluations
    theirs = storage.owned_by(call.requester_id)
    return theirs | readable_with(call.key) if call.key and owning_agent(call) else theirs


def readable_with(key: Key) -> QuerySet[File]:
    """What a call made is part of its result, so a limited key gets it only with that."""
    owned = storage.owned_by(key.holder.id)
    if key.person_id or not key.scope.is_limited:
        return owned
    return owned.filter(Q(call_id="") | Exists(visible_with(key).filter(pk=OuterRef("call_id"))))


def check_may_upload(key: Key) -> None:
    """A limited key stores a file only as the input of a skill that it may call."""
    if key.person_id or not key.scope.is_limited:
        return
    skills = (it.definition for it in granted_versions(agent_of(key), scope=key.scope))
    if not any(FILE_ID in jsontext.leaves(it.parameters) for it in skills):
        raise Refused("forbidden", _("No skill in this key's scope takes a file."))


def owning_agent(call: Call) -> str | None:
    """An agent that runs here, or in people's own clients, serves many of them, so its name opens
    none of their files."""
    return call.key.agent_id if call.key and not call.key.requester_id else None


class FileSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    name = serializers.CharField()
    size = serializers.IntegerField()


class UploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()


class Files(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=UploadSerializer, responses={201: FileSerializer, 413: ErrorSerializer})
    def post(self, request: Request) -> Response:
        """Upload a file, to name it by its id in a call. Only you can use it."""
        check_may_upload(key_of(request))
        length = request.headers.get("Content-Length", "")
        storage.check_size(int(length) - ENVELOPE if length.isdecimal() else 0)
        if len(sent := request.FILES.getlist("file")) != 1:
            raise Refused("invalid_request", _("Send one file, as the multipart field named file."))
        return Response(
            FileSerializer(storage.upload(sent[0], actor=key_of(request).holder)).data, 201
        )


class FileContent(APIView):
    content_negotiation_class = AnyAccept

    @extend_schema(
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY, 404: ErrorSerializer}
    )
    def get(self, request: Request, id: str) -> FileResponse:
        """The bytes of a file that you uploaded, or that a call made for you."""
        return storage.download(get_object_or_404(readable_with(key_of(request)), pk=id))
