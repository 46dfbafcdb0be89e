"""The tutorial works as it is written: its files, its commands and what it says that they print."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from functools import partial
from html import unescape
from http.cookiejar import CookieJar
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, build_opener

import pytest
from django.conf import settings

from config.operations import launcher
from tests.support.instance import COUNTERSIGN, Instance, wait_for

PAGE = settings.BASE_DIR / "docs/tutorial.md"
BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
DONE = "-- the block has ended --"


class Terminal:
    """One bash, which keeps its variables and jobs, and ends at the first command that fails."""

    def __init__(self, site):
        self.screen, self.start = site.directory / "screen", 0
        path = f"{COUNTERSIGN.parent}:{site.env['PATH']}"
        with self.screen.open("a") as screen:
            self.bash = subprocess.Popen(
                ["bash", "-e"],
                env={**site.env, "PATH": path, "TMPDIR": str(site.directory)},
                stdin=subprocess.PIPE,
                stdout=screen,
                stderr=screen,
                encoding="utf-8",
                start_new_session=True,
            )

    def run(self, commands):
        self.start = len(self.screen.read_text())
        print(f"{commands}\necho '{DONE}'", file=self.bash.stdin, flush=True)
        wait_for(lambda: DONE in self.printed, commands)

    def save(self, name, text):
        self.run(f"cat > {name} <<'THE END'\n{text}THE END")

    def shows(self, sample):
        return re.search(".*".join(map(re.escape, sample.strip().split("…"))), self.printed)

    @property
    def printed(self):
        assert self.bash.poll() is None, self.screen.read_text()
        return self.screen.read_text()[self.start :]


class Browser:
    def __init__(self, url):
        self.opener, self.url = build_opener(HTTPCookieProcessor(CookieJar())), url
        self.open(url)

    def open(self, address, data=None):
        with self.opener.open(urljoin(self.url, address), data) as response:
            self.url, self.html = response.url, unescape(response.read().decode())
        return self.html

    def follow(self, words):
        links = re.findall(r'<a\s[^>]*href="([^"]+)"[^>]*>(.*?)</a>', self.html, re.DOTALL)
        return self.open(next(address for address, text in links if words in text))

    def submit(self, **typed):
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.html))
        self.open(self.url, urlencode(hidden | typed).encode())


@pytest.fixture
def site(tmp_path):
    return Instance(tmp_path)


@pytest.fixture
def terminal(site):
    terminal = Terminal(site)
    yield terminal
    with suppress(ProcessLookupError):
        os.killpg(terminal.bash.pid, signal.SIGKILL)
    terminal.bash.communicate()
    site.data_dir = next(site.directory.glob("*/data"), site.data_dir)
    site.kill_database()


def approve(site, terminal, labels):
    menu, summary, button = labels
    browser = Browser(site.url)
    browser.submit(username="lin", password=terminal.shows("Password: …")[0].split()[-1])
    browser.follow(menu)
    assert f"data-weighty>{button} " in browser.follow(summary)
    card = browser.url
    browser.submit(decision="approve")
    wait_for(lambda: "Succeeded" in browser.open(card), "the worker to send the refund")
    return browser


def look_it_up(browser, labels):
    menu, link = labels
    browser.follow(menu)
    assert "Refunds above 2000" in browser.open("?q=A-1001")
    timeline = browser.follow(link)
    assert all(words in timeline for words in ["Refund ¥129.50", "lin", "R-1"])


def test_the_tutorial_leads_from_nothing_to_an_approved_refund_in_the_log(site, terminal):
    free = {"8000": site.port, "9000": launcher.check(launcher.LOOPBACK, 0)}
    page = re.sub(r"(?:(?<=port )|(?<=1:))[89]000", lambda it: str(free[it[0]]), PAGE.read_text())
    done = []

    for prose, language, text in BLOCK.findall(page):
        labels = re.findall(r"\*\*(.+?)\*\*", prose)
        if "sign in as `lin`" in prose:
            browser = approve(site, terminal, labels)
            done.append("approved")
        elif "search for `A-1001`" in prose:
            look_it_up(browser, labels)
            done.append("found")
        if language == "sh":
            terminal.run(text)
        elif language == "yaml":
            terminal.save(re.search(r"Save this as `(.+?)`", prose)[1], text)
        elif "Wait for this" in prose:
            wait_for(partial(terminal.shows, text), text)
        else:
            assert terminal.shows(text), terminal.printed

    assert done == ["approved", "found"]
    terminal.run("wait")
    assert not site.is_healthy()
