"""Runs over REST."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.api import (
    IDEMPOTENCY_KEY,
    ErrorSerializer,
    StrictSerializer,
    idempotency_key_of,
    key_of,
)
from skills.calls.api import ResultSerializer
from skills.calls.results import result_of
from skills.catalog.client import text_of
from skills.runs import requests
from skills.runs.models import Run, Step
from skills.runs.transcript import Transcript

ERRORS = dict.fromkeys((403, 404, 409, 422), ErrorSerializer)


class StepSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    kind = serializers.ChoiceField(Step.Kind.choices)
    time = serializers.DateTimeField()
    text = serializers.CharField(allow_blank=True)
    arguments = serializers.JSONField(allow_null=True)
    result = ResultSerializer(allow_null=True)

    def to_representation(self, step: Step) -> dict[str, Any]:
        return super().to_representation(
            {
                "number": step.number,
                "kind": step.kind,
                "time": step.created_at,
                "text": "" if step.call else text_of(step.message),
                "arguments": step.call and step.call.arguments,
                "result": step.call and result_of(step.call),
            }
        )


class RunSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    state = serializers.ChoiceField(Run.State.choices)
    agent = serializers.CharField()
    input = serializers.CharField()
    output = serializers.CharField(allow_blank=True, help_text="The agent's last answer.")
    question = serializers.CharField(allow_null=True)
    message = serializers.CharField(
        allow_blank=True, help_text="Why it stopped, or that its answer changed nothing."
    )
    tokens = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    steps = StepSerializer(many=True)

    def to_representation(self, run: Run) -> dict[str, Any]:
        extras = {"agent": run.agent.name, "steps": Transcript(run).steps}
        return super().to_representation(vars(run) | extras)


class MessageSerializer(StrictSerializer):
    input = serializers.CharField(max_length=requests.LONGEST_INPUT)


class StartSerializer(MessageSerializer):
    agent = serializers.CharField(max_length=200)
    on_behalf_of = serializers.CharField(
        max_length=150, default="", allow_null=True, allow_blank=True, help_text="A username."
    )


class Runs(APIView):
    @extend_schema(
        request=StartSerializer,
        responses={202: RunSerializer, **ERRORS},
        parameters=[IDEMPOTENCY_KEY],
    )
    def post(self, request: Request) -> Response:
        """Ask an agent. A worker takes the run from here."""
        body, key = StartSerializer.read(request), key_of(request)
        run = requests.start(
            body["agent"],
            body["input"],
            actor=key.holder,
            key=key,
            on_behalf_of=body["on_behalf_of"] or "",
            idempotency_key=idempotency_key_of(request),
        )
        return Response(RunSerializer(run).data, 202)


class RunDetail(APIView):
    @extend_schema(responses={200: RunSerializer, 404: ErrorSerializer})
    def get(self, request: Request, id: str) -> Response:
        """A run and its steps, as they stand now."""
        return Response(RunSerializer(_visible_run(request, id)).data)


class Reply(APIView):
    @extend_schema(request=MessageSerializer, responses={202: RunSerializer, **ERRORS})
    def post(self, request: Request, id: str) -> Response:
        """Answer the agent, follow up, or guide a run that needs attention."""
        text, key = MessageSerializer.read(request)["input"], key_of(request)
        run = requests.reply(_visible_run(request, id), text, actor=key.holder, key=key)
        return Response(RunSerializer(run).data, 202)


class Cancel(APIView):
    @extend_schema(request=None, responses={200: RunSerializer, **ERRORS})
    def post(self, request: Request, id: str) -> Response:
        """Stop a run, and withdraw its approvals."""
        run = requests.cancel(_visible_run(request, id), actor=key_of(request).holder)
        return Response(RunSerializer(run).data)


def _visible_run(request: Request, run_id: str) -> Run:
    key = key_of(request)
    runs = (
        requests.visible_to(key.person)
        if key.person
        else Run.objects.filter(started_by=key.agent_id)
    )
    return get_object_or_404(runs, pk=run_id)
