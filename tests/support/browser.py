"""A real Chromium, and the console served to it from the tests' own database."""

import asyncio
import os
import shutil
import threading
from urllib.parse import unquote

import pytest
from django.core.servers.basehttp import ThreadedWSGIServer
from django.core.wsgi import get_wsgi_application
from django.test.testcases import QuietWSGIRequestHandler

# The first is the same engine with no window around it, and takes less than half the CPU.
PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser"]
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1280, "height": 900}
REPORT_BREACHES = """document.addEventListener("securitypolicyviolation", (it) =>
    reportBreach(`${it.violatedDirective} blocked ${it.blockedURI} on ${it.documentURI}`))"""

# A request outlives the page that made it, and must not write into the next test's database.
requests_under_way = set()


@pytest.fixture(scope="session")
def shared_chromium():
    """The browser, and the event loop that Playwright runs in this thread."""
    from playwright.sync_api import expect, sync_playwright  # slow to load

    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    expect.set_options(timeout=30_000)  # on a busy machine a page can take the usual five seconds
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture
def chromium(shared_chromium, monkeypatch):
    """Playwright's loop shows only during the test, so that later tests can run their own."""
    browser, loop = shared_chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Django would take it for async code
    asyncio._set_running_loop(loop)
    yield browser
    asyncio._set_running_loop(None)


@pytest.fixture
def new_page(chromium):
    """Open pages on a site. A script error, or a breach of the security policy, fails the test."""
    contexts, errors = [], []

    def open_page(url, viewport=DESKTOP, **options):
        contexts.append(chromium.new_context(base_url=url, viewport=viewport, **options))
        contexts[-1].expose_function("reportBreach", lambda breach: errors.append(breach))
        contexts[-1].add_init_script(REPORT_BREACHES)
        page = contexts[-1].new_page()
        page.on("pageerror", errors.append)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture(scope="session")
def site_url(migrated):
    console = get_wsgi_application()

    def tracked(environ, start_response):
        requests_under_way.add(thread := threading.current_thread())
        try:
            return console(environ, start_response)
        finally:
            requests_under_way.discard(thread)

    server = ThreadedWSGIServer(("127.0.0.1", 0), QuietWSGIRequestHandler)
    server.set_app(tracked)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def browse(new_page, site_url, settings):
    """Open a page as one of the cast: `browse(cast.reviewer, "/admin/", viewport=PHONE)`."""

    def open_page(caller, path, **options):
        page = new_page(site_url, **options)
        session = caller.console.cookies[settings.SESSION_COOKIE_NAME]
        page.context.add_cookies([{"name": session.key, "value": session.value, "url": site_url}])
        response = page.goto(path)
        assert (response.status, unquote(page.url)) == (200, site_url + path), page.inner_text(
            "body"
        )
        return page

    return open_page


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
