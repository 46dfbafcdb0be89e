"""People, groups and keys."""

from accounts.models.cache import CacheEntry
from accounts.models.keys import Key
from accounts.models.people import Group, Person
from accounts.roles import Role

__all__ = ["CacheEntry", "Group", "Key", "Person", "Role"]
