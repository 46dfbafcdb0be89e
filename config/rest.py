"""How the REST API reads and writes bodies, and words its errors: always as {code, message}."""

import logging
from collections.abc import Iterator, Mapping
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions, parsers, renderers, views
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder

from countersign import jsontext
from countersign.errors import Refused
from countersign.time_limits import is_busy

logger = logging.getLogger(__name__)

STATUS_OF_REFUSAL = {
    "invalid_request": 400,
    "forbidden": 403,
    "not_found": 404,
    "unknown_agent": 404,
    "closed": 409,
    "conflict": 409,
    "held": 409,
    "log_altered": 409,
    "paused": 409,
    "stale_digest": 409,
    "too_large": 413,
    "fact_unavailable": 424,
    "rate_limited": 429,
}
CODE_OF_STATUS = {400: "invalid_request", 401: "unauthorized", 403: "forbidden", 404: "not_found"}
DATABASE_DOWN = "The database is not answering, so this may or may not have been done."
BUSY = "What this needs is busy with other work, so it may or may not have been done."
SEND_AGAIN = "Send it again, with the same Idempotency-Key if it had one."
LOOK_FIRST = "A second request could do it twice, so find out first."

ERROR = {"$ref": "#/components/schemas/Error"}
ANYWHERE = {
    "400": "The request is malformed.",
    "401": "The key is missing, wrong, expired or revoked.",
    "403": "The key may not do this.",
    "406": "The answer is JSON, which Accept leaves out.",
    "503": "The database is not answering, or what this needs is busy.",
}
WITH_AN_ID = {"404": "It does not exist, or it is someone else's."}
WITH_A_BODY = {"413": "The body is too large.", "415": "The body's Content-Type is wrong."}


class JSONParser(parsers.JSONParser):
    """JSON within our limits on size, depth and numbers."""

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        if len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise RequestDataTooBig
        try:
            return jsontext.loads(body)
        except ValueError as error:
            raise exceptions.ParseError(f"The body is not valid JSON: {error}.") from None


class JSONRenderer(renderers.JSONRenderer):
    """JSON in which a `Decimal` is a number with all its digits."""

    _other_types = JSONEncoder().default

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        if data is None:
            return b""
        indent = self.get_indent(accepted_media_type or "", renderer_context or {})
        return jsontext.dumps(data, indent=indent, default=self._other_types).encode()


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, OperationalError | InterfaceError):
        logger.warning("A request cannot use the database: %s", str(error).partition("\n")[0])
        return _try_again(error, context["request"], context["view"])
    if isinstance(error, RequestDataTooBig):
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        error = Refused("too_large", f"The body is larger than {limit} bytes.")
    if isinstance(error, Http404):
        error = Refused("not_found", "It does not exist, or it is not yours to see.")
    if isinstance(error, Refused) and error.code == "busy":
        return Response(_body(error.code, error.message), 503, headers={"Retry-After": "1"})
    if isinstance(error, Refused):
        return Response(_body(error.code, error.message), STATUS_OF_REFUSAL.get(error.code, 422))
    response = views.exception_handler(error, context)
    if response and isinstance(error, exceptions.APIException):
        code = CODE_OF_STATUS.get(response.status_code, error.default_code)
        response.data = _body(code, " ".join(_sentences(error.detail)))
    return response


def _try_again(error: Exception, request: Request, view: object) -> Response:
    """Many HTTP clients repeat a request by themselves when they see Retry-After."""
    has_a_key = getattr(view, "is_keyed", False) and request.headers.get("Idempotency-Key")
    is_safe = request.method in SAFE_METHODS or has_a_key
    code, cause = ("busy", BUSY) if is_busy(error) else ("database_down", DATABASE_DOWN)
    body = _body(code, f"{cause} {SEND_AGAIN if is_safe else LOOK_FIRST}")
    return Response(body, 503, headers={"Retry-After": "1"} if is_safe else {})


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    message = "There is no such route. Routes have no trailing slash; /api/v1/docs lists them."
    return JsonResponse(_body("not_found", message), status=404)


def _body(code: str, message: str) -> dict[str, str]:
    return {"code": code, "message": jsontext.storable(message)}


def _sentences(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _sentences(inner, "" if name == "non_field_errors" else f"{name}: ")
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, field)
    else:
        yield f"{field}{detail}"


def add_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    for path, operations in result["paths"].items():
        for operation in operations.values():
            is_paged = any(it["name"] == "cursor" for it in operation.get("parameters", []))
            refusals = ANYWHERE | (WITH_AN_ID if "{" in path or is_paged else {})
            refusals |= WITH_A_BODY if "requestBody" in operation else {}
            for status, meaning in refusals.items():
                _allow_error(operation["responses"].setdefault(status, {}), meaning)
            operation["responses"] = dict(sorted(operation["responses"].items()))
    return result


def _allow_error(response: dict[str, Any], meaning: str) -> None:
    """The gate's own refusals share some statuses, and come as a call's result."""
    body = response.setdefault("content", {}).setdefault("application/json", {"schema": ERROR})
    if body["schema"] == ERROR:
        response["description"] = meaning
    else:
        body["schema"] = {"anyOf": [body["schema"], ERROR]}
