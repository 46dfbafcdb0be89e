"""The catalog's tables."""

from skills.catalog.models.setup import (
    Agent,
    Connection,
    Entry,
    File,
    LanguageModel,
    PendingPause,
    UnmetRequest,
    ValueList,
)
from skills.catalog.models.skills import Embedding, Publication, Skill, Standing, Version

__all__ = [
    "Agent",
    "Connection",
    "Embedding",
    "Entry",
    "File",
    "LanguageModel",
    "PendingPause",
    "Publication",
    "Skill",
    "Standing",
    "UnmetRequest",
    "ValueList",
    "Version",
]
