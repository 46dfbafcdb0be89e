"""Searching the skills that an agent may use, and choosing which to show its model."""

from skills.catalog.search.cards import Offer, brief_of
from skills.catalog.search.indexes import SkillIndex, index_at, index_for, indexes_for

__all__ = ["Offer", "SkillIndex", "brief_of", "index_at", "index_for", "indexes_for"]
