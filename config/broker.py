"""The default broker: pgmq queues in Django's database, whose workers are woken by NOTIFY.

It is a Kombu transport. Kombu has transports fill in and call methods that begin with an
underscore, and no other module uses any.
"""

import json
import select
import time
from collections.abc import Callable
from typing import Any

import psycopg
from django import db
from kombu.transport import virtual

from config.operations import database
from countersign.sql import execute

NOTICES = "countersign_queues"
# The sweep replaces a message that a crash loses. So a queue's changes wait for no disk, and a
# message is deleted as it is read.
UNHURRIED = "set_config('synchronous_commit', 'off', true)"
SEND = f"SELECT pgmq.send($1::text, $2::jsonb), pg_notify('{NOTICES}', $1), {UNHURRIED}"
POP = f"SELECT message, {UNHURRIED} FROM pgmq.pop(%s::text, %s::int) ORDER BY msg_id"

BATCH = 10
UNPROMPTED_READ_SECONDS = 5  # which is how a worker learns that its connection has gone silent
WAIT_SECONDS = 0.5  # Celery sees that it was told to stop only between two waits
WAIT_FOR_ROOM_SECONDS = 0.02
RECONNECT_SECONDS = 2


class Channel(virtual.Channel):
    do_restore = False
    connection: "Transport"
    _active_queues: list[str]

    def _put(self, queue: str, message: dict[str, Any], **options: Any) -> None:
        """One statement, on the publishing thread's own connection."""
        assert not db.connection.in_atomic_block, "only a queue's changes may skip the disk"
        try:
            execute(SEND, queue, json.dumps(message))
        except db.Error:
            db.connection.close()
            raise

    def basic_consume(self, queue: str, *args: Any, **options: Any) -> Any:
        # Here and not at the first wait, so that a worker with no broker never looks healthy.
        listener = self.connection.listen()
        listener.queues.add(queue)
        listener.unread.add(queue)
        return super().basic_consume(queue, *args, **options)

    def read(self, listener: "Listener", deliver: Callable[[Any, str], None]) -> None:
        """Take what this channel has room for, from its queues that may hold something."""
        for queue in listener.unread.intersection(self._active_queues):
            room = self.qos.can_consume_max_estimate()
            for message in listener.pop(queue, BATCH if room is None else min(room, BATCH)):
                deliver(message, queue)


class Listener:
    """A worker's own connection, and the queues that may hold messages."""

    def __init__(self) -> None:
        try:
            self.session = database.connect()
        except psycopg.OperationalError:
            time.sleep(RECONNECT_SECONDS)  # as Celery tries again at once
            raise
        self.session.execute(f"LISTEN {NOTICES}")
        self.queues: set[str] = set()
        self._read_all()

    def pop(self, queue: str, most: int) -> list[Any]:
        rows = self.session.execute(POP, [queue, most]).fetchall() if most else []
        if len(rows) < most:
            self.unread.discard(queue)
        return [message for message, _setting in rows]

    def wait(self, seconds: float) -> None:
        # Notices that came during a read are already off the socket.
        if not self._take_notices() and select.select([self.session], [], [], seconds)[0]:
            self._take_notices()
        if time.monotonic() > self._read_all_at:
            self._read_all()

    def _take_notices(self) -> bool:
        queues = {it.payload for it in self.session.notifies(timeout=0)} & self.queues
        self.unread |= queues
        return bool(queues)

    def _read_all(self) -> None:
        self.unread = set(self.queues)
        self._read_all_at = time.monotonic() + UNPROMPTED_READ_SECONDS


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "database"
    connection_errors = (*virtual.Transport.connection_errors, psycopg.Error)
    channels: list[Any]
    _listener: Listener | None = None

    def listen(self) -> Listener:
        self._listener = self._listener or Listener()
        return self._listener

    def drain_events(self, connection: Any, timeout: float | None = None, **options: Any) -> None:
        listener = self.listen()
        delivered = []

        def deliver(message: Any, queue: str) -> None:
            delivered.append(queue)
            self._deliver(message, queue)

        for channel in self.channels:
            channel.read(listener, deliver)
        if listener.unread:
            listener.wait(0 if delivered else WAIT_FOR_ROOM_SECONDS)
        else:
            listener.wait(WAIT_SECONDS)

    def close_connection(self, connection: Any) -> None:
        if self._listener:
            self._listener.session.close()
            self._listener = None
        super().close_connection(connection)
