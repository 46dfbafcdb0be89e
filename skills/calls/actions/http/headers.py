"""What a reply's headers add to its body: that there is more, and where to follow a request up."""

import re
import string
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from django.utils.text import Truncator

from audit.masking import MASK, Mask
from countersign.messages import gettext as _
from countersign.outbound import Reply
from skills.calls.actions.http.echoes import Echoes

LONGEST = 2000
MOST = 20
# Only these are kept, as any other may hold a cookie or a credential.
FOLLOW_UP = re.compile(r"(operation-|content-)?location|azure-asyncoperation|retry-after")
REQUEST_ID = re.compile(r"([a-z]+-){0,3}(request|correlation|trace)-?id")
NEXT = re.compile(
    r"([a-z]+-){0,2}(next(-?(page|cursor|token|page-?token|link|offset|range))?"
    r"|continuation(-?token)?|has-?(more|next(-?page)?))"
)
TOTAL = re.compile(r"([a-z]+-){0,2}total(-?(count|items|records|results))?")
PAGES = re.compile(r"([a-z]+-){0,2}(total-?pages|page-?count)")
NO_MORE = {"", "0", "-1", "false", "no", "null", "none"}
LINK = re.compile(r"<([^<>]*)>([^<]*)")
RELATIONS = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]*))')
RANGE = re.compile(r"(?:\w+[ =])?(?:([0-9]{1,18})-([0-9]{1,18})|\*)/([0-9]{1,18})")
# An address may carry a credential of its own, as a signed link does.
IN_AN_ADDRESS = re.compile(
    r"(?<=//)[^/@\s]*(?=@)"
    r"|([?&;#](?:(?:[\w-]{0,20}[_-])?(?:sig|signature|credential|secret|password|j?sessionid|jwt)"
    r"|(?:access|auth|id|refresh|private|session|api|x-amz-security)?[_-]?token"
    r"|(?:api|access|app|secret)?[_-]?key)=)[^&#>\s]*",
    re.IGNORECASE,
)


def kept_headers(reply: Reply, echoes: Echoes, sensitive: Mask) -> dict[str, str]:
    """Those that a result and the log may hold, masked."""

    def shown(value: str) -> str:
        # As an address spells them, since nothing says which character set other bytes are in.
        text = quote(value.strip().encode("latin-1"), safe=string.punctuation + " ")
        text = without_credentials(echoes.hide_text(text))
        return Truncator(sensitive.hide_text(text)).chars(LONGEST)

    names = [name for name in reply.headers if _is_kept(name.lower())]
    return {name: shown(reply.headers[name]) for name in names[:MOST]}


def without_credentials(address: str) -> str:
    return IN_AN_ADDRESS.sub(lambda found: (found[1] or "") + MASK, address)


def is_partial(reply: Reply, data: Any) -> bool:
    """Whether the headers say that the backend has more than `data`."""
    if extent := RANGE.fullmatch(reply.headers.get("Content-Range", "").strip()):
        first, last, total = extent.groups()
        if (int(last) - int(first) + 1 if first else 0) < int(total):
            return True
    elif reply.status == 206:
        return True
    return any(_says_more(name.lower(), it.strip(), data) for name, it in reply.headers.items())


def next_link(reply: Reply, echoes: Echoes) -> str:
    address = _next_in(reply.headers.get("Link", "")) or ""
    return echoes.hide_text(quote(address.encode("latin-1"), safe=string.punctuation))


def paging_headers(reply: Reply, echoes: Echoes) -> dict[str, str]:
    """Those that `next_page` may read, by their names in lower case."""
    names = {name.lower() for name in reply.headers} - {"link"}
    return {it: echoes.hide_text(reply.headers[it].strip()) for it in names if _is_paging(it)}


def without_pointers(headers: dict[str, str]) -> dict[str, str]:
    """A caller that is given `next_page` has no use for the backend's own way to it."""
    pointers = {name for name in headers if name.lower() == "link" or NEXT.fullmatch(name.lower())}
    return {name: it for name, it in headers.items() if name not in pointers}


def _next_in(links: str) -> str | None:
    for address, parameters in LINK.findall(links):
        relations = RELATIONS.findall(parameters.lower())
        if any("next" in (quoted or bare).split() for quoted, bare in relations):
            return str(address)
    return None


def remarks_on(headers: dict[str, str], *, is_partial: bool, is_plain_read: bool) -> list[str]:
    """Sentences for the result. A read that simply worked needs no following up."""
    wanted = [
        f"{name}: {value}"
        for name, value in headers.items()
        if value and (is_partial if _is_paging(name.lower()) else not is_plain_read)
    ]
    remarks = [_("This is only a part: the backend has more.")] if is_partial else []
    return remarks + ([_("The reply's headers: %s") % " | ".join(wanted)] if wanted else [])


def _is_kept(name: str) -> bool:
    return bool(FOLLOW_UP.fullmatch(name) or REQUEST_ID.fullmatch(name) or _is_paging(name))


def _is_paging(name: str) -> bool:
    is_count = TOTAL.fullmatch(name) or PAGES.fullmatch(name)
    return name in ("link", "content-range") or bool(is_count or NEXT.fullmatch(name))


def _says_more(name: str, value: str, data: Any) -> bool:
    if name == "link":
        return _next_in(value) is not None
    if NEXT.fullmatch(name):
        return value.lower() not in NO_MORE
    count = int(value) if re.fullmatch("[0-9]{1,18}", value) else 0
    if TOTAL.fullmatch(name):
        return count > max(_lengths(data), default=count if data else 0)
    return bool(PAGES.fullmatch(name)) and count > 1


def _lengths(data: Any) -> Iterator[int]:
    """Of the outermost lists, one of which holds the results."""
    if isinstance(data, list):
        yield len(data)
    elif isinstance(data, dict):
        for item in data.values():
            yield from _lengths(item)
