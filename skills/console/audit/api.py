"""The audit log over REST."""

from base64 import b64encode
from typing import Any, TypeVar

from django import forms
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from accounts.api import AnyAccept, ErrorSerializer, Pages, key_of, with_role
from accounts.roles import Role
from audit.models import Event
from audit.proof.checkpoints import own_key
from audit.proof.seals import seal
from audit.proof.tree import consistency_proof, receipts
from audit.search import search
from audit.types import OUTCOMES
from skills.console.audit.downloads import FORMATS, as_data, export
from skills.console.audit.form import SearchForm

Form = TypeVar("Form", bound=forms.Form)

FILTERS = [
    OpenApiParameter(name, description=text)
    for name, text in {
        "q": 'Words and "quoted phrases" that an event must all hold.',
        "type": "A type such as call.refused, or a family such as call.",
        "outcome": f"One of: {', '.join(OUTCOMES)}.",
        "person": "The username, full name or id of whoever acted, asked or was changed.",
        "actor": "The name or id of whoever acted.",
        "agent": "An agent's name.",
        "skill": "A skill's name.",
        "version": "Such as 1.2.0.",
        "risk": "low, medium or high.",
        "exception": "A kind in the exceptions report, such as self_approval.",
        "subject": "The id of a call, a run, an approval or another subject.",
        "since": "An ISO 8601 time or date, included.",
        "until": "An ISO 8601 time, excluded; or a date, included.",
        "zone": "The time zone of a since or an until with no offset. The instance's unless given.",
        "order": "newest (the default) or oldest.",
    }.items()
]


class ListForm(SearchForm):
    limit = forms.IntegerField(required=False, min_value=1)


class ExportForm(SearchForm):
    after = None  # type: ignore[assignment]
    format = forms.ChoiceField(choices=[(name, name) for name in FORMATS])


class SinceForm(forms.Form):
    since = forms.IntegerField(required=False, min_value=0)


class EventSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    time = serializers.CharField(help_text="In UTC, as the header spells it.")
    type = serializers.CharField()
    actor = serializers.CharField()
    subjects = serializers.DictField(child=serializers.CharField(), help_text="Ids, by kind.")
    payload = serializers.DictField(help_text="Empty once it is erased.")
    erased = serializers.BooleanField()
    kept = serializers.DictField(
        required=False, help_text="Once it is erased: its skill, version, outcome and the like."
    )


class CheckpointSerializer(serializers.Serializer[Any]):
    checkpoint = serializers.CharField(help_text="A signed note.")
    size = serializers.IntegerField()
    key = serializers.CharField()
    proof = serializers.ListField(child=serializers.CharField(), help_text="Hashes, in Base64.")


class ReceiptSerializer(CheckpointSerializer):
    position = serializers.IntegerField()
    header = serializers.CharField()
    salt = serializers.CharField(allow_null=True)
    payload = serializers.CharField(allow_null=True)


class AuditorView(APIView):
    permission_classes = [with_role(Role.AUDITOR)]


class Events(AuditorView):
    filters = tuple(ListForm.base_fields)

    @extend_schema(
        parameters=[
            *FILTERS,
            OpenApiParameter("after", description="The last id of the page before; see `next`."),
            OpenApiParameter("limit", int, description="50 unless given; at most 500."),
        ],
        responses={
            200: inline_serializer(
                "EventList",
                {
                    "results": EventSerializer(many=True),
                    "next": serializers.URLField(allow_null=True),
                },
            ),
            400: ErrorSerializer,
        },
    )
    def get(self, request: Request) -> Response:
        """Matching events, newest first."""
        form = _valid(ListForm(request.query_params))
        limit = min(form.cleaned_data["limit"] or Pages.page_size, Pages.max_page_size)
        found = search(form.query, limit=limit, **form.paging)
        link = found.next and replace_query_param(request.build_absolute_uri(), "after", found.next)
        return Response({"results": as_data(found.events), "next": link})


class Export(AuditorView):
    filters = tuple(ExportForm.base_fields)
    content_negotiation_class = AnyAccept

    @extend_schema(
        parameters=[*FILTERS, OpenApiParameter("format", enum=list(FORMATS), required=True)],
        responses={(200, "text/csv"): str, (200, "application/jsonl"): str, 400: ErrorSerializer},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every matching event, streamed."""
        form = _valid(ExportForm(request.query_params))
        return export(form, form.cleaned_data["format"], actor=key_of(request).holder)


class Checkpoint(AuditorView):
    filters = tuple(SinceForm.base_fields)

    @extend_schema(
        parameters=[OpenApiParameter("since", int, description="An earlier checkpoint's size.")],
        responses={200: CheckpointSerializer, 400: ErrorSerializer, 409: ErrorSerializer},
    )
    def get(self, request: Request) -> Response:
        """The newest checkpoint, with the proof that it extends an earlier one."""
        since, newest = _valid(SinceForm(request.query_params)).cleaned_data["since"] or 0, seal()
        if since > newest.size:
            message = _("The log holds only %d events.") % newest.size
            raise serializers.ValidationError({"since": [message]})
        return Response(_proof(newest.note, newest.size, consistency_proof(since, newest.size)))


class Receipt(AuditorView):
    @extend_schema(responses={200: ReceiptSerializer, 404: ErrorSerializer, 409: ErrorSerializer})
    def get(self, request: Request, id: str) -> Response:
        """One event as it was hashed, with the proof that it is in the log."""
        event = get_object_or_404(Event.objects.exclude(leaf=None, unsealed=None), id=id)
        seal()
        (receipt,) = receipts([event])
        return Response(
            {
                **_proof(receipt.checkpoint.note, receipt.checkpoint.size, receipt.proof),
                "position": receipt.position,
                "header": event.header,
                "salt": None if event.is_erased else event.payload.salt,
                "payload": None if event.is_erased else event.payload.text,
            }
        )


def _proof(note: str, size: int, hashes: list[bytes]) -> dict[str, Any]:
    proof = [b64encode(it).decode() for it in hashes]
    return {"checkpoint": note, "size": size, "key": str(own_key()), "proof": proof}


def _valid(form: Form) -> Form:
    problems: dict[str, Any] = {name: list(errors) for name, errors in form.errors.items()}
    if problems:
        raise serializers.ValidationError(problems)
    return form
