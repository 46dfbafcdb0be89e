"""A request's values as the text and bytes that travel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from urllib3 import encode_multipart_formdata
from urllib3.fields import RequestField

from countersign import jsontext
from skills.catalog.definitions.actions import FORM, MULTIPART, HttpAction, Style, is_json

SEPARATORS = {"comma": ",", "space": "%20", "pipe": "%7C"}


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes


def encode_body(action: HttpAction, body: Any, uploads: Mapping[str, Upload]) -> tuple[bytes, str]:
    """The bytes and their content type. `uploads` holds, by id, the files among the arguments."""
    if is_json(action.content_type):
        return jsontext.dumps(body).encode(), action.content_type
    if action.content_type == FORM:
        return encode_fields(body, action.styles).encode(), FORM
    if action.content_type == MULTIPART:
        return encode_multipart_formdata(list(_parts(body, action.styles, uploads)))
    text = jsontext.as_text(body)
    return uploads[text].content if text in uploads else text.encode(), action.content_type


def encode_fields(fields: Mapping[str, Any], styles: Mapping[str, Style]) -> str:
    """A query or a form. With no style, a list repeats its name and an object is JSON."""
    return "&".join(
        f"{quote_plus(name)}={text}"
        for field, value in fields.items()
        for name, text in _pairs(field, value, styles.get(field))
    )


def encode_segment(value: Any, style: Style | None) -> str:
    items = flat(value) if style in SEPARATORS else [jsontext.as_text(value)]
    return SEPARATORS.get(style or "", "").join(quote(item, safe="") for item in items)


def flat(value: Any) -> list[str]:
    """A list's items, or an object's names and values in turn."""
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    return [jsontext.as_text(item) for item in _listed(value)]


def _pairs(name: str, value: Any, style: Style | None) -> Iterator[tuple[str, str]]:
    if value is None:
        return
    if style in SEPARATORS:
        yield name, encode_segment(value, style)
    elif style == "json":
        yield name, quote_plus(jsontext.dumps(value))
    elif style == "deep" and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _pairs(f"{name}[{key}]", item, style)
    elif style == "spread" and isinstance(value, dict):
        for key, item in value.items():
            yield from _pairs(key, item, None)
    else:
        yield from ((name, quote_plus(jsontext.as_text(item))) for item in _listed(value))


def _parts(
    fields: Mapping[str, Any], styles: Mapping[str, Style], uploads: Mapping[str, Upload]
) -> Iterator[RequestField]:
    for name, value in fields.items():
        for item in _items_of(value, styles.get(name)):
            text = jsontext.as_text(item)
            if upload := uploads.get(text):
                yield RequestField.from_tuples(name, (upload.name, upload.content))
            else:
                part = RequestField(name, text)
                is_structured = isinstance(item, dict | list)
                part.make_multipart(content_type="application/json" if is_structured else None)
                yield part


def _items_of(value: Any, style: Style | None) -> list[Any]:
    """What one field of a multipart form sends, each as a part."""
    if style in SEPARATORS and isinstance(value, list | dict):
        return [unquote(encode_segment(value, style))]
    return [value] if style == "json" else _listed(value)


def _listed(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]
