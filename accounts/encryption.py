"""Secrets at rest, under a key that is kept outside the database.

A process may hold several keys. Any of them decrypts, and the database names the one to encrypt
with, so that all machines change over at the same moment.
"""

import base64
import hashlib

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import transaction

from audit.models import Fingerprint, fingerprint_of
from countersign.errors import Refused
from countersign.messages import gettext as _


def encrypt(secret: str) -> str:
    return _fernet(_current_key()).encrypt(secret.encode()).decode() if secret else ""


def decrypt(stored: str) -> str:
    try:
        return MultiFernet(map(_fernet, held_keys())).decrypt(stored).decode() if stored else ""
    except InvalidToken:
        message = _(
            "A stored secret was encrypted with another key. Restore the data directory, "
            "or enter the secret again."
        )
        raise Refused("unreadable_secret", message) from None


def holds(stored: str, secret: str) -> bool:
    """Whether `stored` decrypts to this secret."""
    try:
        return decrypt(stored) == secret
    except Refused:
        return False


def held_keys() -> list[str]:
    """This process's encryption keys, oldest first."""
    return str(settings.ENCRYPTION_KEY).split()


def is_under(key: str, stored: str) -> bool:
    try:
        _fernet(key).decrypt(stored)
    except InvalidToken:
        return False
    return True


@transaction.atomic
def _current_key() -> str:
    # The lock lasts until the caller commits, so a rotation cannot miss what is being stored.
    current = Fingerprint.objects.select_for_update().filter(name="encryption").first()
    for key in held_keys():
        if not current or current.digest == fingerprint_of(key):
            return key
    raise Refused("unreadable_secret", _("This process lacks the database's encryption key."))


def _fernet(key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))
