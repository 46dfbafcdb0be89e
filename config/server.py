"""The web server: uvicorn in front of Django's WSGI app, which costs less than its ASGI one."""

import uvicorn
from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

THREADS = 16
GRACE_SECONDS = 5


def serve(host: str, port: int) -> None:
    uvicorn.run(
        WSGIMiddleware(get_wsgi_application(), workers=THREADS),  # type: ignore[arg-type]
        host=host,
        port=port,
        access_log=False,
        lifespan="off",
        log_config=None,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
        ws="none",
    )
