"""Running Django's blocking code from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import copy_context
from typing import ParamSpec, TypeVar

from django.db import close_old_connections

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class Threads:
    """The web server's own, so that MCP opens no database connection beyond theirs."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    async def run(
        self,
        function: Callable[Arguments, Returned],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Returned:
        """Once begun it runs to its end, so a client that hangs up leaves no call half made."""

        def as_a_request() -> Returned:
            close_old_connections()
            try:
                return function(*args, **kwargs)
            finally:
                close_old_connections()

        return await asyncio.wrap_future(self._executor.submit(copy_context().run, as_a_request))
