"""The hashes by which a request is known again.

Format 1 read each fraction as a float, so one of its hashes stands for every request that rounds
to the same floats. An exact hash has a prefix, which keeps it from being matched in that way.
"""

from hashlib import sha256
from typing import Any

from audit import jsontext


def fingerprint(request: Any) -> str:
    return f"exact:{_hash(jsontext.canonical(request))}"


def fingerprint_in_format_1(request: Any) -> str:
    try:
        return _hash(jsontext.canonical(jsontext.with_fractions(request, float)))
    except ValueError:  # too large for a float, so format 1 cannot have stored it
        return fingerprint(request)


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()
