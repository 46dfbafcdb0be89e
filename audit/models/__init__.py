"""The log's tables."""

from audit.models.events import Event, Payload, Pending, SearchEntry
from audit.models.proof import Fingerprint, Leaf, Seal, Unsealed, Verification
from audit.models.retention import Erasure, Retention

__all__ = [
    "Erasure",
    "Event",
    "Fingerprint",
    "Leaf",
    "Payload",
    "Pending",
    "Retention",
    "Seal",
    "SearchEntry",
    "Unsealed",
    "Verification",
]
