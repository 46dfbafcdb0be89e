"""The roles. They are kept out of models.py because the settings import them."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    ADMIN = "admin", _("Administrator")
    AUTHOR = "author", _("Author")
    REVIEWER = "reviewer", _("Reviewer")
    AUDITOR = "auditor", _("Auditor")
    REQUESTER = "requester", _("Requester")


ASKING_ROLES = tuple(role for role in Role if role != Role.AUDITOR)  # auditors change nothing
