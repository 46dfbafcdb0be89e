"""Which keys this database belongs to, so that a process with others can tell."""

from hashlib import sha256

from django.db import models


class Fingerprint(models.Model):
    name = models.TextField(primary_key=True)  # django, encryption or audit
    digest = models.TextField()

    def __str__(self) -> str:
        return f"{self.name} {self.digest}"


def fingerprint_of(key: str) -> str:
    # With a prefix, since the key's plain hash is what secrets are encrypted with.
    return sha256(f"countersign fingerprint\n{key}".encode()).hexdigest()[:16]
