"""Traces reach a collector whole, under their caller's span, and hold nobody's words."""

import json
import subprocess
import sys
import threading
from contextlib import ExitStack
from copy import copy

import pytest
from countersign_client import Countersign
from django.db import transaction
from opentelemetry import trace

from countersign import traces
from countersign.errors import CannotStart
from skills.calls.endings import Ending
from skills.calls.models import Call
from skills.runs import loop
from tests.support import library, workflows
from tests.support.calls import (
    EAST,
    LOOK,
    PAY,
    approved,
    deliver,
    draft,
    grant,
    look,
    lose_answer,
    pay,
    propose,
    reconcile,
    whole_log,
)
from tests.support.collector import (
    CALLER,
    EXPORT,
    TRACE,
    TRACEPARENT,
    Collector,
    named,
    outline,
)
from tests.support.endings import one_of_each
from tests.support.instance import Instance, wait_for
from tests.support.library import LIST_REFUNDS, REFUND, changed, define
from tests.support.mcp_server import Warehouse
from tests.support.policy import GET_ORDER, PHONE, REFUND_WITH_POLICY
from tests.support.servers import Answer, calls, says

CARD = "6222020200112233"
OTHER_CALLER = "b7ad6b7169203331"
ANOTHER = f"00-0af7651916cd43dd8448eb211c80319c-{OTHER_CALLER}-01"
APPROVED_REFUND = [
    "execute_tool issue_refund",
    "  ask_approval issue_refund",
    "  wait_for_approval issue_refund",
    "  send issue_refund",
]


@pytest.fixture
def collector():
    server = Collector()
    yield server
    server.close()


@pytest.fixture
def tracing(collector, monkeypatch):
    """Switches traces on in this process, and returns what lists those exported so far."""

    def exported():
        marker = traces.Span(TRACE, traces.begin(None).id, is_sampled=True, began=1)
        traces.end(marker, traces.Report("marker"))
        wait_for(lambda: any(it.id == marker.id for it in collector.spans), "the spans")
        return [it for it in collector.spans if it.name != "marker"]

    with ExitStack() as stack:

        def switch_on(**more):
            for name, value in (collector.env | more).items():
                monkeypatch.setenv(name, value)
            stack.enter_context(traces.exporting())
            return exported

        yield switch_on


def under(traceparent, caller):
    """The same caller, sending this header."""
    joined = copy(caller)
    joined._headers = lambda: type(caller)._headers(caller) | {"traceparent": traceparent}
    return joined


@pytest.fixture
def exported(cast, tracing):
    cast.agent = under(TRACEPARENT, cast.agent)
    return tracing()


def indented(lines):
    return [f"  {it}" for it in lines]


def test_a_read_joins_its_callers_trace_and_hands_it_to_the_backend(cast, backend, exported):
    call = look(cast).json()
    spans = exported()
    tool, send = spans
    assert outline(spans) == ["execute_tool list_pending_refunds", "  send list_pending_refunds"]
    assert {it.trace for it in spans} == {TRACE}
    assert tool.start <= send.start < send.end <= tool.end
    assert tool.attributes.items() >= {
        ("gen_ai.operation.name", "execute_tool"),
        ("gen_ai.tool.name", "list_pending_refunds"),
        ("gen_ai.tool.call.id", call["call_id"]),
        ("gen_ai.agent.name", "support"),
        ("countersign.call.state", "succeeded"),
    }
    assert (tool.is_error, tool.resource["service.name"]) == (False, "countersign")
    assert send.attributes["http.response.status_code"] == 200
    assert backend.got(LOOK)[0].headers["traceparent"] == f"00-{TRACE}-{send.id}-01"
    assert "traceparent" not in whole_log()


def test_a_skills_own_traceparent_is_sent_as_it_was_decided(cast, backend, exported):
    define(changed(LIST_REFUNDS, action__http__headers={"TraceParent": ANOTHER}))
    look(cast)
    sent = backend.got(LOOK)[0].headers.items()
    assert [value for name, value in sent if name.lower() == "traceparent"] == [ANOTHER]


def test_an_mcp_backend_gets_it_in_meta(cast, exported):
    warehouse, seen = Warehouse(), []

    async def record(context, call_next):
        seen.append((context.meta or {}).get("traceparent"))
        return await call_next(context)

    warehouse.tools.middleware.append(record)
    define(
        {
            "kind": "connection",
            "name": "warehouse",
            "base_url": warehouse.url,
            "reads": ["stock.level"],
        }
    )
    action = {"mcp": {"connection": "warehouse", "tool": "stock.level"}}
    grant(workflows.read("stock", sku="string") | {"action": action})
    assert cast.agent.call("stock", {"sku": "A"}).json()["status"] == "success"
    warehouse.close()
    assert seen[-1] == f"00-{TRACE}-{named(exported(), 'send stock').id}-01"


