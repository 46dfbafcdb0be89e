"""The pages of runs."""

from django.urls import path

from skills.console.runs import memories, pages

urlpatterns = [
    path("ask/", pages.ask, name="ask"),
    path("stuck/", pages.stuck, name="stuck_runs"),
    path("runs/", pages.runs, name="runs"),
    path("runs/<slug:id>/", pages.run, name="run"),
    path("runs/<slug:id>/cancel/", pages.steer, {"how": "cancel"}, name="cancel_run"),
    path("runs/<slug:id>/continue/", pages.steer, {"how": "resume"}, name="continue_run"),
    path("runs/<slug:id>/confirm/<slug:approval_id>/", pages.confirm, name="confirm_in_run"),
    path("memories/", memories.listing, name="memories"),
    path("memories/add/", memories.edit, name="add_memory"),
    path("memories/<slug:id>/", memories.edit, name="memory"),
]
