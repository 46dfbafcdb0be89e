"""Skills and tool definitions over REST."""

from typing import Any

from django.db.models import Prefetch, QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.api import AgentKey, ErrorSerializer, StrictSerializer, key_of, person_of, with_role
from accounts.models import Role
from audit.errors import Refused
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.finding import brief_of, shelf_for
from skills.catalog.grants import acted_for, granted_versions
from skills.catalog.models import Agent, Skill, Standing, Version
from skills.catalog.pausing import set_paused
from skills.catalog.tools import as_openai_tool
from skills.catalog.unmet import note_unmet


class SkillSerializer(serializers.Serializer[Any]):
    """The contract is that of the version which the caller would get."""

    name = serializers.CharField()
    title = serializers.CharField()
    domain = serializers.CharField()
    description = serializers.CharField()
    use_when = serializers.CharField()
    avoid_when = serializers.CharField()
    risk = serializers.ChoiceField(["low", "medium", "high"])
    parameters = serializers.JSONField()
    returns = serializers.JSONField(allow_null=True)
    errors = serializers.DictField(child=serializers.CharField())  # type: ignore[assignment]
    version = serializers.CharField(allow_null=True, help_text="Null if it was never published.")
    versions = serializers.ListField(child=serializers.CharField())
    standings = serializers.DictField(
        child=serializers.ChoiceField(Standing.State.choices), help_text="Of outgoing versions."
    )
    candidate = serializers.CharField(allow_null=True, help_text="The version on trial.")
    paused = serializers.BooleanField()

    def to_representation(self, skill: Skill) -> dict[str, Any]:
        version = self.context.get("granted", {}).get(skill.id, skill.live)
        definition = version.definition if version else skill.draft
        return super().to_representation(
            {
                **dict(definition),
                "parameters": definition.input.schema,
                "version": version and version.number,
                "versions": [it.number for it in reversed(skill.versions.all())],
                "standings": {it.number: it.state for it in skill.versions.all() if it.state},
                "candidate": skill.candidate and skill.candidate.number,
                "paused": skill.paused,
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
        numbers = Prefetch("versions", Version.objects.defer("data").select_related("standing"))
        skills, key = (
            Skill.objects.select_related("live", "candidate").prefetch_related(numbers),
            key_of(self.request),
        )
        if key.person:
            sees_drafts = key.person.has_role(Role.AUTHOR, Role.ADMIN, Role.AUDITOR)
            return skills if sees_drafts else skills.exclude(live=None)
        self.granted = {it.skill_id: it for it in granted_versions(_agent_of(self.request))}
        return skills.filter(pk__in=self.granted)

    def get_serializer_context(self) -> dict[str, Any]:
        return {"granted": self.granted}


class SkillList(Skills, generics.ListAPIView[Skill]):
    """The skills that the caller may see, by name."""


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


class Tools(APIView):
    permission_classes = [AgentKey]

    @extend_schema(
        parameters=[OpenApiParameter("format", enum=["openai"])],
        responses=inline_serializer(
            "ToolList",
            {
                "results": serializers.ListField(child=serializers.DictField()),
                "next": serializers.URLField(allow_null=True),
            },
        ),
    )
    def get(self, request: Request) -> Response:
        """All of the agent's skills that are not paused, as tool definitions for a model."""
        if request.query_params.get("format", "openai") != "openai":
            raise Refused("invalid_request", "format must be openai.")
        versions = [it for it in granted_versions(_agent_of(request)) if not it.skill.paused]
        return Response(
            {"results": [as_openai_tool(it.definition) for it in versions], "next": None}
        )


class SearchSerializer(StrictSerializer):
    q = serializers.CharField(max_length=2000, default="", allow_blank=True)
    domain = serializers.CharField(max_length=200, default="", allow_blank=True)
    limit = serializers.IntegerField(min_value=1, default=5, help_text="At most 100.")
    on_behalf_of = serializers.CharField(
        max_length=150, default="", allow_blank=True, help_text="Adds their groups' skills."
    )


class FoundSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField()
    domain = serializers.CharField()
    risk = serializers.ChoiceField(["low", "medium", "high"])
    brief = serializers.CharField(help_text="At most 100 tokens.")
    tool = serializers.DictField(help_text="As `GET tools` gives it.")

    def to_representation(self, skill: SkillDefinition) -> dict[str, Any]:
        shown = {**dict(skill), "brief": brief_of(skill), "tool": as_openai_tool(skill)}
        return super().to_representation(shown)


class ToolSearch(APIView):
    permission_classes = [AgentKey]

    @extend_schema(
        parameters=[SearchSerializer],
        responses=inline_serializer(
            "FoundList",
            {"results": FoundSerializer(many=True), "next": serializers.URLField(allow_null=True)},
        ),
    )
    def get(self, request: Request) -> Response:
        """The agent's best skills for a request, best first."""
        (asked := SearchSerializer(data=request.query_params.dict())).is_valid(raise_exception=True)
        agent, query = _agent_of(request), asked.validated_data
        shelf = shelf_for(agent, person := acted_for(agent, query["on_behalf_of"]))
        found = shelf.search(query["q"], query["domain"], min(query["limit"], 100))
        if not (found or query["domain"]):
            note_unmet(query["q"], agent, person)
        return Response({"results": FoundSerializer(found, many=True).data, "next": None})


def _agent_of(request: Request) -> Agent:
    agent: Agent = Agent.objects.get(pk=key_of(request).agent_id)
    return agent
