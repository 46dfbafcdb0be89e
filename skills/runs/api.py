"""Runs over REST."""

from collections.abc import Iterator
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
    FixedSerializer,
    StrictSerializer,
    idempotency_key_of,
    key_of,
)
from countersign import jsontext
from skills.calls.api import ChangeSerializer, ResultSerializer
from skills.runs import requests
from skills.runs.changes import changes_in, message_of
from skills.runs.context import task_of
from skills.runs.models import Run, Step
from skills.runs.observe import Decision
from skills.runs.transcript import Transcript

ERRORS = dict.fromkeys((403, 404, 409, 422), ErrorSerializer)


class StepSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    kind = serializers.ChoiceField(Step.Kind.choices)
    time = serializers.DateTimeField()
    text = serializers.CharField(allow_blank=True)
    tokens = serializers.IntegerField()
    arguments = serializers.JSONField(allow_null=True, help_text="Of an act.")
    result = ResultSerializer(allow_null=True, help_text="Of an act or an observation.")
    decision = serializers.ChoiceField(Decision.choices, allow_null=True)


class RunSerializer(FixedSerializer):
    id = serializers.CharField()
    state = serializers.ChoiceField(
        [it for it in Run.State.choices if it[0] != Run.State.WAITING_WORKFLOW]
    )
    agent = serializers.CharField()
    input = serializers.CharField()
    output = serializers.CharField(allow_blank=True, help_text="The agent's last answer.")
    question = serializers.CharField(allow_null=True, help_text="While it waits for input.")
    choices = serializers.ListField(child=serializers.CharField(), help_text="Suggested answers.")
    message = serializers.CharField(
        allow_blank=True, help_text="Why it stopped, and what its answer rests on."
    )
    changes = ChangeSerializer(many=True)
    task = serializers.DictField()
    memories = serializers.ListField(child=serializers.CharField(), help_text="Ids of those used.")
    tokens = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    steps = StepSerializer(many=True)

    def to_representation(self, run: Run) -> dict[str, Any]:
        transcript = Transcript(run)
        question = transcript.question
        extras = {
            "state": Run.State.RUNNING if run.state == Run.State.WAITING_WORKFLOW else run.state,
            "agent": run.actor.name,
            "question": question and question.text,
            "choices": question.facts.get("choices", []) if question else [],
            "message": message_of(transcript),
            "changes": [it.as_data() for it in changes_in(transcript.steps)],
            "task": task_of(transcript).as_data(),
            "memories": transcript.memories_used,
            "steps": [] if run.is_erased else list(_steps(transcript)),
        }
        return super().to_representation(vars(run) | extras)


def _steps(transcript: Transcript) -> Iterator[dict[str, Any]]:
    asked = iter(transcript.tool_calls)
    for step in transcript.steps:
        shown = {**vars(step), "time": step.created_at, "text": step.text}
        if step.kind == Step.Kind.ACT:
            proposed = jsontext.loads(jsontext.dumps(next(asked).arguments))  # no half characters
            shown |= {
                "arguments": step.call.arguments if step.call else proposed,
                "result": step.result.as_data(),
            }
        elif step.kind == Step.Kind.OBSERVE:
            act = transcript.steps[step.facts["act"] - 1]
            shown |= {"text": step.facts["advice"], "result": act.result.as_data()}
        yield shown | {"decision": step.facts.get("decision")}


class MessageSerializer(StrictSerializer):
    input = serializers.CharField(max_length=requests.LONGEST_INPUT)


class ReplySerializer(MessageSerializer):
    step = serializers.IntegerField(
        default=None, allow_null=True, help_text="The last one seen; 409 if there is a later one."
    )


class StartSerializer(MessageSerializer):
    agent = serializers.CharField(max_length=200)
    on_behalf_of = serializers.CharField(
        max_length=150, default="", allow_null=True, allow_blank=True, help_text="A username."
    )


class Runs(APIView):
    is_keyed = True  # an Idempotency-Key makes it safe to repeat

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
    @extend_schema(request=ReplySerializer, responses={202: RunSerializer, **ERRORS})
    def post(self, request: Request, id: str) -> Response:
        """Answer the agent, follow up, or guide a run that needs attention."""
        body, key, run = ReplySerializer.read(request), key_of(request), _visible_run(request, id)
        run = requests.reply(run, body["input"], actor=key.holder, key=key, step=body["step"])
        return Response(RunSerializer(run).data, 202)


class Continue(APIView):
    @extend_schema(request=None, responses={202: RunSerializer, **ERRORS})
    def post(self, request: Request, id: str) -> Response:
        """Let a run that reached a limit, or whose model failed, go on as it is."""
        key = key_of(request)
        run = requests.resume(_visible_run(request, id), actor=key.holder, key=key)
        return Response(RunSerializer(run).data, 202)


class Cancel(APIView):
    @extend_schema(request=None, responses={200: RunSerializer, **ERRORS})
    def post(self, request: Request, id: str) -> Response:
        """Stop a run, and withdraw its approvals."""
        run = requests.cancel(_visible_run(request, id), actor=key_of(request).holder)
        return Response(RunSerializer(run).data)


def _visible_run(request: Request, run_id: str) -> Run:
    return get_object_or_404(requests.visible_with(key_of(request)), pk=run_id)
