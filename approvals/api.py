"""Approvals over REST."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.api import (
    ErrorSerializer,
    FixedSerializer,
    Pages,
    ParsedJSONField,
    PersonKey,
    StrictSerializer,
    person_of,
)
from accounts.roles import Role
from approvals import questions
from approvals.eligibility import decidable_by, is_short_of_voters, objection, visible_to, votes_on
from approvals.handlers import handler_of, prefetch_subjects, prefetch_votes
from approvals.history import counts, edits_on
from approvals.lifecycle import find_approval
from approvals.models import Approval, ReviewerQuestion, Vote
from approvals.votes import LONGEST_COMMENT, Ballot, decide, view
from countersign import jsontext
from countersign.errors import Refused


class VoteSerializer(serializers.Serializer[Any]):
    person = serializers.CharField(source="person.username")
    decision = serializers.ChoiceField(Vote.Decision.choices)
    comment = serializers.CharField()
    dropped = serializers.BooleanField()
    counts = serializers.BooleanField(help_text="Toward the quorum.")
    time = serializers.DateTimeField(source="created_at")


class EditSerializer(serializers.Serializer[Any]):
    person = serializers.CharField(source="person.username")
    comment = serializers.CharField()
    time = serializers.DateTimeField(source="created_at")


class AnswerSerializer(serializers.Serializer[Any]):
    by = serializers.CharField(help_text="A username, or an agent's name.")
    text = serializers.CharField(allow_blank=True)
    time = serializers.DateTimeField()
    unverified = serializers.BooleanField(help_text="An outside agent passed it along.")


class QuestionSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    approval_id = serializers.CharField()
    summary = serializers.CharField(required=False, help_text="The approval's. Not for an agent.")
    state = serializers.ChoiceField(["open", "answered", "closed"])
    asked_by = serializers.CharField()
    text = serializers.CharField(allow_blank=True)
    time = serializers.DateTimeField()
    answers = AnswerSerializer(many=True)

    def to_representation(self, it: ReviewerQuestion) -> dict[str, Any]:
        said = [
            (it.agent, it.relayed, it.relayed_at, True),
            (it.requester and it.requester.username, it.answer, it.answered_at, False),
        ]
        answers = [
            {"by": by, "text": text, "time": time, "unverified": unverified}
            for by, text, time, unverified in said
            if time
        ]
        extras = {
            "summary": it.approval.summary,
            "state": "answered" if answers else "open" if it.approval.is_pending else "closed",
            "asked_by": it.asker.username,
            "time": it.asked_at,
            "answers": answers,
        }
        return super().to_representation(vars(it) | extras)


class TextSerializer(StrictSerializer):
    text = serializers.CharField(max_length=questions.LONGEST)


class ApprovalSerializer(FixedSerializer):
    id = serializers.CharField()
    kind = serializers.ChoiceField(["call", "publication"])
    state = serializers.ChoiceField(Approval.State.choices)
    digest = serializers.CharField(help_text="Send it back with a decision.")
    summary = serializers.CharField()
    quorum = serializers.IntegerField()
    votes = VoteSerializer(many=True)
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField()
    skill = serializers.CharField(required=False)
    version = serializers.CharField(required=False)
    arguments = serializers.JSONField(required=False, allow_null=True)
    call_id = serializers.CharField(required=False, allow_null=True)
    card = serializers.JSONField(required=False, help_text="Only when one approval is fetched.")
    questions = QuestionSerializer(many=True, required=False, help_text="Likewise.")
    short_of_voters = serializers.BooleanField(required=False, help_text="Likewise.")
    edits = EditSerializer(many=True, required=False, help_text="Likewise.")

    def to_representation(self, approval: Approval) -> dict[str, Any]:
        is_listed = self.parent is not None  # and so its votes are loaded
        votes = approval.votes.all() if is_listed else votes_on(approval.id)
        told = [vars(it) | {"person": it.person, "counts": counts(it, approval)} for it in votes]
        shown = super().to_representation(vars(approval) | {"votes": told})
        return shown | handler_of(approval).details(approval)


class DecisionSerializer(StrictSerializer):
    decision = serializers.ChoiceField(Vote.Decision.choices)
    digest = serializers.CharField(max_length=200)
    comment = serializers.CharField(
        max_length=LONGEST_COMMENT,
        allow_blank=True,
        default="",
        help_text="The reason. The agent is told that of a rejection or an edit.",
    )
    arguments = ParsedJSONField(
        default=None, allow_null=True, help_text="With approve: those to change. Null removes one."
    )


@extend_schema(
    parameters=[
        OpenApiParameter("state", enum=Approval.State.values),
        OpenApiParameter("skill", description="A skill's name."),
    ]
)
class ApprovalList(generics.ListAPIView[Approval]):
    """The approvals that are yours to decide, oldest first."""

    permission_classes = [PersonKey]
    serializer_class = ApprovalSerializer
    queryset = Approval.objects.none()
    ordering = ["created_at"]
    filters = ("state", "skill", *Pages.FILTERS)

    def get_queryset(self) -> QuerySet[Approval]:
        approvals = decidable_by(person_of(self.request))
        if skill := self.request.query_params.get("skill"):
            approvals = approvals.filter(topic=jsontext.storable(skill))
        if not (state := self.request.query_params.get("state")):
            return approvals
        if state not in Approval.State.values:
            states = ", ".join(Approval.State.values)
            raise Refused("invalid_request", f"state must be one of {states}.")
        return approvals.filter(state=state)

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        page = list(super().paginate_queryset(queryset) or [])
        prefetch_votes(page)
        prefetch_subjects(page)
        return page


class ApprovalDetail(APIView):
    permission_classes = [PersonKey]

    @extend_schema(responses={200: ApprovalSerializer, 404: ErrorSerializer})
    def get(self, request: Request, id: str) -> Response:
        """One approval, with the card that the console shows."""
        person = person_of(request)
        approval = get_object_or_404(visible_to(person), pk=id)
        if objection(person, approval) and not person.has_role(Role.REVIEWER, Role.AUDITOR):
            raise Refused("not_found", "This approval is not yours to decide.")
        card = view(approval, person=person).as_data()
        extras = {
            "card": card,
            "edits": EditSerializer(edits_on(approval), many=True).data,
            "questions": QuestionSerializer(questions.thread_of(approval), many=True).data,
            "short_of_voters": is_short_of_voters(approval),
        }
        return Response({**ApprovalSerializer(approval).data, **extras})


class Questions(APIView):
    permission_classes = [PersonKey]

    @extend_schema(
        request=TextSerializer,
        responses={200: QuestionSerializer, **dict.fromkeys((403, 409), ErrorSerializer)},
    )
    def post(self, request: Request, id: str) -> Response:
        """Ask the requester a question, deciding nothing. A repeat gives the same question."""
        text, person = TextSerializer.read(request)["text"], person_of(request)
        approval = get_object_or_404(visible_to(person), pk=id)
        return Response(QuestionSerializer(questions.ask(approval.id, text, person=person)).data)


class QuestionList(generics.ListAPIView[ReviewerQuestion]):
    """The reviewers' questions that wait for your answer, oldest first."""

    permission_classes = [PersonKey]
    serializer_class = QuestionSerializer
    queryset = ReviewerQuestion.objects.none()
    ordering = ["asked_at"]
    filters = Pages.FILTERS

    def get_queryset(self) -> QuerySet[ReviewerQuestion]:
        return questions.unanswered().filter(requester=person_of(self.request))


class Decisions(APIView):
    permission_classes = [PersonKey]

    @extend_schema(
        request=DecisionSerializer,
        responses={200: ApprovalSerializer, **dict.fromkeys((403, 409, 422, 424), ErrorSerializer)},
    )
    def post(self, request: Request, id: str) -> Response:
        """Approve, reject or edit. A repeated vote counts once."""
        ballot = Ballot(via="api", **DecisionSerializer.read(request))
        if not find_approval(jsontext.storable(id)):
            raise Http404
        approval = decide(id, ballot, person=person_of(request))
        return Response(ApprovalSerializer(approval).data)
