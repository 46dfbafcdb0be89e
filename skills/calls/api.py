"""Calls over REST."""

from decimal import Decimal
from typing import Any

from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.api import (
    IDEMPOTENCY_KEY,
    AgentKey,
    ErrorSerializer,
    ParsedJSONField,
    PersonKey,
    StrictSerializer,
    idempotency_key_of,
    key_of,
    person_of,
    with_role,
)
from accounts.models import Key
from accounts.roles import Role
from accounts.signing_in.second_factor import check_may_use_a_key
from approvals.api import QuestionSerializer, TextSerializer
from approvals.votes import LONGEST_COMMENT
from skills.calls import claims, companions, gate, repeats, spans, waits
from skills.calls.access import logging_refusals, visible_with
from skills.calls.cancellations import cancel_own
from skills.calls.changes import ChangeState
from skills.calls.models import UNDER_WAY, Call, Entrance, State
from skills.calls.proposals import Proposal
from skills.calls.results import STATUS, result_of
from skills.calls.reviewer_questions import answer_with, result_for_outside
from skills.calls.settlements import settle
from skills.catalog.grants import last_known_agent_of

STATUS_OF_REFUSAL = {
    "invalid_arguments": 422,
    "rule_violated": 422,
    "idempotency_mismatch": 422,
    "forbidden": 403,
    "unknown_skill": 404,
    "held": 409,
    "paused": 409,
    "fact_unavailable": 424,
    "rate_limited": 429,
    "unavailable": 503,
    "busy": 503,
}


class ChangeSerializer(serializers.Serializer[Any]):
    call_id = serializers.CharField()
    skill = serializers.CharField()
    summary = serializers.CharField()
    state = serializers.ChoiceField(ChangeState.values)


class OpenQuestionSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    asked_by = serializers.CharField()
    text = serializers.CharField()


class ResultSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(sorted(set(STATUS.values())))
    code = serializers.CharField()
    message = serializers.CharField(allow_blank=True)
    data = serializers.JSONField(allow_null=True)  # type: ignore[assignment]
    usage_notes = serializers.CharField(allow_blank=True)
    retryable = serializers.BooleanField()
    retry_after = serializers.IntegerField(
        allow_null=True, help_text="Seconds to wait before asking again, if that is known."
    )
    call_id = serializers.CharField()
    repeated = serializers.BooleanField(help_text="It is an earlier, identical request's result.")
    approval_id = serializers.CharField(allow_null=True)
    approval_url = serializers.URLField(allow_null=True)
    skill = serializers.CharField()
    version = serializers.CharField(allow_null=True)
    changes = ChangeSerializer(many=True, required=False, help_text="Of a workflow.")
    questions = OpenQuestionSerializer(many=True, required=False, help_text="From reviewers.")


class ProposalSerializer(StrictSerializer):
    skill = serializers.CharField(max_length=200)
    arguments = ParsedJSONField(default=dict, allow_null=True)
    version = serializers.CharField(
        max_length=30, default="", allow_null=True, help_text="Such as 1 or 1.2.0."
    )
    on_behalf_of = serializers.CharField(
        max_length=150, default="", allow_null=True, allow_blank=True, help_text="A username."
    )
    words = serializers.CharField(
        max_length=4000,
        default="",
        allow_blank=True,
        help_text="What the person asked, to show to a reviewer.",
    )
    accept_repeated = serializers.BooleanField(
        default=False,
        help_text="Take an identical request's uncollected result, despite a new Idempotency-Key.",
    )


def proposal_of(
    body: dict[str, Any], key: Key, entrance: Entrance, idempotency_key: str
) -> Proposal:
    """From what ProposalSerializer has read."""
    return Proposal(
        skill=body["skill"],
        arguments=body["arguments"],
        pin=body["version"] or "",
        on_behalf_of=body["on_behalf_of"] or "",
        words=body["words"],
        actor=key.holder,
        agent=last_known_agent_of(key),
        entrance=entrance,
        key=key,
        idempotency_key=idempotency_key,
        accepts_repeated=body["accept_repeated"],
    )


class SettlementSerializer(StrictSerializer):
    outcome = serializers.ChoiceField(["success", "failed"])
    comment = serializers.CharField(max_length=LONGEST_COMMENT, allow_blank=True, default="")
    data = ParsedJSONField(  # type: ignore[assignment]
        default=None, allow_null=True, help_text="What the backend would have answered."
    )


class WaitSerializer(serializers.Serializer[Any]):
    wait = serializers.DecimalField(
        None,
        None,
        min_value=Decimal(0),
        default=Decimal(0),
        help_text="Seconds to wait for it to end, be ready or get a question. Over 60 is 60.",
    )


class ClaimSerializer(ResultSerializer):
    arguments = serializers.JSONField(help_text="To carry it out with. A reviewer may edit them.")
    report_by = serializers.DateTimeField()


class ReportSerializer(StrictSerializer):
    outcome = serializers.ChoiceField(["success", "failed", "unknown"])
    data = ParsedJSONField(default=None, allow_null=True)  # type: ignore[assignment]
    message = serializers.CharField(
        max_length=LONGEST_COMMENT, allow_blank=True, allow_null=True, default=""
    )
    code = serializers.CharField(
        allow_blank=True, allow_null=True, default="", help_text="One of the skill's errors."
    )


class UndoSerializer(StrictSerializer):
    again = serializers.BooleanField(default=False, help_text="Try anew if the last undo failed.")
    still_stands = serializers.BooleanField(
        default=False, help_text="After a restore: the backend shows that the change still stands."
    )


