"""Reviewing the MCP tools that their servers have changed."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from accounts.console import page, render_page, reporting_refusals, require, viewer
from accounts.models import Role
from audit import jsontext
from skills.catalog.diffs import diff
from skills.catalog.models import Connection
from skills.imports import watching
from skills.imports.models import RemoteTool


@page(Role.AUTHOR, Role.ADMIN, Role.AUDITOR)
def changed_tools(request: HttpRequest) -> HttpResponse:
    may_edit = viewer(request).has_role(Role.AUTHOR)
    if request.method == "POST":
        require(may_edit)
        with reporting_refusals(request):
            return _review(request) if "skill" in request.POST else _check_now(request)
        return redirect("changed_tools")
    return render_page(
        request,
        "imports/changed_tools.html",
        title=_("Changed MCP tools"),
        may_edit=may_edit,
        changes=[
            (it, watching.fingerprint(it), diff(it.accepted, it.seen)) for it in watching.flagged()
        ],
    )


def _check_now(request: HttpRequest) -> HttpResponse:
    for connection in Connection.objects.filter(name__in=list(watching.watched())):
        with reporting_refusals(request):
            watching.check(connection)
            messages.success(request, _("Checked %s.") % connection.name)
    return redirect("changed_tools")


def _review(request: HttpRequest) -> HttpResponse:
    remote = get_object_or_404(RemoteTool, pk=jsontext.storable(request.POST.get("skill", "")))
    update, seen = "update" in request.POST, request.POST.get("seen", "")
    for note in watching.review(remote, seen, update=update, actor=viewer(request).actor):
        messages.warning(request, note)
    if not update:
        messages.success(request, _("%s stays as it is.") % remote.skill.name)
        return redirect("changed_tools")
    messages.success(request, _("Draft updated. Production is unchanged until you publish."))
    return redirect("admin:catalog_skill_change", remote.skill_id)
