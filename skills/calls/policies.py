"""The policies that bear on a call: its version's, a newer one's, and every version's totals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from skills.calls.models import Call
from skills.catalog.definitions.policy import Fact
from skills.catalog.grants import overruling
from skills.catalog.models import Version
from skills.catalog.snapshot import Snapshot
from skills.policy.rulings import Policy, policy_of
from skills.policy.totals import Meter


@dataclass(frozen=True)
class Policies:
    own: Policy
    # A call keeps its version while it waits, but must also fit what was tightened meanwhile.
    newer: Policy | None
    # A total counts the calls of every version, so a rollback finds its totals up to date.
    meters: Mapping[str, Meter]  # by key
    # Those whose facts are read. A retired version's are not, as nothing can bring it back.
    meters_in_use: Mapping[str, Meter]

    @property
    def binding(self) -> list[Policy]:
        return [self.own, self.newer] if self.newer else [self.own]

    @property
    def need_reading(self) -> bool:
        """If not, the call's arguments and the snapshot decide it, and it costs nothing more."""
        return bool(self.meters or any(it.skill.facts for it in self.binding))

    @property
    def read_origins(self) -> bool:
        return any(it.skill.reads_origins for it in self.binding)

    @property
    def required_facts(self) -> list[Mapping[str, Fact]]:
        return [it.skill.facts for it in self.binding]


def policies_of(call: Call, snapshot: Snapshot) -> Policies:
    skill = snapshot.rows[call.skill_id or ""]
    if not call.version_id:
        own = policy_of(call.definition)
        return Policies(own, None, meters := _meters_in(own), meters)
    version = snapshot.versions[call.version_id]
    newer = overruling(snapshot.rows.get(call.agent_id or ""), skill, version)
    return _policies(version, newer, skill.versions_with_totals, skill.retired_with_totals)


@lru_cache(maxsize=4096)
def _policies(
    version: Version,
    newer: Version | None,
    counting: tuple[Version, ...],
    retired: tuple[Version, ...],
) -> Policies:
    own = policy_for(version, version)
    meters = _meters_in(*(policy_for(it, version) for it in counting), own)
    in_use = _meters_in(*(policy_for(it, version) for it in counting if it not in retired), own)
    return Policies(own, policy_for(newer, version) if newer else None, meters, in_use)


@lru_cache(maxsize=4096)
def policy_for(version: Version, called: Version) -> Policy:
    """One version's policy, for the calls of the same or another version."""
    return policy_of(version.definition, None if called == version else called.definition)


def _meters_in(*policies: Policy) -> dict[str, Meter]:
    return {it.key: it for policy in policies for it in policy.meters}
