"""Signing in: by password or through the identity provider, and then with a code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts.console import render_page
from accounts.pages.forms import CodeForm, PasswordForm, saying_when_to_retry
from accounts.signing_in import identities, second_factor, sessions
from accounts.signing_in.allauth_internals import note_proof
from accounts.signing_in.events import log_failure
from accounts.signing_in.oidc import Exchange, ProviderFailed
from accounts.signing_in.passwords import check_password
from accounts.signing_in.throttle import attempt
from countersign.errors import Refused

STATUSES = {"stale_state": 400, "provider_down": 502, "provider_error": 502}


@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    form, to = PasswordForm(request), sessions.destination(request)
    if request.user.is_authenticated and not form.is_bound:
        return redirect("admin:index")
    if form.is_valid():
        with form.showing_refusals():
            person = check_password(request, **form.cleaned_data)
            return sessions.admit(request, person, method="password", to=to)
    return form.page(
        "signing_in/sign_in.html",
        title=_("Sign in"),
        next=to,
        provider=settings.OIDC and settings.OIDC.name,
        takes_passwords=not settings.OIDC_ONLY,
    )


@never_cache
def ask_for_code(request: HttpRequest) -> HttpResponse:
    if not (stage := sessions.awaiting_code(request)):
        return redirect("admin:login")
    form, person = CodeForm(request), stage.login.user
    if form.is_valid():
        with form.showing_refusals("code"):
            method = second_factor.check_code(request, person, form.cleaned_data["code"])
            note_proof(request, person, method)
            response: HttpResponse = stage.exit()
            return response
    form.fields["code"].widget.attrs["autofocus"] = True
    return form.page("signing_in/code.html", title=_("Enter your code"), person=person)


@never_cache
@require_GET
def go_to_provider(request: HttpRequest) -> HttpResponse:
    """Redirect to the provider. This is a GET, as the CSP's `form-action` would stop a form at the
    provider's other hosts."""
    if request.user.is_authenticated:
        return redirect("admin:index")
    try:
        with _provider_step(request):
            return redirect(Exchange(request).begin(to=sessions.destination(request)))
    except Refused as refusal:
        return _refused(request, refusal)


@never_cache
@require_GET
def return_from_provider(request: HttpRequest) -> HttpResponse:
    try:
        with _provider_step(request) as facts:
            identity, to = Exchange(request).finish()
            facts |= {"subject": identity.subject, "provider_groups": sorted(identity.groups)}
            person = identities.recognise(identity)
    except Refused as refusal:
        return _refused(request, refusal)
    return sessions.admit(request, person, method="provider", to=to)


@contextmanager
def _provider_step(request: HttpRequest) -> Iterator[dict[str, Any]]:
    """Throttle a step of the exchange, and log its failure with the facts known by then."""
    if not settings.OIDC:
        raise Http404
    facts: dict[str, Any] = {"issuer": settings.OIDC.issuer}
    with attempt(request, "provider"):
        try:
            yield facts
        except Refused as refusal:
            if isinstance(refusal, ProviderFailed):
                facts["reason"] = refusal.reason
            person = identities.person_with(facts.get("subject", ""))
            log_failure(request, person, refusal.code, **facts)
            raise


def _refused(request: HttpRequest, refusal: Refused) -> HttpResponse:
    response = render_page(
        request,
        "signing_in/refused.html",
        title=_("You are not signed in"),
        status=STATUSES.get(refusal.code, 403),
        reason=refusal.message,
    )
    return saying_when_to_retry(response, refusal)