def test_a_call_spans_its_facts_and_its_wait_for_people(cast, shop, exported):
    define(GET_ORDER, REFUND_WITH_POLICY)
    call = propose(cast)
    assert "ask_approval issue_refund" in [it.name for it in exported()]
    under(ANOTHER, cast.reviewer).decide(call)
    assert deliver(cast, call)["status"] == "success"
    spans, fact = exported(), ["  execute_tool get_order", "    send get_order"]
    tool, asked, waited, sent = APPROVED_REFUND
    assert outline(spans) == [tool, *fact, asked, waited, *fact, sent]
    assert len(spans) == 8
    wait, approval = named(spans, waited.strip()), Call.objects.get(pk=call["call_id"]).approval
    assert wait.attributes["countersign.approval.state"] == "approved"
    seconds = (approval.closed_at - approval.created_at).total_seconds()
    assert wait.end - wait.start == round(seconds * 10**6) * 1000


def test_each_way_to_go_wrong_has_its_code(cast, backend, exported):
    cast.agent.call(CARD, {})
    reconcile(cast.reviewer, lose_answer(cast, backend), "success")
    spans = exported()
    assert [(it.name, it.attributes["error.type"]) for it in spans if it.is_error] == [
        ("execute_tool", "unknown_skill"),
        ("execute_tool issue_refund", "outcome_unknown"),
        ("send issue_refund", "outcome_unknown"),
    ]
    assert outline(spans)[-5:] == [*APPROVED_REFUND, "  settle issue_refund"]
    assert len({it.id for it in spans}) == len(spans)


def test_a_call_ends_in_a_trace_as_it_does_on_the_dashboard(cast, backend, exported):
    made = one_of_each(cast, backend)
    spans = {it.attributes.get("gen_ai.tool.call.id"): it for it in exported()}
    del made[Ending.UNDER_WAY], made[Ending.UNDONE]  # an undo comes after the span's end
    assert {it: spans[id].attributes["countersign.call.ending"] for it, id in made.items()} == {
        it: it.value for it in made
    }
    errors = {it.value for it, id in made.items() if spans[id].is_error}
    assert errors == {"failed", "unknown", "refused", "stopped"}


def test_a_repeat_and_an_undo_link_to_the_call(cast, exported):
    call = draft(cast, once="a", on_behalf_of="requester").json()
    cast.agent = under(ANOTHER, cast.agent)
    draft(cast, once="a", on_behalf_of="requester")
    under(ANOTHER, cast.requester).post(f"calls/{call['call_id']}/undo")
    spans = exported()
    first = named(spans, "execute_tool draft_reply")
    assert [(it.name, it.links) for it in spans if it.parent == OTHER_CALLER] == [
        ("repeat draft_reply", [first.id]),
        ("execute_tool discard_draft", [first.id]),
    ]


def test_a_run_is_one_trace_across_turns_waits_and_follow_ups(cast, model, exported):
    usage = {"usage": {"prompt_tokens": 7, "completion_tokens": 3}, "id": "c-1", "model": "m-2"}
    model.will(
        calls(("ask_user", {"question": "Which order?"})) | usage,
        calls(("issue_refund", REFUND)),
        says("Refunded."),
        says("You are welcome."),
    )
    run = under(TRACEPARENT, cast.requester).ask("Refund it")
    loop.advance(run["id"])
    cast.requester.post(f"runs/{run['id']}/reply", {"input": "A-1001"})
    loop.advance(run["id"])
    cast.reviewer.decide(workflows.waiting())
    workflows.work_off()
    under(ANOTHER, cast.requester).post(f"runs/{run['id']}/reply", {"input": "Thanks"})
    loop.advance(run["id"])
    spans = exported()
    assert outline(spans) == [
        "invoke_agent support",
        "  chat scripted",
        "  execute_tool ask_user",
        "  wait_for_person",
        "  invoke_agent support",
        *indented(indented(["chat scripted", *APPROVED_REFUND, "chat scripted"])),
    ]
    assert outline(spans, OTHER_CALLER) == ["invoke_agent support", "  chat scripted"]
    _first, second, third = agents = [it for it in spans if it.name == "invoke_agent support"]
    assert third.links == [second.id]
    assert {it.attributes["gen_ai.conversation.id"] for it in agents} == {run["id"]}
    assert [it.attributes["countersign.run.tokens"] for it in agents] == [10, 20, 10]
    assert spans[1].attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.response.model": "m-2",
        "gen_ai.response.id": "c-1",
        "gen_ai.response.finish_reasons": ["tool_calls"],
        "gen_ai.usage.input_tokens": 7,
        "gen_ai.usage.output_tokens": 3,
        "server.address": "127.0.0.1",
        "server.port": int(model.url.rpartition(":")[2]),
    }


