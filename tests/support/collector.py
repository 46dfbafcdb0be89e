"""An OpenTelemetry collector's OTLP/HTTP port, which decodes what it is sent."""

from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.servers import Answer, Backend

EXPORT = "POST /v1/traces"
TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE}-{CALLER}-01"


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    start: int
    end: int
    is_error: bool
    links: list
    attributes: dict
    resource: dict


class Collector(Backend):
    def __init__(self):
        super().__init__()
        self.on(EXPORT, Answer(b"", headers={"Content-Type": "application/x-protobuf"}))

    @property
    def env(self):
        return {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url, "OTEL_BSP_SCHEDULE_DELAY": "10"}

    @property
    def bytes(self):
        return b"".join(it.raw for it in self.received)

    @property
    def spans(self):
        """In the order in which they began."""
        found = [
            Span(
                span.name,
                span.trace_id.hex(),
                span.span_id.hex(),
                span.parent_span_id.hex(),
                span.start_time_unix_nano,
                span.end_time_unix_nano,
                span.status.code == span.status.STATUS_CODE_ERROR,
                [it.span_id.hex() for it in span.links],
                _plain(span.attributes),
                _plain(batch.resource.attributes),
            )
            for request in self.got(EXPORT)
            for batch in ExportTraceServiceRequest.FromString(request.raw).resource_spans
            for scope in batch.scope_spans
            for span in scope.spans
        ]
        return sorted(found, key=lambda it: it.start)


def outline(spans, under=CALLER, depth=0):
    """Each span's name, indented below its parent's."""
    return [
        line
        for span in spans
        if span.parent == under
        for line in ("  " * depth + span.name, *outline(spans, span.id, depth + 1))
    ]


def named(spans, name):
    [span] = [it for it in spans if it.name == name]
    return span


def _plain(attributes):
    def plain(value):
        held = getattr(value, kind := value.WhichOneof("value"))
        return [*map(plain, held.values)] if kind == "array_value" else held

    return {it.key: plain(it.value) for it in attributes}
