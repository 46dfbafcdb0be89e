"""Plugs evaluations into publishing and the log below them."""

from django.apps import AppConfig


class EvalsConfig(AppConfig):
    name = "skills.evals"

    def ready(self) -> None:
        from audit.erasing import ERASERS
        from skills.catalog.publishing import CHECKS
        from skills.evals.readiness import findings_on
        from skills.evals.sharing import erase_shares

        CHECKS.append(findings_on)
        ERASERS.append(erase_shares)
