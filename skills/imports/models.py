"""Where skills came from, what an import is waiting on, and what remote tools look like."""

from django.db import models

from accounts.models import Person
from countersign.ids import public_id
from countersign.jsontext import JSONTextField
from countersign.wording import Worded
from skills.catalog.models import Skill


class Origin(models.Model):
    """What a skill was imported from, by which a later import finds and updates it."""

    skill = models.OneToOneField(Skill, models.PROTECT, primary_key=True, related_name="origin")
    connection = models.TextField(blank=True)
    key = models.TextField()
    alias = models.TextField(blank=True)
    data = JSONTextField()  # the definition that the source last gave
    extras = JSONTextField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["connection", "key"], name="one_skill_for_each_item")
        ]

    def __str__(self) -> str:
        return self.key


class Preview(Worded):
    """The items read from a source, kept until their author chooses which to import."""

    WORDED = ("items", "doubts")

    id = public_id("import")
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    title = models.TextField()
    items = JSONTextField()
    doubts = JSONTextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.title


class RemoteTool(models.Model):
    """An MCP tool that a skill calls, as people last accepted it and as its server has it now.

    A skill has several if its versions call different tools.
    """

    skill = models.ForeignKey(Skill, models.PROTECT, related_name="remote_tools", db_index=False)
    connection = models.TextField()
    name = models.TextField()
    accepted = JSONTextField()
    seen = JSONTextField()  # with nothing but a name if the server no longer has it
    changed_at = models.DateTimeField(null=True)  # while the two differ

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["skill", "connection", "name"], name="one_baseline_for_each_tool"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_the_drafts(self) -> bool:
        action = self.skill.draft.action.mcp
        return bool(action and (action.connection, action.tool) == (self.connection, self.name))

    @property
    def is_gone(self) -> bool:
        return bool(self.seen.keys() == {"name"})
