"""How a call ended, whatever its action."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

from django.utils.translation import gettext as _

from audit import jsontext
from audit.masking import Mask
from skills.calls.models import Call, State

# Fields are known by their names in lower case, without `_` and `-`.
COUNTS = {"count", "totalcount", "totalresults", "totalitems", "totalelements", "totalsize"}
# An order has a `total` too, so these only agree with an empty list, and never stand for one.
TOTALS = {"total", "totalpages", "pages", "pagecount"}
OUTCOMES = {"code", "status", "statuscode", "errcode", "errno", "ret", "ok", "success"}
COMMENTS = {"msg", "message", "errmsg"}
LEFTOVERS = {"error", "errors", "warnings", "hasmore", "more", "hasnext", "hasnextpage", "links"}
ABOUT_THE_REQUEST = {
    *("page", "pageno", "pagenum", "pagenumber", "currentpage", "pagesize", "perpage", "limit"),
    *("offset", "query", "requestid", "traceid", "timestamp", "took", "object", "self"),
}
PAGING = re.compile(r"(next|prev|previous|start|end)(page)?(cursor|token|url|link)?|cursor")
WORKED = re.compile(r"0+|200|true|ok|success|zero_results|成功", re.IGNORECASE)
ADDS_NOTHING = re.compile(
    r"|ok|success(ful)?|no \w+( found)?|not(hing)? found|.{0,4}成功|(暂无|没有|无|未找到).{0,6}",
    re.IGNORECASE,
)


class _Sign(IntEnum):
    """What a part of a result tells. The highest decides for the whole."""

    NEITHER = 0
    NOTHING = 1
    SOMETHING = 2


@dataclass(frozen=True)
class Verdict:
    state: State
    code: str
    message: str = ""
    data: Any = field(default_factory=dict)
    usage_notes: str = ""
    retryable: bool = False  # the caller may safely ask again, and might fare better
    has_more: bool = False  # the data is only one page of what the backend has
    cause: str = ""  # a message that says that nothing was sent, without those words


def failure(code: str, message: str) -> Verdict:
    return Verdict(State.FAILED, code, message)


def unknown(cause: str) -> Verdict:
    advice = _("It may have happened, so do not repeat it. A reviewer will settle it.")
    return Verdict(State.UNKNOWN, "outcome_unknown", f"{cause} {advice}")


def doubt(call: Call, code: str, cause: str) -> Verdict:
    """For an answer that proves nothing. A read has just failed, but a write may have happened."""
    return unknown(cause) if call.is_write else failure(code, cause)


def of_data(call: Call, data: Any, *, is_lookup: bool = False) -> Verdict:
    """A success, if the data is what the skill declares."""
    skill, names = call.definition, {"args": call.arguments, "result": data}
    if problems := skill.output.problems(data):
        cause = _("The reply is not what the skill declares: %s.") % "; ".join(problems[:5])
        return replace(doubt(call, "invalid_output", cause), data=data)
    notes, message = [skill.usage_notes], ""
    if is_lookup and is_empty(data, call.arguments):
        message = _("The lookup worked and found nothing.")
        notes.append(skill.when_empty or _("Try a wider search, or ask the user."))
    call.hide(Mask(), data)
    said = " ".join(call.render(note, names) for note in notes if note)
    return Verdict(State.SUCCEEDED, "ok", message, data, usage_notes=said)


def is_error_envelope(data: Any) -> bool:
    """Whether a reply that came as a success says, at its top level, that it is none."""
    if not isinstance(data, dict):
        return False
    flags = (jsontext.as_text(data.get(name)).lower() for name in ("success", "ok"))
    has_code = data.get("errcode") and jsontext.as_text(data["errcode"]).strip("0")
    return "false" in flags or bool(has_code or data.get("error"))


def is_empty(data: Any, arguments: Mapping[str, Any] | None = None) -> bool:
    """Whether a result is nothing, or only an envelope around nothing, with no more to come.

    A record that has an empty list among its fields, such as an order with no notes, is neither.
    Beside a count of zero, a reply may repeat the `arguments` that it was asked with.
    """
    return _sign_of(data, arguments or {}) == _Sign.NOTHING


def _sign_of(data: Any, arguments: Mapping[str, Any]) -> _Sign:
    if not isinstance(data, dict) or not data:
        return _Sign.NOTHING if data in (None, [], {}, "") else _Sign.SOMETHING
    fields = [(re.sub("[_-]", "", name).lower(), name, it) for name, it in data.items()]
    is_counted = any(plain in COUNTS | TOTALS for plain, _name, _value in fields)
    repeated = arguments if is_counted and [] in data.values() else {}
    signs = (
        _sign_of_field(plain, value, arguments)
        for plain, name, value in fields
        if not (value and repeated.get(name) == value and plain not in COUNTS | TOTALS)
    )
    return max(signs, default=_Sign.NEITHER)


def _sign_of_field(name: str, value: Any, arguments: Mapping[str, Any]) -> _Sign:
    if value and isinstance(value, dict | list) and name not in ("error", "errors"):
        return _sign_of(value, arguments)
    if name in COUNTS:
        return _Sign.NOTHING if value in (0, "0") else _Sign.SOMETHING
    if name in TOTALS and value != []:
        is_idle = value in ((0, "0") if name == "total" else (0, 1))
    elif name in OUTCOMES:
        is_idle = bool(WORKED.fullmatch(jsontext.as_text(value)))
    elif name in COMMENTS:
        is_idle = bool(ADDS_NOTHING.fullmatch(jsontext.as_text(value or "").rstrip(".。!！")))
    elif name in LEFTOVERS or PAGING.fullmatch(name):
        is_idle = not value
    elif name in ABOUT_THE_REQUEST and value != []:
        is_idle = True
    else:
        return _sign_of(value, arguments)
    return _Sign.NEITHER if is_idle else _Sign.SOMETHING
