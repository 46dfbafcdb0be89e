"""Django's PostgreSQL backend, with a short way to libpq for prepared statements.

A psycopg cursor spends ten times as long on a short statement as libpq does.
"""

from collections.abc import Sequence
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg import abc
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ConnStatus, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult
from psycopg.types.datetime import TimestamptzLoader

Row = tuple[Any, ...]


class DatabaseWrapper(base.DatabaseWrapper):
    def init_connection_state(self) -> None:
        super().init_connection_state()
        # Or each connection would plan each statement five times first, and some of them always.
        # The ORM's queries have their values spelled out, so they are planned as ever.
        self._checked(self.connection.pgconn.exec_(b"SET plan_cache_mode = force_generic_plan"))
        # Compiling a list's query takes longer than running it.
        self._checked(self.connection.pgconn.exec_(b"SET jit = off"))
        self._statements: dict[str, tuple[bytes, abc.Transformer]] = {}

    def is_usable(self) -> bool:
        """Asked before each request and task, so it sends nothing to parse."""
        try:
            return bool(self.connection.pgconn.exec_(b"").status == ExecStatus.EMPTY_QUERY)
        except psycopg.Error:
            return False

    def _commit(self) -> None:
        if self.connection is None:
            return
        with self.wrap_database_errors:
            if self.connection.pgconn.transaction_status != TransactionStatus.IDLE:
                self._checked(self.connection.pgconn.exec_(b"COMMIT"))

    def run_prepared(self, sql: str, values: Sequence[Any]) -> list[Row]:
        self.close_if_health_check_failed()
        if self.connection is None:
            self.ensure_connection()
        self.validate_no_broken_transaction()
        if self.force_debug_cursor:
            self.queries_log.append({"sql": sql, "time": "0"})
        with self.wrap_database_errors:
            libpq = self.connection.pgconn
            # psycopg leaves BEGIN to a transaction's first statement, which this may be.
            if not self.autocommit and libpq.transaction_status == TransactionStatus.IDLE:
                self._checked(libpq.exec_(b"BEGIN"))
            name, adapter = self._statements.get(sql) or self._prepare(sql)
            texts = adapter.dump_sequence(values, [PyFormat.TEXT] * len(values))
            result = self._checked(libpq.exec_prepared(name, texts))
            adapter.set_pgresult(result)
            rows = adapter.load_rows(0, result.ntuples, tuple)
            result.clear()
        return rows

    def _prepare(self, sql: str) -> tuple[bytes, abc.Transformer]:
        name = b"countersign%d" % len(self._statements)
        self._checked(self.connection.pgconn.prepare(name, sql.encode()))
        context = self.connection.cursor()
        # The connection is in UTC already, and Django's loader, which makes sure, is Python.
        context.adapters.register_loader("timestamptz", TimestamptzLoader)
        self._statements[sql] = name, Transformer(context)
        return self._statements[sql]

    def _checked(self, result: PGresult) -> PGresult:
        if self.connection.pgconn.status == ConnStatus.BAD:
            raise psycopg.OperationalError(result.get_error_message())
        if result.status == ExecStatus.FATAL_ERROR:
            raise error_from_result(result)
        return result
