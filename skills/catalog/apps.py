"""Names this app as the menu does, and plugs publishing into the approvals below it."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class CatalogConfig(AppConfig):
    name = "skills.catalog"
    verbose_name = _("Catalog")

    def ready(self) -> None:
        from approvals.handlers import HANDLERS
        from skills.catalog.reviewing import PublicationApprovals

        HANDLERS["publication"] = PublicationApprovals()
