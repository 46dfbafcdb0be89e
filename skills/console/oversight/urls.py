"""The pages that look back."""

from django.urls import path

from skills.console.oversight.timeline import timeline

urlpatterns = [
    path("timeline/<slug:id>/", timeline, name="timeline"),
]
