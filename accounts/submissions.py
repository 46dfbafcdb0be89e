"""A form that is sent twice is carried out once, and the repeat gets the first one's answer.

A submission is a person, an address and all that was posted. That includes the CSRF token, which
Django masks afresh for each page, so pressing the same button on a new page is a new submission.

A view that redirects needs nothing more. One that answers a change with a page calls `note_done`,
and one that shows what came of some work does it inside `once`. tests/access/test_repeats.py
presses every button twice.
"""

import base64
import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from html import unescape
from typing import Any
from urllib.parse import urlsplit

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.cache import cache
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django.utils.html import strip_tags
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.safestring import SafeData
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from countersign.pools import aside

TOKEN = "csrfmiddlewaretoken"
# Their whole effect is a cookie, which a remembered answer would lack.
REPEATABLE = {"set_language", "admin:logout"}
UNDER_WAY = ""
WAIT_SECONDS = 10  # of a repeat, for the first to end
CLAIM_SECONDS = 10 * 60  # how long a process that died holds its submission up
REDIRECT_SECONDS = 86400
# forms.js drops the text that it kept once this cookie names the page that sent it.
DONE_COOKIE, TAG_LENGTH, MOST_TAGS = "forms_done", 12, 8

Said = list[tuple[int, str]]  # messages, each with its level


class Submission:
    def __init__(self, request: HttpRequest) -> None:
        sent = [request.user.pk, request.get_full_path(), [*request.POST.lists()], _files(request)]
        self.id = _derived("id", sent).hex()
        # Only a repeat can read the answer, so there is nothing in it to erase or rotate.
        self._cipher = Fernet(base64.urlsafe_b64encode(_derived("answer", sent)))
        self._key = f"submission:{self.id}"
        self.is_claimed = False
        self.instead_of_page: tuple[str, str] | None = None  # see `note_done`

    def claim_or_wait(self) -> str | None:
        """None if this request is the one to carry it out. Otherwise, the first one's answer."""
        deadline = time.monotonic() + WAIT_SECONDS
        while not cache.add(self._key, UNDER_WAY, CLAIM_SECONDS):
            if (answer := cache.get(self._key, UNDER_WAY)) or time.monotonic() > deadline:
                return str(answer)
            with aside():
                time.sleep(0.2)
        self.is_claimed = True
        return None

    def remember(self, address: str, said: Said, seconds: int) -> None:
        answer = self._cipher.encrypt(json.dumps([address, said]).encode())
        cache.set(self._key, answer.decode(), seconds)

    def release(self) -> None:
        cache.delete(self._key)

    def read(self, answer: str) -> tuple[str, Said]:
        address, said = json.loads(self._cipher.decrypt(answer))
        return address, [(level, text) for level, text in said]

    def once(self, purpose: str, work: Callable[[], str]) -> tuple[str, bool]:
        key = f"{self._key}:{purpose}"
        if earlier := cache.get(key):
            return self._cipher.decrypt(earlier).decode(), True
        result = work()
        cache.set(key, self._cipher.encrypt(result.encode()).decode(), REDIRECT_SECONDS)
        return result, False


def submission_id(request: HttpRequest) -> str:
    """An idempotency key that a repeat of this POST shares, or "" if no page sent it."""
    submission = _submission_of(request)
    return submission.id if submission else ""


def note_done(request: HttpRequest, message: StrOrPromise, *, to: str = "") -> None:
    """For a view that changed something and answers with a page instead of a redirect, as when it
    shows a secret. A repeat is led `to` a page, by default this one, and told `message`."""
    if submission := _submission_of(request):
        submission.instead_of_page = to or request.get_full_path(), str(message)


def once(request: HttpRequest, purpose: str, work: Callable[[], str]) -> str:
    """For a view whose page shows what came of some work. A repeat of the POST draws the page
    again, from the text that the work gave the first time."""
    if not (submission := _submission_of(request)):
        return work()
    result, is_repeat = submission.once(purpose, work)
    if is_repeat:
        messages.info(request, _("That was sent twice, and tried once."))
    return result


