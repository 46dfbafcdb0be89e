"""A backup's file: a plain tar whose last member lists the SHA-256 of every other."""

import hashlib
import io
import json
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO

from countersign import instance
from countersign.errors import Refused

FORMAT = 1
MANIFEST, DATABASE, WITNESS = "manifest.json", "database.dump", "checkpoint"
# From the data directory. Without them, a restored demo could not sign in to its own shop.
DEMO = {"demo-passwords.json", "demo-port", "demo-shop.json", "demo-shop.key"}


@dataclass(frozen=True)
class Manifest:
    made_at: str
    migrations: list[str]
    digests: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT
    withdrawals: str = ""  # the path of their list, which may outlast the database


@dataclass(frozen=True)
class Writer:
    tar: tarfile.TarFile
    manifest: Manifest

    def add(self, name: str, content: IO[bytes]) -> None:
        member = tarfile.TarInfo(name)
        member.mode, member.size = 0o600, content.seek(0, os.SEEK_END)
        content.seek(0)
        self.manifest.digests[name] = _digest(content)
        content.seek(0)
        self.tar.addfile(member, content)

    def add_text(self, name: str, text: str) -> None:
        self.add(name, io.BytesIO(text.encode()))


@dataclass(frozen=True)
class Unpacked:
    manifest: Manifest
    members: dict[str, Path]


@contextmanager
def writing(path: Path, manifest: Manifest) -> Iterator[Writer]:
    """The file appears whole or not at all, and only its owner can ever read it."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft:
        with tarfile.open(fileobj=draft, mode="w") as tar:
            yield (writer := Writer(tar, manifest))
            writer.add_text(MANIFEST, json.dumps(asdict(manifest), indent=1))
        draft.flush()
        os.fsync(draft.fileno())
        path.hardlink_to(draft.name)
    instance.flush(path.parent)


@contextmanager
def unpacked(path: Path) -> Iterator[Unpacked]:
    """Every member, checked, in a folder that lasts for this long."""
    with tempfile.TemporaryDirectory(prefix="restore-", dir=instance.data_dir()) as folder:
        try:
            members = dict(_unpack(path, Path(folder)))
            manifest = Manifest(**json.loads(members.pop(MANIFEST).read_bytes()))
        except (tarfile.TarError, KeyError, TypeError, ValueError):
            raise Refused("invalid", f"{path} is damaged, or is not a backup.") from None
        if manifest.format != FORMAT:
            raise Refused("invalid", f"{path} needs a newer version of Countersign.")
        for name in sorted({DATABASE, *members, *manifest.digests}):
            if name not in members or _digest_of(members[name]) != manifest.digests.get(name):
                raise Refused("invalid", f"{path} is damaged: {name} is not as it was saved.")
        yield Unpacked(manifest, members)


def _unpack(path: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    # By number, so that no name in an archive decides where anything is written.
    # As a stream, so that the archive can be piped into a container.
    with tarfile.open(path, "r|*") as tar:
        for number, member in enumerate(tar):
            if member.isfile() and (content := tar.extractfile(member)):
                with (folder / str(number)).open("wb") as copy:
                    shutil.copyfileobj(content, copy)
                yield member.name, folder / str(number)


def _digest_of(path: Path) -> str:
    with path.open("rb") as content:
        return _digest(content)


def _digest(content: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := content.read(2**20):
        digest.update(chunk)
    return digest.hexdigest()
