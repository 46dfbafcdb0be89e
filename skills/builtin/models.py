"""Knowledge bases, their documents in passages, and the questions that test retrieval."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit.log import Trail
from countersign.ids import public_id


class KnowledgeBase(models.Model):
    id = public_id("base")
    name = models.CharField(_("name"), max_length=64, unique=True)
    description = models.TextField(_("description"), blank=True)
    groups = ArrayField(models.TextField(), default=list)  # whose members may query it
    is_for_all = models.BooleanField(default=False)  # even in a call that is for nobody named
    revision = models.PositiveIntegerField(default=0)  # counts changes to its documents

    class Meta:
        verbose_name = _("knowledge base")
        verbose_name_plural = _("knowledge bases")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def trail(self) -> Trail:
        return Trail({"base": self.id}, {"base": self.name})


class Document(models.Model):
    id = public_id("doc")
    base = models.ForeignKey(
        KnowledgeBase, models.PROTECT, related_name="documents", db_index=False
    )
    name = models.TextField()
    notes = models.TextField(blank=True, default="", db_default="")  # on what was not read
    added_by = models.TextField()
    added_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["base", "name"], name="one_document_of_a_name")
        ]

    def __str__(self) -> str:
        return self.name


class Passage(models.Model):
    id = public_id("psg")
    document = models.ForeignKey(Document, models.CASCADE, related_name="passages")
    number = models.PositiveIntegerField()
    heading = models.TextField(blank=True)  # of its section
    text = models.TextField()

    def __str__(self) -> str:
        return f"{self.document} §{self.number}"


class Question(models.Model):
    base = models.ForeignKey(KnowledgeBase, models.PROTECT, related_name="questions")
    text = models.TextField()
    expected = models.TextField()  # words that a passage which answers it holds

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text
