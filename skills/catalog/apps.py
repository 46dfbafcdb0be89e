"""Sets the app's menu name, and registers its eraser."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class CatalogConfig(AppConfig):
    name = "skills.catalog"
    verbose_name = _("Catalog")

    def ready(self) -> None:
        from audit.erasure import ERASERS
        from skills.catalog.search.unmet import erase_unmet

        ERASERS.append(erase_unmet)
