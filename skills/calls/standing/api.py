"""Standing approvals over REST."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.api import ErrorSerializer, PersonKey, StrictSerializer, person_of
from approvals.votes import LONGEST_COMMENT
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls.standing.status import State, Status, may_see, status_of, statuses_of
from skills.catalog.models import Skill, StandingApproval
from skills.catalog.releases.standing import revoke_as


class UseSerializer(serializers.Serializer[Any]):
    calls = serializers.IntegerField()
    sum = serializers.JSONField(
        allow_null=True, help_text="A number. Null with no such cap, or if it is sensitive."
    )


class StandingSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    skill = serializers.CharField()
    name = serializers.CharField()
    version = serializers.CharField(help_text="The live one, or else the latest that has it.")
    terms = serializers.JSONField(help_text="As in the definition.")
    given_by = serializers.ListField(child=serializers.CharField())
    state = serializers.ChoiceField(State.choices)
    message = serializers.CharField(help_text="Why it is in that state.")
    warnings = serializers.ListField(child=serializers.ChoiceField(["near_cap", "ends_soon"]))
    use = UseSerializer(help_text="In the present window.")
    revoked_by = serializers.CharField(allow_null=True)
    revoked_at = serializers.DateTimeField(allow_null=True)

    def to_representation(self, status: Status) -> dict[str, Any]:
        row, is_revoked = status.row, status.given.is_revoked
        return super().to_representation(
            {
                "id": row.id,
                "skill": row.skill.name,
                "name": row.name,
                "version": status.version.number,
                "terms": status.terms.as_data(),
                "given_by": status.given.names,
                "state": status.state.value,
                "message": status.reason,
                "warnings": [*status.warnings],
                "use": {"calls": status.use.calls, "sum": status.amount},
                "revoked_by": row.revoked_by if is_revoked else None,
                "revoked_at": row.revoked_at if is_revoked else None,
            }
        )


class RevocationSerializer(StrictSerializer):
    reason = serializers.CharField(
        max_length=LONGEST_COMMENT, allow_blank=True, allow_null=True, default=""
    )


LIST = inline_serializer(
    "StandingList",
    {"results": StandingSerializer(many=True), "next": serializers.URLField(allow_null=True)},
)


class StandingList(APIView):
    permission_classes = [PersonKey]

    @extend_schema(responses={200: LIST, 404: ErrorSerializer})
    def get(self, request: Request, name: str) -> Response:
        """Every standing approval that a skill has had, with its state and its use."""
        skill = get_object_or_404(Skill, name=name)
        if not may_see(person_of(request), skill):
            message = _("Only its reviewers, authors, administrators and auditors can see these.")
            raise Refused("forbidden", message)
        statuses = statuses_of(skill.standing_approvals.all())
        return Response({"results": [StandingSerializer(it).data for it in statuses], "next": None})


class Revoke(APIView):
    permission_classes = [PersonKey]

    @extend_schema(
        request=RevocationSerializer, responses={200: StandingSerializer, 404: ErrorSerializer}
    )
    def post(self, request: Request, name: str, standing: str) -> Response:
        """End a standing approval at once. Repeating this changes nothing."""
        reason = RevocationSerializer.read(request)["reason"] or ""
        standing = jsontext.storable(standing)
        row = get_object_or_404(StandingApproval, skill__name=name, name=standing)
        revoke_as(person_of(request), row, reason=reason)
        return Response(StandingSerializer(status_of(row)).data)
