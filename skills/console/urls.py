"""The console's own pages."""

from django.urls import include, path
from django.views.i18n import set_language

from skills.console import calls, files, workload
from skills.console.authoring import imports
from skills.console.workflows import start

urlpatterns = [
    path("", include("skills.console.audit.urls")),
    path("", include("skills.console.evals.urls")),
    path("", include("skills.console.oversight.urls")),
    path("", include("skills.console.runs.urls")),
    path("language/", set_language, name="set_language"),
    path("counts/", workload.counts, name="counts"),
    path("calls/", calls.calls, name="calls"),
    path("calls/<slug:id>/", calls.call, name="call"),
    path("calls/<slug:id>/check/", calls.check, name="check_call"),
    path("calls/<slug:id>/keep/", calls.keep, name="keep_call"),
    path("calls/<slug:id>/undo/", calls.undo, name="undo_call"),
    path("calls/<slug:id>/stop/", start.stop, name="stop_workflow"),
    path("workflows/", start.workflows, name="workflows"),
    path("workflows/<slug:name>/", start.start, name="start_workflow"),
    path("files/<slug:id>/", files.download, name="file"),
    path("import/", imports.choose_source, name="import_skills"),
    path("import/tools/", imports.changed_tools, name="changed_tools"),
    path("import/<slug:id>/", imports.preview, name="import_preview"),
    path("export/<slug:id>/", imports.download, name="export_skill"),
    path("unknown/", calls.unknown_outcomes, name="unknown_outcomes"),
    path("changes/", calls.keep_or_undo, name="keep_or_undo"),
]
