"""Endpoints that only stream. A reply is used once it is whole, and never in part."""

import threading
from contextlib import contextmanager
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skills.calls.models import Call
from skills.llm import client, transport
from skills.llm.client import ModelError, complete, text_of
from skills.llm.probes import probe
from tests.support.providers import chunk, refusal, set_model, spelled, stream
from tests.support.servers import Answer

HELLO = [{"role": "user", "content": "Hello"}]
USAGE = {"choices": [], "usage": {"prompt_tokens": 30, "completion_tokens": 12}}
ANSWER = (chunk(role="assistant", content="None "), chunk(content="wait."), chunk("stop"))


def piece(arguments=None, name=None, **more):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **more}])


LIST = piece('{"region": "华东"}', "list_pending_refunds", index=0, id="a")


@pytest.fixture
def streaming(cast):
    return set_model(stream=True)


def test_a_run_calls_with_exact_numbers_counts_tokens_and_replays_its_thinking(
    streaming, cast, chat, model
):
    signed = {"google": {"thought_signature": "c2ln"}}
    model.will(
        stream(
            chunk(role="assistant", content="", reasoning_content="想"),
            chunk(role="assistant", content=None, reasoning_content="一想"),
            piece("", "issue_refund", index=0, id="call_1", type="function", extra_content=signed),
            piece('{"order_id": "A-1", "amount": 0.1000000', index=0, id=""),
            piece("0000000000001}", index=0),
            chunk("tool_calls"),
            USAGE,
            "[DONE]",
        ),
        stream(*ANSWER, USAGE, "[DONE]"),
    )

    cast.reviewer.decide(chat.ask("Refund it")["steps"][-1]["result"], "reject", comment="No.")
    run = chat.advance()

    assert (run["output"], run["tokens"]) == ("None wait.", 84)
    assert Call.objects.get().arguments["amount"] == Decimal("0.10000000000000000001")
    asked = model.prompts[-1]
    assert (asked["stream"], asked["stream_options"]) == (True, {"include_usage": True})
    replayed = asked["messages"][2]
    assert replayed["reasoning_content"] == "想一想"
    assert replayed["tool_calls"][0].keys() == {"id", "type", "function", "extra_content"}
    assert replayed["tool_calls"][0]["extra_content"] == signed


A, B = '{"n":1}', '{"n":2}'
FRAGMENTS = {
    "interleaved": [
        piece('{"n"', "one", index=0, id="a"),
        piece('{"n"', "two", index=1, id="b"),
        piece(":1}", index=0),
        piece(":2}", index=1),
    ],
    "no index": [piece('{"n"', "one", id="a"), piece(":1}"), piece(B, "two", id="b")],
    "index 0 always": [piece(A, "one", index=0, id="a"), piece(B, "two", index=0, id="b")],
    "neither index nor id": [piece(A, "one"), piece(B, "two")],
    "name and id repeated": [
        piece('{"n":', "one", index=0, id="a"),
        piece("1}", "one", index=0, id="a"),
        piece("", "one", index=0, id="a"),
        piece(B, "two", index=1, id="b"),
    ],
    "a new id on each": [
        piece("", "one", index=0, id="a"),
        piece(A, index=0, id="x"),
        piece(B, "two", index=1, id="b"),
    ],
    "name in pieces": [piece("", "o", index=0), piece(A, "ne", index=0), piece(B, "two", index=1)],
    "arguments as objects": [piece({"n": 1}, "one", index=0), piece({"n": 2}, "two", index=1)],
}


def test_calls_are_put_together_however_a_server_marks_their_fragments(streaming, model):
    for way, fragments in FRAGMENTS.items():
        model.will(stream(*fragments, chunk("tool_calls")))
        made = [it["function"] for it in complete(streaming, HELLO, []).message["tool_calls"]]
        assert made == [{"name": "one", "arguments": A}, {"name": "two", "arguments": B}], way


