"""The forms for a chat app, and for the number that ends linking."""

import re
from typing import Any, Self, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.forms import ask_again_for
from accounts.pages.forms import CodeForm
from accounts.staleness import GuardedForm, Unshown
from approvals.chat import links, setup
from approvals.chat.models import ChatApp, Service
from countersign.errors import Refused

SECRETS = ["secret", "app_token"]
APP_TOKEN = re.compile(r"xapp-\d+-([A-Z0-9]+)-[\w-]+", re.ASCII)


def _secret_box() -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(max_length=500, widget=widget)


class AppForm(GuardedForm):
    app_id = forms.RegexField(r"^[A-Za-z0-9_]+\Z", label=_("App ID"), max_length=100, strip=True)
    secret = _secret_box()
    app_token = _secret_box()
    address = forms.CharField(label=_("Address"), max_length=200)
    enabled = forms.BooleanField(label=_("Switched on"), required=False)

    logged_as = ("channel.saved",)

    def __init__(self, service: Service, data: Any = None) -> None:
        self.service = service
        self.app = app = ChatApp.objects.select_related("channel").filter(service=service).first()
        initial = {"address": setup.USUAL_ADDRESSES[service], "enabled": True}
        if app:
            initial = {"address": app.address, "app_id": app.app_id, "enabled": app.channel.enabled}
        super().__init__(data, initial=initial)
        if service == Service.SLACK:
            del self.fields["app_id"]  # it is part of the app-level token
            self.fields["secret"].label = _("Bot token")
            self.fields["app_token"].label = _("App-level token")
        else:
            del self.fields["app_token"]
            self.fields["secret"].label = _("App secret")
            self.fields["address"].help_text = _("For Lark: %s") % "https://open.larksuite.com"
        for name in self._secrets if app else ():
            self.fields[name].required = False
            self.fields[name].widget.attrs["placeholder"] = _("Stored. Leave empty to keep it.")

    @property
    def _secrets(self) -> list[str]:
        return [it for it in SECRETS if it in self.fields]

    def stored_id(self) -> str | None:
        return self.app.pk if self.app else None

    def as_stored(self) -> Self | None:
        links.lock_links()
        return fresh if (fresh := type(self)(self.service)).app else None

    def unshown(self) -> dict[str, Unshown]:
        return {
            name: Unshown(str(self[name].label), getattr(self.app, f"encrypted_{name}", ""))
            for name in self._secrets
        }

    def clean_address(self) -> str:
        try:
            return setup.checked_address(self.cleaned_data["address"])
        except Refused as refusal:
            raise forms.ValidationError(refusal.message) from None

    def clean_secret(self) -> str:
        secret = cast(str, self.cleaned_data["secret"])
        if secret and not re.fullmatch(r"[!-~]+", secret):
            raise forms.ValidationError(_("Paste it alone, with no spaces."))
        if secret and self.service == Service.SLACK and not secret.startswith("xoxb-"):
            raise forms.ValidationError(_("This one starts with %s.") % "xoxb-")
        return secret

    def clean_app_token(self) -> str:
        token = cast(str, self.cleaned_data["app_token"])
        if token and not APP_TOKEN.fullmatch(token):
            raise forms.ValidationError(_("This one starts with %s.") % "xapp-")
        return token

    def values(self) -> dict[str, Any]:
        values = {name: it for name, it in self.cleaned_data.items() if name != "seen"}
        if found := APP_TOKEN.fullmatch(values.get("app_token", "")):
            values["app_id"] = found[1]
        return {"app_id": self.app and self.app.app_id, **values}

    def refuse(self, refusal: Refused | None) -> None:
        if refusal:
            self.add_error(None, forms.ValidationError(refusal.message.splitlines()))
        ask_again_for(self, self._secrets)


class NumberForm(CodeForm):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["code"].label = _("The number that the bot sent you")
