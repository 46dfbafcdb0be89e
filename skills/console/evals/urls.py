"""The pages about the library as a whole. A skill's own are routed by its admin."""

from django.urls import path

from skills.console.evals import overlaps, sharing, wishes

urlpatterns = [
    path("overlaps/", overlaps.report, name="overlaps"),
    path("overlaps/<slug:first>/<slug:second>/", overlaps.settle, name="settle_overlap"),
    path("next/", wishes.wishes, name="wishes"),
    path("runs/<slug:id>/share/", sharing.share, name="share_run"),
]
