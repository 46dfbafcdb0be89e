"""Running pg_dump and pg_restore on the instance's database."""

import os
import subprocess
from typing import IO

from django.db import connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from audit.errors import Refused
from config import instance, postgres_binaries


def run(
    name: str, *options: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
) -> None:
    connection.ensure_connection()
    program = postgres_binaries.client(name, connection.connection.info.server_version // 10_000)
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
