"""A skill's versions: the changelog, a rollout's figures, and the buttons that move traffic."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Aggregate, Count, FloatField, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.forms import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.console import reporting_refusals, require, viewer
from accounts.forms import FormAdmin
from approvals.models import Approval
from countersign.errors import Refused
from countersign.typed_numbers import PERCENT, whole_number
from skills.calls import endings
from skills.calls.models import Call
from skills.calls.standing.status import may_see, statuses_of
from skills.catalog.definitions import yamltext
from skills.catalog.drafts import pending_request
from skills.catalog.models import Skill, Version
from skills.catalog.releases import rollout
from skills.catalog.releases.changes import diff, in_words
from skills.catalog.releases.dependents import pinned_by
from skills.catalog.releases.policy_changes import policy_in_words
from skills.catalog.releases.reviews import review_of_switch
from skills.console.standing import Line
from skills.console.workflows.diagram import boxes_of
from skills.evals.evaluations import evaluations_by_version

RECENTLY = timedelta(days=7)
SUCCEEDED, SENT = endings.ended(*endings.WORKED), endings.ended(*endings.SENT)


class Percentile(Aggregate):
    function = "percentile_cont"
    template = "%(function)s(%(share)s) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


@dataclass(frozen=True)
class Usage:
    sent: int = 0
    succeeded: int = 0
    refused: int = 0
    median_ms: float | None = None
    p95_ms: float | None = None

    @property
    def success_percent(self) -> float | None:
        return 100 * self.succeeded / self.sent if self.sent else None


def with_recent_use(skills: QuerySet[Skill]) -> QuerySet[Skill]:
    """Annotate the skills with their recent `sent` and `failed` counts."""
    calls = _live_calls(timezone.now() - RECENTLY).filter(SENT, skill=OuterRef("pk"))

    def count(calls: QuerySet[Call]) -> Coalesce:
        return Coalesce(Subquery(calls.values("skill").annotate(n=Count("*")).values("n")), 0)

    return skills.annotate(sent=count(calls), failed=count(calls.exclude(SUCCEEDED)))


def usage_by_version(skill: Skill, *, since: datetime) -> dict[str, Usage]:
    rows: Iterable[Any] = (
        _live_calls(since)
        .filter(skill=skill)
        .values("version")
        .annotate(
            sent=Count("pk", filter=SENT),
            succeeded=Count("pk", filter=SUCCEEDED),
            refused=Count("pk", filter=endings.ended(endings.Ending.REFUSED)),
            median_ms=Percentile("duration_ms", share=0.5, filter=SENT),
            p95_ms=Percentile("duration_ms", share=0.95, filter=SENT),
        )
    )
    return {row.pop("version"): Usage(**row) for row in rows}


def _live_calls(since: datetime) -> QuerySet[Call]:
    return endings.counted().filter(created_at__gte=since)


@dataclass(frozen=True)
class Entry:
    version: Version
    usage: Usage


def versions_page(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    skill = get_object_or_404(Skill, pk=id)
    recent = usage_by_version(skill, since=timezone.now() - RECENTLY)
    versions = skill.versions.select_related("status").order_by("-published_at")
    newest, target = skill.candidate or skill.live, rollout.rollback_target(skill)
    waiting, standing = pending_request(skill), skill.standing_approvals.all()
    return admin.render(
        request,
        "authoring/versions.html",
        skill,
        standing=[*map(Line, statuses_of(standing))] if may_see(viewer(request), skill) else [],
        entries=[Entry(version, recent.get(version.id, Usage())) for version in versions],
        compared=_side_by_side(skill),
        policy=policy_in_words(skill.live.definition) if skill.live else [],
        newest=newest,
        target=target,
        review=target and review_of_switch(skill, target),
        promotion=skill.candidate and rollout.review_of_promotion(skill),
        waiting=waiting if waiting and waiting.publication.target_id else None,
    )


def version_page(admin: FormAdmin, request: HttpRequest, id: str, version_id: str) -> HttpResponse:
    skill = get_object_or_404(Skill, pk=id)
    version = get_object_or_404(skill.versions, pk=version_id)
    if request.method == "POST":
        require(admin.has_change_permission(request))
        with reporting_refusals(request):
            messages.success(request, _handle_button(request, version))
        return redirect(admin.url("versions", id))
    earlier = skill.versions.filter(published_at__lt=version.published_at)
    previous = earlier.order_by("-published_at").first()
    return admin.render(
        request,
        "authoring/version.html",
        skill,
        version=version,
        previous=previous,
        boxes=boxes_of(it.steps) if (it := version.definition.action.workflow) else [],
        evaluation=evaluations_by_version(skill).get(version),
        words=in_words(previous.definition if previous else None, version.definition),
        policy=policy_in_words(version.definition) if previous else [],
        diff=diff(previous.data if previous else None, version.data),
        definition=yamltext.dump(version.data),
        pinned_by=pinned_by(version),
        in_traffic=version in (skill.live, skill.candidate),
    )


def _side_by_side(skill: Skill) -> list[Entry]:
    """The usage of the live and the candidate version since the trial began."""
    if not (skill.live and skill.candidate):
        return []
    usage = usage_by_version(skill, since=skill.candidate.published_at)
    return [Entry(it, usage.get(it.id, Usage())) for it in (skill.live, skill.candidate)]


def _handle_button(request: HttpRequest, version: Version) -> str:
    """Do what the pressed button asks, and return the message to show."""
    author = viewer(request)
    asked = _("A reviewer has been asked. Nothing changes until they agree.")
    match request.POST.get("do"):
        case "share":
            percent = _typed_share(request)
            rollout.set_share(version, percent, author=author)
            words = {"version": version, "percent": percent}
            return _("%(version)s now takes %(percent)d%% of calls.") % words
        case "promote":
            if isinstance(rollout.promote(version, author=author), Approval):
                return asked
            return _("%s now takes all calls.") % version
        case "roll_back":
            if isinstance(live := rollout.roll_back(version, author=author), Approval):
                return asked
            return _("Rolled back. %s now takes all calls.") % live
        case "deprecate":
            rollout.deprecate(version, author=author)
            return _("%s is deprecated.") % version
        case "retire":
            rollout.retire(version, author=author)
            return _("%s is retired.") % version
    raise Refused("invalid", _("This page is incomplete. Open it again."))


def _typed_share(request: HttpRequest) -> int:
    try:
        return whole_number(request.POST.get("percent", ""), PERCENT)
    except ValidationError as error:
        raise Refused("invalid", error.messages[0]) from None
