"""Sets the app's menu name, and registers its eraser and its titles."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class CatalogConfig(AppConfig):
    name = "skills.catalog"
    verbose_name = _("Catalog")

    def ready(self) -> None:
        from approvals.topics import TITLES
        from audit.erasure import ERASERS
        from skills.catalog import titles
        from skills.catalog.search.unmet import erase_unmet

        ERASERS.append(erase_unmet)
        TITLES.update(skill=titles.of_a_skill, agent=titles.of_an_agent)
