"""The log's tables."""

from audit.models.events import Event, Payload
from audit.models.search import Pending, SearchEntry

__all__ = ["Event", "Payload", "Pending", "SearchEntry"]
