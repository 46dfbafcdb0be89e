"""The catalog's tables."""

from skills.catalog.models.setup import Agent, Connection, Entry, LanguageModel, ValueList
from skills.catalog.models.skills import Skill, Version

__all__ = ["Agent", "Connection", "Entry", "LanguageModel", "Skill", "ValueList", "Version"]
