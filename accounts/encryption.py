"""Secrets at rest, under a key that is kept outside the database."""

import base64
import hashlib

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.translation import gettext as _

from audit.errors import Refused


def encrypt(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode() if secret else ""


def decrypt(stored: str) -> str:
    try:
        return _fernet().decrypt(stored).decode() if stored else ""
    except InvalidToken:
        message = _(
            "A stored secret was encrypted with another key. Restore the data directory, "
            "or enter the secret again."
        )
        raise Refused("unreadable_secret", message) from None


def holds(stored: str, secret: str) -> bool:
    """Whether storing this secret would change nothing."""
    try:
        return decrypt(stored) == secret
    except Refused:
        return False


def _fernet() -> Fernet:
    key = hashlib.sha256(settings.ENCRYPTION_KEY.encode()).digest()
    return Fernet(base64.urlsafe_b64encode(key))
