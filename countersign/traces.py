"""Spans for OpenTelemetry. Until `exporting` has found an endpoint, nothing here does anything.

A call or a run outlives any process, so a span is plain data that its row stores as text. Whichever
process ends the work exports the span. Only `otlp` imports the SDK.
"""

import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from django.db import connection, transaction
from django.utils import timezone

from countersign.errors import CannotStart

if TYPE_CHECKING:
    from countersign.otlp import Exporter

ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
LONGEST_CONTENT = 32_000  # characters


@dataclass(frozen=True)
class Span:
    """Its ids are in hexadecimal."""

    trace_id: str
    id: str
    is_sampled: bool
    parent_id: str = ""
    began: float = 0  # in seconds since the epoch
    link: str = ""  # the traceparent of a related span
    ended: float = 0  # kept only for a run, which may go on later

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.id}-{self.is_sampled:02x}"

    @property
    def stored(self) -> str:
        said = {name: it for name, it in asdict(self).items() if it or name == "is_sampled"}
        return json.dumps(said, separators=(",", ":"))

    def linked_to(self, other: "Span | None") -> "Span":
        return replace(self, link=other.traceparent) if other else self


@dataclass
class Report:
    """What a span says. It must hold nobody's words or values, except as masked `content`."""

    name: str
    attributes: dict[str, Any] = field(default_factory=dict)  # those that are None are left out
    error: str = ""  # a code, or the name of an exception's class
    is_client: bool = False


_exporter: "Exporter | None" = None
_current: ContextVar[Span | None] = ContextVar("span", default=None)


# Switching it on.


def is_wanted() -> bool:
    """Whether the environment asks for traces. Raises CannotStart if they cannot be had."""
    is_off = _given("OTEL_SDK_DISABLED") == "true" or _given("OTEL_TRACES_EXPORTER") == "none"
    if is_off or not (endpoint := next(filter(_given, ENDPOINTS), "")):
        return False
    if not _is_an_address(_given(endpoint)):
        raise CannotStart(f"{endpoint} must be an address, such as http://collector:4318.")
    protocol = next(filter(_given, PROTOCOLS), "")
    if protocol and _given(protocol) != "http/protobuf":
        raise CannotStart(f"{protocol} must be http/protobuf, which a collector takes on 4318.")
    try:
        import_module("countersign.otlp")
    except ImportError:
        raise CannotStart(
            f"{endpoint} is set, but traces need the extra `otel`. "
            "Run pip install '.[otel]' in Countersign's folder, or set OTEL_SDK_DISABLED=true."
        ) from None
    return True


@contextmanager
def exporting() -> Iterator[None]:
    """Around a process's whole work. It starts a thread, so enter it only after forking."""
    global _exporter
    if not is_wanted():
        yield
        return
    from countersign.otlp import Exporter

    _exporter = exporter = Exporter()
    try:
        yield
    finally:
        _exporter = None
        exporter.close()


def is_on() -> bool:
    return _exporter is not None


def captures_content() -> bool:
    return _given(CAPTURE) in ("true", "span_only", "span_and_event")


def content(text: str) -> str:
    """Cut only after masking, as the start of a sensitive value would not be recognised."""
    return text if len(text) <= LONGEST_CONTENT else f"{text[:LONGEST_CONTENT]}…"


def _given(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()


def _is_an_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


# The span at hand.


def current() -> Span | None:
    return _current.get()


def load(stored: str) -> Span | None:
    return Span(**json.loads(stored)) if stored and _exporter else None


def of_caller(traceparent: object) -> Span | None:
    """None if it is absent or malformed."""
    return _exporter.parse(traceparent) if _exporter and isinstance(traceparent, str) else None


@contextmanager
def within(span: Span | None) -> Iterator[None]:
    token = _current.set(span)
    try:
        yield
    finally:
        _current.reset(token)


def to_pass_on() -> Mapping[str, str]:
    """For a request's headers, or MCP's `_meta`."""
    return {"traceparent": span.traceparent} if (span := current()) else {}


# Beginning and ending one.


def begin(parent: Span | None, *, at: datetime | None = None) -> Span:
    """With no parent, it begins a trace. The sampler is asked only as a trace enters or begins."""
    assert _exporter
    trace_id = parent.trace_id if parent else secrets.token_hex(16)
    is_own = parent is not None and parent.began > 0
    is_sampled = parent.is_sampled if parent and is_own else _exporter.samples(trace_id, parent)
    began = (at or timezone.now()).timestamp()
    return Span(trace_id, secrets.token_hex(8), is_sampled, parent.id if parent else "", began)


def end(span: Span, report: Report, *, at: datetime | None = None) -> None:
    """In a transaction, it is exported only if that commits."""
    if not ((exporter := _exporter) and span.is_sampled):
        return
    ended = max((at or timezone.now()).timestamp(), span.began)

    def export() -> None:
        exporter.export(span, report, ended)

    if connection.in_atomic_block:
        transaction.on_commit(export, robust=True)
    else:
        export()


def note(parent: Span, report: Report, *, since: datetime, until: datetime | None = None) -> None:
    """A span for something that is already over."""
    end(begin(parent, at=since), report, at=until)


@contextmanager
def timing(parent: Span | None, report: Report) -> Iterator[None]:
    """A span around this work, if that is part of a trace. The work may add to the report."""
    span = parent and begin(parent)
    try:
        with within(span):
            yield
    except Exception as error:
        report.error = report.error or type(error).__name__
        raise
    finally:
        if span:
            end(span, report)
