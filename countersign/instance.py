"""Where an instance keeps its state. Settings import this, so nothing here starts a process."""

import base64
import hashlib
import os
import re
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from countersign.errors import CannotStart

# A socket's path holds about 100 bytes, and libpq gives commas and the like a meaning.
FIT_FOR_A_SOCKET = re.compile(r"[\w./-]{1,85}", re.ASCII)


def data_dir() -> Path:
    """Return the data directory, creating it and closing it to other users if need be."""
    path = Path(os.environ.get("COUNTERSIGN_DATA_DIR") or _default_data_dir())
    path = path.expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = path.stat()
        # A sticky directory, such as /tmp itself, is everybody's.
        if status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX:
            path.chmod(0o700)
    except OSError as error:
        raise CannotStart(f"Cannot use {path} as the data directory: {error.strerror}.") from error
    return path


def _default_data_dir() -> Path:
    if os.geteuid() == 0:
        return Path("/var/lib/countersign")
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "countersign"


def secret(name: str, size: int = 32) -> str:
    """Return the instance's secret of this name: random bytes in URL-safe base64."""
    path = data_dir() / f"{name}.key"
    try:
        if not path.exists():
            _write_once(path, base64.urlsafe_b64encode(secrets.token_bytes(size)))
        return path.read_text().strip()
    except OSError as error:
        raise CannotStart(f"Cannot use the key file {path}: {error.strerror}.") from error


def _write_once(path: Path, content: bytes) -> None:
    # Linking a finished file lets one racing process win, and nobody read half a key.
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)


def replace(path: Path, text: str) -> None:
    """Write a file for its owner alone. No reader sees half of it, and no crash undoes it."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
    flush(path.parent)


def flush(path: Path) -> None:
    """Make a file's content, or the names in a directory, outlast a crash."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def has_private_cluster() -> bool:
    return not os.environ.get("DATABASE_URL")


def database_url() -> str:
    return private_url(data_dir()) if has_private_cluster() else os.environ["DATABASE_URL"]


def private_url(data_dir: Path) -> str:
    return f"postgresql://countersign@{quote(str(socket_dir(data_dir)), safe='')}:5432/countersign"


def cluster_dir(data_dir: Path) -> Path:
    return data_dir.resolve() / "postgres"


def socket_dir(data_dir: Path) -> Path:
    """Return the cluster's directory, which holds its socket, by a name that clients can use."""
    cluster = cluster_dir(data_dir)
    if FIT_FOR_A_SOCKET.fullmatch(str(cluster)):
        return cluster
    link = _links_dir() / hashlib.sha256(bytes(cluster)).hexdigest()[:16]
    with suppress(FileExistsError):
        link.symlink_to(cluster)
    return link


def _links_dir() -> Path:
    # Not TMPDIR, which may be too long itself.
    path = Path(f"/tmp/countersign-{os.geteuid()}")
    path.mkdir(mode=0o700, exist_ok=True)
    status = path.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise CannotStart(
            f"{path} is open to other users. Remove it, or choose a shorter COUNTERSIGN_DATA_DIR."
        )
    return path
