"""A write asks whether it may leave once all else is ready, and says when it was turned away."""

import socket
import threading
from contextlib import suppress

import pytest

from skills.calls.actions import action_of
from skills.calls.models import Call, State
from skills.catalog.references import destination_of
from tests.support.calls import PAID, PAY, approved, refunds_with
from tests.support.library import connection, define
from tests.support.scripted_mcp import ScriptedServer, result_of
from tests.support.servers import Answer

TOKEN = "POST /token"


def sender(call):
    call = Call.objects.get(pk=call["call_id"])
    return action_of(call).prepare(call, destination_of(call.definition))


@pytest.fixture(params=["http", "mcp"])
def writes(request, cast, backend, monkeypatch):
    """Scripts the answers to the write, and gives the list of the writes that arrive."""
    monkeypatch.setenv("SECRET", "the-clients-secret")
    auth = {"type": "oauth2", "token_url": f"{backend.url}/token", "client_id": "c"}
    define(connection(backend, auth=auth | {"secret_env": "SECRET"}))
    backend.on(TOKEN, {"access_token": "first-token"}, {"access_token": "second-token"})

    def script(*answers):
        if request.param == "http":
            backend.on(PAY, *answers)
            return lambda: backend.got(PAY)
        refunds_with(action={"mcp": {"connection": "shop", "tool": "refund"}})
        server = ScriptedServer(backend, *(result_of(it) if it is PAID else it for it in answers))
        return lambda: server.calls

    return script


@pytest.mark.parametrize("is_allowed", [True, False])
def test_it_is_asked_once_after_signing_in_and_before_the_write(cast, backend, writes, is_allowed):
    arrived, seen = writes(PAID), []

    def may_send():
        seen.append((len(backend.got(TOKEN)), len(arrived()), Call.objects.count()))
        return is_allowed

    verdict = sender(approved(cast))(may_send).verdict

    assert (seen, len(arrived())) == ([(1, 0, 1)], int(is_allowed))
    assert verdict.state == (State.SUCCEEDED if is_allowed else State.FAILED)
    assert verdict.retryable == ("Nothing was sent" in verdict.message) == (not is_allowed)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Answer({}, 401), (True, 0)),
        (Answer({}, 429, {"Retry-After": "7"}), (True, 7)),
        (Answer({}, 403), (False, None)),
        (Answer({}, 503), (False, 0)),
    ],
)
def test_only_a_401_or_a_429_turns_a_write_away(cast, writes, answer, expected):
    arrived = writes(answer, PAID)
    send_once = sender(approved(cast))

    attempt = send_once(lambda: True)

    assert (attempt.was_turned_away, attempt.retry_after) == expected
    assert send_once(lambda: True).verdict.state == State.SUCCEEDED
    tokens = {it.headers["Authorization"] for it in arrived()}
    assert len(tokens) == (2 if answer.status == 401 else 1)


def test_a_401_for_a_fixed_secret_or_a_429_for_the_handshake_turns_nothing_away(cast, backend):
    backend.on(PAY, Answer({}, 401))
    assert not sender(approved(cast))(lambda: True).was_turned_away

    refunds_with(action={"mcp": {"connection": "shop", "tool": "refund"}})
    backend.on("POST /", Answer({}, 429))
    attempt = sender(approved(cast, amount=5))(lambda: True)
    assert (attempt.was_turned_away, attempt.verdict.retryable) == (False, True)


def test_a_write_that_is_held_up_past_its_timeout_never_leaves(cast, backend, writes):
    arrived = writes(PAID)
    define(connection(backend, timeout_seconds=0.5))

    verdict = sender(approved(cast))(lambda: not threading.Event().wait(0.6)).verdict

    assert (verdict.state, verdict.retryable, arrived()) == (State.FAILED, True, [])


def test_it_is_asked_with_the_connection_made_and_nothing_written(cast):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        define({"kind": "connection", "name": "shop", "base_url": address})
        listener.settimeout(5)
        accepted = []

        def may_send():
            with suppress(TimeoutError):
                accepted.append(listener.accept()[0])
            return False

        sender(approved(cast))(may_send)

        with accepted[0] as client:
            assert client.recv(100) == b""
