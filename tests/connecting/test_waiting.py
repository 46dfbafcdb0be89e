"""Waiting for a call, and leaving before its answer, over real sockets."""

import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from accounts.keys import find_key, revoke_key
from audit.actors import OPERATOR
from config.server import AT_WORK
from skills.calls.models import Call
from skills.calls.tasks import send_call
from tests.support.calls import DRAFT, EAST, PAID, answer, draft, ending, propose
from tests.support.instance import wait_for
from tests.support.library import ISSUE_REFUND, changed, define


@pytest.fixture
def ask(web, cast):
    """Sends a request, and returns its connection without reading the answer."""
    with ExitStack() as opened:

        def ask(route, body=None):
            line = opened.enter_context(
                closing(HTTPConnection(urlsplit(web.url).netloc, timeout=50))
            )
            headers = {
                "Authorization": f"Bearer {cast.agent.key}",
                "Content-Type": "application/json",
            }
            line.request(
                "POST" if body else "GET", f"/api/v1/{route}", body and json.dumps(body), headers
            )
            return line

        yield ask


def wait(ask, call, seconds=60):
    return ask(f"calls/{call['call_id']}?wait={seconds}")


def read(line):
    return json.load(line.getresponse())


def let_the_server_catch_up(ask):
    assert read(ask("calls", {"skill": "list_pending_refunds", "arguments": EAST}))["code"] == "ok"


def test_far_more_waiters_than_threads_leave_others_answered_and_all_learn_the_end(cast, ask):
    call = propose(cast)
    waiters = [wait(ask, call) for _each in range(5 * AT_WORK)]
    let_the_server_catch_up(ask)

    cast.reviewer.decide(call)
    let_the_server_catch_up(ask)  # being queued is no news
    send_call(call["call_id"])

    assert [read(it)["data"] for it in waiters] == [PAID] * len(waiters)
    assert not Call.objects.get(pk=call["call_id"]).uncollected


def test_when_the_time_is_up_it_gives_the_result_as_it_stands(cast, ask):
    assert read(wait(ask, propose(cast), 0.2))["status"] == "needs_confirmation"


def test_a_call_that_has_moved_on_without_ending_is_not_told_as_it_was(cast, ask):
    waiter = wait(ask, call := propose(cast), 3)
    let_the_server_catch_up(ask)

    cast.reviewer.decide(call)

    assert ending(read(waiter)) == ending(read(wait(ask, call, 0.2))) == ("running", "running")


def test_it_ends_when_the_call_is_ready_to_claim(cast, ask):
    define(changed(ISSUE_REFUND, action={"caller": {}}))
    waiter = wait(ask, call := propose(cast), 9999)
    let_the_server_catch_up(ask)

    cast.reviewer.decide(call)

    assert ending(read(waiter)) == ending(read(wait(ask, call))) == ("running", "ready")


def test_it_ends_with_a_new_question_but_not_with_one_that_was_there(cast, ask):
    waiter = wait(ask, call := propose(cast))
    let_the_server_catch_up(ask)

    cast.reviewer.post(f"approvals/{call['approval_id']}/questions", {"text": "Why?"})
    assert [it["text"] for it in read(waiter)["questions"]] == ["Why?"]

    waiter = wait(ask, call)
    read(wait(ask, call, 0.3))  # several looks later
    cast.reviewer.decide(call, "reject", comment="No.")
    assert ending(read(waiter)) == ("failed", "rejected")


def test_a_key_that_is_revoked_meanwhile_gets_nothing(cast, ask):
    waiter = wait(ask, call := propose(cast))
    let_the_server_catch_up(ask)

    revoke_key(find_key(cast.agent.key), actor=OPERATOR)
    cast.reviewer.decide(call, "reject")

    assert waiter.getresponse().status == 401


def test_a_waiter_that_has_left_collects_nothing(cast, ask):
    waiter = wait(ask, call := propose(cast))
    let_the_server_catch_up(ask)
    waiter.close()
    let_the_server_catch_up(ask)

    cast.reviewer.decide(call, "reject")
    read(wait(ask, propose(cast, amount=1), 0.3))  # by which time the other was looked at

    assert propose(cast)["repeated"]


def test_a_write_whose_client_gave_up_is_not_sent_again_by_its_retry(cast, ask, backend):
    go_on = backend.hang(DRAFT, {"id": 7})
    impatient = ask("calls", {"skill": "draft_reply", "arguments": {"text": "Sorry"}})
    wait_for(lambda: backend.got(DRAFT))
    impatient.close()
    let_the_server_catch_up(ask)
    go_on.set()
    wait_for(lambda: Call.objects.filter(is_write=True, state="succeeded").exists())

    again = draft(cast).json()

    assert (again["data"], again["repeated"], len(backend.got(DRAFT))) == ({"id": 7}, True, 1)


@pytest.mark.parametrize("seconds", ["soon", "-1", "nan", "inf"])
def test_a_wait_that_is_no_time_is_refused(cast, seconds):
    response = cast.agent.get(f"calls/{propose(cast)['call_id']}", wait=seconds)

    assert answer(response) == (400, "invalid_request")
