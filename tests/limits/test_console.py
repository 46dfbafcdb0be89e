"""No page fails on what is typed into its forms or its address."""

import html
import random
import re
import traceback
from urllib.parse import parse_qsl, quote, urlencode, urljoin, urlsplit

import pytest

from tests.access.world import furnish
from tests.support.forms import Form
from tests.support.fuzzing import ODD_TEXT, TIMES, only_loopback  # noqa: F401

ROLES = ["admin", "author", "auditor", "reviewer", "requester"]
LINK = re.compile(r'<a\b[^>]*?\shref="([^"#]+)')
FORM = re.compile(r"<form\b([^>]*)>(.*?)</form>", re.DOTALL)
NAME = re.compile(r'\sname="([^"]+)"')
BUTTON = re.compile(r'<button\b[^>]*\sname="([^"]+)"[^>]*\svalue="([^"]*)"')
IN_ANY_ADDRESS = ["q", "page", "p", "o", "after"]
# The first leads to other machines, and the rest would sign the visitor out.
LEFT_ALONE = re.compile("url|logout|password|csrf|/accounts/person/.*/change")


class Fragment:
    status_code = 200

    def __init__(self, text):
        self.text = text


def requests_open_to(caller):
    """Each kind of request that the person's pages offer: method, path and sound fields."""
    waiting, found = ["/admin/"], {}

    def is_new(method, url, fields):
        path, fields = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query)) | fields
        kind = (method, re.sub(r"(?<=_)(5F)?[0-9a-z]{20}", "", path), *sorted(fields)[:9])
        if kind in found or not path.startswith("/admin/") or LEFT_ALONE.search(path):
            return False
        found[kind] = (method, path, fields)
        return True

    while waiting:
        page = caller.console.get(url := waiting.pop(), follow=True)
        text = page.text if "html" in page["Content-Type"] else ""
        links = (urljoin(url, html.unescape(it)) for it in LINK.findall(text))
        waiting += [it for it in links if is_new("GET", it, {})]
        for attributes, inside in FORM.findall(text):
            action = re.search(r'\saction="([^"]*)"|$', attributes)[1] or ""
            fields = Form(caller, url, Fragment(inside)).values
            for button in BUTTON.findall(inside)[:3] or [()]:
                method = "POST" if "post" in attributes.lower() else "GET"
                is_new(
                    method,
                    urljoin(url, html.unescape(action)),
                    fields | dict([button] if button else []),
                )
    return list(found.values())


def spoilt(fields, chance):
    names = [it for it in fields or IN_ANY_ADDRESS if not LEFT_ALONE.search(it)] or IN_ANY_ADDRESS
    if chance.random() < 0.2:
        return fields | dict.fromkeys([*names, *IN_ANY_ADDRESS], chance.choice(ODD_TEXT))
    filled = {name: fields[name] or "a" for name in names if name in fields}
    return fields | chance.choice([{}, filled]) | {chance.choice(names): chance.choice(ODD_TEXT)}


def send(console, method, path, fields):
    text = urlencode(fields, doseq=True, quote_via=quote, errors="surrogatepass")
    if method == "GET":
        return console.get(f"{path}?{text}")
    return console.post(path, text, content_type="application/x-www-form-urlencoded")


@pytest.mark.usefixtures("only_loopback")
def test_no_odd_value_breaks_a_page(cast, backend, model):
    furnish(cast, backend, model)
    callers = [getattr(cast, role) for role in ROLES]
    offered = [(it.console, *request) for it in callers for request in requests_open_to(it)]
    chance, broken = random.Random(0), {}
    weights = [min(len(fields), 12) + 1 for *_request, fields in offered]
    for console, method, path, sound in chance.choices(offered, weights, k=60 * TIMES):
        fields = spoilt(sound, chance)
        try:
            assert send(console, method, path, fields).status_code < 500
        except Exception as error:
            ours = [
                it
                for it in traceback.extract_tb(error.__traceback__)
                if "site-packages" not in it.filename
            ]
            odd = {
                name: it[:20] for name, it in fields.items() if it != sound.get(name) and it != "a"
            }
            broken[ours[-1].filename, ours[-1].lineno, type(error)] = (
                f"{method} {path} {odd!a:.150} {error!a:.150} {ours[-1]}"
            )
    assert not broken, "\n".join(broken.values())
    assert len(offered) > 100