def test_a_workflow_holds_its_steps_and_its_agents(cast, model, exported):
    model.will(says("Summed up."), says("Fine."))
    action = {"prompt": {"template": "Sum it up."}}
    steps = (
        {"id": "sum", "skill": "sum_up"},
        {"id": "sure", "confirm": {"summary": "Go on?", "reviewers": "finance"}},
        {"id": "judge", "agent": {"goal": "Judge it.", "skills": ["list_pending_refunds"]}},
    )
    call = workflows.start(
        cast, workflows.read("sum_up") | {"action": action}, workflows.workflow(*steps)
    )
    cast.reviewer.decide(workflows.waiting())
    assert workflows.go_on(cast, call)["status"] == "success"
    assert outline(exported()) == [
        "execute_tool flow",
        "  execute_tool sum_up",
        "    send sum_up",
        "      chat scripted",
        "  wait_for_approval flow",
        "  invoke_agent support",
        "    chat scripted",
    ]


def refund_by_card(cast, backend, model):
    backend.on(PAY, {"state": "paid", "receipt": f"R-77 for {CARD}"})
    refused = Answer({"error": {"message": f"I dislike {PHONE}"}}, 400)
    model.will(calls(("issue_refund", REFUND | {"card": CARD})), says(f"Paid {CARD}."), refused)
    run = cast.requester.ask(f"Kindly refund to {CARD}")
    workflows.work_off()
    cast.reviewer.decide(workflows.waiting(), comment="Checked with Wang.")
    workflows.work_off()
    cast.requester.post(f"runs/{run['id']}/reply", {"input": "And again"})
    cast.agent.call("issue_refund", {"order_id": "A-1001", "amount": 1, "crad": CARD})
    workflows.work_off()


def test_spans_hold_no_words_values_or_people(cast, backend, model, collector, exported):
    refund_by_card(cast, backend, model)
    errors = [it.attributes["error.type"] for it in exported() if it.is_error]
    assert errors == ["failed", "invalid_arguments", "BadRequestError"]
    said = (CARD, PHONE, "A-1001", "Kindly", "Paid", "R-77", "Wang", "requester", "/refunds")
    assert [it for it in (*said, cast.requester.holder.id) if it.encode() in collector.bytes] == []


def test_content_is_opted_into_and_masked(cast, backend, model, collector, tracing):
    exported = tracing(**{traces.CAPTURE: "true"})
    refund_by_card(cast, backend, model)
    spans = exported()
    agent = spans[0].attributes
    tool = next(it for it in spans if it.name == "execute_tool issue_refund").attributes
    assert json.loads(tool["gen_ai.tool.call.arguments"]).items() >= REFUND.items()
    assert json.loads(tool["gen_ai.tool.call.result"])["receipt"] == "R-77 for •••"
    assert json.loads(agent["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "Kindly refund to •••"}]}
    ]
    assert "Paid •••." in agent["gen_ai.output.messages"]
    assert [it for it in (CARD, PHONE) if it.encode() in collector.bytes] == []


def test_what_its_caller_did_not_sample_is_not_exported_later_either(cast, backend, exported):
    cast.agent = under(f"00-{TRACE}-{CALLER}-00", cast.agent)
    assert pay(cast)["status"] == "success"
    assert exported() == []
    version, trace_id, _span, flags = backend.got(PAY)[0].headers["traceparent"].split("-")
    assert (version, trace_id, flags) == ("00", TRACE, "00")


def test_the_standard_sampler_decides_for_a_caller_with_no_trace(cast, tracing):
    exported = tracing(OTEL_TRACES_SAMPLER="parentbased_always_off", OTEL_SERVICE_NAME="gate")
    look(cast)
    under(TRACEPARENT, cast.agent).call("list_pending_refunds", EAST)
    assert [(it.trace, it.resource["service.name"]) for it in exported()] == [(TRACE, "gate")] * 2


def test_a_malformed_header_begins_a_trace_of_its_own(cast, exported):
    wrong = ("", "x", f"00-{'0' * 32}-{CALLER}-01", f"ff-{TRACE}-{CALLER}-01", TRACEPARENT + "-é")
    for header in wrong:
        assert under(header, cast.agent).call("list_pending_refunds", EAST).status_code == 200
    roots = {it.trace for it in exported() if not it.parent}
    assert (len(roots), TRACE in roots) == (len(wrong), False)


def test_what_is_rolled_back_leaves_no_span(exported):
    with transaction.atomic():
        traces.end(traces.begin(None), traces.Report("never"))
        transaction.set_rollback(True)
    assert exported() == []


def test_calls_go_on_while_the_collector_hangs(cast, collector, tracing):
    answers = threading.Event()
    collector.on(EXPORT, Answer(b"", after=answers))
    tracing(
        OTEL_EXPORTER_OTLP_TIMEOUT="600",
        OTEL_BSP_MAX_QUEUE_SIZE="2",
        OTEL_BSP_MAX_EXPORT_BATCH_SIZE="1",
    )
    look(cast)
    wait_for(lambda: collector.received, "the first export")
    assert [look(cast).status_code for _ in range(4)] == [200] * 4
    assert len(collector.received) == 1
    answers.set()


def test_a_call_from_before_traces_were_on_still_ends(cast, backend, tracing):
    call = approved(cast)
    assert Call.objects.get().trace == ""
    exported = tracing()
    assert deliver(cast, call)["status"] == "success"
    assert (exported(), "traceparent" in backend.got(PAY)[0].headers) == ([], False)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "collector:4318"}, "must be an address"),
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "must be http/protobuf"),
        ({"OTEL_BSP_MAX_QUEUE_SIZE": "-1"}, "An OTEL_ variable cannot be used"),
    ],
)
def test_a_wrong_setting_is_named(tracing, given, said):
    with pytest.raises(CannotStart, match=said):
        tracing(**given)


