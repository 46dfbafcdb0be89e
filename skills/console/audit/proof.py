"""The page that says whether the log is as it was sealed."""

from datetime import timedelta

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from accounts.console import page, posted, render_page, viewer
from accounts.roles import Role
from audit.models import Unsealed, Verification
from audit.proof import exports
from audit.proof.checkpoints import Altered, Checkpoint, own_key
from audit.proof.seals import trusted_frontier
from audit.proof.tree import newest_seal
from audit.proof.verifications import request_verification, under_way

LISTED = 10
LONGEST_WAIT = timedelta(minutes=2)


class VerifyForm(forms.Form):
    checkpoint = forms.CharField(
        label=_("A checkpoint that you kept"),
        required=False,
        max_length=exports.LONGEST_NOTE,
        widget=forms.Textarea({"rows": 5, "class": "cs-code"}),
        help_text=_("Paste it to check that the log still begins with what it covered."),
    )

    def clean_checkpoint(self) -> Checkpoint | None:
        note = self.cleaned_data["checkpoint"].lstrip("\N{BYTE ORDER MARK}")
        try:
            return own_key().open(note) if note else None
        except Altered as error:
            raise forms.ValidationError(error.message) from None


@page(Role.AUDITOR)
def proof(request: HttpRequest) -> HttpResponse:
    form = VerifyForm(posted(request))
    if form.is_valid():
        request_verification(form.cleaned_data["checkpoint"], actor=viewer(request).actor)
        return redirect("audit_proof")
    finished = Verification.objects.exclude(finished_at=None).order_by("-finished_at")
    return render_page(
        request,
        "audit/proof.html",
        title=_("Proof"),
        form=form,
        under_way=under_way(),
        verifications=finished[:LISTED],
        seal=newest_seal(),
        unsealed=Unsealed.objects.count(),
        obstacle=_obstacle(),
        key=own_key(),
    )


@page(Role.AUDITOR)
def download(request: HttpRequest, name: str) -> HttpResponse:
    seal = newest_seal()
    texts = {exports.KEY: f"{own_key()}\n", exports.CHECKPOINT: seal and seal.note}
    if not (text := texts.get(name)):
        raise Http404
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(text, content_type="application/octet-stream", headers=headers)


def _obstacle() -> str:
    """Why events are not being sealed, or "" if they are."""
    try:
        trusted_frontier()
    except Altered as error:
        return error.message
    oldest = Unsealed.objects.order_by("pk").values_list("event__time", flat=True).first()
    is_late = oldest and oldest < timezone.now() - LONGEST_WAIT
    return str(_("Events have waited for minutes. The scheduler may be down.")) if is_late else ""
