"""The running totals behind /metrics."""

from django.db import models


class Total(models.Model):
    name = models.TextField(primary_key=True)
    value = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.name} {self.value}"
