"""Which version a call gets: by its pin and, during a rollout, by its bucket."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from skills.catalog.models import Skill, Version, VersionStatus


@dataclass(frozen=True)
class Bucket:
    """Assigns a caller to the live or the candidate version. The same seed gets the same one."""

    seed: str
    # The versions that the caller has already used. It keeps them if the share changes.
    used: Collection[str | None] = ()

    def takes_candidate(self, skill: Skill) -> bool:
        if skill.live_id in self.used or skill.candidate_id in self.used:
            return skill.candidate_id in self.used
        digest = hashlib.sha256(f"{skill.candidate_id} {self.seed}".encode()).digest()
        return int.from_bytes(digest) % 100 < skill.candidate_percent


def resolve(skill: Skill, pin: str, bucket: Bucket | None = None) -> Version | None:
    """The live version if the pin covers it, or else the newest that it covers."""
    if not skill.live:
        return None
    if skill.live.fits(pin):
        drawn = (
            bucket
            and skill.candidate
            and skill.candidate.fits(pin)
            and bucket.takes_candidate(skill)
        )
        return skill.candidate if drawn else skill.live
    versions = skill.loaded_versions or skill.versions.select_related("status").defer("data")
    covered = [it for it in versions if it.fits(pin) and it.state != VersionStatus.State.RETIRED]
    # A version that was rolled back, or is still on trial, is the last resort.
    last = {
        skill.candidate_id,
        *(it.id for it in covered if it.state == VersionStatus.State.ROLLED_BACK),
    }
    return min(covered, key=lambda version: version.id in last, default=None)
