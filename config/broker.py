"""The default broker: a pgmq queue in the database that Django is using."""

import warnings
from typing import Any

from django import db
from kombu.transport import pgmq
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

TIMEOUT_SECONDS = 2

# Kombu hides this warning in a way that fails when two threads connect at once.
warnings.filterwarnings("ignore", r"list_queues\(\) now returns")


class Client(PGMQueue):  # type: ignore[no-untyped-call]
    def close(self) -> None:
        # pgmq closes only a pool that it made itself.
        if self.pool is not None:
            self.pool.close()


class Transport(pgmq.Transport):
    def drain_events(self, connection: Any, timeout: object = None, **kwargs: Any) -> None:
        # Celery acknowledges tasks only between waits, so its own two-second wait would leave
        # a worker idle that long after each burst that fills its prefetch.
        super().drain_events(connection, timeout=self.polling_interval)  # type: ignore[no-untyped-call]

    def _create_pgmq_client(self) -> Client:
        # Kombu's own client drops options such as sslmode, and cannot quote a password.
        parameters = db.connection.get_connection_params()
        del parameters["context"], parameters["cursor_factory"]
        pool = ConnectionPool(
            kwargs=parameters,
            min_size=1,
            max_size=2,
            timeout=TIMEOUT_SECONDS,
            # Give up and begin afresh, rather than back off for minutes after an outage.
            reconnect_timeout=TIMEOUT_SECONDS,
            check=ConnectionPool.check_connection,
            open=True,
        )
        return Client(pool=pool, init_extension=False)
