"""A person's own sign-in: how they get in, and their second factor."""

from typing import Any

from allauth.mfa.adapter import get_adapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from accounts.console import page, render_page, viewer
from accounts.encryption import decrypt, encrypt
from accounts.models import Person
from accounts.pages.forms import CodeForm
from accounts.signing_in import second_factor, sessions
from accounts.signing_in.allauth_internals import new_app_secret, note_proof
from accounts.signing_in.identities import subject_of
from accounts.signing_in.passwords import uses_a_password
from accounts.submissions import note_done
from countersign.errors import Refused

NEW_SECRET = "new_second_factor"  # in the session, until a code shows that the app has it


@page()
def overview(request: HttpRequest) -> HttpResponse:
    person = viewer(request)
    return render_page(
        request,
        "signing_in/security.html",
        title=_("Sign-in and security"),
        uses_a_password=uses_a_password(person),
        provider=settings.OIDC and subject_of(person) and settings.OIDC.name,
        app=second_factor.app_of(person),
        is_required=second_factor.is_required(person),
        codes_left=second_factor.codes_left(person),
    )


@page()
def add_second_factor(request: HttpRequest) -> HttpResponse:
    form, person = CodeForm(request), viewer(request)
    if second_factor.app_of(person):
        return redirect("security")
    title, is_required = _("Set up a second factor"), second_factor.is_required(person)
    # Otherwise anyone at an unattended session could lock its owner out.
    if not sessions.has_recent_proof(request, person):
        return form.page("signing_in/add.html", title=title, is_required=is_required)
    secret = _new_secret(request)
    if form.is_valid():
        with form.showing_refusals("code"):
            code = form.cleaned_data["code"]
            second_factor.check_first_code(request, person, secret, code)
            codes = second_factor.add(person, secret, first_code=code, actor=person.actor)
            del request.session[NEW_SECRET]
            update_session_auth_hash(request, person)
            return _show_recovery_codes(request, codes)
    offer = _offer(person, secret)
    return form.page("signing_in/add.html", title=title, is_required=is_required, **offer)


@page()
def renew_recovery_codes(request: HttpRequest) -> HttpResponse:
    form, person = CodeForm(request), viewer(request)
    if not second_factor.app_of(person):
        return redirect("security")
    if form.is_valid():
        with form.showing_refusals("code"):
            second_factor.check_code(request, person, form.cleaned_data["code"])
            codes = second_factor.renew_recovery_codes(person, actor=person.actor)
            return _show_recovery_codes(request, codes)
    return form.page(
        "signing_in/confirm.html",
        title=_("Make new recovery codes"),
        effect=_("Your present recovery codes will stop working."),
    )


@page()
def remove_second_factor(request: HttpRequest) -> HttpResponse:
    form, person = CodeForm(request), viewer(request)
    if not second_factor.app_of(person):
        return redirect("security")
    is_required = second_factor.is_required(person)
    if form.is_valid():
        with form.showing_refusals("code"):
            method = second_factor.check_code(request, person, form.cleaned_data["code"])
            second_factor.remove(person, actor=person.actor)
            note_proof(request, person, method)
            update_session_auth_hash(request, person)
            messages.success(request, _("Your second factor was removed."))
            return redirect("add_second_factor" if is_required else "security")
    return form.page(
        "signing_in/confirm.html",
        title=_("Remove your second factor"),
        effect=_("You must have one, so you will set up another straight away.")
        if is_required
        else _("You will sign in without a code, and your recovery codes will stop working."),
    )


def _new_secret(request: HttpRequest) -> str:
    """The secret being set up. It stays the same, as a phone may reload the page meanwhile."""
    try:
        secret = decrypt(request.session.get(NEW_SECRET, ""))
    except Refused:  # the encryption key has changed since
        secret = ""
    if not secret:
        secret = new_app_secret()
        request.session[NEW_SECRET] = encrypt(secret)
    return secret


def _offer(person: Person, secret: str) -> dict[str, Any]:
    link = get_adapter().build_totp_url(person, secret)
    drawing = get_adapter().build_totp_svg(link)  # only shapes, whatever the link holds
    return {
        "link": link,
        "qr_code": mark_safe(drawing[drawing.index("<svg") :]),
        "secret": " ".join(secret[start : start + 4] for start in range(0, len(secret), 4)),
    }


def _show_recovery_codes(request: HttpRequest, codes: list[str]) -> HttpResponse:
    said = _("Recovery codes cannot be shown again. If you did not save them, make new ones.")
    note_done(request, said, to=reverse("security"))
    return render_page(
        request,
        "signing_in/recovery_codes.html",
        title=_("Save your recovery codes"),
        codes="\n".join(f"{code[:5]}-{code[5:]}" for code in codes),
        next=sessions.destination(request, default="security"),
    )
