"""Sets the app's menu name, and registers its approval handler and its eraser."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class CatalogConfig(AppConfig):
    name = "skills.catalog"
    verbose_name = _("Catalog")

    def ready(self) -> None:
        from approvals.handlers import HANDLERS
        from audit.erasure import ERASERS
        from skills.catalog.releases.publish_requests import PublicationApprovals
        from skills.catalog.search.unmet import erase_unmet

        HANDLERS["publication"] = PublicationApprovals()
        ERASERS.append(erase_unmet)
