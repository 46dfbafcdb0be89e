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

    assert [draft(cast).json()["status"] for _ in range(2)] == ["success", "success"]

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
        "a.b@c=d&e:f": "a.b%40c%3Dd%26e%3Af",
        "50% a%20b...": "50%25%20a%2520b...",
        "单 1？": "%E5%8D%95%201%EF%BC%9F",
    }

    for order_id in escaped:
        cast.agent.call("find_refund", {"order_id": order_id})

    assert [it.target for it in backend.received] == [f"/refunds/{it}" for it in escaped.values()]


CLIMBING = ("", " ", "/", ".", "..", ".. ", "../drafts", "a/../b", "..\\a", "..;", "%2e%2E", "．．")
UNREADABLE = ("7\0", "7\r\n", "7%00", "7%u002fa", "7%c0%afa", "7%252525252Fa")
SEPARATED = (
    "7/cards",
    "7\\cards",
    "7;a=b",
    "7?a=b",
    "7#",
    "7%2fa",
    "7%255Ca",
    "7／a",
    "7%EF%BC%8Fa",
)


def refusals(cast, values):
    replies = {it: cast.agent.call("find_refund", {"order_id": it}) for it in values}
    return tuple(it for it in values if answer(replies[it]) == (422, "invalid_arguments"))


def test_an_argument_that_could_reach_another_route_is_refused(cast, backend):
    grant(FIND_REFUND)
    values = CLIMBING + UNREADABLE + SEPARATED

    assert refusals(cast, values) == values
    assert backend.received == []


def test_a_skill_can_allow_separators_but_never_climbing(cast, backend):
    grant(changed(FIND_REFUND, action__http__allow_separators=["order_id"]))

    assert refusals(cast, CLIMBING + UNREADABLE + SEPARATED) == CLIMBING + UNREADABLE
    assert backend.received[0].target == "/refunds/7%2Fcards"


def test_a_key_cannot_ask_for_an_earlier_version_that_allowed_separators(cast, backend):
    grant(changed(FIND_REFUND, action__http__allow_separators=["order_id"]))
    grant(FIND_REFUND)

    asked = cast.agent.call("find_refund", {"order_id": "7/cards"}, version="1.0.0")

    assert (answer(asked), backend.received) == ((403, "forbidden"), [])


def test_a_placeholder_in_the_query_may_hold_a_slash(cast, backend):
    grant(changed(FIND_REFUND, action__http__path="/refunds?order={order_id}"))

    assert refusals(cast, ("7/../a?", "")) == ("",)
    assert backend.received[0].query == {"order": ["7/../a?"]}


FORM = {"method": "POST", "content_type": "application/x-www-form-urlencoded"}
SPREAD = {"query": {"owner_id": "me", "it": "${args.it}"}, "styles": {"it": "spread"}}


@pytest.mark.parametrize(
    ("http", "good", "bad"),
    [
        ({"styles": {"it": "comma"}}, {"it": ["a b"]}, [{"it": ["a,b"]}, {"it": {"a,b": 1}}]),
        ({"styles": {"it": "space"}}, {"it": ["a,b"]}, [{"it": ["a b"]}]),
        ({"styles": {"it": "pipe"}, **FORM}, {"it": ["a"]}, [{"it": ["a|b"]}]),
        ({"styles": {"it": "comma"}, "path": "/r/{it}"}, {"it": [1]}, [{"it": ["1,2"]}]),
        ({"headers": {"X-Tags": "${args.it}"}}, {"it": "a,b"}, [{"it": ["a,b"]}]),
        ({"styles": {"it": "deep"}}, {"it": {"a": "[]"}}, [{"it": {"a": {"b][c": 1}}}]),
        (
            SPREAD,
            {"it": {"size": 1, "page[a]": 1, "page[b]": 2}},
            [{"it": {name: 1}} for name in ("OWNER_ID", "owner.id", "owner_id[]", "_method")],
        ),
        (
            {**FORM, "body": SPREAD["query"], "styles": SPREAD["styles"]},
            {"it": {"size": 1}},
            [{"it": {"owner_id": "you"}}],
        ),
        ({"method": "POST", "body_from": "it"}, {"it": {"a": 1}}, [{"it": {"_method": "DELETE"}}]),
    ],
)
def test_one_value_cannot_arrive_as_two_or_under_anothers_name(cast, backend, http, good, bad):
    parameters = {"properties": {"it": {}}, "required": ["it"]}
    action = {"connection": "shop", "method": "GET", "path": "/r", **http}
    define(connection(backend, reads=["POST /r"]))
    grant(FIND_REFUND | {"parameters": parameters, "action": {"http": action}})

    for arguments in bad:
        assert answer(cast.agent.call("find_refund", arguments)) == (422, "invalid_arguments")
    cast.agent.call("find_refund", good)

    assert len(backend.received) == 1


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
