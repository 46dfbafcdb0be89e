"""Whether the instance can do its job: the web server, the database and a worker."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from accounts.encryption import held_keys
from audit.models import fingerprint_of
from countersign.errors import CannotStart
from countersign.places import Mark, Marked, show_full
from countersign.pools import IS_FULL

ROLES = ("web", "worker", "scheduler")
BEAT_SECONDS = 1
SILENCE_SECONDS = 10
PROCESSES = """
    SELECT split_part(application_name, ' ', 2), split_part(application_name, ' ', 3),
        coalesce(host(client_addr), 'the database''s machine'),
        coalesce(state_change > now() - make_interval(secs => %s), false)
    FROM pg_stat_activity
    WHERE datname = current_database() AND application_name ~ %s
"""


@dataclass(frozen=True)
class Process:
    role: str
    newest_key: str  # the fingerprint of its last encryption key
    address: str
    is_beating: bool

    def __str__(self) -> str:
        return f"a {self.role} process on {self.address}"


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    if part := missing_part():
        body = {"code": f"{part}_down", "message": f"The {part} is not answering."}
        return JsonResponse(body, status=503)
    # Still 200, as a load balancer must not drop the server for one slow party.
    report: dict[str, object] = {
        "code": "ok",
        "message": "The web server, database and worker are up.",
    }
    if full := len(Marked(Mark.FULL)):
        report["full"] = full
    if stalled := len(Marked(Mark.STALLED)):
        message = "A plug-in still runs past its time limit. /metrics names it."
        report |= {"code": "stalled", "message": message, "stalled": stalled}
    return JsonResponse(report)


def missing_part() -> str | None:
    try:
        return None if count_alive()["worker"] else "worker"
    except Error:
        return "database"


def count_alive() -> dict[str, int]:
    alive = [it.role for it in processes() if it.is_beating]
    return {role: alive.count(role) for role in ROLES}


def processes() -> list[Process]:
    """Those of every machine."""
    with connection.cursor() as cursor:
        cursor.execute(PROCESSES, [SILENCE_SECONDS, f"^countersign ({'|'.join(ROLES)}|chat)( |$)"])
        return [Process(*row) for row in cursor.fetchall()]


@contextmanager
def beating(role: str) -> Iterator[None]:
    stopped = threading.Event()
    threading.Thread(target=beat_until, args=[stopped, role], daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def beat_until(stopped: threading.Event, role: str = "worker") -> None:
    """Keep a named database session active. Unlike a row, it vanishes when the process dies."""
    while not stopped.is_set():
        try:
            name = f"countersign {role} {fingerprint_of(held_keys()[-1])}"
            with connection.cursor() as cursor:
                cursor.execute("SELECT set_config('application_name', %s, false)", [name])
        except (Error, CannotStart):
            connection.close()
        show_full({f"pool {name}" for name, is_full in list(IS_FULL.items()) if is_full()})
        stopped.wait(BEAT_SECONDS)
    connection.close()
