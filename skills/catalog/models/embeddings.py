"""Vectors for finding skills. They can be made again from the versions."""

from django.db import models

from skills.catalog.models.skills import Version


class Embedding(models.Model):
    pk = models.CompositePrimaryKey("source", "version")
    source = models.TextField()  # an endpoint and its embedding model
    version = models.ForeignKey(Version, models.PROTECT, related_name="embeddings")
    vector = models.BinaryField()  # float32, of length 1

    def __str__(self) -> str:
        return self.source
