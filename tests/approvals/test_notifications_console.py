"""Setting up channels. The real services' URLs are only parsed: nothing is sent to them."""

import io
import logging
import re

import pytest
from django.contrib.admin.models import LogEntry
from django.urls import reverse
from standardwebhooks import Webhook

from accounts.encryption import decrypt
from approvals.models import Channel
from approvals.notifications.forms import URL_SHAPES
from tests.support.browser import PHONE, fits_its_width
from tests.support.cast import events
from tests.support.forms import Form
from tests.support.servers import Answer

SECRET = re.compile(r"whsec_[\w+/=]+")


@pytest.fixture
def log():
    """What reaches the server's log. `caplog` also listens to loggers that lead nowhere."""
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)


def address(page):
    of_one = page not in ("add", "changelist")
    args = [Channel.objects.get().id] if of_one else []
    return reverse(f"admin:approvals_channel_{page}", args=args)


def submit(people, page, **fields):
    fields = {"name": "Finance", "kind": "shared", "enabled": "on", **fields}
    if page == "change":
        fields["seen"] = Form(people.admin, address(page)).values["seen"]
    return people.admin.console.post(address(page), fields, follow=True)


@pytest.mark.parametrize("shape", [shape for _, shape in URL_SHAPES[:5]])
def test_apprise_understands_each_shape_in_the_help_text(people, shape):
    submit(people, "add", url=shape.replace("_", ""), enabled="")
    assert decrypt(Channel.objects.get().encrypted_url) == shape.replace("_", "")


@pytest.mark.parametrize(
    ("kind", "url", "cause"),
    [
        ("shared", "", "required"),
        ("shared", "nothing://t0ken", "not the URL of a known service"),
        ("shared", "slack://t0ken", "a part of it is missing"),
        ("shared", "json://[t0ken", "not the URL of a known service"),
        ("shared", "json://127.0.0.1/t0ken json://127.0.0.1/b", "Enter one URL"),
        ("email", "json://127.0.0.1/t0ken", "needs a mailtos://"),
        ("webhook", "ftp://127.0.0.1/t0ken", "starts with https://"),
        ("webhook", "http://127.0.0.1:t0ken/", "port in this URL"),
        ("webhook", "http://me:t0ken@127.0.0.1/", "Leave out the user name"),
    ],
)
def test_a_bad_url_is_explained_without_being_repeated(people, log, kind, url, cause):
    page = submit(people, "add", kind=kind, url=url)
    assert cause in page.context["adminform"].form.errors["url"][0]
    assert "t0ken" not in page.text + log.getvalue()
    assert not Channel.objects.exists()


@pytest.mark.parametrize(("kind", "scheme"), [("shared", "json"), ("webhook", "http")])
def test_a_test_reports_its_result_and_nothing_shows_the_url(people, backend, log, kind, scheme):
    backend.on("POST /t0ken", {}, Answer({"error": "bad t0ken"}, 403))
    submit(people, "add", kind=kind, url=backend.url.replace("http", scheme) + "/t0ken")

    pages = [submit(people, "test").text for _ in range(2)]
    pages.append(people.admin.console.get(address("changelist")).text)

    assert "The test was accepted" in pages[0]
    assert all("answered with status 403" in page for page in pages[1:])
    stored = [events(), list(Channel.objects.values()), list(LogEntry.objects.values())]
    assert "t0ken" not in str([pages, stored, log.getvalue()])


def test_a_signing_secret_is_shown_once_and_can_be_replaced(people, backend):
    added = submit(people, "add", kind="webhook", url=backend.url)
    [first] = SECRET.findall(added.text)
    assert "no-store" in added["Cache-Control"]
    assert not SECRET.search(submit(people, "change").text + submit(people, "test").text)

    [second] = SECRET.findall(submit(people, "change", replace_secret="on").text)
    submit(people, "test")

    assert first != second
    for secret, request in zip([first, second], backend.received, strict=True):
        assert Webhook(secret).verify(request.raw, request.headers)["type"] == "channel.test"
    assert not SECRET.search(str([events(), list(Channel.objects.values())]))


def test_changes_are_events_and_keep_the_url_and_the_kind(people):
    submit(people, "add", url="json://127.0.0.1/t0ken")
    submit(people, "change", kind="webhook", groups=["finance"], enabled="")
    channel = Channel.objects.get()
    assert (channel.kind, decrypt(channel.encrypted_url)) == ("shared", "json://127.0.0.1/t0ken")

    submit(people, "delete", post="yes")
    saved = [(it["groups"], it["enabled"], it["new_url"]) for it in events("channel.saved")]
    assert saved == [([], True, True), (["finance"], False, False)]
    assert events("channel.removed")[0]["actor"]["name"] == "admin"
    assert not Channel.objects.exists()


def test_an_administrator_adds_and_tests_a_webhook_on_a_phone(people, backend, browse):
    backend.on("POST /in", {})
    page = browse(people.admin, address("add"), viewport=PHONE)
    assert fits_its_width(page)
    page.fill("[name=name]", "Ledger")
    page.select_option("[name=kind]", "webhook")
    page.fill("[name=url]", f"{backend.url}/in")
    page.click("[name=_save]")
    secret = page.inner_text("pre")
    page.click("text=I have copied it")
    page.click("text=Send a test")
    page.wait_for_selector("text=The test was accepted")

    [request] = backend.received
    assert Webhook(secret).verify(request.raw, request.headers)["type"] == "channel.test"
