"""What the usual fields around a result say: that the request failed, or that nothing was found.

Fields are known by their names in lower case, without `_` and `-`.
"""

import re
from collections.abc import Collection, Mapping
from enum import IntEnum
from typing import Any

from countersign import jsontext

COUNTS = {"count", "totalcount", "totalresults", "totalitems", "totalelements", "totalsize"}
# An order has a `total` too, so a zero here is consistent with an empty result but never proves
# one.
TOTALS = {"total", "totalpages", "pages", "pagecount"}
COMMENTS = {"msg", "message", "errmsg"}
LEFTOVERS = {"error", "errors", "warnings", "hasmore", "more", "hasnext", "hasnextpage", "links"}
ABOUT_THE_REQUEST = {
    *("page", "pageno", "pagenum", "pagenumber", "currentpage", "pagesize", "perpage", "offset"),
    *("requestid", "traceid", "timestamp", "took", "self"),
}
PAGING = re.compile(r"(next|prev|previous|start|end)(page)?(cursor|token|url|link)?|cursor")
IDLE_PHRASES = {
    *("", "ok", "success", "no data", "no results", "no results found"),
    *("成功", "操作成功", "查询成功", "请求成功", "暂无数据"),
}
# Values that carry no information. Any other may matter, such as "no access" or "refunded".
IDLE_VALUES = {
    **dict.fromkeys(COMMENTS, IDLE_PHRASES),
    "ok": {"true"},
    "success": {"true"},
    "errcode": {"0"},
    "errno": {"0"},
    "ret": {"0"},
    "code": {"0", "200", "ok", "success"},
    "status": {"200", "ok", "zero_results"},
    "statuscode": {"200"},
    "object": {"list"},
}
FAILED = {"error", "fail", "failed", "failure", "失败"}
ERROR_STATUS = re.compile(r"[45][0-9]{2}|-[1-9][0-9]*")


class _Content(IntEnum):
    """Whether a part of a result holds data. The highest value decides for the whole result."""

    NEITHER = 0
    NOTHING = 1
    SOMETHING = 2


def is_error(data: Any) -> bool:
    """Whether a reply is an error envelope: its top level says that the request failed."""
    return any(
        (name in ("success", "ok") and _word(value) in ("false", "0"))
        or (name == "errcode" and _is_set(value))
        or (name == "error" and bool(value))
        for name, value in fields_of(data)
    )


def may_be_error(data: Any) -> bool:
    """Whether a reply looks enough like an error that it cannot prove success.

    This alone does not fail a read, which may describe a job or a payment that failed.
    """
    parts = data if isinstance(data, list) else [data]
    return data is False or any(
        is_error(it) or _names_a_failure(it) or is_only_an_error_status(it) for it in parts
    )


def is_blank(data: Any) -> bool:
    """Whether a reply holds no value at all, as `[]` and `{"refund": null}`."""
    return next(jsontext.leaves(data), None) is None


def is_empty(data: Any, arguments: Mapping[str, Any]) -> bool:
    """Whether a result is empty, or an envelope with no data and no further page.

    A record with an empty list among its fields, such as an order with no notes, is not empty. A
    reply with a count of zero may echo the `arguments` and still be empty.
    """
    return _content_of(data, arguments) == _Content.NOTHING


def _names_a_failure(data: Any) -> bool:
    return any(
        (name in ("status", "state", "result", "code") and _word(value) in FAILED)
        or (name in ("errors", "errorcode", "errno") and _is_set(value))
        for name, value in fields_of(data)
    )


def is_only_an_error_status(data: Any) -> bool:
    """Whether a reply is just like {"code": 500, "msg": "…"}. Beside other data, the code may
    belong to the record."""
    given = {name: it for name, it in fields_of(data) if not is_blank(it)}
    rest = given.keys() - COMMENTS - ABOUT_THE_REQUEST
    return bool(rest and given.keys() & COMMENTS) and all(
        name in ("code", "status", "statuscode") and ERROR_STATUS.fullmatch(_word(given[name]))
        for name in rest
    )


def _content_of(data: Any, arguments: Mapping[str, Any]) -> _Content:
    if not isinstance(data, dict) or not data:
        return _Content.NOTHING if data in (None, [], {}, "") else _Content.SOMETHING
    names = {*map(_plain, data)}
    repeated = arguments if names & (COUNTS | TOTALS) and [] in data.values() else {}
    signs = (
        _content_of_field(_plain(name), value, names, arguments)
        for name, value in data.items()
        if not (value and repeated.get(name) == value and _plain(name) not in COUNTS | TOTALS)
    )
    return max(signs, default=_Content.NEITHER)


def _content_of_field(
    name: str, value: Any, beside: Collection[str], arguments: Mapping[str, Any]
) -> _Content:
    if value and isinstance(value, dict | list) and name not in ("error", "errors"):
        return _content_of(value, arguments)
    if name in COUNTS:
        return _Content.NOTHING if value in (0, "0") else _Content.SOMETHING
    if name in TOTALS and value != []:
        is_idle = value in ((0, "0") if name == "total" else (0, 1))
    elif name == "status" and _word(value) == "success":
        is_idle = "data" in beside  # otherwise it may be a payment's
    elif name == "limit":
        is_idle = "offset" in beside or "page" in beside  # otherwise it may be a card's
    elif name in IDLE_VALUES:
        is_idle = _word(value).rstrip(".。!！") in IDLE_VALUES[name]
    elif name in LEFTOVERS or PAGING.fullmatch(name):
        is_idle = not value
    elif name in ABOUT_THE_REQUEST and value != []:
        is_idle = True
    else:
        return _content_of(value, arguments)
    return _Content.NEITHER if is_idle else _Content.SOMETHING


def fields_of(data: Any) -> list[tuple[str, Any]]:
    return [(_plain(name), it) for name, it in data.items()] if isinstance(data, dict) else []


def _plain(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def _word(value: Any) -> str:
    """A single value as text to compare, in which 0, 0.0 and "0000" are the same."""
    text = "" if value is None else jsontext.as_key(value).strip().lower()
    return "0" if text and not text.strip("0") else text


def _is_set(value: Any) -> bool:
    return bool(value) and _word(value) != "0"
