"""Every route: the REST API, the console, the health check and the metrics."""

from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.renderers import OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from approvals import api as approvals
from config import bodies, rest
from config.operations import health
from config.operations.metrics import metrics
from skills.calls import api as calls
from skills.calls import uploads as files
from skills.calls.standing import api as standing
from skills.catalog import api as catalog
from skills.console.audit import api as audit
from skills.console.audit.feed import Feed
from skills.console.ledger import api as ledger
from skills.runs import api as runs

api = [
    path("skills", catalog.SkillList.as_view()),
    path("skills/<slug:name>", catalog.SkillDetail.as_view()),
    path("skills/<slug:name>/pause", catalog.Switch.as_view(paused=True)),
    path("skills/<slug:name>/resume", catalog.Switch.as_view(paused=False)),
    path("skills/<slug:name>/standing", standing.StandingList.as_view()),
    path("skills/<slug:name>/standing/<str:standing>/revoke", standing.Revoke.as_view()),
    path("tools", catalog.Tools.as_view()),
    path("tools/search", catalog.ToolSearch.as_view()),
    path("files", files.Files.as_view()),
    path("files/<slug:id>", files.FileContent.as_view()),
    path("calls", calls.Calls.as_view()),
    path("calls/<slug:id>", calls.CallDetail.as_view()),
    path("calls/<slug:id>/claim", calls.Claim.as_view()),
    path("calls/<slug:id>/outcome", calls.Report.as_view()),
    path("calls/<slug:id>/cancel", calls.Cancel.as_view()),
    path("calls/<slug:id>/reconcile", calls.Reconcile.as_view()),
    path("calls/<slug:id>/undo", calls.Undo.as_view()),
    path("calls/<slug:id>/keep", calls.Keep.as_view()),
    path("runs", runs.Runs.as_view()),
    path("runs/<slug:id>", runs.RunDetail.as_view()),
    path("runs/<slug:id>/reply", runs.Reply.as_view()),
    path("runs/<slug:id>/continue", runs.Continue.as_view()),
    path("runs/<slug:id>/cancel", runs.Cancel.as_view()),
    path("approvals", approvals.ApprovalList.as_view()),
    path("approvals/<slug:id>", approvals.ApprovalDetail.as_view()),
    path("approvals/<slug:id>/decisions", approvals.Decisions.as_view()),
    path("approvals/<slug:id>/questions", approvals.Questions.as_view()),
    path("questions", approvals.QuestionList.as_view()),
    path("questions/<slug:id>/answer", calls.Answer.as_view()),
    path("audit/calls", ledger.Calls.as_view()),
    path("audit/calls/export", ledger.Export.as_view()),
    path("audit/events", audit.Events.as_view()),
    path("audit/events/<slug:id>/receipt", audit.Receipt.as_view()),
    path("audit/feed", Feed.as_view()),
    path("audit/export", audit.Export.as_view()),
    path("audit/checkpoint", audit.Checkpoint.as_view()),
    path(
        "openapi.json",
        SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer2]),
        name="schema",
    ),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="schema")),
]

handler400 = bodies.bad_request

urlpatterns = [
    path("api/v1/", include(api)),
    re_path("^api/", rest.no_such_route),
    path("", include("skills.oauth.urls")),
    path("admin/", include("skills.console.urls")),
    path("admin/", include("approvals.urls")),
    path("admin/", include("approvals.chat.urls")),
    path("admin/", include("accounts.urls")),
    path("admin/", admin.site.urls),
    path("healthz", health.healthz),
    path("metrics", metrics),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]