def test_an_endpoint_needs_the_extra_unless_traces_are_switched_off(tracing, monkeypatch):
    monkeypatch.delitem(sys.modules, "countersign.otlp", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    with pytest.raises(CannotStart, match="OTLP_ENDPOINT is set, but traces need the extra `otel`"):
        tracing()
    tracing(OTEL_SDK_DISABLED="TRUE")
    tracing(OTEL_SDK_DISABLED="", OTEL_TRACES_EXPORTER="none")
    assert not traces.is_on()


def test_with_no_endpoint_nothing_of_it_is_imported():
    script = """if True:
        import sys
        from countersign import traces
        with traces.exporting(), traces.timing(traces.current(), traces.Report("work")):
            sys.exit(any(it.startswith("opentelemetry") for it in sys.modules))
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_process_of_up_exports_and_none_loses_its_last_spans(
    tmp_path, collector, backend, model
):
    (definitions := tmp_path / "library.json").write_text(
        json.dumps(library.standard(backend, model))
    )
    model.will(calls(("list_pending_refunds", EAST)), says("One waits."))
    only_at_the_end = collector.env | {"OTEL_BSP_SCHEDULE_DELAY": "600000"}
    with Instance(tmp_path, migrated=True, env=only_at_the_end) as site:
        site.run("apply", definitions, "--publish")
        key = site.run("token", "--agent", "support").stdout.strip()
        headers = {"Authorization": f"Bearer {key}", "Accept": "application/json"}

        def post(path, body, **more):
            return site.request("POST", path, json=body, headers=headers | more).json()

        ours = trace.SpanContext(int(TRACE, 16), int(CALLER, 16), False, trace.TraceFlags(1))
        with trace.use_span(trace.NonRecordingSpan(ours)):
            Countersign(site.url, key).call("draft_reply", {"text": "Sorry"})
        tool = {"name": "list_pending_refunds", "arguments": EAST}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        with_meta = tool | {"_meta": {"traceparent": TRACEPARENT}}
        post("/mcp", message | {"params": with_meta}, traceparent=ANOTHER)
        post("/mcp", message | {"params": tool}, traceparent=ANOTHER)
        run = post("/api/v1/runs", {"agent": "support", "input": "Any?"}, traceparent=TRACEPARENT)

        def has_answered():
            return site.request("GET", f"/api/v1/runs/{run['id']}", headers=headers).json()[
                "output"
            ]

        wait_for(has_answered, "the run")
        assert collector.received == []
    read = ["execute_tool list_pending_refunds", "  send list_pending_refunds"]
    assert outline(collector.spans) == [
        *("execute_tool draft_reply", "  send draft_reply", *read),
        *("invoke_agent support", *indented(["chat scripted", *read, "chat scripted"])),
    ]
    assert outline(collector.spans, OTHER_CALLER) == read
    assert "Traceback" not in site.log
