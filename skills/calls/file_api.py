"""Files over REST."""

from typing import Any

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.api import AnyAccept, ErrorSerializer, key_of
from audit.errors import Refused
from skills.calls import uploads
from skills.catalog import files

ENVELOPE = 2**16  # bytes of a multipart body that are not the file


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
        uploads.check_may_upload(key_of(request))
        length = request.headers.get("Content-Length", "")
        files.check_size(int(length) - ENVELOPE if length.isdecimal() else 0)
        if len(sent := request.FILES.getlist("file")) != 1:
            raise Refused("invalid_request", _("Send one file, as the multipart field named file."))
        return Response(
            FileSerializer(files.upload(sent[0], actor=key_of(request).holder)).data, 201
        )


class FileContent(APIView):
    content_negotiation_class = AnyAccept

    @extend_schema(
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY, 404: ErrorSerializer}
    )
    def get(self, request: Request, id: str) -> FileResponse:
        """The bytes of a file that you uploaded, or that a call made for you."""
        return files.download(get_object_or_404(uploads.readable_with(key_of(request)), pk=id))
