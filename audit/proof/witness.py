"""The newest checkpoint, kept in a file where the database's superuser cannot reach it.

A log that was cut back to an older checkpoint still verifies. Only this file shows the loss.
"""

import fcntl
import os
from hashlib import sha256
from pathlib import Path

from django.conf import settings

from audit.proof.checkpoints import Altered, Checkpoint, PublicKey, own_key


def path() -> Path:
    return Path(settings.WITNESS_DIR or settings.DATA_DIR) / f"checkpoint-{_database()}"


def witnessed() -> Checkpoint | None:
    try:
        return own_key().open(path().read_text(encoding="utf-8"))
    except FileNotFoundError:
        return None


def witness(checkpoint: Checkpoint) -> None:
    """Call this once the checkpoint is committed, so that the file is never ahead of the log."""
    draft = path().with_suffix(".new")
    with path().with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (seen := witnessed()) and seen.size >= checkpoint.size:
            return
        with draft.open("w", encoding="utf-8") as file:
            file.write(checkpoint.note)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path())


def serves_only(key: PublicKey) -> bool:
    """Whether no log but the one with this key has a checkpoint in the folder."""
    try:
        for file in path().parent.glob("checkpoint-*"):
            if file.is_file() and not file.suffix:
                key.open(file.read_text(encoding="utf-8", errors="replace"))
    except Altered:
        return False
    return True


def _database() -> str:
    # One data directory may serve several databases. A private cluster moves with it.
    database = settings.DATABASES["default"]
    host = "" if str(database["HOST"]).startswith("/") else database["HOST"]
    return sha256(f"{host}:{database['PORT']}/{database['NAME']}".encode()).hexdigest()[:12]
