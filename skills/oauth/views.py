"""What a client's program calls: the metadata, registration, tokens and revocation."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from accounts.console import own_address
from accounts.signing_in.allauth_internals import count_failure
from countersign import jsontext
from countersign.errors import Refused
from skills.oauth import registrations
from skills.oauth.server import core
from skills.oauth.tokens import SCOPE, resource_at

JSON = "application/json"


@require_safe
def resource_metadata(request: HttpRequest) -> HttpResponse:
    """RFC 9728."""
    address = own_address(request)
    return JsonResponse(
        {
            "resource": resource_at(address),
            "resource_name": "Countersign",
            "authorization_servers": [address],
            "scopes_supported": [SCOPE],
            "bearer_methods_supported": ["header"],
        }
    )


@require_safe
def server_metadata(request: HttpRequest) -> HttpResponse:
    """RFC 8414."""
    address = own_address(request)
    return JsonResponse(
        {
            "issuer": address,
            "authorization_endpoint": address + reverse("consent"),
            "token_endpoint": address + reverse("oauth_token"),
            "registration_endpoint": address + reverse("oauth_register"),
            "revocation_endpoint": address + reverse("oauth_revoke"),
            "scopes_supported": [SCOPE],
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
            "revocation_endpoint_auth_methods_supported": ["none"],
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": settings.OAUTH2_PROVIDER["CIMD_ENABLED"],
        }
    )


@csrf_exempt
@never_cache
@require_POST
def register(request: HttpRequest) -> HttpResponse:
    """RFC 7591."""
    try:
        given = jsontext.loads(request.body)
    except ValueError as error:
        return _error("invalid_client_metadata", f"The body is not valid JSON: {error}.")
    try:
        registered = registrations.register(
            given, may_add=lambda: bool(count_failure(request, "registration", ""))
        )
    except Refused as refusal:
        if refusal.code == "throttled":
            return _error("too_many_requests", refusal.message, 429, {"Retry-After": "300"})
        return _error(refusal.code, refusal.message)
    return JsonResponse(registered | {"scope": SCOPE}, status=201)


@csrf_exempt
@never_cache
@require_POST
def token(request: HttpRequest) -> HttpResponse:
    return _through(core().create_token_response, request)


@csrf_exempt
@never_cache
@require_POST
def revoke(request: HttpRequest) -> HttpResponse:
    """RFC 7009."""
    return _through(core().create_revocation_response, request)


def _through(library: Callable[[HttpRequest], Any], request: HttpRequest) -> HttpResponse:
    values = (it for _name, values in request.POST.lists() for it in values)
    if request.META.get("QUERY_STRING") or not all(map(str.isprintable, values)):
        return _error("invalid_request", "Send a form of printable text, and no query.")
    with transaction.atomic():
        _uri, headers, body, status = library(request)
    return HttpResponse(body or "", status=status, headers={"Content-Type": JSON, **headers})


def _error(
    code: str, message: str, status: int = 400, headers: dict[str, str] | None = None
) -> HttpResponse:
    said = {"error": code, "error_description": message}
    return JsonResponse(said, status=status, headers=headers)
