"""The right skills out of thousands: what an agent may use, searched and put to a model."""

from skills.catalog.finding.briefs import brief_of
from skills.catalog.finding.offers import Offer
from skills.catalog.finding.shelves import Shelf
from skills.catalog.finding.stock import shelf_for, shelves_for

__all__ = ["Offer", "Shelf", "brief_of", "shelf_for", "shelves_for"]
