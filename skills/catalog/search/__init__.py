"""The right skills out of thousands: what an agent may use, searched and put to a model."""

from skills.catalog.search.cards import brief_of
from skills.catalog.search.indexes import Shelf, shelf_for, shelves_for
from skills.catalog.search.offers import Offer

__all__ = ["Offer", "Shelf", "brief_of", "shelf_for", "shelves_for"]