class SendOnce(MiddlewareMixin):
    """A redirect ends a submission. Any other answer is a form with mistakes, a preview or a
    fault, and so may be asked for again, unless its view has called `note_done`."""

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        assert request.resolver_match
        if not _is_from_a_form(request, view) or request.resolver_match.view_name in REPEATABLE:
            return None
        try:
            if not request.user.is_authenticated:
                return None
            submission = request.META["submission"] = Submission(request)
            answer = submission.claim_or_wait()
        except (OperationalError, InterfaceError):  # `Busy` only sees what a view raises
            return HttpResponse(render_to_string("503.html", {"was_posted": True}), status=503)
        return None if answer is None else _answer_again(request, submission, answer)

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        if submission := _submission_of(request):
            if submission.is_claimed:
                # The answer matters more than its copy. The claim then runs out by itself.
                with suppress(OperationalError, InterfaceError):
                    _finish(request, submission, response)
        elif _has_lost_its_session(request, response):
            text = _("Nothing was done, as your session had ended. Sign in.")
            _say_once(request, [(messages.WARNING, text)])
            return redirect_to_login(_page_of(request))
        if tag := request.META.get("done_form"):
            tags = [tag, *request.COOKIES.get(DONE_COOKIE, "").split(".")][:MOST_TAGS]
            kept = ".".join(it for it in tags if it.isalnum() and len(it) == TAG_LENGTH)
            response.set_cookie(
                DONE_COOKIE, kept, samesite="Lax", secure=settings.SESSION_COOKIE_SECURE
            )
        return response


def _finish(request: HttpRequest, submission: Submission, response: HttpResponseBase) -> None:
    if submission.instead_of_page:
        address, message = submission.instead_of_page
        _tell_the_browser(request)
        # Such a page can be reloaded for as long as its session lasts.
        submission.remember(address, [(messages.WARNING, message)], settings.SESSION_COOKIE_AGE)
    elif isinstance(response, HttpResponseRedirect):
        if not _is_a_refusal(said := _waiting_messages(request)):
            _tell_the_browser(request)
        submission.remember(response.url, said, REDIRECT_SECONDS)
    else:
        submission.release()


def _answer_again(request: HttpRequest, submission: Submission, answer: str) -> HttpResponse:
    if answer == UNDER_WAY:
        text = _("You sent this already, and it has not finished. It was not started again.")
        messages.warning(request, text)
        return HttpResponseRedirect(_page_of(request))
    address, said = submission.read(answer)
    if _is_a_refusal(said):
        said.append((messages.INFO, _("That was sent twice, and tried once.")))
    else:
        _tell_the_browser(request)
        said.append((messages.INFO, _("That was sent twice, and done once.")))
    _say_once(request, said)
    return HttpResponseRedirect(address)


def _say_once(request: HttpRequest, said: Said) -> None:
    waiting = _waiting_messages(request)  # the browser may have had an earlier answer's cookie
    for level, text in said:
        if (level, text) not in waiting:
            messages.add_message(request, level, text)


def _is_from_a_form(request: HttpRequest, view: Any) -> bool:
    # The body of a program's request must stay unread.
    is_for_programs = getattr(view, "csrf_exempt", False)
    return request.method == "POST" and not is_for_programs and bool(request.POST.get(TOKEN))


def _has_lost_its_session(request: HttpRequest, response: HttpResponseBase) -> bool:
    if request.method != "POST" or not isinstance(response, HttpResponseRedirect):
        return False
    if not request.resolver_match or request.resolver_match.view_name in REPEATABLE:
        return False
    sign_in = reverse(settings.LOGIN_URL)
    return urlsplit(response.url).path == sign_in and not request.path.startswith(sign_in)


def _page_of(request: HttpRequest) -> str:
    """The page that holds the form. The address that it posts to may take no GET."""
    referrer = request.headers.get("Referer", "")
    hosts = {request.get_host(), urlsplit(settings.PUBLIC_URL).netloc}
    if not url_has_allowed_host_and_scheme(referrer, hosts):
        return request.get_full_path()
    page = urlsplit(referrer)._replace(scheme="", netloc="").geturl()
    return page if url_has_allowed_host_and_scheme(page, None) else request.get_full_path()


def _submission_of(request: HttpRequest) -> Submission | None:
    submission = request.META.get("submission")
    return submission if isinstance(submission, Submission) else None


def _tell_the_browser(request: HttpRequest) -> None:
    request.META["done_form"] = request.POST[TOKEN][:TAG_LENGTH]


def _waiting_messages(request: HttpRequest) -> Said:
    storage: Any = messages.get_messages(request)
    said = []
    for it in storage:
        it.message = text = str(it.message)  # the storage only does this to those not yet read
        said.append((it.level, unescape(strip_tags(text)) if isinstance(text, SafeData) else text))
    storage.used = False  # they are still to be shown
    return said


def _is_a_refusal(said: Said) -> bool:
    return any(level >= messages.ERROR for level, _text in said)


def _files(request: HttpRequest) -> list[tuple[str, str | None, str]]:
    found = []
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            found.append((name, upload.name, digest.hexdigest()))
    return found


def _derived(purpose: str, sent: Any) -> bytes:
    return salted_hmac(f"submission {purpose}", json.dumps(sent), algorithm="sha256").digest()
