"""A PostgreSQL cluster with empty tables, made once and then copied for each session and instance.

It is kept in `build/` between runs, and made again when anything that shaped it changes.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from config.operations import file_locks, postgres, postgres_binaries
from countersign import instance

ROOT = Path(__file__).resolve().parents[2]
KEPT = ROOT / "build" / "test-cluster"
MIGRATE = """
import django
django.setup()
from config.operations import database
from tests.support.snapshots import empty_tables
with database.available():
    database.migrate()
    empty_tables()  # what migrating stores is tied to the keys of this directory
"""


def copy_migrated(data_dir: Path, env: Mapping[str, str], *, durable: bool = True) -> None:
    """Give a data directory its cluster. One that no test kills need not be `durable`."""
    KEPT.mkdir(parents=True, exist_ok=True)
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    template, cluster = KEPT / f"cluster-{_fingerprint()}", instance.cluster_dir(data_dir)
    with file_locks.held(KEPT / "lock"):
        if not template.exists():
            _make(template, env)
        _copy(template, cluster)
    if not durable:
        with (cluster / "postgresql.conf").open("a") as configuration:
            configuration.write("fsync = off\nsynchronous_commit = off\nfull_page_writes = off\n")


def _make(template: Path, env: Mapping[str, str]) -> None:
    for outdated in KEPT.glob("cluster-*"):
        shutil.rmtree(outdated)
    with tempfile.TemporaryDirectory() as scratch:
        env = {**env, "COUNTERSIGN_DATA_DIR": scratch, "DJANGO_SETTINGS_MODULE": "config.settings"}
        subprocess.run([sys.executable, "-c", MIGRATE], cwd=ROOT, env=env, check=True)
        _copy(instance.cluster_dir(Path(scratch)), draft := KEPT / "cluster-draft")
    draft.rename(template)


def _copy(source: Path, target: Path) -> None:
    # Unlike shutil, cp keeps the owner, who is not root even when the tests run as root.
    subprocess.run(["cp", "-a", source, target], check=True)


@cache
def _fingerprint() -> str:
    migrations = [*ROOT.glob("*/migrations/*.*"), *ROOT.glob("skills/*/migrations/*.*")]
    sources = [*sorted(migrations), Path(postgres.__file__), Path(__file__)]
    parts = [
        [(it.name, it.read_text(encoding="utf-8")) for it in sources],
        sorted(it.name for it in Path(sysconfig.get_path("purelib")).glob("*.dist-info")),
        (postgres_binaries.find() / "postgres").stat().st_mtime,
        os.geteuid(),
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
