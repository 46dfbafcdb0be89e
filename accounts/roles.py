"""The roles. They stand apart from the models because the settings name them too."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    ADMIN = "admin", _("Administrator")
    AUTHOR = "author", _("Author")
    REVIEWER = "reviewer", _("Reviewer")
    AUDITOR = "auditor", _("Auditor")
    REQUESTER = "requester", _("Requester")
