"""The pages that look back."""

from django.urls import path

from skills.console.oversight.dashboard import dashboard
from skills.console.oversight.exceptions import exceptions
from skills.console.oversight.timeline import timeline

urlpatterns = [
    path("timeline/<slug:id>/", timeline, name="timeline"),
    path("dashboard/", dashboard, name="dashboard"),
    path("exceptions/", exceptions, name="exceptions"),
]
