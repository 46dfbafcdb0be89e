"""What a caller asks of the gate."""

from dataclasses import dataclass, field
from typing import Any

from accounts.models import Key, Person
from audit.actors import Actor
from audit.masking import Mask
from skills.calls.fingerprints import fingerprint, fingerprint_in_format_1, keyed, matches
from skills.calls.models import Call, Entrance, Mode
from skills.catalog.models import Agent
from skills.catalog.resolving import Lot


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """Nothing in it is trusted, except who it comes from."""

    skill: str
    arguments: Any
    pin: str = ""  # such as 1 or 1.2.0
    lot: Lot | None = None  # a run's; a direct call draws its own

    actor: Actor
    agent: Agent | None  # none when a draft is tried or evaluated
    entrance: Entrance
    mode: Mode = Mode.LIVE  # a try calls the draft, unless this is a companion
    draft: dict[str, Any] | None = None  # in an evaluation, what to call in place of a version
    key: Key | None = None
    requester: Person | None = None
    on_behalf_of: str = ""  # a username, which an agent's key may give in place of `requester`

    parent: Call | None = None
    run_id: str = ""
    words: str = ""
    logged_words: str = ""
    note: str = ""
    mask: Mask = field(default_factory=Mask)
    unusable: str = ""  # why the entrance itself distrusts the arguments, even if they are valid
    held: str = ""  # why the entrance itself will not have it sent
    barred: str = ""  # why the entrance itself does not let this caller use the skill
    is_queued: bool = False  # a worker sends it, so its caller need not wait or even live
    idempotency_key: str = ""

    @property
    def request_hash(self) -> str:
        return keyed(fingerprint(self._request))

    def has_hash(self, stored: str) -> bool:
        return any(
            matches(stored, it(self._request)) for it in (fingerprint, fingerprint_in_format_1)
        )

    @property
    def _request(self) -> list[Any]:
        return [self.skill, self.arguments, self.pin, self.on_behalf_of, self.words]
