"""The pages about the log itself."""

from django.urls import path

from skills.console.audit import page, proof, retention

urlpatterns = [
    path("audit/", page.audit_log, name="audit_log"),
    path("audit/export.<slug:format>", page.download, name="audit_export"),
    path("proof/", proof.proof, name="audit_proof"),
    path("proof/<str:name>", proof.download, name="audit_proof_file"),
    path("retention/", retention.retention, name="retention"),
]
