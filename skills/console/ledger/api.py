"""The ledger over REST."""

from typing import Any

from django import forms
from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from accounts.api import AnyAccept, ErrorSerializer, Pages, key_of, with_role
from accounts.roles import Role
from skills.calls.endings import Ending
from skills.console.ledger import form as fields
from skills.console.ledger.downloads import FORMATS, export
from skills.console.ledger.form import LedgerForm, cursor_of, problems_of
from skills.console.ledger.omissions import warnings_about
from skills.ledger import queries
from skills.ledger.entries import catch_up
from skills.ledger.records import records_at

FILTERS = [
    OpenApiParameter(
        "where",
        many=True,
        explode=True,
        description="An argument's path, one of > >= < <= = != ~ (contains), and a value.",
    ),
    *(
        OpenApiParameter(name, description=text)
        for name, text in {
            "skill": "A skill's name.",
            "agent": "An agent's name.",
            "requester": "A username or full name.",
            "approver": "The username or full name of someone whose vote counted.",
            "standing": "The name of a standing approval.",
            "since": "An ISO 8601 time or date, included.",
            "until": "An ISO 8601 time, excluded; or a date, included.",
            "zone": "For dates, periods and months, such as Asia/Shanghai. Else the instance's.",
            "sum": "The path of an argument to add up.",
        }.items()
    ),
    *(
        OpenApiParameter(name, enum=list(choices), description=text)
        for name, choices, text in [
            ("status", fields.STATUSES, "That of the call's result."),
            ("ending", Ending.values, "How it really ended."),
            ("period", fields.PERIODS, "In place of since and until."),
            ("dated", fields.DATED, "Which of a call's times a period or a month goes by."),
            ("include", fields.INCLUDED, "Also facts, previews and checks, or tries, or all."),
            ("group", fields.GROUPS, "Adds `groups`, each with its own totals."),
            ("order", fields.ORDERS, "By the time when the call was asked for."),
        ]
    ),
]


class ListForm(LedgerForm):
    limit = forms.IntegerField(required=False, min_value=1)


class LedgerExportForm(LedgerForm):
    after = None  # type: ignore[assignment]
    format = forms.ChoiceField(choices=[(name, name) for name in FORMATS])


def _names() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField())


class LedgerRowSerializer(serializers.Serializer[Any]):
    call_id = serializers.CharField()
    time = serializers.CharField(help_text="When it was asked for, in UTC.")
    skill = serializers.CharField()
    version = serializers.CharField(allow_null=True)
    agent = serializers.CharField(allow_null=True)
    requester = serializers.CharField(allow_null=True)
    arguments = serializers.JSONField(allow_null=True, help_text="The final ones, masked.")
    approvers = _names()
    status = serializers.CharField()
    code = serializers.CharField()
    ending = serializers.CharField()
    change = serializers.CharField(help_text="done, undone, not_done or unknown.")
    part_done = serializers.BooleanField()
    standing = serializers.DictField(allow_null=True, help_text="Its `name` and `given_by`.")
    edit = serializers.DictField(allow_null=True, help_text="`by` whom, and the values `before`.")
    rejected_by = serializers.CharField(allow_null=True)
    settled_by = serializers.CharField(allow_null=True, help_text="A username, or `system`.")
    overturned = serializers.BooleanField()
    erased = serializers.BooleanField()
    sent_at = serializers.CharField(allow_null=True)
    entrance = serializers.CharField()
    mode = serializers.CharField()
    parent_id = serializers.CharField(allow_null=True)
    in_total = serializers.DictField(
        required=False, help_text="With `sum`: the `part` of the totals it is in, and its `number`."
    )


class LedgerSerializer(serializers.Serializer[Any]):
    results = LedgerRowSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    totals = serializers.DictField(required=False, help_text="With `sum` or `group`.")
    groups = serializers.ListField(child=serializers.DictField(), required=False)
    zone = serializers.CharField()
    warnings = _names()


class Calls(APIView):
    permission_classes = [with_role(Role.AUDITOR)]
    filters, repeatable = tuple(ListForm.base_fields), ("where",)

    @extend_schema(
        operation_id="audit_calls_list",
        parameters=[
            *FILTERS,
            OpenApiParameter("after", description="Where the page before ended; see `next`."),
            OpenApiParameter("limit", int, description="50 unless given; at most 500."),
        ],
        responses={200: LedgerSerializer, 400: ErrorSerializer},
    )
    def get(self, request: Request) -> Response:
        """The ledger: one row for each call, newest first, with totals over all that match."""
        if not (form := ListForm(request.query_params)).is_valid():
            raise serializers.ValidationError(problems_of(form))
        catch_up()
        query, after = form.query, form.cleaned_data["after"]
        limit = min(form.cleaned_data["limit"] or Pages.page_size, Pages.max_page_size)
        reply: dict[str, Any] = {}
        totals = None
        if query.sum or query.group:
            totals, groups = queries.add_up(query)
            reply["totals"] = totals.as_data()
            if query.group:
                reply["groups"] = [_group(query, it) for it in groups]
        places = queries.places(query, after, limit + 1, count=totals.count if totals else None)
        link = None
        if len(places) > limit:
            cursor = cursor_of(places[limit - 1])
            link = replace_query_param(request.build_absolute_uri(), "after", cursor)
        results = [it.data for it in records_at(places[:limit], query)]
        about = {"zone": query.zone.key, "warnings": warnings_about(query, form.columns, totals)}
        return Response({"results": results, "next": link, **reply, **about})


class Export(APIView):
    permission_classes = [with_role(Role.AUDITOR)]
    filters, repeatable = tuple(LedgerExportForm.base_fields), ("where",)
    content_negotiation_class = AnyAccept

    @extend_schema(
        parameters=[
            *FILTERS,
            OpenApiParameter(
                "format", enum=list(FORMATS), required=True, description="zip is an evidence pack."
            ),
        ],
        responses={
            **{(200, it.partition(";")[0]): bytes for it in FORMATS.values()},
            **dict.fromkeys((400, 409, 413), ErrorSerializer),
        },
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every matching row, streamed."""
        if not (form := LedgerExportForm(request.query_params)).is_valid():
            raise serializers.ValidationError(problems_of(form))
        return export(form, form.cleaned_data["format"], actor=key_of(request).holder)


def _group(query: queries.Query, group: queries.Group) -> dict[str, Any]:
    cover = {"standing": group.standing or None} if query.group == "approver" else {}
    return {query.group: group.key or None, **cover, **group.totals.as_data()}
