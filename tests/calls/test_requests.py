"""What leaves for a backend: its address, its body and its credentials."""

from base64 import b64encode

import pytest

from tests.support.calls import (
    DRAFT,
    FIND_REFUND,
    LOOK,
    answer,
    draft,
    ending,
    grant,
    look,
    whole_log,
)
from tests.support.library import LIST_REFUNDS, changed, connection, define
from tests.support.servers import Answer

SECRET = "s3cret/Pa55+word"
TOKEN = "POST /token"


def basic(text):
    return b64encode(text.encode()).decode()


@pytest.fixture
def sign_in(backend, monkeypatch):
    def sign_in(**auth):
        monkeypatch.setenv("SHOP_SECRET", SECRET)
        if auth["type"] == "oauth2":
            auth |= {"token_url": f"{backend.url}/token", "client_id": "me", "scope": "refunds"}
        define(connection(backend, auth={"secret_env": "SHOP_SECRET", **auth}))

    backend.on(TOKEN, {"access_token": "first-token"}, {"access_token": "second-token"})
    return sign_in


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"type": "bearer"}, "Authorization", f"Bearer {SECRET}"),
        ({"type": "header", "header": "X-Key"}, "X-Key", SECRET),
        ({"type": "basic", "username": "me"}, "Authorization", f"Basic {basic(f'me:{SECRET}')}"),
        ({"type": "oauth2"}, "Authorization", "Bearer first-token"),
    ],
)
def test_credentials_are_sent_and_never_shown_even_if_echoed(
    cast, backend, sign_in, auth, header, value
):
    sign_in(**auth)
    echo = {"message": f"Bad key {value}", "headers": [value], value: "is unknown"}
    slashes_escaped = b'{"key": "%s"}' % value.replace("/", "\\/").encode()
    backend.on(LOOK, echo, Answer(echo, 403), f"<p>{value}</p>".encode(), slashes_escaped)

    shown = "".join(look(cast).text for _ in range(4)) + whole_log()

    assert {request.headers[header] for request in backend.got(LOOK)} == {value}
    assert value.split()[-1] not in shown
    assert "Pa55" not in shown


def test_a_secret_that_cannot_be_read_fails_the_call_unsent(cast, backend, sign_in, settings):
    sign_in(type="bearer")
    settings.ENCRYPTION_KEY = "another"

    result = draft(cast).json()

    assert ending(result) == ("failed", "upstream_error")
    assert "enter the secret again" in result["message"]
    assert backend.received == []


def test_an_oauth2_token_is_kept_until_the_backend_refuses_it(cast, backend, sign_in):
    sign_in(type="oauth2")
    backend.on(DRAFT, {"id": 7}, Answer({}, 401), {"id": 8})

    results = [draft(cast).json() for _ in range(3)]

    assert [(it["status"], it["retryable"]) for it in results] == [
        ("success", False),
        ("failed", True),
        ("success", False),
    ]
    tokens = [request.headers["Authorization"] for request in backend.got(DRAFT)]
    assert tokens == ["Bearer first-token", "Bearer first-token", "Bearer second-token"]
    assert backend.got(TOKEN)[0].raw == b"grant_type=client_credentials&scope=refunds"


@pytest.mark.parametrize(
    ("reply", "retryable"), [(Answer({}, 503), True), (Answer({}, 401), False), ([], False)]
)
def test_without_a_token_a_write_fails_unsent(cast, backend, sign_in, reply, retryable):
    sign_in(type="oauth2")
    backend.on(TOKEN, reply)

    result = draft(cast).json()

    assert (*ending(result), result["retryable"]) == ("failed", "upstream_error", retryable)
    assert backend.got(DRAFT) == []


def test_an_argument_stays_one_segment_of_the_path(cast, backend):
    grant(FIND_REFUND)
    escaped = {
        "a/b?c=d#e": "a%2Fb%3Fc%3Dd%23e",
        "%2e%2e": "%252e%252e",
        "单 1\r\n\0": "%E5%8D%95%201%0D%0A%00",
    }

    for order_id in escaped:
        cast.agent.call("find_refund", {"order_id": order_id})

    assert [it.target for it in backend.received] == [f"/refunds/{it}" for it in escaped.values()]


def test_an_argument_that_would_climb_the_path_is_refused(cast, backend):
    grant(FIND_REFUND)

    for order_id in ("", ".", "..", "../drafts", "a/../b", "..\\a", "..;"):
        response = cast.agent.call("find_refund", {"order_id": order_id})
        assert answer(response) == (422, "invalid_arguments"), order_id
    assert backend.received == []


def test_an_argument_stays_one_value_of_the_query(cast, backend):
    parameters = {"properties": {"q": {}, "tags": {}, "open": {}, "id": {}}}
    define(changed(LIST_REFUNDS, parameters=parameters, action__http__path="/refunds?v=2"))
    arguments = {"q": "a&v=3 #华", "tags": ["x", "y"], "open": True, "id": 2**63 + 1}

    cast.agent.call("list_pending_refunds", arguments)

    assert backend.received[0].query == {
        "v": ["2"],
        "q": ["a&v=3 #华"],
        "tags": ["x", "y"],
        "open": ["true"],
        "id": ["9223372036854775809"],
    }


def test_a_write_carries_its_text_whole_and_its_id_as_a_key(cast, backend):
    text = '对不起 "${args}" \0\n'

    result = draft(cast, text).json()

    [request] = backend.received
    assert request.json == {"text": text}
    assert request.headers["Idempotency-Key"] == result["call_id"]


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_never_followed(cast, backend, status):
    for operation in (LOOK, DRAFT):
        backend.on(operation, Answer({}, status, {"Location": f"{backend.url}/elsewhere"}))

    assert ending(look(cast).json()) == ("failed", "upstream_error")
    assert ending(draft(cast).json()) == ("unknown", "outcome_unknown")
    assert [request.operation for request in backend.received] == [LOOK, DRAFT]
