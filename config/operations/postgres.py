"""The private PostgreSQL cluster: its first user starts it and its last user stops it.

It listens only on a socket inside its own directory, which no other user can enter.
"""

import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from psycopg import pq

from config.operations import file_locks, postgres_binaries
from countersign import instance
from countersign.errors import CannotStart

# Long enough to replay the write-ahead log after a crash.
PATIENCE_SECONDS = 120
LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
CONFIGURATION = """
listen_addresses = ''
port = 5432
unix_socket_directories = '.'
# Under the usual 100, two busy workers leave no room for a scheduler that has to restart.
max_connections = 200
# A failed statement and its details may quote sensitive values.
log_min_error_statement = panic
log_error_verbosity = terse
log_checkpoints = off
"""


@contextmanager
def running(data_dir: Path) -> Iterator[None]:
    """Keep the cluster in this data directory running, creating it if it is new."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with file_locks.opened(data_dir / "postgres-users.lock") as users:
        users.share()
        try:
            ensure_started(data_dir)
            yield
        finally:
            # One at a time, or two users leaving together could each leave it to the other.
            with file_locks.held(data_dir / "postgres-control.lock"):
                if users.try_to_take():
                    _stop(data_dir)
                users.release()


def ensure_started(data_dir: Path) -> None:
    cluster = instance.cluster_dir(data_dir)
    with file_locks.held(data_dir / "postgres-control.lock"):
        if not cluster.exists():
            _create(cluster)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while _ping(data_dir) != pq.Ping.OK:
            if time.monotonic() > deadline:
                raise CannotStart(f"PostgreSQL does not answer. See {_log_of(cluster)}.")
            _start_unless_alive(cluster)
            time.sleep(0.02)


def is_alive(data_dir: Path) -> bool:
    """Whether any process of the server lives. A ping would cost it a new process."""
    with file_locks.opened(data_dir / "postgres-server.lock") as server:
        return not server.try_to_take()


def _ping(data_dir: Path) -> int:
    return pq.PGconn.ping(instance.private_url(data_dir).encode())


def _create(cluster: Path) -> None:
    # Built aside and then renamed, so that an interrupted first start leaves no half cluster.
    for abandoned in cluster.parent.glob("postgres-draft-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    binaries = postgres_binaries.find()
    draft = Path(tempfile.mkdtemp(prefix="postgres-draft-", dir=cluster.parent))
    if os.geteuid() == 0:
        account = _unprivileged_account()
        os.chown(draft, account.pw_uid, account.pw_gid)
    options = ["--username=countersign", "--auth=trust", "--encoding=UTF8", f"--locale={LOCALE}"]
    _run(draft, binaries / "initdb", *options)
    with (draft / "postgresql.conf").open("a") as configuration:
        configuration.write(CONFIGURATION)
    single_user = ["--single", "-c", "exit_on_error=on", "postgres"]
    _run(draft, binaries / "postgres", *single_user, stdin="CREATE DATABASE countersign")
    draft.rename(cluster)


def _unprivileged_account() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def _start_unless_alive(cluster: Path) -> None:
    # Every process of the server inherits this lock, so taking it proves that all are gone.
    with file_locks.opened(cluster.with_name("postgres-server.lock")) as server:
        if not server.try_to_take():
            return
        # These name a dead process. If its id was reused, PostgreSQL would refuse to start.
        for stale in ("postmaster.pid", ".s.PGSQL.5432.lock"):
            (cluster / stale).unlink(missing_ok=True)
        _pg_ctl(cluster, "start", inherit=(server.descriptor,))


def _stop(data_dir: Path) -> None:
    if _ping(data_dir) in (pq.Ping.OK, pq.Ping.REJECT):
        _pg_ctl(instance.cluster_dir(data_dir), "stop")


def _pg_ctl(cluster: Path, action: str, inherit: tuple[int, ...] = ()) -> None:
    binaries = postgres_binaries.find(int((cluster / "PG_VERSION").read_text()))
    _run(cluster, binaries / "pg_ctl", action, f"--timeout={PATIENCE_SECONDS}", inherit=inherit)


def _run(
    cluster: Path, program: Path, *arguments: str, stdin: str = "", inherit: tuple[int, ...] = ()
) -> None:
    """Run one of PostgreSQL's programs on a cluster, as the cluster's owner."""
    with _log_of(cluster).open("a+", errors="replace") as log, _handed_over(cluster) as handover:
        path, descriptors, account = handover
        start = log.tell()
        try:
            subprocess.run(
                [program, *arguments],
                input=stdin.encode(),
                stdout=log,
                stderr=log,
                cwd="/",
                env={"PGDATA": path, "PATH": os.defpath, "LC_ALL": "C"},
                pass_fds=descriptors + inherit,
                # Other commands may be using the server when this one gets a Ctrl-C.
                start_new_session=True,
                check=True,
                **account,
            )
        except PermissionError as error:
            raise CannotStart(
                f"PostgreSQL's user may not run {program}. Install PostgreSQL where every user "
                "can read it, or do not run as root."
            ) from error
        except subprocess.CalledProcessError as error:
            log.seek(start)
            cause = re.search(r"(?:FATAL|PANIC|error): +(.*)", log.read())
            reason = cause[1] if cause else f"{program.name} exited with {error.returncode}"
            raise CannotStart(f"PostgreSQL failed: {reason}. See {log.name}.") from error


@contextmanager
def _handed_over(cluster: Path) -> Iterator[tuple[str, tuple[int, ...], dict[str, Any]]]:
    """Yield the cluster's path for its owner, the descriptors that it needs, and the account."""
    if os.geteuid() != 0:
        yield str(cluster), (), {}
        return
    # PostgreSQL refuses to run as root, and its user may not pass through root's directories.
    # Handing it the open directory saves loosening the mode of any of them.
    owner = cluster.stat()
    account = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
    descriptor = os.open(cluster, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}", (descriptor,), account
    finally:
        os.close(descriptor)


def _log_of(cluster: Path) -> Path:
    return cluster.with_name("postgres.log")
