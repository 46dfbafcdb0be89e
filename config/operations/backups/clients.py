"""Running pg_dump and pg_restore on the instance's database."""

import os
import re
import subprocess
from pathlib import Path
from typing import IO

from django.db import connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from config.operations import postgres_binaries
from countersign import instance
from countersign.errors import Refused


def run(
    name: str, *options: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
) -> None:
    program = postgres_binaries.client(name, _server_version())
    # Other users can read a command line, but not an environment.
    target = conninfo_to_dict(instance.database_url())
    password = {"PGPASSWORD": str(target.pop("password"))} if "password" in target else {}
    done = subprocess.run(
        [program, f"--dbname={make_conninfo('', **target)}", "--no-password", *options],
        env={**os.environ, **password},
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").partition("\n")[0]
        raise Refused("failed", cause or f"{name} exited with {done.returncode}.")


def check_readable(dump: Path) -> None:
    """For a dump that is known to be undamaged."""
    program = postgres_binaries.client("pg_restore", version := _server_version())
    listing = subprocess.run([program, "--list", dump], capture_output=True)
    made_by = re.search(rb"Dumped by pg_dump version: (\d+)", listing.stdout)
    if listing.returncode or (made_by and int(made_by[1]) > version):
        message = (
            f"This backup was made with programs newer than this server, PostgreSQL {version}."
        )
        raise Refused("invalid", f"{message} Restore it into a newer server.")


def _server_version() -> int:
    connection.ensure_connection()
    return int(connection.connection.info.server_version) // 10_000