RESULTS = dict.fromkeys({200, 202, *STATUS_OF_REFUSAL.values()}, ResultSerializer)
RESULT_OR_ERROR = {200: ResultSerializer, **dict.fromkeys((403, 404, 409), ErrorSerializer)}


class Calls(APIView):
    permission_classes = [AgentKey]
    is_keyed = True  # an Idempotency-Key makes it safe to repeat

    @extend_schema(request=ProposalSerializer, responses=RESULTS, parameters=[IDEMPOTENCY_KEY])
    def post(self, request: Request) -> Response:
        """Call a skill through the gate."""
        body, once = ProposalSerializer.read(request), idempotency_key_of(request)
        proposal = proposal_of(body, key_of(request), Entrance.REST, once)
        asked_at, call = timezone.now(), gate.submit(proposal)
        spans.note_if_repeated(call, asked_at=asked_at)
        return _answer(call)


class CallDetail(APIView):
    filters = ("wait",)

    @extend_schema(
        parameters=[WaitSerializer], responses={200: ResultSerializer, 404: ErrorSerializer}
    )
    def get(self, request: Request, id: str) -> Response:
        """A call's result, as it stands now."""
        query = {name: it for name, it in request.query_params.dict().items() if it}
        (asked := WaitSerializer(data=query)).is_valid(raise_exception=True)
        call = _visible_call(request, id)
        waits.ask_to_wait(call, float(asked.validated_data["wait"]))
        # A person who reads a result does not tell its agent, and the answer to a HEAD is empty.
        if key_of(request).agent_id and request.method == "GET":
            repeats.collect(call)
        return Response(result_for_outside(call).as_data())


class Claim(APIView):
    permission_classes = [AgentKey]

    @extend_schema(request=None, responses=RESULT_OR_ERROR | {200: ClaimSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Take a `caller` skill's call that is ready, to carry it out. Only the first gets it."""
        call = claims.claim(_visible_call(request, id), key=key_of(request))
        terms = {"arguments": call.arguments_for_action, "report_by": call.lease_until}
        return Response(result_of(call).as_data() | terms)


class Report(APIView):
    permission_classes = [AgentKey]

    @extend_schema(request=ReportSerializer, responses=RESULT_OR_ERROR)
    def post(self, request: Request, id: str) -> Response:
        """Say how a claimed call ended. `failed` means that nothing was done."""
        body, call = ReportSerializer.read(request), _visible_call(request, id)
        said = body["outcome"], body["data"], body["message"] or "", body["code"] or ""
        repeats.collect(call := claims.take_report(call, claims.Report(*said), key=key_of(request)))
        return Response(result_of(call).as_data())


class Cancel(APIView):
    permission_classes = [AgentKey]

    @extend_schema(request=None, responses=RESULT_OR_ERROR)
    def post(self, request: Request, id: str) -> Response:
        """Withdraw a call that has not been sent. The result says whether that came in time."""
        call = cancel_own(_visible_call(request, id), actor=key_of(request).holder)
        repeats.collect(call)
        return Response(result_of(call).as_data())


class Reconcile(APIView):
    permission_classes = [with_role(Role.REVIEWER)]

    @extend_schema(request=SettlementSerializer, responses=RESULT_OR_ERROR)
    def post(self, request: Request, id: str) -> Response:
        """Settle an unknown outcome as done or not done."""
        body, call = SettlementSerializer.read(request), _visible_call(request, id)
        with logging_refusals(call, "settle", actor=person_of(request).actor):
            check_may_use_a_key(person_of(request))
        call = settle(
            call,
            done=body["outcome"] == "success",
            comment=body["comment"],
            data=body["data"],
            person=person_of(request),
        )
        return Response(result_of(call).as_data())


class Undo(APIView):
    permission_classes = [PersonKey]

    @extend_schema(request=UndoSerializer, responses=RESULTS | RESULT_OR_ERROR)
    def post(self, request: Request, id: str) -> Response:
        """Call the skill's undo. Repeating this returns the same call."""
        call = _visible_call(request, id)
        asked, person = UndoSerializer.read(request), person_of(request)
        return _answer(companions.undo(call, person=person, key=key_of(request), **asked))


class Keep(APIView):
    permission_classes = [PersonKey]

    @extend_schema(request=None, responses=RESULT_OR_ERROR)
    def post(self, request: Request, id: str) -> Response:
        """Keep a medium-risk change, which takes it off the list to keep or undo."""
        call = _visible_call(request, id)
        companions.keep(call, person=person_of(request))
        return Response(result_of(call).as_data())


class Answer(APIView):
    @extend_schema(
        request=TextSerializer,
        responses={200: QuestionSerializer, **dict.fromkeys((403, 404, 409), ErrorSerializer)},
    )
    def post(self, request: Request, id: str) -> Response:
        """Answer a reviewer's question. An agent's answer is shown as unverified."""
        text, key = TextSerializer.read(request)["text"], key_of(request)
        shown = dict(QuestionSerializer(answer_with(key, id, text)).data)
        if not key.person:  # a summary may hold facts, which no agent is given
            del shown["summary"]
            shown["answers"] = [it for it in shown["answers"] if it["unverified"]]
        return Response(shown)


def _visible_call(request: Request, call_id: str) -> Call:
    return get_object_or_404(visible_with(key_of(request)), pk=call_id)


def _answer(call: Call) -> Response:
    status = 202 if call.state in UNDER_WAY else 200
    if call.state == State.REFUSED:
        status = STATUS_OF_REFUSAL[call.code]
    result = result_for_outside(call)
    must_wait = status in (429, 503) and result.retry_after is not None
    headers = {"Retry-After": str(result.retry_after)} if must_wait else {}
    return Response(result.as_data(), status, headers=headers)
