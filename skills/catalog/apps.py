"""Names this app as the menu does."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class CatalogConfig(AppConfig):
    name = "skills.catalog"
    verbose_name = _("Catalog")
