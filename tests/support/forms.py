"""Filling in a console form through HTTP, and sending back what a browser would."""

import re
from html.parser import HTMLParser

from django.contrib.admin.utils import quote
from django.urls import reverse


def admin_url(page, *rows):
    """The address of an admin page: admin_url("catalog_skill_change", skill)."""
    ids = [row.pk for row in rows]
    # Django's own pages would read the _24 of channel_24… as an escape.
    return reverse(f"admin:{page}", args=[*map(quote, ids)] if "channel_change" in page else ids)


class Form(HTMLParser):
    """The enabled controls of a page, as it was when opened."""

    def __init__(self, caller, url, response=None):
        super().__init__()
        self.caller, self.url = caller, url
        self.response = response or caller.console.get(url)
        assert self.response.status_code == 200
        self.text = self.response.text
        self.values, self._inside = {}, None
        self.feed(self.text)

    def submit(self, **typed):
        """Send the form with these changes, and return the page that follows."""
        data = {**self.values, **typed}
        sent = {name: _as_sent(value) for name, value in data.items() if value is not False}
        response = self.caller.console.post(self.url, sent, follow=True)
        return Form(self.caller, response.request["PATH_INFO"], response)

    @property
    def errors(self):
        """What is said beside each field, with "__all__" for the form as a whole."""
        form = self.response.context.get("form")
        return {name: " ".join(said) for name, said in form.errors.items()} if form else {}

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = attrs.get("name")
        if tag == "option" and self._inside:
            if "selected" in attrs or self._inside not in self.values:
                self.values[self._inside] = attrs["value"]
        elif not name or "disabled" in attrs or re.search("__key__|__row", name):  # a blank row
            return
        elif attrs.get("type") == "checkbox":
            if "checked" in attrs:
                self.values.setdefault(name, []).append(attrs.get("value", "on"))
        elif attrs.get("type") == "radio":
            if "checked" in attrs:
                self.values[name] = attrs["value"]
        elif tag == "input":
            self.values[name] = attrs.get("value", "")
        elif tag in ("select", "textarea"):
            self._inside = name

    def handle_data(self, data):
        if self._inside and self.lasttag == "textarea":
            self.values[self._inside] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._inside = None


def act_on(caller, table, action, rows):
    """Tick these rows in an admin list and run a bulk action."""
    data = {"action": action, "_selected_action": [row.pk for row in rows], "index": 0}
    return caller.console.post(admin_url(f"{table}_changelist"), data, follow=True)


def _as_sent(value):
    return value.replace("\r\n", "\n").replace("\n", "\r\n") if isinstance(value, str) else value
