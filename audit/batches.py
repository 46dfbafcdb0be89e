"""Sweeping over rows."""

import logging
from collections.abc import Callable, Iterable

from audit.journal import about

logger = logging.getLogger(__name__)


def each_alone(ids: Iterable[str], step: Callable[[str], object]) -> None:
    """Take a step for each id, so that one broken row cannot hold up those behind it."""
    for id in ids:
        try:
            with about(id):
                step(id)
        except Exception:
            logger.exception("%s failed for %s", step.__name__, id)
