"""One process's work for one service: stay connected, take clicks, and send what is due.

It holds the lease of the app's channel, so a second process only stands by. Neither SDK can be
relied on to stop, so `serve` returns when the process should be replaced by a fresh one.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from django.db import Error, close_old_connections
from django.db.models import Q
from django.db.models.functions import Now

from approvals.chat import copies, inbox, services
from approvals.chat.models import ChatApp
from approvals.chat.services import Bot, Click, Said
from approvals.chat.setup import note_identity
from approvals.models import Channel
from countersign.errors import Refused, TooSoon
from countersign.leases import Hold, holding, take
from countersign.pools import Pool

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.5
FIRST_RETRY, LONGEST_RETRY = 2, 60  # seconds, between tries to connect
# The SDKs reconnect by themselves, Feishu's every two minutes. But they can give up, or hang.
PATIENCE_SECONDS = 180
MOST_AT_ONCE = 20  # approvals being drawn, each of which may wait for its backend's facts
FAULT_SECONDS = 5  # before the outbox is tried again, after a fault of our own
POSTING = "posting"


def serve(service: str) -> None:
    channel, since = _wait_for_lease(service)
    try:
        with holding(channel, since=since) as hold:
            if app := ChatApp.objects.select_related("channel").filter(pk=channel.pk).first():
                Server(app, hold).run()
    finally:
        with suppress(Error):
            channel.while_held().update(state=Channel.State.IDLE, lease_until=None)


def _wait_for_lease(service: str) -> tuple[Channel, float]:
    free = Channel.objects.filter(~Q(state=Channel.State.RUNNING) | Q(lease_until__lte=Now()))
    wanted = free.filter(enabled=True, chat_app__service=service)
    while True:
        since = time.monotonic()
        try:
            if (found := wanted.first()) and (channel := take(free, found.pk)):
                return channel, since
        except Error:
            close_old_connections()
        time.sleep(2 * TICK_SECONDS)


class Server:
    def __init__(self, app: ChatApp, hold: Hold) -> None:
        self._app, self._hold = app, hold
        self._bot: Bot | None = None  # once it is known whose it is
        self._problem, self._is_stopping = "", False
        self._reported: tuple[bool, str] | None = None
        self._was_fine_at = self._paused_until = time.monotonic()
        # Apart, so that no amount of sending keeps a click waiting.
        self._clicks, self._sending = Pool("chat clicks", 2), Pool("chat cards", 2)
        self._jobs: dict[str, Future[None]] = {}

    def run(self) -> None:
        threading.Thread(target=self._connect, daemon=True).start()
        try:
            while self._tick():
                time.sleep(TICK_SECONDS)
        finally:
            self._is_stopping = True
            self._sending.shutdown(wait=False, cancel_futures=True)
            self._clicks.shutdown()  # these were acknowledged

    def _tick(self) -> bool:
        try:
            if not (self._hold.is_safe() and self._app.unless_changed().exists()):
                return False
            is_connected = bool(self._bot and self._bot.is_connected())
            self._report(is_connected)
            if bot := self._bot:
                self._start_what_is_due(bot)
        except Error as error:
            logger.warning("Chat cannot use the database: %s", str(error).partition("\n")[0])
            close_old_connections()
            return True
        if is_connected or not self._bot:
            self._was_fine_at = time.monotonic()
        return time.monotonic() - self._was_fine_at < PATIENCE_SECONDS

    def _connect(self) -> None:
        pause: float = FIRST_RETRY
        while True:
            try:
                bot = self._bot or self._identified()
                self._bot, self._problem = bot, ""
                bot.listen(self._receive)
                return
            except Refused as refusal:
                self._problem = refusal.message
                pause = refusal.seconds if isinstance(refusal, TooSoon) else pause
            except Exception:
                logger.exception("Could not connect to %s", self._app.service)
                self._problem = services.unreachable().message
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_RETRY)

    def _identified(self) -> Bot:
        if not services.is_installed(self._app.service):
            raise Refused("not_installed", services.how_to_install(self._app.service))
        identity = (bot := services.bot_for(self._app)).identify()
        self._clicks.submit(_freshly, note_identity, self._app, identity).result()
        return bot

    def _report(self, is_connected: bool) -> None:
        if (status := (is_connected, "" if is_connected else self._problem)) != self._reported:
            self._app.unless_changed().update(is_connected=status[0], problem=status[1])
            if status[1]:
                logger.warning("Not connected to %s. %s", self._app.service, status[1])
            self._reported = status

    def _receive(self, received: Click | Said) -> None:
        def handle() -> None:
            assert self._bot
            try:
                _freshly(inbox.handle, self._app, self._bot, received)
            except Exception:
                logger.exception("Could not act on a click or a message")

        self._clicks.submit(handle)

    def _start_what_is_due(self, bot: Bot) -> None:
        copies.follow_log(self._app)
        self._jobs = {name: job for name, job in self._jobs.items() if not job.done()}
        if time.monotonic() < self._paused_until:
            return
        for name in (POSTING, *copies.due_approvals(self._app, 2 * MOST_AT_ONCE)):
            if name not in self._jobs and (name == POSTING or len(self._jobs) <= MOST_AT_ONCE):
                self._jobs[name] = self._sending.submit(_freshly, self._send, bot, name)

    def _send(self, bot: Bot, name: str) -> None:
        """Post from the outbox, or draw the copies of the approval with this id."""
        try:
            if name == POSTING:
                while self._may_send() and copies.post_next(self._app, bot):
                    pass
            elif self._may_send():
                copies.draw_all(self._app, bot, name)
        except TooSoon as limit:
            self._paused_until = time.monotonic() + limit.seconds
            copies.note_attempt(self._app, limit.message)
        except Exception:
            logger.exception("Could not send to %s", self._app.service)
            if name == POSTING:
                self._paused_until = time.monotonic() + FAULT_SECONDS
            else:
                copies.postpone(self._app, name)

    def _may_send(self) -> bool:
        is_paused = time.monotonic() < self._paused_until
        return not (is_paused or self._is_stopping) and self._hold.is_safe()


def _freshly(job: Callable[..., None], *arguments: Any) -> None:
    close_old_connections()
    job(*arguments)
