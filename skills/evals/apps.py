"""Registers the evaluation check on publishing, and this app's eraser."""

from django.apps import AppConfig


class EvalsConfig(AppConfig):
    name = "skills.evals"

    def ready(self) -> None:
        from audit.erasure import ERASERS
        from skills.catalog.releases.publication import CHECKS
        from skills.evals.readiness import findings_on
        from skills.evals.shares import erase_shares

        CHECKS.append(findings_on)
        ERASERS.append(erase_shares)
