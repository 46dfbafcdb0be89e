"""The default broker: a pgmq queue in the database that Django is using."""

import json
import time
import warnings
from dataclasses import dataclass
from queue import Empty
from typing import Any

import psycopg
from django import db
from kombu.transport import pgmq
from kombu.utils.scheduling import FairCycle
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

from countersign.prepared import execute

TIMEOUT_SECONDS = 2
# The sweep replaces a message that a crash loses, so the queue's own changes wait for no disk.
UNHURRIED = "set_config('synchronous_commit', 'off', true)"
SEND = f"SELECT pgmq.send($1::text, $2::jsonb), {UNHURRIED}"
READ = f"SELECT msg_id, read_ct, message, {UNHURRIED} FROM pgmq.read($1::text, $2::int, $3::int)"
DELETE = f"SELECT pgmq.delete($1::text, $2::bigint), {UNHURRIED}"

# Kombu hides this warning in a way that fails when two threads connect at once.
warnings.filterwarnings("ignore", r"list_queues\(\) now returns")


@dataclass(frozen=True)
class Message:
    msg_id: int
    read_ct: int
    message: Any


class Client(PGMQueue):  # type: ignore[no-untyped-call]
    """What every task needs takes one statement on the thread's own connection, not the pool."""

    def send(self, queue: str, message: Any, **options: Any) -> None:  # type: ignore[override]
        _execute(SEND, queue, json.dumps(message))

    def read(self, queue: str, vt: int, qty: int) -> list[Message]:  # type: ignore[override]
        rows = _execute(READ, queue, vt, qty)
        return [Message(id, reads, json.loads(text)) for id, reads, text, _setting in rows]

    def delete(self, queue: str, msg_id: int) -> None:  # type: ignore[override]
        _execute(DELETE, queue, msg_id)

    def close(self) -> None:
        # pgmq closes only a pool that it made itself.
        if self.pool is not None:
            self.pool.close()


def _execute(sql: str, *values: Any) -> list[Any]:
    assert not db.connection.in_atomic_block, "only the queue's changes may skip the disk"
    try:
        return execute(sql, *values)
    except db.Error as error:
        db.connection.close()
        raise psycopg.OperationalError(*error.args) from error  # so that Kombu connects again


class Channel(pgmq.Channel):
    def basic_ack(self, delivery_tag: str, multiple: bool = False) -> None:
        # A task may start after its channel was lost. Its message comes again, which does no harm.
        if self.connection is not None:
            super().basic_ack(delivery_tag, multiple)  # type: ignore[no-untyped-call]


class Transport(pgmq.Transport):
    Channel = Channel
    cycle: FairCycle
    polling_interval: float

    def drain_events(self, connection: Any, timeout: object = None, **kwargs: Any) -> None:
        # Celery acknowledges tasks only between waits, so its own two-second wait would leave
        # a worker idle that long after each burst that fills its prefetch.
        try:
            self.cycle.get(self._deliver)
        except Empty:
            time.sleep(self.polling_interval)
            raise TimeoutError from None

    def verify_connection(self, connection: Any) -> bool:
        """Kombu would list the queues before each send and each poll, which fail by themselves."""
        return True

    def _create_pgmq_client(self) -> Client:
        # Kombu's own client drops options such as sslmode, and cannot quote a password.
        parameters = db.connection.get_connection_params()
        del parameters["context"], parameters["cursor_factory"]
        pool = ConnectionPool(
            kwargs=parameters,
            min_size=0,
            max_size=1,
            timeout=TIMEOUT_SECONDS,
            # Give up and begin afresh, rather than back off for minutes after an outage.
            reconnect_timeout=TIMEOUT_SECONDS,
            check=ConnectionPool.check_connection,
            open=True,
        )
        return Client(pool=pool, init_extension=False)
