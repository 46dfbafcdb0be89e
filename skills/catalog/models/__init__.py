"""The catalog's tables."""

from skills.catalog.models.embeddings import Embedding
from skills.catalog.models.files import File
from skills.catalog.models.releases import Publication, Standing
from skills.catalog.models.setup import Agent, Connection, Entry, LanguageModel, ValueList
from skills.catalog.models.skills import Skill, Version
from skills.catalog.models.unmet import UnmetRequest

__all__ = [
    "Agent",
    "Connection",
    "Embedding",
    "Entry",
    "File",
    "LanguageModel",
    "Publication",
    "Skill",
    "Standing",
    "UnmetRequest",
    "ValueList",
    "Version",
]
