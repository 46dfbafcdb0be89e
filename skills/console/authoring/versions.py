"""A skill's versions: the changelog, a rollout's figures, and the buttons that move traffic."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.console import posted_number, reporting_refusals, require, viewer
from accounts.editing import FormAdmin
from approvals.models import Approval
from audit.errors import Refused
from skills.catalog import rollout, yamltext
from skills.catalog.changes import in_words
from skills.catalog.dependents import pinned_by
from skills.catalog.diffs import diff
from skills.catalog.holding import pending_request
from skills.catalog.models import Skill, Version
from skills.catalog.reviews import review_of_switch
from skills.console.authoring.usage import RECENTLY, Usage, usage_by_version
from skills.console.workflows.diagram import boxes_of
from skills.evals.versions import evaluations_by_version


@dataclass(frozen=True)
class Entry:
    version: Version
    usage: Usage


def versions_page(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    skill = get_object_or_404(Skill, pk=id)
    recent = usage_by_version(skill, since=timezone.now() - RECENTLY)
    versions = skill.versions.select_related("standing").order_by("-published_at")
    newest, target = skill.candidate or skill.live, rollout.rollback_target(skill)
    waiting = pending_request(skill)
    return admin.render(
        request,
        "authoring/versions.html",
        skill,
        entries=[Entry(version, recent.get(version.id, Usage())) for version in versions],
        compared=_side_by_side(skill),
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
            messages.success(request, _carry_out(request, version))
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
        diff=diff(previous.data if previous else None, version.data),
        definition=yamltext.dump(version.data),
        pinned_by=pinned_by(version),
        in_traffic=version in (skill.live, skill.candidate),
    )


def _side_by_side(skill: Skill) -> list[Entry]:
    """Both versions over the same stretch of time: since the trial began."""
    if not (skill.live and skill.candidate):
        return []
    usage = usage_by_version(skill, since=skill.candidate.published_at)
    return [Entry(it, usage.get(it.id, Usage())) for it in (skill.live, skill.candidate)]


def _carry_out(request: HttpRequest, version: Version) -> str:
    """Do what the pressed button asks, and say what came of it."""
    author = viewer(request)
    asked = _("A reviewer has been asked. Nothing changes until they agree.")
    match request.POST.get("do"):
        case "share":
            percent = posted_number(request, "percent")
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
