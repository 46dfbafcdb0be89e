"""What a caller asks of the gate."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from django.utils.crypto import salted_hmac

from accounts.models import Key, Person
from audit.actors import Actor
from audit.masking import Mask
from countersign import jsontext
from skills.calls.models import Call, Entrance, Mode
from skills.calls.origins import Conversation
from skills.catalog.models import Agent
from skills.catalog.pins import Bucket

KEYED = "keyed:"
ERASED = "\terased:"  # no caller can send a key that starts with a tab


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """Nothing in it is trusted, except who it comes from."""

    skill: str
    arguments: Any
    pin: str = ""  # such as 1 or 1.2.0
    bucket: Bucket | None = None  # a run's; a direct call draws its own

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
    conversation: Callable[[], Conversation] = Conversation  # as far as its entrance has seen it
    mask: Mask = field(default_factory=Mask)
    unusable: str = ""  # why the entrance itself distrusts the arguments, even if they are valid
    held: str = ""  # why the entrance itself will not have it sent
    barred: str = ""  # why the entrance itself does not let this caller use the skill
    is_queued: bool = False  # a worker sends it, so its caller need not wait or even live
    idempotency_key: str = ""
    accepts_repeated: bool = False  # an uncollected result will do, although the key is new

    @property
    def is_chosen(self) -> bool:
        """Whether its caller picked the skill. Another skill's definition picks any other."""
        return not self.parent and self.entrance != Entrance.FACT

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


# The hashes by which a request is known again.
#
# Format 1 read each fraction as a float, so one of its hashes stands for every request that rounds
# to the same floats. An exact hash has a prefix, which keeps it from being matched in that way.


def fingerprint(request: Any) -> str:
    return f"exact:{_hash(jsontext.canonical(request))}"


def fingerprint_in_format_1(request: Any) -> str:
    try:
        return _hash(jsontext.canonical(jsontext.with_fractions(request, float)))
    except ValueError:  # too large for a float, so format 1 cannot have stored it
        return fingerprint(request)


def keyed(fingerprint: str, salt: str = "") -> str:
    """As it is kept. Without the instance's key, no guess at an erased request can be tested."""
    if fingerprint.startswith(KEYED):
        return fingerprint
    salt = salt or secrets.token_hex(16)
    return f"{KEYED}{salt}:{salted_hmac(salt, fingerprint, algorithm='sha256').hexdigest()}"


def matches(stored: str, fingerprint: str) -> bool:
    if stored.startswith(KEYED):
        fingerprint = keyed(fingerprint, salt=stored.split(":")[1])
    return stored == fingerprint


def erased_key(owner: str, key: str) -> str:
    """Not under the instance's key: if that were replaced, a repeat would be sent again."""
    return ERASED + _hash(f"{owner}:{key}")


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()
