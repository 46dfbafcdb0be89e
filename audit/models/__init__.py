"""The log's tables."""

from audit.models.events import Event, Payload
from audit.models.fingerprints import Fingerprint
from audit.models.proof import Leaf, Seal, Unsealed, Verification
from audit.models.retention import Erasure, Retention
from audit.models.search import Pending, SearchEntry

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
