"""The console's own pages."""

from django.urls import include, path
from django.views.i18n import set_language

from skills.console import calls, files, workload
from skills.console.authoring import exporting, importing, remote_tools
from skills.console.workflows import starting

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
    path("calls/<slug:id>/stop/", starting.stop, name="stop_workflow"),
    path("workflows/", starting.workflows, name="workflows"),
    path("workflows/<slug:name>/", starting.start, name="start_workflow"),
    path("files/<slug:id>/", files.download, name="file"),
    path("import/", importing.choose_source, name="import_skills"),
    path("import/tools/", remote_tools.changed_tools, name="changed_tools"),
    path("import/<slug:id>/", importing.preview, name="import_preview"),
    path("export/<slug:id>/", exporting.download, name="export_skill"),
    path("unknown/", calls.unknown_outcomes, name="unknown_outcomes"),
    path("changes/", calls.keep_or_undo, name="keep_or_undo"),
]
