"""Whether the instance can do its job: the web server, the database and a worker."""

import threading

from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

WORKER_NAME = "countersign worker"
BEAT_SECONDS = 1
SILENCE_SECONDS = 10


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    if part := missing_part():
        body = {"code": f"{part}_down", "message": f"The {part} is not answering."}
        return JsonResponse(body, status=503)
    return JsonResponse({"code": "ok", "message": "The web server, database and worker are up."})


def missing_part() -> str | None:
    try:
        return None if _a_worker_is_beating() else "worker"
    except Error:
        return "database"


def _a_worker_is_beating() -> bool:
    with connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT 1 FROM pg_stat_activity
            WHERE datname = current_database() AND application_name = %s
              AND state_change > now() - make_interval(secs => %s)
            """,
            [WORKER_NAME, SILENCE_SECONDS],
        )
        return cursor.fetchone() is not None


def beat_until(stopped: threading.Event) -> None:
    """Keep a named database session active. Unlike a row, it vanishes when the worker dies."""
    while not stopped.is_set():
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT set_config('application_name', %s, false)", [WORKER_NAME])
        except Error:
            connection.close()
        stopped.wait(BEAT_SECONDS)
    connection.close()
