"""What the OpenAPI document says of every route, beyond what each view declares."""

from typing import Any

ERROR = {"$ref": "#/components/schemas/Error"}
ANYWHERE = {
    "400": "The request is malformed.",
    "401": "The key is missing, wrong, expired or revoked.",
    "403": "The key may not do this.",
    "406": "The answer is JSON, which Accept leaves out.",
    "503": "The database is not answering.",
}
WITH_AN_ID = {"404": "It does not exist, or it is someone else's."}
WITH_A_BODY = {"413": "The body is too large.", "415": "The body's Content-Type is wrong."}


def add_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    for path, operations in result["paths"].items():
        for operation in operations.values():
            is_paged = any(it["name"] == "cursor" for it in operation.get("parameters", []))
            refusals = ANYWHERE | (WITH_AN_ID if "{" in path or is_paged else {})
            refusals |= WITH_A_BODY if "requestBody" in operation else {}
            for status, meaning in refusals.items():
                _allow_error(operation["responses"].setdefault(status, {}), meaning)
            operation["responses"] = dict(sorted(operation["responses"].items()))
    return result


def _allow_error(response: dict[str, Any], meaning: str) -> None:
    """The gate's own refusals share some statuses, and come as a call's result."""
    body = response.setdefault("content", {}).setdefault("application/json", {"schema": ERROR})
    if body["schema"] == ERROR:
        response["description"] = meaning
    else:
        body["schema"] = {"anyOf": [body["schema"], ERROR]}
