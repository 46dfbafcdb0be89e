"""The console's pages for notification channels."""

from typing import Any, cast

from django.contrib import admin, messages
from django.contrib.admin.utils import quote
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.console import RoleAdmin, page, render_page, viewer
from accounts.roles import Role
from accounts.submissions import note_done
from approvals.models import Channel
from approvals.notifications.channels import remove_channel, save_channel
from approvals.notifications.deliveries import send_test
from approvals.notifications.forms import ChannelForm
from countersign.messages import retold


def _with_a_url() -> QuerySet[Channel]:
    """A chat app has pages of its own."""
    return Channel.objects.exclude(kind=Channel.Kind.CHAT)


@page(Role.ADMIN)
@require_POST
def try_channel(request: HttpRequest, id: str) -> HttpResponse:
    if problem := send_test(get_object_or_404(_with_a_url(), pk=id), person=viewer(request)):
        messages.error(request, _("The test was not delivered. %s") % retold(problem))
    else:
        messages.success(request, _("The test was accepted. Check that it has arrived."))
    return redirect("admin:approvals_channel_change", quote(id))


@admin.register(Channel)
class ChannelAdmin(RoleAdmin):
    form = ChannelForm
    actions = None
    list_display = ["name", "kind", "carries", "enabled", "last_delivery"]
    list_before_template = "approvals/channel_intro.html"
    change_form_outer_before_template = "approvals/channel_test.html"

    @admin.display(description=_("Carries the work of"))
    def carries(self, channel: Channel) -> str:
        return ", ".join(channel.groups) or str(_("Everyone"))

    @admin.display(description=_("Last delivery"))
    def last_delivery(self, channel: Channel) -> str:
        return render_to_string("approvals/channel_delivery.html", {"channel": channel})

    def get_queryset(self, request: HttpRequest) -> QuerySet[Channel]:
        return _with_a_url()

    def get_urls(self) -> list[URLPattern]:
        test = path("<slug:id>/test/", try_channel, name="approvals_channel_test")
        return [test, *super().get_urls()]

    def get_fields(self, request: HttpRequest, obj: Channel | None = None) -> list[str]:
        secret = ["replace_secret"] if obj and obj.is_webhook else []
        return ["name", "kind", "url", *secret, "groups", "enabled", "seen"]

    def get_readonly_fields(self, request: HttpRequest, obj: Channel | None = None) -> list[str]:
        # The kind is fixed: changing it could send waiting personal notices to a shared address.
        return ["kind"] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request)

    def save_model(
        self, request: HttpRequest, obj: Channel, form: ChannelForm, change: bool
    ) -> None:
        request.META["new_signing_secret"] = save_channel(
            obj,
            url=form.cleaned_data["url"],
            replace_secret=form.cleaned_data["replace_secret"],
            actor=viewer(request).actor,
        )

    def delete_model(self, request: HttpRequest, obj: Channel) -> None:
        remove_channel(obj, actor=viewer(request).actor)

    def response_add(self, request: HttpRequest, obj: Channel, *args: Any) -> HttpResponse:
        return _secret_page(request, obj) or cast(HttpResponse, super().response_add(request, obj))

    def response_change(self, request: HttpRequest, obj: Channel) -> HttpResponse:
        secret_page = _secret_page(request, obj)
        return secret_page or cast(HttpResponse, super().response_change(request, obj))


def _secret_page(request: HttpRequest, channel: Channel) -> HttpResponse | None:
    """Show a new signing secret in the response, as a redirect would have to store it."""
    if not (secret := request.META.pop("new_signing_secret")):
        return None
    said = _("Its signing secret cannot be shown again. If you did not copy it, replace it.")
    note_done(request, said, to=reverse("admin:approvals_channel_change", args=[quote(channel.id)]))
    title = _("Signing secret of %s") % channel
    return render_page(
        request, "approvals/channel_secret.html", title=title, channel=channel, secret=secret
    )