def test_comments_split_characters_and_a_providers_own_lists_are_read(streaming, model):
    def detail(**fields):
        return chunk(reasoning_details=[{"type": "reasoning.text", "index": 0, **fields}])

    events = spelled(
        *(detail(text="Mus"), detail(text="ing"), detail(signature="c2ln")),
        *(chunk(content=it) for it in ("<thi", "nk>a</th", "ink>\ud83d", "\ude00")),
        "[DONE]",
    )
    model.will(Answer(b": PROCESSING\r\n\r\n" + events.replace(b"\n", b"\r\n")))

    message = complete(streaming, HELLO, []).message

    assert text_of(message) == "😀"
    whole = {"type": "reasoning.text", "index": 0, "text": "Musing", "signature": "c2ln"}
    assert message["reasoning_details"] == [whole]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (b"", "broke off its stream"),
        ('data: {"choices": [{"delta": {"content": "华'.encode()[:-1], "broke off its stream"),
        (b"data: {oops\n\n" + spelled(chunk("stop"), "[DONE]"), "broke off its stream"),
        (spelled({"error": {"message": "No credit"}}, "[DONE]"), "No credit"),
        (spelled({"code": "Throttling", "message": "Slow down"}, "[DONE]"), "Slow down"),
        (b"event: error\ndata: Overloaded\n\n" + spelled("[DONE]"), "Overloaded"),
        (spelled(chunk("content_filter"), "[DONE]"), "content filter"),
    ],
)
def test_nothing_runs_of_a_stream_that_ends_badly(streaming, chat, backend, model, ending, cause):
    model.will(Answer(spelled(LIST) + ending))

    run = chat.ask("List them")

    assert (run["state"], backend.received) == ("failed", [])
    assert cause in run["message"]


def test_a_stream_that_was_cut_or_dropped_is_asked_for_again(streaming, chat, backend, model):
    dropped = Answer(spelled(LIST), headers={"Content-Length": 9999})
    model.will(stream(LIST), dropped, stream(*ANSWER))

    run = chat.ask("List them")

    assert (run["output"], backend.received) == ("None wait.", [])
    assert run["tokens"] > 100  # estimated, as the stream gave no count


def test_an_endpoint_that_says_that_it_only_streams_is_streamed_from(cast, chat, model):
    def endpoint(request):
        if not request.json.get("stream"):
            return refusal("This model only support stream mode, please enable the parameter")
        if "stream_options" in request.json:
            return refusal("Extra inputs are not permitted: stream_options", 422)
        if "Hangzhou" in request.raw.decode():
            return stream(piece("{}", "get_weather"), "[DONE]")
        return stream(*ANSWER) if b'"tool"' in request.raw else stream(LIST, "[DONE]")

    model.will(endpoint)

    assert chat.ask("List them")["output"] == "None wait."
    assert len(model.prompts) == 3 + 1
    [(works, sentence)] = probe(set_model())
    assert works
    assert "It only streams" in sentence


def test_a_stream_may_be_larger_than_the_reply_that_it_holds(streaming, model, monkeypatch):
    monkeypatch.setattr(transport, "LARGEST_REPLY", 1000)
    monkeypatch.setattr(transport, "LARGEST_STREAM", 20_000)
    letters = [chunk(content="a")]
    model.will(stream(*letters * 100, "[DONE]"))
    assert text_of(complete(streaming, HELLO, []).message) == "a" * 100

    for too_much in (letters * 300, [chunk(content="a" * 600)] * 2):
        model.will(stream(*too_much, "[DONE]"))
        with pytest.raises(ModelError, match="sent a reply of more than"):
            complete(streaming, HELLO, [])
    assert len(model.prompts) == 3


@contextmanager
def left_open(*events):
    """A server that sends these and then nothing. It gives its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = spelled(*events)
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            self.wfile.write(b"%x\r\n%s\r\n" % (len(body), body))
            self.rfile.read()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"


def test_a_stream_that_is_done_need_not_be_closed(cast):
    with left_open(*ANSWER, "[DONE]") as address:
        model = set_model(base_url=address, timeout_seconds=20)
        assert text_of(complete(model, HELLO, []).message) == "None wait."


def test_a_stream_that_falls_silent_ends_at_its_deadline_and_not_at_the_sockets(cast, monkeypatch):
    send = transport.openai.DefaultHttpxClient.send

    def with_a_patient_socket(self, request, **options):
        request.extensions["timeout"]["read"] = None
        return send(self, request, **options)

    monkeypatch.setattr(transport.openai.DefaultHttpxClient, "send", with_a_patient_socket)
    monkeypatch.setattr(client, "RETRIES", 0)
    with left_open(LIST) as address, pytest.raises(ModelError, match=r"within 0\.3 seconds"):
        complete(set_model(base_url=address, timeout_seconds=0.3), HELLO, [])
