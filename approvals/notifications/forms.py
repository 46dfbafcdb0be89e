"""The form for a channel."""

from typing import Any, Self, cast

from django import forms
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from accounts.forms import ask_again_for
from accounts.models import Group
from accounts.staleness import GuardedForm, Unshown
from approvals.models import Channel
from approvals.notifications.channels import check_url
from countersign.errors import Refused
from countersign.locks import lock

URL_SHAPES = [
    (_("Email"), "mailtos://USER:PASSWORD@smtp.example.com?from=countersign@example.com"),
    (_("Slack"), "slack://TOKEN_A/TOKEN_B/TOKEN_C"),
    (_("Feishu"), "feishu://TOKEN"),
    (_("DingTalk"), "dingtalk://SECRET@TOKEN"),
    (_("WeCom"), "wecombot://KEY"),
    (_("Signed webhook"), "https://example.com/PATH"),
]


class ChannelForm(GuardedForm, forms.ModelForm[Channel]):
    url = forms.CharField(
        label=_("URL"),
        max_length=2000,
        widget=widgets.UnfoldAdminPasswordWidget(attrs={"autocomplete": "new-password"}),
    )
    groups = forms.MultipleChoiceField(
        label=_("Carries the work of"),
        help_text=_("Choose no group to carry all work."),
        choices=lambda: [(group.name, group.name) for group in Group.objects.all()],
        required=False,
        widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
    )
    replace_secret = forms.BooleanField(
        label=_("Replace the signing secret"),
        help_text=_("The new one is shown once, and the old one stops being used at once."),
        required=False,
        widget=widgets.UnfoldBooleanWidget,
    )

    logged_as = ("channel.saved",)

    class Meta:
        model = Channel
        fields = ["name", "kind", "groups", "enabled"]
        help_texts = {
            "kind": _(
                "Email to each person reaches those concerned at their own addresses. "
                "A shared channel never gets what is for the requester alone."
            )
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if isinstance(kind := self.fields.get("kind"), forms.ChoiceField):
            kind.choices = [it for it in Channel.Kind.choices if it[0] != Channel.Kind.CHAT]
        url = self.fields["url"]
        url.help_text = format_html_join(
            "", '<span class="cs-url-shape">{}: <code class="cs-code">{}</code></span>', URL_SHAPES
        )
        if self.instance.encrypted_url:
            url.required = False
            url.widget.attrs["placeholder"] = _("Stored. Leave empty to keep it.")

    def stored_id(self) -> str | None:
        return self.instance.pk if self.instance.encrypted_url else None

    def as_stored(self) -> Self | None:
        stored = Channel.objects.filter(pk=self.instance.pk).first()  # `clean` holds the lock
        return type(self)(instance=stored) if stored else None

    def unshown(self) -> dict[str, Unshown]:
        stored = {
            "url": self.instance.encrypted_url,
            "replace_secret": self.instance.encrypted_secret,
        }
        return {name: Unshown(str(self[name].label), it) for name, it in stored.items()}

    def clean_url(self) -> str:
        url = cast(str, self.cleaned_data["url"])
        try:
            if url:
                check_url(self.cleaned_data.get("kind", self.instance.kind), url)
        except Refused as refusal:
            raise forms.ValidationError(refusal.message) from None
        return url

    def clean(self) -> dict[str, Any] | None:
        # The admin validates and saves in one transaction, so a second click waits for the first.
        lock("approvals.channels")
        if not self.errors:
            try:
                self.refuse_if_stale()
            except Refused as refusal:
                self.add_error(None, forms.ValidationError(refusal.message.splitlines()))
        if self.stored_id() and self.errors:
            ask_again_for(self, ["url"])
        return super().clean()
