"""The tokens that models have used. These rows name no person, so erasure leaves them."""

from django.db import models


class TokenUse(models.Model):
    """One reply of a model. Only `budgets` adds these."""

    class By(models.TextChoices):
        RUN = "run"
        CALL = "call"

    pk = models.CompositePrimaryKey("agent_id", "total")
    agent_id = models.TextField()  # empty for tries and evaluations
    total = models.BigIntegerField()  # the agent's ever, so that any period is one subtraction
    tokens = models.BigIntegerField()
    by = models.TextField(choices=By.choices)
    work_id = models.TextField()  # of that run or call, which belong to higher layers
    created_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["agent_id", "created_at", "total"], name="tokens_of_an_agent"),
            models.Index(fields=["created_at"], include=["by", "tokens"], name="tokens_in_order"),
            models.Index(fields=["work_id"], name="tokens_of_a_run_or_call"),
        ]

    def __str__(self) -> str:
        return f"{self.tokens} by {self.agent_id}"


class TokenTotal(models.Model):
    """An agent's latest total, whose lock puts its uses in order."""

    agent_id = models.TextField(primary_key=True)
    total = models.BigIntegerField()

    # What administrators were last told, and about which budget.
    told_about = models.TextField(blank=True, default="", db_default="")
    told_running_out_at = models.DateTimeField(null=True)
    told_used_up_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.total} by {self.agent_id}"
