"""Names this app as the menu does, and plugs it into the approvals and the log below it."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class CatalogConfig(AppConfig):
    name = "skills.catalog"
    verbose_name = _("Catalog")

    def ready(self) -> None:
        from approvals.handlers import HANDLERS
        from audit.erasing import ERASERS
        from skills.catalog.files import erase_files
        from skills.catalog.reviewing import PublicationApprovals
        from skills.catalog.unmet import erase_unmet

        HANDLERS["publication"] = PublicationApprovals()
        ERASERS.extend([erase_unmet, erase_files])
