"""What a backend's reply proves, and what is tried again."""

import gzip
import socketserver
import threading
from contextlib import suppress

import pytest

from tests.support.calls import DRAFT, LOOK, PAID, PAY, draft, ending, look, pay, refunds_with
from tests.support.library import LIST_REFUNDS, changed, connection, define
from tests.support.servers import Answer

HUGE = b'{"state": "paid", "padding": "%s"}' % (b"x" * 3_000_000)
UNKNOWN = ("unknown", "outcome_unknown")


def test_a_success_has_the_one_result_shape(cast):
    result = pay(cast)

    assert result == {
        "status": "success",
        "code": "ok",
        "message": "",
        "data": PAID,
        "usage_notes": "Order A-1001 is now paid.",
        "retryable": False,
        "retry_after": None,
        "repeated": False,
        "call_id": result["call_id"],
        "approval_id": result["approval_id"],
        "approval_url": result["approval_url"],
        "skill": "issue_refund",
        "version": "1.0.0",
    }


@pytest.mark.parametrize(
    ("reply", "code", "retryable", "said"),
    [
        ({"state": "declined", "message": "No funds"}, "business_failure", False, "No funds"),
        ({"state": "no", "code": "already_refunded"}, "already_refunded", False, "before"),
        ({"code": "already_refunded"}, "already_refunded", False, "before"),
        (Answer({"code": "already_refunded"}, 409), "already_refunded", False, "before"),
        (Answer({"code": "other"}, 400), "upstream_error", False, "HTTP 400"),
        (Answer(b"<html>", 404), "upstream_error", False, "HTTP 404"),
        (Answer({}, 425), "upstream_error", True, "HTTP 425"),
    ],
)
def test_a_write_fails_when_the_backend_says_no(cast, backend, reply, code, retryable, said):
    backend.on(PAY, reply)

    result = pay(cast)

    assert (*ending(result), result["retryable"]) == ("failed", code, retryable)
    assert said in result["message"]
    assert len(backend.received) == 1


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(b"<html>OK</html>", id="not JSON"),
        pytest.param(b"", id="empty"),
        pytest.param(b'{"state": "paid", "fee": NaN}', id="NaN"),
        pytest.param(b'{"state": "\xd2\xd1"}', id="not UTF-8"),
        pytest.param({"ok": True}, id="success_when cannot be checked"),
        pytest.param([], id="a list"),
        pytest.param(Answer(PAID, headers={"Content-Length": 99}), id="cut short"),
        pytest.param(Answer(HUGE), id="huge"),
        pytest.param(Answer(gzip.compress(HUGE), headers={"Content-Encoding": "gzip"}), id="gzip"),
        pytest.param(Answer(PAID, headers={"Content-Encoding": "gzip"}), id="false gzip"),
        pytest.param(Answer({"code": "already_refunded"}, 500), id="500 with a declared code"),
        pytest.param(Answer(status=None), id="dropped"),
    ],
)
def test_a_write_whose_reply_proves_nothing_is_unknown(cast, backend, reply):
    backend.on(PAY, reply)

    result = pay(cast)

    assert (*ending(result), result["retryable"]) == (*UNKNOWN, False)
    assert len(backend.received) == 1


def test_a_reply_that_breaks_returns_fails_a_read_and_leaves_a_write_unknown(cast, backend):
    define(changed(LIST_REFUNDS, returns={"properties": {"count": {"type": "string"}}}))
    assert ending(look(cast).json()) == ("failed", "invalid_output")

    refunds_with(returns={"properties": {"id": {}}, "required": ["id"]})
    assert ending(pay(cast)) == UNKNOWN


def test_a_write_that_made_no_connection_failed_and_may_be_retried(cast, backend):
    backend.close()

    result = draft(cast).json()

    assert (*ending(result), result["retryable"]) == ("failed", "upstream_error", True)
    assert "Nothing was sent" in result["message"]


@pytest.mark.parametrize(
    "start",
    [
        b"HTTP/1.1 200 OK\r\nX-Slow: ",
        b"HTTP/1.1 200 OK\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
    ],
    ids=["headers", "body", "chunk size"],
)
def test_a_reply_that_trickles_meets_the_timeout(cast, start):
    done = threading.Event()

    def trickle(client, *_):
        with suppress(ConnectionError):
            client.sendall(start)
            while not done.wait(0.05):
                client.sendall(b"1")

    with socketserver.TCPServer(("127.0.0.1", 0), trickle) as server:
        address = f"http://127.0.0.1:{server.server_address[1]}"
        define({"kind": "connection", "name": "shop", "base_url": address, "timeout_seconds": 0.5})
        threading.Thread(target=server.handle_request, daemon=True).start()
        result = draft(cast).json()
        done.set()

    assert ending(result) == UNKNOWN
    assert "did not answer in time" in result["message"]


@pytest.mark.parametrize(
    "fault", [Answer({}, 503), Answer(status=None), Answer({}, headers={"Content-Length": 99})]
)
def test_a_read_is_tried_again_after_a_passing_fault(cast, backend, fault):
    backend.on(LOOK, fault, {"count": 1})

    assert look(cast).json()["data"] == {"count": 1}
    assert len(backend.received) == 2


@pytest.mark.parametrize(
    ("reply", "code", "attempts", "retryable"),
    [
        (Answer({}, 503), "upstream_error", 3, True),
        (Answer({}, 429, {"Retry-After": "60"}), "upstream_error", 1, True),
        (Answer({}, 404), "upstream_error", 1, False),
        (Answer({}, 501), "upstream_error", 1, False),
        (Answer(b"<html>"), "invalid_output", 1, False),
        (Answer(HUGE), "invalid_output", 1, False),
    ],
)
def test_a_failed_read_says_whether_to_ask_again(cast, backend, reply, code, attempts, retryable):
    backend.on(LOOK, reply)

    result = look(cast).json()

    assert (*ending(result), result["retryable"]) == ("failed", code, retryable)
    assert len(backend.received) == attempts


@pytest.mark.parametrize(("then", "status"), [({"id": 7}, "success"), (Answer({}, 409), "unknown")])
def test_an_idempotent_connection_gets_the_same_key_again(cast, backend, then, status):
    define(connection(backend, idempotent=True))
    backend.on(DRAFT, Answer({}, 503), then)

    result = draft(cast).json()

    assert (result["status"], result["retryable"]) == (status, False)
    assert [it.headers["Idempotency-Key"] for it in backend.received] == [result["call_id"]] * 2


def test_an_empty_result_is_a_success_with_a_hint(cast, backend):
    define(changed(LIST_REFUNDS, when_empty="None in ${args.region}. Try another region."))

    def notes(data):
        backend.on(LOOK, data)
        result = look(cast).json()
        assert (result["status"], result["data"]) == ("success", data)
        return result["usage_notes"]

    for data in ([], {}, None, {"count": 0, "refunds": []}, {"code": 0, "data": {"items": []}}):
        assert notes(data) == "None in 华东. Try another region.", data
    for data in ([0], {"id": 1, "notes": []}, {"balance": 0}, {"count": 2, "refunds": []}):
        assert notes(data) == "", data
