"""Exporting spans with OpenTelemetry's SDK, which reads the standard OTEL_ variables.

Its provider is not made the global one. Libraries would then add spans of their own, and those of
the MCP SDK quote errors.
"""

import threading
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, SERVICE_VERSION, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON, Decision
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from countersign.errors import CannotStart
from countersign.traces import Report, Span

LAST_SECONDS = 2  # that a stopping process gives its collector


class Exporter:
    """`export` only queues. A thread sends batches, and the oldest spans go if too many wait."""

    def __init__(self) -> None:
        self._ids = _StoredIds()
        try:
            self._sampler = TracerProvider(shutdown_on_exit=False).sampler
            # Whether a span is sampled was decided as it began.
            self._provider = TracerProvider(
                ALWAYS_ON, _resource(), shutdown_on_exit=False, id_generator=self._ids
            )
            self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        except ValueError as error:
            raise CannotStart(f"An OTEL_ variable cannot be used: {error}") from error
        self._tracer = self._provider.get_tracer("countersign", version("countersign"))

    def parse(self, traceparent: str) -> Span | None:
        if not (found := _parsed(traceparent)).is_valid:
            return None
        return Span(f"{found.trace_id:032x}", f"{found.span_id:016x}", found.trace_flags.sampled)

    def samples(self, trace_id: str, caller: Span | None) -> bool:
        context = _under(_parsed(caller.traceparent)) if caller else Context()
        result = self._sampler.should_sample(context, int(trace_id, 16), "")
        return result.decision == Decision.RECORD_AND_SAMPLE

    def export(self, span: Span, report: Report, ended: float) -> None:
        self._ids.span, sampled = span, trace.TraceFlags(trace.TraceFlags.SAMPLED)
        parent = trace.SpanContext(
            int(span.trace_id, 16), int(span.parent_id or "0", 16), False, sampled
        )
        attributes = report.attributes | {"error.type": report.error or None}
        made = self._tracer.start_span(
            report.name,
            _under(parent) if span.parent_id else Context(),
            trace.SpanKind.CLIENT if report.is_client else trace.SpanKind.INTERNAL,
            {name: it for name, it in attributes.items() if it is not None},
            [trace.Link(_parsed(span.link))] if span.link else (),
            start_time=_nanoseconds(span.began),
        )
        if report.error:
            made.set_status(trace.StatusCode.ERROR)
        made.end(_nanoseconds(ended))

    def close(self) -> None:
        """The SDK would wait half a minute for a collector that is down."""
        closing = threading.Thread(target=self._provider.shutdown, daemon=True)
        closing.start()
        closing.join(LAST_SECONDS)


class _StoredIds(threading.local, IdGenerator):
    """Those of the span that this thread is exporting, which its children have already named."""

    span: Span

    def generate_trace_id(self) -> int:
        return int(self.span.trace_id, 16)

    def generate_span_id(self) -> int:
        return int(self.span.id, 16)


def _resource() -> Resource:
    given = Resource.create()
    if not str(given.attributes[SERVICE_NAME]).startswith("unknown_service"):
        return given
    ours = {SERVICE_NAME: "countersign", SERVICE_VERSION: version("countersign")}
    return given.merge(Resource(ours))


def _parsed(traceparent: str) -> trace.SpanContext:
    context = TraceContextTextMapPropagator().extract({"traceparent": traceparent}, Context())
    return trace.get_current_span(context).get_span_context()


def _under(parent: trace.SpanContext) -> Context:
    return trace.set_span_in_context(trace.NonRecordingSpan(parent), Context())


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 10**6) * 1000
