"""What finding needs to know about one skill, each worked out once."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from audit import jsontext
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.finding.briefs import brief_of
from skills.catalog.tokens import count_tokens
from skills.catalog.tools import as_openai_tool

if TYPE_CHECKING:
    from skills.catalog.finding.ranking import Wording


@dataclass(eq=False)
class Card:
    skill: SkillDefinition
    version_id: str = ""
    vector: bytes = b""  # of one that is no version, and so has none stored

    @cached_property
    def tokens(self) -> int:
        """What it costs to send in full."""
        return count_tokens(jsontext.dumps(as_openai_tool(self.skill)))

    @cached_property
    def brief(self) -> str:
        return brief_of(self.skill)

    @cached_property
    def wording(self) -> "Wording":
        from skills.catalog.finding.ranking import wording_of

        return wording_of(self.skill)
