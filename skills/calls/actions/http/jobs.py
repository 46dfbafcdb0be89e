"""Where a write's 202 says that its job is, and what a look at that job proves."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urldefrag, urljoin, urlsplit

from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import joined
from countersign.outbound import Reply
from skills import expressions
from skills.calls.actions.attempts import Attempt
from skills.calls.actions.http.echoes import Echoes
from skills.calls.actions.http.replies import Judge
from skills.calls.actions.http.requests import is_plain_route
from skills.calls.models import Call
from skills.calls.verdicts import Verdict, failure, of_data, unknown
from skills.catalog.definitions.actions import Follow

# Beside either of the first two, Location may name what the job is going to make.
HEADERS = ("Operation-Location", "Azure-AsyncOperation", "Location")
LONGEST_ADDRESS = 8000
PORTS = {"http": 80, "https": 443}
SEE_OTHER = 303  # with which many a finished job points to what it made


class NoAddress(Exception):
    """Its text says why the job cannot be followed."""


def terms_of(call: Call) -> Follow:
    assert call.definition.action.http
    assert call.definition.action.http.follow
    return call.definition.action.http.follow


def of_accepted(judge: Judge, reply: Reply, sent_to: str) -> Attempt:
    """For a write's 202. Its outcome is unknown until its job says more."""
    data, address, why = _body(reply), "", ""
    try:
        address = _address(judge, reply, judge.echoes.hide_certain(data), sent_to)
    except NoAddress as error:
        why = _("Its job cannot be followed, because %s.") % judge.shortened(str(error), data)
    cause = _("The backend accepted the request (HTTP 202), and may still be working on it.")
    verdict = replace(unknown(joined(cause, why)), data=judge.echoes.hide(data))
    attempt = judge.attempt(reply, verdict, may_pass=False)
    return replace(attempt, job=address, retry_after=reply.retry_after) if address else attempt


def of_look(judge: Judge, reply: Reply) -> Attempt:
    """Only an attempt with no `retry_after` ends the job. An error says nothing about it."""
    verdict = None
    if reply.status and (200 <= reply.status < 300 or reply.status == SEE_OTHER):
        verdict = _ending(judge, reply)
    attempt = judge.attempt(reply, verdict or unknown(""), may_pass=False)
    return replace(attempt, retry_after=None if verdict else reply.retry_after)


def is_within(address: str, base_url: str) -> bool:
    """Whether the connection's secret may be sent to this address."""
    try:
        url, base = urlsplit(address), urlsplit(base_url)
        origins = {(it.scheme, it.hostname, it.port or PORTS.get(it.scheme)) for it in (url, base)}
    except ValueError:
        return False
    is_plain = "@" not in url.netloc and re.fullmatch(r"[!-\[\]-~]+", address)
    is_below = f"{url.path}/".startswith(f"{base.path}/") and is_plain_route(url.path)
    return bool(is_plain and len(origins) == 1 and is_below)


def _ending(judge: Judge, reply: Reply) -> Verdict | None:
    if reply.problem:
        return None
    call, data = judge.call, _body(reply)
    terms, shown = terms_of(call), judge.echoes.hide(data)
    judged = judge.echoes.hide_certain(data)
    names = {"args": call.arguments, "result": judged, "status": reply.status}
    is_done, has_failed = _holds(terms.done_when, names), _holds(terms.failed_when, names)
    if is_done and has_failed:
        return replace(unknown(_("Both done_when and failed_when hold of its job.")), data=shown)
    if has_failed:
        message = _("The backend reports that its job failed.") + judge.quoted(judged)
        verdict = judge.declared_error(judged) or failure("business_failure", message)
        return replace(verdict, data=shown)
    return of_data(call, shown) if is_done else None


def _holds(condition: str, names: expressions.Names) -> bool:
    """A job that is under way often lacks the fields that a finished one has."""
    with suppress(expressions.ExpressionError):
        return bool(condition) and expressions.surely_holds(condition, names)
    return False


def _body(reply: Reply) -> Any:
    with suppress(ValueError):
        return reply.json()
    return {}


def _address(judge: Judge, reply: Reply, data: Any, sent_to: str) -> str:
    template, base_url = terms_of(judge.call).address, judge.connection.definition.base_url
    names = {"args": judge.call.arguments, "result": data}
    try:
        if template.startswith("/"):
            link = base_url + expressions.rewritten(template, lambda it: _segment(it, names))
        elif template:
            link = expressions.fill(template, names)
        else:
            link = next((reply.headers[it] for it in HEADERS if reply.headers.get(it)), "")
        if not (isinstance(link, str) and link.strip()):
            raise NoAddress(_("the reply gives no address for it"))
        encoding = "utf-8" if template else "latin-1"  # as which a header's bytes were read
        escaped = quote(link.strip(), safe="%/:=&?~#+!$,;'@()*[]\\", encoding=encoding)
        address = _without_secret(urldefrag(urljoin(sent_to, escaped)).url, judge.echoes)
    except expressions.ExpressionError as error:
        raise NoAddress(str(error)) from None
    except ValueError:
        address = ""
    if len(address) > LONGEST_ADDRESS or not is_within(address, base_url):
        raise NoAddress(_("its address is not within the connection"))
    return address


def _segment(expression: str, names: expressions.Names) -> str:
    value = expressions.fill(expression, names)
    text = jsontext.as_text(value)
    if not (isinstance(value, str) or jsontext.is_number(value)) or not text.strip(". "):
        raise NoAddress(_("the reply gives no address for it"))
    return quote(text, safe="")


def _without_secret(address: str, echoes: Echoes) -> str:
    """The address is stored, and each look signs in by itself."""
    route, _mark, query = address.partition("?")
    if echoes.hide_certain(route) != route:
        raise NoAddress(_("its address holds the connection's secret"))
    kept = "&".join(it for it in query.split("&") if echoes.hide(it) == it)
    return f"{route}?{kept}" if kept else route
