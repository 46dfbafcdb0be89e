"""One Celery worker with a pool for each queue, so that no queue waits for another.

The pools are threads, since work mostly waits for models and backends.
"""

import threading
import warnings
from collections.abc import Callable
from typing import Any

from celery import bootsteps
from celery.apps.worker import Worker as CeleryWorker
from celery.concurrency.base import BasePool, apply_target
from celery.concurrency.thread import ApplyResult  # type: ignore[attr-defined]
from celery.exceptions import SecurityWarning
from kombu.common import ignore_errors

from config.celery import BACKGROUND, CALLS, RUNS, app, queue_of
from config.operations import health, process
from countersign.pools import IS_FULL, Pool
from skills.runs import places

NAMES = {CALLS: "calls", RUNS: "runs", BACKGROUND: "background"}
# Tasks, each with a database connection. Those that wait for another party do not count. These
# are few enough that two workers, a web process and the scheduler fit PostgreSQL's default of 100.
AT_WORK = {CALLS: 6, RUNS: 8, BACKGROUND: 4}


def work() -> int:
    """Until told to stop. Returns the exit status."""
    # Celery warns root about pickled tasks, and this worker accepts only JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    app.steps["consumer"].update({OtherQueues, Heartbeat})
    worker = Worker(
        app=app,
        queues=[BACKGROUND],
        pool=Threads,
        concurrency=AT_WORK[BACKGROUND],
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    process.collect_less()
    worker.start()
    return worker.exitcode or 0


class Worker(CeleryWorker):
    def set_process_status(self, info: str) -> None:
        """Celery would rename the process, and `ps` should show `countersign worker`."""


class Threads(BasePool):
    """A task runs in the pool of its own queue, whichever queue its message came by."""

    signal_safe = False
    body_can_be_buffer = True

    def on_start(self) -> None:
        self._pools = {queue: Pool(NAMES[queue], size) for queue, size in AT_WORK.items()}
        runs = self._pools[RUNS]
        IS_FULL[runs.name] = lambda: runs.is_full() or runs.jobs >= places.PLACES

    def on_apply(
        self,
        target: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        callback: Callable[..., Any],
        accept_callback: Callable[..., Any],
        **options: Any,
    ) -> ApplyResult:
        pool = self._pools[queue_of(task=args[0])]
        return ApplyResult(
            pool.submit(apply_target, target, args, kwargs, callback, accept_callback)
        )

    def on_stop(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in self._pools.values():
            pool.shutdown()


class OtherQueues(bootsteps.StartStopStep):
    """A channel each, since the limit on messages taken and not yet begun is a channel's."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    consumers: tuple[Any, ...] = ()

    def start(self, parent: Any) -> None:
        for queue in (CALLS, RUNS):
            consumer = app.amqp.TaskConsumer(
                parent.connection.channel(),
                queues=[app.amqp.queues[queue]],
                on_message=parent.create_task_handler(),
                on_decode_error=parent.on_decode_error,
                prefetch_count=AT_WORK[queue] * parent.prefetch_multiplier,
            )
            self.consumers += (consumer,)
            consumer.consume()

    def stop(self, parent: Any) -> None:
        for consumer in self.consumers:
            ignore_errors(parent, consumer.cancel)
        self.consumers = ()

    shutdown = stop


class Heartbeat(bootsteps.StartStopStep):
    """Celery runs this step only while the worker is connected to its broker."""

    requires = (OtherQueues,)
    stopped = threading.Event()

    def start(self, parent: Any) -> None:
        self.stopped = threading.Event()
        threading.Thread(target=health.beat_until, args=[self.stopped], daemon=True).start()

    def stop(self, parent: Any) -> None:
        self.stopped.set()

    shutdown = stop
