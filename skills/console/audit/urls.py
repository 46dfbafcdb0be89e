"""The auditor's pages."""

from django.urls import path

from skills.console.audit.page import audit_log

urlpatterns = [
    path("", audit_log, name="audit_log"),
]
