"""Django's PostgreSQL backend, with a cheaper check of a connection that is in steady use."""

import select
import time

from django.db.backends.postgresql import base

TRUSTED_SECONDS = 1.0


class DatabaseWrapper(base.DatabaseWrapper):
    _answered_at = float("-inf")

    def is_usable(self) -> bool:
        """Django asks before each request and task, and would spend a statement every time.

        A server that ends a session says so on its socket. Only a network that has gone silent
        takes a statement to notice.
        """
        is_recent = time.monotonic() - self._answered_at < TRUSTED_SECONDS
        if is_recent and not self.errors_occurred and self._is_quiet():
            return True
        if is_usable := super().is_usable():
            self._answered_at = time.monotonic()
        return is_usable

    def _is_quiet(self) -> bool:
        if self.connection is None or self.connection.closed:
            return False
        socket = select.poll()
        socket.register(self.connection, select.POLLIN)
        return not socket.poll(0)
