"""One request to a model in a trace, as `chat`.

It never holds the prompt or the reply: until a reply's calls are known, nobody can tell which of
their words are sensitive.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from countersign import traces
from countersign.traces import Report

if TYPE_CHECKING:
    from skills.llm.client import Settings

IDENTIFIER = re.compile(r"[\w./:@-]{1,100}", re.ASCII)
COUNTS = {
    "gen_ai.usage.input_tokens": ("prompt_tokens", "input_tokens"),
    "gen_ai.usage.output_tokens": ("completion_tokens", "output_tokens"),
    "countersign.usage.total_tokens": ("total_tokens",),
}


@contextmanager
def chat(settings: "Settings") -> Iterator[Report]:
    address = urlsplit(settings.base_url)
    attributes: dict[str, Any] = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",  # whose API it speaks, which is all that is known
        "gen_ai.request.model": settings.model,
        "server.address": address.hostname,
        "server.port": address.port or (443 if address.scheme == "https" else 80),
    }
    for name in ("temperature", "top_p"):
        if isinstance(value := settings.extra.get(name), int | float | Decimal):
            attributes[f"gen_ai.request.{name}"] = float(value)
    report = Report(f"chat {settings.model}", attributes, is_client=True)
    with traces.timing(traces.current(), report):
        try:
            yield report
        except Exception as error:
            # The SDK's own error says more than ours, as in RateLimitError.
            report.error = type(error.__context__ or error).__name__
            raise


def note_reply(report: Report, reply: dict[str, Any]) -> None:
    usage = reply.get("usage") or {}
    for name, keys in COUNTS.items():
        counts = (it for key in keys if type(it := usage.get(key)) is int and 0 <= it < 2**63)
        report.attributes[name] = next(counts, None)
    for key in ("id", "model"):
        report.attributes[f"gen_ai.response.{key}"] = _identifier(reply.get(key))


def note_reason(report: Report, reason: str) -> None:
    if _identifier(reason):
        report.attributes["gen_ai.response.finish_reasons"] = [reason]


def _identifier(said: object) -> str | None:
    """A provider may put anything there."""
    return said if isinstance(said, str) and IDENTIFIER.fullmatch(said) else None
