"""A skill's pages: the list, the draft, its history, publishing and each version."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import NON_FIELD_ERRORS
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from accounts.console import viewer
from accounts.editing import require
from accounts.models import Role
from skills.catalog import publishing, yamltext
from skills.catalog.admin.pausing import PausableAdmin
from skills.catalog.models import Skill
from skills.console.authoring.diffs import diff
from skills.console.authoring.history import RestoreForm, saves
from skills.console.authoring.publish_form import PublishForm
from skills.console.authoring.skill_form import SkillForm

SAVES_PER_PAGE = 20


class SkillAdmin(PausableAdmin):
    editors = (Role.AUTHOR,)
    readers = (Role.ADMIN, Role.AUDITOR)
    editor = SkillForm
    template = "authoring/skill.html"
    list_display = ("name", "title", "domain", "risk", "live_version", "state")
    list_select_related = ("live",)
    search_fields = ("name", "data")

    def get_urls(self) -> list[URLPattern]:
        return [
            *super().get_urls(),
            self.route("<slug:id>/history/", self.history, "history"),
            self.route("<slug:id>/publish/", self.publish, "publish"),
            self.route("<slug:id>/versions/<slug:version_id>/", self.version, "version"),
        ]

    def render(self, request: HttpRequest, template: str, row: Any, **context: Any) -> HttpResponse:
        context["may_edit"] = self.has_change_permission(request)
        context["unpublished"] = row and publishing.has_changes(row)
        return super().render(request, template, row, **context)

    def form_context(self, request: HttpRequest, form: SkillForm) -> dict[str, Any]:
        if not (form.row and form.has_error(NON_FIELD_ERRORS, "conflict")):
            return {}
        began = form.cleaned_data["revision"]
        return {"missed": saves(form.row, after=began, up_to=form.row.revision)}

    def after_saving(self, request: HttpRequest, form: SkillForm, row: Skill) -> HttpResponse:
        if form.row and form.row.revision == row.revision:
            messages.info(request, _("The draft had no changes to save."))
        else:
            messages.success(request, _("Draft saved. Production is unchanged until you publish."))
        return redirect(self.url("publish" if "publish" in request.POST else "change", row.pk))

    def history(self, request: HttpRequest, id: str) -> HttpResponse:
        skill, form = get_object_or_404(Skill, pk=id), None
        if request.method == "POST":
            require(self.has_change_permission(request))
            form = RestoreForm(request.POST, skill)
            if form.submit(viewer(request).actor):
                message = _("Draft restored. Production is unchanged until you publish.")
                messages.success(request, message)
                return redirect(self.url("change", id))
        revisions = Paginator(range(skill.revision, 0, -1), SAVES_PER_PAGE)
        page = revisions.get_page(request.GET.get("page"))
        shown = saves(skill, after=page[-1] - 1, up_to=page[0])
        return self.render(
            request, "authoring/history.html", skill, form=form, page=page, saves=shown
        )

    def publish(self, request: HttpRequest, id: str) -> HttpResponse:
        require(self.has_change_permission(request))
        skill = get_object_or_404(Skill, pk=id)
        form = PublishForm(request.POST if request.method == "POST" else None, skill)
        if form.is_bound and form.submit(viewer(request).actor):
            messages.success(request, _("Published %s. It is live now.") % form.version)
            return redirect(self.url("change", id))
        return self.render(
            request,
            "authoring/publish.html",
            skill,
            form=form,
            release=publishing.next_release(skill),
            problems=list(publishing.publish_problems(skill.draft)),
            diff=diff(skill.live.data if skill.live else None, skill.data),
        )

    def version(self, request: HttpRequest, id: str, version_id: str) -> HttpResponse:
        skill = get_object_or_404(Skill, pk=id)
        version = get_object_or_404(skill.versions, pk=version_id)
        previous = skill.versions.filter(published_at__lt=version.published_at).first()
        return self.render(
            request,
            "authoring/version.html",
            skill,
            version=version,
            previous=previous,
            diff=diff(previous.data, version.data) if previous else [],
            definition=yamltext.dump(version.data),
        )

    @admin.display(description=_("title"))
    def title(self, skill: Skill) -> str:
        return skill.draft.title

    @admin.display(description=_("domain"))
    def domain(self, skill: Skill) -> str:
        return skill.draft.domain

    @admin.display(description=_("risk"))
    def risk(self, skill: Skill) -> str:
        """The level that calls meet now, whatever the draft proposes."""
        in_force = skill.live.definition if skill.live else skill.draft
        return render_to_string("catalog/risk.html", {"risk": in_force.risk})

    @admin.display(description=_("live version"))
    def live_version(self, skill: Skill) -> str | None:
        return skill.live.number if skill.live else None

    @admin.display(description=_("state"), ordering="paused")
    def state(self, skill: Skill) -> str:
        context = {"row": skill, "unpublished": publishing.has_changes(skill)}
        return render_to_string("catalog/badges.html", context)
