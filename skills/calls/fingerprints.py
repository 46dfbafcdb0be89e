"""The hashes by which a request is known again.

Format 1 read each fraction as a float, so one of its hashes stands for every request that rounds
to the same floats. An exact hash has a prefix, which keeps it from being matched in that way.
"""

import secrets
from hashlib import sha256
from typing import Any

from django.utils.crypto import salted_hmac

from audit import jsontext

KEYED = "keyed:"
ERASED = "\terased:"  # no caller can send a key that starts with a tab


def fingerprint(request: Any) -> str:
    return f"exact:{_hash(jsontext.canonical(request))}"


def fingerprint_in_format_1(request: Any) -> str:
    try:
        return _hash(jsontext.canonical(jsontext.with_fractions(request, float)))
    except ValueError:  # too large for a float, so format 1 cannot have stored it
        return fingerprint(request)


def keyed(fingerprint: str, salt: str = "") -> str:
    """As it is kept. Without the instance's key, no guess at an erased request can be tested."""
    if fingerprint.startswith(KEYED):
        return fingerprint
    salt = salt or secrets.token_hex(16)
    return f"{KEYED}{salt}:{salted_hmac(salt, fingerprint, algorithm='sha256').hexdigest()}"


def matches(stored: str, fingerprint: str) -> bool:
    if stored.startswith(KEYED):
        fingerprint = keyed(fingerprint, salt=stored.split(":")[1])
    return stored == fingerprint


def erased_key(owner: str, key: str) -> str:
    """Not under the instance's key: if that were replaced, a repeat would be sent again."""
    return ERASED + _hash(f"{owner}:{key}")


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()
