"""Types as programmers write them, such as `dict`, `List[str]` or `int, optional`."""

import re
from typing import Any

WORDS = {
    "string": "string str text char character varchar date datetime time uuid url email enum bytes",
    "integer": "integer int long short byte int32 int64 bigint",
    "number": "number float double decimal numeric real num float32 float64",
    "boolean": "boolean bool",
    "array": "array list tuple set sequence iterable arraylist collection vector queue stack",
    "object": "object dict dictionary map mapping hashmap hashtable record json",
    "null": "null none nonetype undefined",
}
TYPES = {word: name for name, words in WORDS.items() for word in words.split()}
ANYTHING = {"", "any", "*", "unknown", "type_unspecified"}
GENERIC = re.compile(r"([\w.]+)\s*[\[<(](.*)[\]>)]")
ASIDE = re.compile(r"[,，]\s*(optional|required|default\b.*)|\s*\((optional|required)\)")


def schema_of(spelling: Any) -> dict[str, Any] | None:
    """`type`, and `items` if it says what they are. {} for any type; None if it is unknown."""
    if isinstance(spelling, list):
        return _either([str(it) for it in spelling])
    text = ASIDE.sub("", str(spelling).lower()[:200]).strip().removeprefix("typing.")
    if len(choices := _split(text, "|")) > 1:
        return _either(choices)
    if text.endswith("[]"):
        text = f"list[{text[:-2]}]"
    if not (generic := GENERIC.fullmatch(text)):
        return {} if text in ANYTHING else {"type": TYPES[text]} if text in TYPES else None
    outer, inner = generic[1], _split(generic[2], ",")
    if outer in ("optional", "union"):
        return _either([*inner, "null"] if outer == "optional" else inner)
    schema = schema_of(outer)
    items = schema_of(inner[0]) if schema == {"type": "array"} and len(inner) == 1 else None
    return {"type": "array", "items": items} if items else schema


def is_optional(spelling: Any) -> bool:
    return re.search(r"optional|default", str(spelling), re.IGNORECASE) is not None


def _either(spellings: list[str]) -> dict[str, Any] | None:
    schemas = [schema_of(spelling) for spelling in spellings]
    if not (schemas and all(schemas)):
        return None if None in schemas else {}
    names = [name for it in schemas if it for name in types_in(it)]
    types = list(dict.fromkeys(names))
    return {"type": types[0] if len(types) == 1 else types}


def types_in(schema: dict[str, Any]) -> list[str]:
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def _split(text: str, separator: str) -> list[str]:
    """At the separators that are outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "[<(") - (character in "]>)")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts
