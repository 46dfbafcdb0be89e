"""The audit log over REST."""

import json
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from accounts.api import ErrorSerializer, Pages, with_role
from accounts.models import Role
from audit.models import Event
from audit.search import search
from skills.console.audit.form import SearchForm

PARAMETERS = {
    "q": 'Words and "quoted phrases" that an event must all hold.',
    "type": "A type such as call.refused, or a family such as call.",
    "actor": "The name or id of whoever acted.",
    "skill": "A skill's name.",
    "agent": "An agent's name.",
    "subject": "The id of a call, a run, an approval or another subject.",
    "since": "An ISO 8601 time or date, included.",
    "until": "An ISO 8601 time, excluded; or a date, included.",
    "order": "newest (the default) or oldest.",
    "after": "The id of the last event of the page before. `next` sets it.",
}


class ListForm(SearchForm):
    limit = forms.IntegerField(required=False, min_value=1)

    def clean(self) -> None:
        super().clean()
        # A misspelt filter would quietly return everything.
        if unknown := sorted(self.data.keys() - self.fields.keys()):
            words = {"unknown": ", ".join(unknown), "known": ", ".join(self.fields)}
            message = _("%(unknown)s: Unknown filter. The filters are: %(known)s.")
            raise forms.ValidationError(message % words)


class EventSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    time = serializers.SerializerMethodField(help_text="In UTC, as the header spells it.")
    type = serializers.CharField()
    actor = serializers.CharField(source="facts.actor.name")
    subjects = serializers.DictField(child=serializers.CharField(), help_text="Ids, by kind.")
    payload = serializers.DictField(source="facts")

    def get_time(self, event: Event) -> str:
        return str(json.loads(event.header)["time"])


class Events(APIView):
    permission_classes = [with_role(Role.AUDITOR)]

    @extend_schema(
        parameters=[
            *(OpenApiParameter(name, description=text) for name, text in PARAMETERS.items()),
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
        return Response({"results": EventSerializer(found.events, many=True).data, "next": link})


def _valid(form: ListForm) -> ListForm:
    if not form.is_valid():
        problems: dict[str, Any] = {
            "non_field_errors" if name == "__all__" else name: list(errors)
            for name, errors in form.errors.items()
        }
        raise serializers.ValidationError(problems)
    return form
