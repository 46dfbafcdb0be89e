"""Counting what this thread's connection asks of PostgreSQL, from libpq's own trace."""

import re
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import connection

# BEGIN and COMMIT count as statements, since each is a round trip.
ENDED = re.compile(rb'\tCommandComplete\t "(\w+)')
# Outside BEGIN, a statement that writes is a commit of its own.
COMMITTED = re.compile(
    rb'\tCommandComplete\t "(?:COMMIT|INSERT|UPDATE|DELETE)[^\n]*\n[^\n]*\tReadyForQuery\t I'
)


@dataclass
class Cost:
    statements: int = 0
    commits: int = 0


@contextmanager
def counting():
    connection.ensure_connection()
    libpq, cost = connection.connection.pgconn, Cost()
    with tempfile.TemporaryFile() as trace:
        libpq.trace(trace.fileno())
        try:
            yield cost
        finally:
            libpq.untrace()
        trace.seek(0)
        said = trace.read()
    cost.statements, cost.commits = len(ENDED.findall(said)), len(COMMITTED.findall(said))
