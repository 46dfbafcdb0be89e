"""The pages about the library as a whole. A skill's own are routed by its admin."""

from django.urls import path

from skills.console.evals import library

urlpatterns = [
    path("overlaps/", library.report, name="overlaps"),
    path("overlaps/<slug:first>/<slug:second>/", library.settle, name="settle_overlap"),
    path("next/", library.wishes, name="wishes"),
    path("runs/<slug:id>/share/", library.share, name="share_run"),
]
