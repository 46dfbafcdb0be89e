"""Skills and tool definitions over REST."""

from collections.abc import Callable
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.api import (
    AgentKey,
    ErrorSerializer,
    Pages,
    StrictSerializer,
    key_of,
    person_of,
    with_role,
)
from accounts.models import Key
from accounts.roles import Role
from countersign import jsontext
from skills.catalog.definitions.skill import RISKS, SkillDefinition
from skills.catalog.grants import acted_for, agent_of, granted_versions
from skills.catalog.models import Skill, Version, VersionStatus
from skills.catalog.pauses import set_paused
from skills.catalog.providers import FORMATS
from skills.catalog.search import brief_of, index_for
from skills.catalog.search.unmet import note_unmet
from skills.catalog.snapshot import current_snapshot
from skills.catalog.tools import Unfit


class SkillSerializer(serializers.Serializer[Any]):
    """The contract is that of the version which the caller would get."""

    name = serializers.CharField()
    title = serializers.CharField()
    domain = serializers.CharField()
    team = serializers.CharField(help_text="The group that owns it, or empty.")
    description = serializers.CharField()
    use_when = serializers.CharField()
    avoid_when = serializers.CharField()
    risk = serializers.ChoiceField(RISKS)
    parameters = serializers.JSONField()
    returns = serializers.JSONField(allow_null=True)
    errors = serializers.DictField(child=serializers.CharField())  # type: ignore[assignment]
    version = serializers.CharField(allow_null=True, help_text="Null if it was never published.")
    versions = serializers.ListField(child=serializers.CharField())
    standings = serializers.DictField(
        child=serializers.ChoiceField(VersionStatus.State.choices),
        help_text="Of outgoing versions.",
    )
    candidate = serializers.CharField(allow_null=True, help_text="The version on trial.")
    paused = serializers.BooleanField()
    caller = serializers.BooleanField(help_text="Its agent claims each call, and carries it out.")

    def to_representation(self, skill: Skill) -> dict[str, Any]:
        version = self.context.get("granted", {}).get(skill.id, skill.live)
        definition = version.definition if version else skill.draft
        return super().to_representation(
            {
                **dict(definition),
                "parameters": definition.input.schema,
                "team": skill.team,
                "version": version and version.number,
                "versions": [it.number for it in reversed(skill.versions.all())],
                "standings": {it.number: it.state for it in skill.versions.all() if it.state},
                "candidate": skill.candidate and skill.candidate.number,
                "paused": skill.paused,
                "caller": definition.action.caller is not None,
            }
        )


class Skills(generics.GenericAPIView[Skill]):
    """Agents see what they may call, authors see drafts too, and other people what is live."""

    serializer_class = SkillSerializer
    queryset = Skill.objects.none()
    ordering = ["name"]
    lookup_field = "name"
    granted: dict[str, Version] = {}

    def get_queryset(self) -> QuerySet[Skill]:
        numbers = Prefetch("versions", Version.objects.defer("data").select_related("status"))
        skills, key = (
            Skill.objects.select_related("live", "candidate").prefetch_related(numbers),
            key_of(self.request),
        )
        if key.person:
            sees_drafts = key.person.has_role(Role.AUTHOR, Role.ADMIN, Role.AUDITOR)
            return skills if sees_drafts else skills.exclude(live=None)
        self.granted = {it.skill_id: it for it in _granted_to(key)}
        return skills.filter(pk__in=self.granted)

    def get_serializer_context(self) -> dict[str, Any]:
        return {"granted": self.granted}


BY_TEAM = "Only this team's. Empty for those with none."


@extend_schema(parameters=[OpenApiParameter("team", str, description=BY_TEAM)])
class SkillList(Skills, generics.ListAPIView[Skill]):
    """The skills that the caller may see, by name."""

    filters = (*Pages.FILTERS, "team")

    def get_queryset(self) -> QuerySet[Skill]:
        skills, team = super().get_queryset(), self.request.query_params.get("team")
        return skills if team is None else skills.filter(team=jsontext.storable(team))


class SkillDetail(Skills, generics.RetrieveAPIView[Skill]):
    """One skill, with its contract."""


