"""Checkpoints: a tree's size and root, signed as C2SP's tlog-checkpoint and signed-note say."""

import re
from base64 import b64decode, b64encode, urlsafe_b64decode
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings

from countersign.errors import Refused
from countersign.messages import gettext as _

ED25519 = b"\x01"
KEY = re.compile(r"([^\s+]+)\+[0-9a-f]{8}\+(A[A-Za-z0-9+/]{43})")
NOTE = re.compile(
    r"(?P<body>\S+\n(?P<size>0|[1-9][0-9]{0,17})\n(?P<root>[A-Za-z0-9+/]{43}=)\n)"
    r"\n(?P<signatures>(?:— \S+ \S+\n)+)"
)


@dataclass(frozen=True)
class Checkpoint:
    size: int
    root: bytes
    note: str


@dataclass(frozen=True)
class PublicKey:
    name: str
    raw: bytes

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(ED25519 + self.raw).decode()}"

    @classmethod
    def parse(cls, text: str) -> Self:
        found = KEY.fullmatch(text.strip())
        key = found and cls(found[1], b64decode(found[2])[1:])
        if not key or str(key) != text.strip():
            raise Refused("invalid", _("This is not a public key as key.pub holds it."))
        return key

    @cached_property
    def id(self) -> bytes:
        return sha256(f"{self.name}\n".encode() + ED25519 + self.raw).digest()[:4]

    def open(self, note: str) -> Checkpoint:
        """The checkpoint in a note that this key signed. Others may have signed it too."""
        # Mail and editors change line ends, and no line of a note starts or ends with a space.
        note = "".join(f"{line.strip()}\n" for line in note.strip().splitlines())
        if not (found := NOTE.fullmatch(note)):
            raise Altered(_("This is not a checkpoint, or not the whole of one."))
        verifier = Ed25519PublicKey.from_public_bytes(self.raw)
        for signature in found["signatures"].split()[2::3]:
            with suppress(ValueError, InvalidSignature):
                signed = b64decode(signature, validate=True)
                verifier.verify(signed.removeprefix(self.id), found["body"].encode())
                return Checkpoint(int(found["size"]), b64decode(found["root"]), note)
        message = _(
            "The checkpoint of %(size)s events was not signed by the key %(key)s. Either it was "
            "altered, or it was made with another data directory's audit.key."
        )
        raise Altered(message % {"size": found["size"], "key": self.name})


def own_key() -> PublicKey:
    return public_key_of(settings.AUDIT_KEY)


def public_key_of(secret: str) -> PublicKey:
    raw = _private_key(secret).public_key().public_bytes_raw()
    return PublicKey(f"countersign/{sha256(raw).hexdigest()[:16]}", raw)


def sign(size: int, root: bytes) -> Checkpoint:
    key = own_key()
    body = f"{key.name}\n{size}\n{b64encode(root).decode()}\n"
    signature = b64encode(key.id + _private_key(settings.AUDIT_KEY).sign(body.encode())).decode()
    return Checkpoint(size, root, f"{body}\n— {key.name} {signature}\n")


def _private_key(secret: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(urlsafe_b64decode(secret))


class Altered(Refused):
    def __init__(self, message: str) -> None:
        super().__init__("log_altered", message)
