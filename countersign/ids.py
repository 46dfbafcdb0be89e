"""Opaque public ids, such as call_7k2m9x4qhd1vbn0c8rtw."""

import secrets
from dataclasses import dataclass

from django.db import models
from django.utils.deconstruct import deconstructible

ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
LENGTH = 20  # 100 random bits


def new_id(prefix: str) -> str:
    bits = secrets.randbits(5 * LENGTH)
    return f"{prefix}_" + "".join(ALPHABET[bits >> 5 * place & 31] for place in range(LENGTH))


@deconstructible
@dataclass(unsafe_hash=True)
class NewId:
    """A field default that a migration can spell."""

    prefix: str

    def __call__(self) -> str:
        return new_id(self.prefix)


def public_id(prefix: str) -> "models.TextField[str, str]":
    return models.TextField(
        primary_key=True, default=NewId(prefix), editable=False, db_collation="C"
    )
