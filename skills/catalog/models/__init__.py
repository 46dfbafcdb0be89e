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
from skills.catalog.models.skills import (
    Consent,
    Embedding,
    Publication,
    Skill,
    StandingApproval,
    Version,
    VersionStatus,
)
from skills.catalog.models.tokens import TokenTotal, TokenUse

__all__ = [
    "Agent",
    "Connection",
    "Consent",
    "Embedding",
    "Entry",
    "File",
    "LanguageModel",
    "PendingPause",
    "Publication",
    "Skill",
    "StandingApproval",
    "TokenTotal",
    "TokenUse",
    "UnmetRequest",
    "ValueList",
    "Version",
    "VersionStatus",
]
