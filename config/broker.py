"""The default broker: a pgmq queue in the database that Django is using."""

from django.db import connection
from kombu.transport import pgmq
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

TIMEOUT_SECONDS = 2


class Transport(pgmq.Transport):  # type: ignore[misc]
    """Kombu's own client drops options such as sslmode, and cannot quote a password."""

    def _create_pgmq_client(self) -> PGMQueue:
        parameters = connection.get_connection_params()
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
        return PGMQueue(pool=pool, init_extension=False)
