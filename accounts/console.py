"""What every console page shares: sign-in, roles and the admin's frame."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.cache import never_cache
from django_stubs_ext import StrOrPromise
from unfold.admin import ModelAdmin

from accounts.lists import check_filters
from accounts.models import Person
from accounts.roles import Role
from countersign.errors import Refused
from countersign.messages import retold

View = Callable[..., HttpResponse]
AnyView = TypeVar("AnyView", bound=Callable[..., HttpResponseBase])


def viewer(request: HttpRequest) -> Person:
    return cast(Person, request.user)


def own_address(request: HttpRequest) -> str:
    """The server's URL as this request reached it. An https PUBLIC_URL wins, as TLS may end at a
    proxy that we cannot see."""
    public: str = settings.PUBLIC_URL
    return public if public.startswith("https:") else request.build_absolute_uri("/").rstrip("/")


def require(allowed: bool) -> None:
    if not allowed:
        raise PermissionDenied


def posted(request: HttpRequest) -> QueryDict | None:
    """The data to bind a form to, or None unless the request is a POST."""
    return request.POST if request.method == "POST" else None


def posted_number(request: HttpRequest, name: str) -> int:
    """A posted whole number, such as a revision, or -1 if it is missing or malformed."""
    text = request.POST.get(name, "").strip()
    return int(text) if text.isdecimal() and len(text) < 10 else -1


@contextmanager
def reporting_refusals(request: HttpRequest) -> Iterator[None]:
    """Catch a refusal in the block, and show it as an error message on the next page."""
    try:
        yield
    except Refused as refusal:
        messages.error(request, retold(refusal.message))


def page(
    *roles: Role, filters: Collection[str] = (), repeatable: Collection[str] = ()
) -> Callable[[AnyView], AnyView]:
    """Decorate a view for signed-in people, with one of `roles` if any are named.

    A list page names its `filters`, and any other query parameter is refused.
    """

    def decorate(view: AnyView) -> AnyView:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            require(not roles or viewer(request).has_role(*roles))
            try:
                if filters:
                    check_filters(request.GET, filters, repeatable)
            except Refused as refusal:
                said = render_to_string("400.html", {"message": refusal.message})
                return HttpResponse(said, status=400)
            return view(request, *args, **kwargs)

        return cast(AnyView, never_cache(login_required(guarded)))

    return decorate


def render_page(
    request: HttpRequest, template: str, *, title: StrOrPromise, status: int = 200, **context: Any
) -> HttpResponse:
    context = {**admin.site.each_context(request), "title": title, **context}
    return render(request, template, context, status=status)


class RoleAdmin(ModelAdmin):  # type: ignore[misc]
    """An admin page with access by role. Rows cannot be deleted, as the log refers to them."""

    editors: tuple[Role, ...] = (Role.ADMIN,)
    readers: tuple[Role, ...] = ()
    list_per_page = 50

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        person = request.user
        return isinstance(person, Person) and person.has_role(*self.editors, *self.readers)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_change_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        person = request.user
        return isinstance(person, Person) and person.has_role(*self.editors)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> None:
        """The audit log is the only log, so Django's own is never written."""

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> None:
        """Not written either: see `log_addition`."""
