"""What an operation's documented replies say of how to ask for one, and how to judge it."""

import re
from collections.abc import Iterator
from typing import Any

from countersign.messages import gettext as _
from skills.catalog.definitions.actions import JSON, is_json
from skills.imports.items import Unfit, list_in, mapping_in
from skills.imports.openapi.parameters import Request

ERROR_NAME = re.compile(r"[\w.-]{1,80}", re.ASCII)
# After one of these, some or all of the work may have been done.
PROVES_NOTHING = re.compile(
    r"fatal|internal|server|unavailable|time_?d?_?out|unknown_error|unexpected|partial|some_|fail"
    r"|^error$|_error$",
    re.IGNORECASE,
)
MOST_ERRORS = 60


def expect_reply(request: Request) -> None:
    offered = [(kind, schema) for status, kind, schema in _replies(request) if status[:1] == "2"]
    kinds = [kind for kind, schema in offered if kind != "*/*" or _is_text(schema)]
    may_be_json = any(kind == "*/*" and schema and not _is_text(schema) for kind, schema in offered)
    if not kinds or JSON in kinds or (may_be_json and "*/*" not in kinds):
        return
    wanted = next(filter(is_json, kinds), kinds[0])
    request.headers["Accept"] = wanted
    if not is_json(wanted):
        request.options["reply"] = "text"
        request.notes.append(_("It answers with %s, which the agent gets as text.") % wanted)


def expect_refusals(request: Request) -> None:
    """For a write that is refused with 200 and `{"ok": false, "error": NAME}`, as Slack's are.

    The errors that the document names then make it `failed`. Any other leaves it `unknown`.
    """
    replies = [(status, mapping_in(it, "properties")) for status, _kind, it in _replies(request)]
    if "reply" in request.options or {it for it, _fields in replies if it[:1] == "2"} != {"200"}:
        return
    flags = [(status, _choices(request, it.get("ok")), it) for status, it in replies]
    if not any(status == "200" and ok == [True] for status, ok, _fields in flags):
        return
    errors = [
        name
        for _status, ok, fields in flags
        if ok == [False]
        for name in _choices(request, fields.get("error"))
        if isinstance(name, str) and ERROR_NAME.fullmatch(name) and not PROVES_NOTHING.search(name)
    ]
    if errors:
        refusals = ", ".join(f"'{it}': false" for it in list(dict.fromkeys(errors))[:MOST_ERRORS])
        condition = f"status == 200 && result.ok == true || {{{refusals}}}[result.error]"
        request.options["success_when"] = condition


def _replies(request: Request) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each reply's status, media type and schema."""
    operation = request.operation
    for status, response in mapping_in(operation.node, "responses").items():
        content = mapping_in(operation.resolved_if_possible(response), "content")
        for kind in content:
            schema = _flat(request, mapping_in(content, kind).get("schema"))
            yield status, kind.partition(";")[0].strip().lower(), schema


def _flat(request: Request, schema: Any) -> dict[str, Any]:
    """A reply's schema is not imported, so a fault in it rejects nothing."""
    try:
        return request.schemas.flat(schema)
    except Unfit:
        return {}


def _choices(request: Request, field: Any) -> list[Any]:
    flat = _flat(request, field)
    return [flat["const"]] if "const" in flat else list_in(flat, "enum")


def _is_text(schema: dict[str, Any]) -> bool:
    return schema.get("type") in ("string", "file", ["string", "null"], ["null", "string"])
