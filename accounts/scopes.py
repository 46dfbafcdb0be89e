"""Limits on what an API key may call."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scope:
    """A scope only narrows the holder's access: naming a skill here does not grant it."""

    skills: frozenset[str] = frozenset()  # none is no limit
    reads_only: bool = False

    @property
    def is_limited(self) -> bool:
        return bool(self.skills) or self.reads_only

    def covers(self, skill_name: str, *, is_write: bool) -> bool:
        is_named = not self.skills or skill_name in self.skills
        return is_named and not (self.reads_only and is_write)


UNLIMITED = Scope()
