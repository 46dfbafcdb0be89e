"""A skill's pages: the list, the draft, its cases and history, publishing and each version."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from accounts.console import View, require, viewer
from accounts.roles import Role
from skills.catalog.admin.pauses import PausableAdmin
from skills.catalog.admin.teams import TeamFilter
from skills.catalog.models import Skill
from skills.catalog.own_words import of_skill
from skills.catalog.releases import publication
from skills.catalog.teams import is_open_to
from skills.console.authoring.backtests import suggestion_panel, take_suggestion
from skills.console.authoring.editor.pages import form_page, yaml_page
from skills.console.authoring.history import RestoreForm, saves
from skills.console.authoring.publish import publish_page, withdraw_request
from skills.console.authoring.try_it import try_page
from skills.console.authoring.versions import version_page, versions_page, with_recent_use
from skills.console.evals.cases import case_page, cases_page, download_cases
from skills.console.evals.evaluation import evaluation_page, press
from skills.console.workflows.builder import add_step, edit_output, edit_step, steps_page

SAVES_PER_PAGE = 20


class SkillAdmin(PausableAdmin):
    editors = (Role.AUTHOR,)
    readers = (Role.ADMIN, Role.AUDITOR)
    list_display = (
        *("name", "title", "team", "domain", "risk"),
        *("live_version", "use", "failures", "state"),
    )
    list_filter = ("paused", TeamFilter)
    list_select_related = ("live", "candidate", "successor")
    list_per_page = 25  # Unfold takes 3 ms over each of these rows
    search_fields = ("name", "team", "data")

    def get_urls(self) -> list[URLPattern]:
        return [
            *super().get_urls(),
            self.route("add/yaml/", partial(yaml_page, self), "add_yaml"),
            self.route("<slug:id>/yaml/", partial(yaml_page, self), "yaml"),
            self.route("<slug:id>/try/", partial(try_page, self), "try"),
            self.route("<slug:id>/steps/", partial(steps_page, self), "steps"),
            self.route("<slug:id>/steps/add/", partial(add_step, self), "add_step"),
            self.route("<slug:id>/steps/output/", partial(edit_output, self), "output"),
            self.route("<slug:id>/steps/edit/<slug:step_id>/", partial(edit_step, self), "step"),
            self.route("<slug:id>/cases/", partial(cases_page, self), "cases"),
            self.route("<slug:id>/cases/add/", partial(case_page, self), "add_case"),
            self.route("<slug:id>/cases/sheet/", partial(download_cases, self), "download_cases"),
            self.route("<slug:id>/cases/<slug:key>/", partial(case_page, self), "case"),
            self.route("<slug:id>/evaluate/", partial(press, self), "evaluate"),
            self.route("<slug:id>/evaluation/", partial(evaluation_page, self), "evaluation"),
            self.route(
                "<slug:id>/evaluation/<slug:evaluation_id>/",
                partial(evaluation_page, self),
                "result",
            ),
            self.route("<slug:id>/history/", self.history, "history"),
            self.route("<slug:id>/publish/", partial(publish_page, self), "publish"),
            self.route("<slug:id>/publish/withdraw/", partial(withdraw_request, self), "withdraw"),
            self.route("<slug:id>/versions/", partial(versions_page, self), "versions"),
            self.route(
                "<slug:id>/versions/<slug:version_id>/", partial(version_page, self), "version"
            ),
        ]

    def route(self, pattern: str, view: View, name: str, **arguments: Any) -> URLPattern:
        """Note the skill's team on the request, so that none of its pages can forget to ask."""

        def noting_the_team(request: HttpRequest, **parts: Any) -> HttpResponse:
            if "id" in parts:
                skills = Skill.objects.only("team")
                vars(request)["team"] = get_object_or_404(skills, pk=parts["id"]).team
            return view(request, **parts)

        return super().route(pattern, noting_the_team, name, **arguments)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        team = vars(request).get("team", "")
        return super().has_change_permission(request) and is_open_to(viewer(request), team)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Skill]:
        return with_recent_use(Skill.objects.all())

    def render(self, request: HttpRequest, template: str, row: Any, **context: Any) -> HttpResponse:
        context["may_edit"] = self.has_change_permission(request)
        context["is_of_another_team"] = (
            viewer(request).has_role(*self.editors) and not context["may_edit"]
        )
        context["unpublished"] = row and publication.has_changes(row)
        if row and context["may_edit"] and template == "authoring/skill.html":
            context |= suggestion_panel(row, viewer(request))
        return super().render(request, template, row, **context)

    def edit(self, request: HttpRequest, id: str | None = None) -> HttpResponse:
        if id and "suggestion" in request.POST:
            return take_suggestion(self, request, id)
        return form_page(self, request, id)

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

    @admin.display(description=_("title"))
    def title(self, skill: Skill) -> str:
        return of_skill(skill.draft.title, skill.draft)

    @admin.display(description=_("domain"))
    def domain(self, skill: Skill) -> str:
        return skill.draft.domain

    @admin.display(description=_("risk"))
    def risk(self, skill: Skill) -> str:
        """The risk level in force, not the draft's."""
        return render_to_string("catalog/risk.html", {"risk": skill.in_force.risk})

    @admin.display(description=_("live version"))
    def live_version(self, skill: Skill) -> str | None:
        if skill.live and skill.candidate:
            return f"{skill.live.number} → {skill.candidate.number} ({skill.candidate_percent}%)"
        return skill.live.number if skill.live else None

    @admin.display(description=_("calls, 7 days"), ordering="sent")
    def use(self, skill: Any) -> int:
        return int(skill.sent)

    @admin.display(description=_("failed"))
    def failures(self, skill: Any) -> str | None:
        return f"{skill.failed / skill.sent:.0%}" if skill.sent else None

    @admin.display(description=_("state"), ordering="paused")
    def state(self, skill: Skill) -> str:
        context = {"row": skill, "unpublished": publication.has_changes(skill)}
        return render_to_string("catalog/badges.html", context)