class Switch(APIView):
    permission_classes = [with_role(Role.AUTHOR, Role.ADMIN)]
    paused = True

    @extend_schema(request=None, responses={200: SkillSerializer, 404: ErrorSerializer})
    def post(self, request: Request, name: str) -> Response:
        """Pausing stops new calls, and approved ones that are not yet sent."""
        skill = get_object_or_404(Skill, name=name)
        set_paused(skill, self.paused, actor=person_of(request).actor)
        return Response(SkillSerializer(skill).data)


class FormatSerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField(
        list(FORMATS),
        default="openai",
        error_messages={"invalid_choice": _("It must be openai, anthropic or gemini.")},
    )


class LeftOutSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    reason = serializers.CharField(help_text="Why the provider would refuse it.")


def _list_of(name: str, results: Any) -> Any:
    fields = {
        "results": results,
        "next": serializers.URLField(allow_null=True),
        "left_out": LeftOutSerializer(many=True, required=False),
    }
    return inline_serializer(name, fields)


class Tools(APIView):
    permission_classes = [AgentKey]
    filters = tuple(FormatSerializer().fields)

    @extend_schema(
        parameters=[FormatSerializer],
        responses=_list_of("ToolList", serializers.ListField(child=serializers.DictField())),
    )
    def get(self, request: Request) -> Response:
        """All of the key's skills that are not paused, as tool definitions for a model."""
        (asked := FormatSerializer(data=request.query_params.dict())).is_valid(raise_exception=True)
        skills = [it.definition for it in _granted_to(key_of(request)) if not it.skill.paused]
        return _listing(skills, FORMATS[asked.validated_data["format"]])


class SearchSerializer(FormatSerializer, StrictSerializer):
    q = serializers.CharField(max_length=2000, default="", allow_blank=True)
    domain = serializers.CharField(max_length=200, default="", allow_blank=True)
    team = serializers.CharField(
        max_length=200, required=False, allow_blank=True, help_text=BY_TEAM
    )
    limit = serializers.IntegerField(min_value=1, default=5, help_text="At most 100.")
    on_behalf_of = serializers.CharField(
        max_length=150, default="", allow_blank=True, help_text="Adds their groups' skills."
    )


class FoundSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField()
    domain = serializers.CharField()
    team = serializers.CharField()
    risk = serializers.ChoiceField(RISKS)
    brief = serializers.CharField(help_text="At most 100 tokens.")
    tool = serializers.DictField(help_text="As `GET tools` gives it.")

    def to_representation(self, skill: SkillDefinition) -> dict[str, Any]:
        tool = FORMATS[self.context["format"]](skill)
        team = self.context["skills"][skill.name].team
        more = {"team": team, "brief": brief_of(skill), "tool": tool}
        return super().to_representation(dict(skill) | more)


class ToolSearch(APIView):
    permission_classes = [AgentKey]
    filters = tuple(SearchSerializer().fields)

    @extend_schema(
        parameters=[SearchSerializer], responses=_list_of("FoundList", FoundSerializer(many=True))
    )
    def get(self, request: Request) -> Response:
        """The key's best skills for a request, best first."""
        (asked := SearchSerializer(data=request.query_params.dict())).is_valid(raise_exception=True)
        key, query = key_of(request), asked.validated_data
        person = acted_for(agent := agent_of(key), query["on_behalf_of"])
        skill_index = index_for(agent, person, scope=key.scope, can_claim=True)
        skills, team = current_snapshot().skills, query.get("team")
        among = None if team is None else {it.name for it in skills.values() if it.team == team}
        limit = min(query["limit"], 100)
        found = skill_index.search(query["q"], query["domain"], limit, among=among)
        if not (found or query["domain"]) and team is None:
            note_unmet(query["q"], agent, person)
        return _listing(
            found, FoundSerializer(context=query | {"skills": skills}).to_representation
        )


def _listing(skills: list[SkillDefinition], show: Callable[[SkillDefinition], Any]) -> Response:
    """List the skills as tools. One that the provider would refuse goes under `left_out`, as it
    would fail every request."""
    body: dict[str, Any] = {"results": [], "next": None}
    for skill in skills:
        try:
            body["results"].append(show(skill))
        except Unfit as why:
            body.setdefault("left_out", []).append({"name": skill.name, "reason": str(why)})
    return Response(body)


def _granted_to(key: Key) -> list[Version]:
    return granted_versions(agent_of(key), scope=key.scope)
