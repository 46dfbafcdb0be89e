"""What every REST view shares: who is calling, what they must be, and how lists are paged."""

from decimal import Decimal
from typing import Any, ClassVar, cast

from django.contrib.auth.models import AnonymousUser
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import CursorPagination
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.serializer_helpers import BindingDict

from accounts.keys import find_key
from accounts.lists import check_filters
from accounts.models import Key, Person
from accounts.roles import Role
from countersign.errors import Refused

BAD_KEY = _("This key is wrong, expired or revoked, or its holder is inactive.")
LONGEST_IDEMPOTENCY_KEY = 255
IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="Send the same key again to get the same thing back, as it stands now.",
)


class KeyAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Person | AnonymousUser, Key]:
        if not (found := find_key(key)):
            raise AuthenticationFailed(BAD_KEY)
        return found.person or AnonymousUser(), found


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = KeyAuthentication
    name = "key"
    priority = 1

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def key_of(request: Request) -> Key:
    return cast(Key, request.auth)


def person_of(request: Request) -> Person:
    """The caller, in a view whose permission class admits people only."""
    return cast(Person, request.user)


def idempotency_key_of(request: Request) -> str:
    return checked_idempotency_key(request.headers.get("Idempotency-Key", ""))


def checked_idempotency_key(key: str) -> str:
    if len(key) > LONGEST_IDEMPOTENCY_KEY or not key.isprintable():
        message = _("Idempotency-Key must be at most %d printable characters.")
        raise Refused("invalid_request", message % LONGEST_IDEMPOTENCY_KEY)
    return key


class AnyKey(BasePermission):
    """Every view's permission. A view that reads the query names its `filters`."""

    def has_permission(self, request: Request, view: object) -> bool:
        if not isinstance(key := request.auth, Key):
            return False
        # An agent reads by POST too, so for its key the gate tells reads from writes.
        if key.person and key.reads_only and request.method not in SAFE_METHODS:
            raise PermissionDenied(_("This key can only read."))
        if not self.admits(key):
            return False
        filters, repeatable = getattr(view, "filters", ()), getattr(view, "repeatable", ())
        check_filters(request.query_params, filters, repeatable)
        return True

    def admits(self, key: Key) -> bool:
        return True


class AgentKey(AnyKey):
    message = _("This needs an agent's key.")

    def admits(self, key: Key) -> bool:
        return key.person is None


class PersonKey(AnyKey):
    message = _("This needs a person's key.")

    def admits(self, key: Key) -> bool:
        return key.person is not None


def with_role(*roles: Role) -> type[BasePermission]:
    class RoleKey(AnyKey):
        message = f"This needs the key of a person with the role {' or '.join(roles)}."

        def admits(self, key: Key) -> bool:
            return key.person is not None and key.person.has_role(*roles)

    return RoleKey


class AnyAccept(DefaultContentNegotiation):
    """For a view that answers with a file: its caller need not accept a refusal's JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class Pages(CursorPagination):
    """Keyset paging in the view's `ordering`, with no count."""

    FILTERS = ("limit", "cursor")
    page_size = 50
    page_size_query_param = "limit"
    max_page_size = 500

    def get_page_size(self, request: Request) -> int | None:
        limit = request.query_params.get("limit", "1")
        if not (limit.isdecimal() and len(limit) < 10 and int(limit)):
            raise Refused("invalid_request", str(_("limit must be a whole number, from 1 up.")))
        return super().get_page_size(request)

    def get_ordering(self, request: Request, queryset: Any, view: Any) -> tuple[str, ...]:
        return tuple(view.ordering)

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        described = super().get_paginated_response_schema(schema)
        del described["properties"]["previous"]
        return described


class ErrorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    message = serializers.CharField()


class ParsedJSONField(serializers.JSONField):
    """Any part of a body. Its parent would refuse a `Decimal`, in checking what was just parsed."""

    def to_internal_value(self, data: Any) -> Any:
        return data


class FixedSerializer(serializers.Serializer[Any]):
    """Its fields read no context, so all instances share one set instead of copying it."""

    _shared: ClassVar[dict[type, BindingDict]] = {}

    @cached_property
    def fields(self) -> BindingDict:
        if type(self) not in self._shared:
            # Fields keep their parent, which must not be one that holds somebody's request.
            self._shared[type(self)] = super(FixedSerializer, type(self)()).fields
        return self._shared[type(self)]


class StrictSerializer(FixedSerializer):
    """A request body in which a misspelt field is an error instead of a silent default."""

    def to_internal_value(self, data: Any) -> Any:
        # A text field takes a number, as in "version": 1.2, but knows only int and float.
        if isinstance(data, dict):
            texts = {name for name, it in self.fields.items() if type(it) is serializers.CharField}
            data = data | {it: str(data[it]) for it in texts if isinstance(data.get(it), Decimal)}
        return super().to_internal_value(data)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if unknown := self.initial_data.keys() - self.fields.keys():
            known = _("Unknown field. The fields are: %s.") % ", ".join(self.fields)
            raise serializers.ValidationError(dict.fromkeys(sorted(unknown), known))
        return attrs

    @classmethod
    def read(cls, request: Request) -> dict[str, Any]:
        serializer = cls(data=request.data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    @classmethod
    def checked(cls, data: dict[str, Any]) -> dict[str, Any]:
        """As `read`, for an entrance that is no REST view."""
        if not (serializer := cls(data=data)).is_valid():
            said = (f"{name}: {it}" for name, errors in serializer.errors.items() for it in errors)
            raise Refused("invalid_request", " ".join(said))
        return dict(serializer.validated_data)
