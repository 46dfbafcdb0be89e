"""The console's pages. A skill's own are routed by its admin."""

from django.urls import path
from django.views.i18n import set_language

from skills.console import call, calls, connections, decided, files, leavers, menu, standing, unseen
from skills.console.audit import page as audit
from skills.console.audit import proof, retention
from skills.console.authoring import backtests, imports
from skills.console.evals import library
from skills.console.ledger import page as ledger
from skills.console.oversight.budgets import budget
from skills.console.oversight.dashboard import dashboard
from skills.console.oversight.exceptions import exceptions
from skills.console.oversight.timeline import timeline
from skills.console.oversight.tokens import tokens
from skills.console.runs import memories
from skills.console.runs import pages as runs
from skills.console.workflows import start

urlpatterns = [
    path("language/", set_language, name="set_language"),
    path("counts/", menu.counts, name="counts"),
    path("seen/", unseen.dismiss, name="dismiss_outcomes"),
    path("queue/decided/", decided.decided, name="decided_approvals"),
    # Runs
    path("ask/", runs.ask, name="ask"),
    path("stuck/", runs.stuck, name="stuck_runs"),
    path("runs/", runs.runs, name="runs"),
    path("runs/<slug:id>/", runs.run, name="run"),
    path("runs/<slug:id>/cancel/", runs.steer, {"how": "cancel"}, name="cancel_run"),
    path("runs/<slug:id>/continue/", runs.steer, {"how": "resume"}, name="continue_run"),
    path("runs/<slug:id>/confirm/<slug:approval_id>/", runs.confirm, name="confirm_in_run"),
    path("memories/", memories.listing, name="memories"),
    path("memories/add/", memories.edit, name="add_memory"),
    path("memories/<slug:id>/", memories.edit, name="memory"),
    path("files/<slug:id>/", files.download, name="file"),
    # Calls and workflows
    path("calls/", calls.calls, name="calls"),
    path("calls/<slug:id>/", call.call, name="call"),
    path("calls/<slug:id>/check/", call.check, name="check_call"),
    path("calls/<slug:id>/keep/", call.keep, name="keep_call"),
    path("calls/<slug:id>/undo/", call.undo, name="undo_call"),
    path("calls/<slug:id>/stop/", start.stop, name="stop_workflow"),
    path("unknown/", call.unknown_outcomes, name="unknown_outcomes"),
    path("changes/", call.keep_or_undo, name="keep_or_undo"),
    path("workflows/", start.workflows, name="workflows"),
    path("workflows/<slug:name>/", start.start, name="start_workflow"),
    # Standing approvals
    path("standing/", standing.listing, name="standing_approvals"),
    path("standing/<slug:id>/", standing.detail, name="standing"),
    path("standing/<slug:id>/revoke/", standing.revoke, name="revoke_standing"),
    path("spot-checks/", standing.waiting_checks, name="spot_checks"),
    path("spot-checks/<slug:id>/", standing.spot_check, name="spot_check"),
    # The library
    path("import/", imports.choose_source, name="import_skills"),
    path("import/tools/", imports.changed_tools, name="changed_tools"),
    path("import/<slug:id>/", imports.preview, name="import_preview"),
    path("connections/<slug:id>/test/", connections.test, name="test_connection"),
    path("export/<slug:id>/", imports.download, name="export_skill"),
    path("backtests/<slug:id>/", backtests.progress, name="backtest_progress"),
    path("overlaps/", library.report, name="overlaps"),
    path("overlaps/<slug:first>/<slug:second>/", library.settle, name="settle_overlap"),
    path("next/", library.wishes, name="wishes"),
    path("runs/<slug:id>/share/", library.share, name="share_run"),
    # Looking back
    path("dashboard/", dashboard, name="dashboard"),
    path("dashboard/tokens/", tokens, name="model_tokens"),
    path("budgets/<slug:id>/", budget, name="budget"),
    path("timeline/<slug:id>/", timeline, name="timeline"),
    path("exceptions/", exceptions, name="exceptions"),
    path("ledger/", ledger.ledger, name="ledger"),
    path("ledger/export.<slug:format>", ledger.download, name="ledger_export"),
    path("ledger/views/<slug:id>/delete/", ledger.delete_view, name="delete_view"),
    path("audit/", audit.audit_log, name="audit_log"),
    path("audit/export.<slug:format>", audit.download, name="audit_export"),
    path("proof/", proof.proof, name="audit_proof"),
    path("proof/<str:name>", proof.download, name="audit_proof_file"),
    path("leavers/", leavers.leavers, name="leavers"),
    path("leavers/<slug:id>/", leavers.leaver, name="leaver"),
    path("retention/", retention.retention, name="retention"),
]
