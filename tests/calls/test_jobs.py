"""A write that is answered 202 is followed to its end, or settled by a check of its reply."""

import pytest
from django.db import transaction
from django.utils import timezone

from audit.actors import OPERATOR
from config.operations.backups.guards import doubt_open_work
from countersign.errors import Refused
from skills.calls.actions.http.jobs import is_within
from skills.calls.companions import run_check
from skills.calls.jobs import look
from skills.calls.models import Call
from skills.calls.recovery import sweep, wake_postponed
from skills.catalog.definitions.parser import parse_document
from skills.catalog.releases.safeguards import loosenings
from tests.support.calls import (
    FIND_REFUND,
    PAID,
    PAY,
    approved,
    ending,
    grant,
    pass_time,
    pay,
    propose,
    refunds_with,
    story,
    whole_log,
)
from tests.support.cast import events
from tests.support.editor import opened, saved, stored
from tests.support.instance import wait_for
from tests.support.library import (
    DRAFT_REPLY,
    ISSUE_REFUND,
    LIST_REFUNDS,
    changed,
    connection,
    define,
)
from tests.support.servers import Answer

JOB = "GET /jobs/9"
TERMS = {"done_when": "result.state == 'paid'", "failed_when": "result.state == 'declined'"}
RUNNING, DONE, UNKNOWN = ("running", "running"), ("success", "ok"), ("unknown", "outcome_unknown")
WORKING = {"state": "queued"}


def accepting(backend, body=b"", location="/jobs/9", **terms):
    refunds_with(action__http__follow=TERMS | terms)
    backend.on(PAY, Answer(body, 202, {"Location": location} if location else {}))


def after_a_look(cast, call):
    look(call["call_id"])
    return cast.agent.result(call)


def run_out(call):
    row = Call.objects.get(pk=call["call_id"])
    row.job["until"] = timezone.now().isoformat()
    row.save(update_fields=["job"])


def test_a_job_is_followed_through_errors_to_its_end(cast, backend):
    accepting(backend)
    errors = [Answer(PAID, 500), Answer({"state": "declined"}, 404), Answer(status=None)]
    backend.on(JOB, WORKING, {}, Answer(b"<html>"), *errors, PAID | {"id": 4})
    call = pay(cast)
    sweep()

    results = [call, *(after_a_look(cast, call) for _ in range(8))]

    assert [*map(ending, results)] == [RUNNING] * 7 + [DONE] * 2
    assert results[-1]["data"] == {"state": "paid", "id": 4}
    assert results[-1]["usage_notes"] == "Order A-1001 is now paid."
    assert (len(backend.got(PAY)), len(backend.got(JOB))) == (1, 7)
    assert story(call)[-3:] == ["call.sending", "call.following", "call.succeeded"]
    assert (events("call.succeeded")[0]["looks"], Call.objects.get().job) == (7, None)


def test_its_timeline_says_that_it_was_sent(cast, backend):
    accepting(backend)

    page = cast.auditor.console.get(f"/admin/timeline/{pay(cast)['call_id']}/")

    assert "its job has not ended yet" in page.text


def test_an_identical_write_gets_the_one_that_is_followed(cast, backend):
    accepting(backend)

    assert pay(cast)["call_id"] == propose(cast)["call_id"]


@pytest.mark.parametrize(
    ("terms", "reply", "expected"),
    [
        ({}, {"state": "declined", "message": "No funds"}, ("failed", "business_failure")),
        ({}, {"state": "declined", "code": "already_refunded"}, ("failed", "already_refunded")),
        ({"failed_when": "status == 200"}, PAID, UNKNOWN),
        ({"done_when": "status == 200"}, {"state": 5}, UNKNOWN),
        ({"done_when": "status == 303"}, Answer(PAID, 303, {"Location": "/refunds/4"}), DONE),
    ],
)
def test_a_job_ends_only_as_its_reply_proves(cast, backend, terms, reply, expected):
    accepting(backend, **terms)
    backend.on(JOB, reply)

    assert ending(after_a_look(cast, pay(cast))) == expected


@pytest.mark.parametrize(
    ("address", "body", "target"),
    [
        ("${result.links.self}", {"links": {"self": "jobs/9?full=1#top"}}, "/jobs/9?full=1"),
        ("/jobs/${result.id}", {"id": 9}, "/jobs/9"),
        (
            "/jobs/${result.id}?for=${args.order_id}",
            {"id": "a?b 单"},
            "/jobs/a%3Fb%20%E5%8D%95?for=A-1001",
        ),
    ],
)
def test_the_address_may_be_in_the_body(cast, backend, address, body, target):
    accepting(backend, body, location="/elsewhere", address=address)

    assert after_a_look(cast, pay(cast))["data"] == body
    assert backend.received[-1].target == target


@pytest.mark.parametrize(
    ("address", "body"),
    [
        ("", {}),
        ("${result.url}", {"url": 5}),
        ("/jobs/${result.id}", {}),
        ("/j/${result.id}", {"id": ".."}),
    ],
)
def test_with_no_address_it_is_unknown_at_once(cast, backend, address, body):
    accepting(backend, body, location="", address=address)

    result = pay(cast)

    assert (ending(result), "cannot be followed" in result["message"]) == (UNKNOWN, True)


def test_an_address_on_another_server_is_never_asked(cast, backend, model):
    accepting(backend, location=f"{model.url}/jobs/9")

    result = after_a_look(cast, pay(cast))

    assert (ending(result), model.received) == (UNKNOWN, [])
    assert "not within the connection" in result["message"]


def test_only_an_address_below_the_connections_is_within_it():
    base = "https://shop.test/v1"
    paths = ["/v10/jobs", "/jobs", "/v1/../x", "/v1/%2e%2e/x", "/v1/a%2f..%2f..%2fx", "/v1/a\\b"]
    origins = [
        "http://shop.test",
        "https://shop.test:8443",
        "https://me@shop.test",
        "https://shop.test:x",
    ]
    outside = [*(f"https://shop.test{it}" for it in paths), *(f"{it}/v1/jobs" for it in origins)]

    assert [it for it in outside if is_within(it, base)] == []
    assert is_within("https://SHOP.test:443/v1/jobs/9?a=../b", base)


def test_following_stops_if_the_connection_moves(cast, backend, model):
    accepting(backend)
    call = pay(cast)
    define(connection(model))

    assert (ending(after_a_look(cast, call)), backend.got(JOB)) == (UNKNOWN, [])


def test_a_look_signs_in_and_no_secret_is_stored_or_logged(cast, backend, monkeypatch):
    monkeypatch.setenv("SECRET", secret := "a-long-enough-secret")
    define(connection(backend, auth={"type": "bearer", "secret_env": "SECRET"}))
    accepting(
        backend, {"card": "6222-0000-1111"}, location=f"/jobs/9?k={secret}&sig=signed-by-them"
    )
    backend.on(JOB, PAID | {"card": "6222-0000-2222", "note": "To 6222-0000-1111"})
    call = pay(cast)
    assert secret not in str(Call.objects.values().get())

    assert ending(after_a_look(cast, call)) == DONE
    [asked] = backend.got(JOB)
    assert (asked.headers["Authorization"], asked.query) == (
        f"Bearer {secret}",
        {"sig": ["signed-by-them"]},
    )
    assert not any(it in whole_log() for it in (secret, "signed-by-them", "6222-0000"))


def test_a_look_is_no_sooner_than_the_backend_asks(cast, backend):
    accepting(backend, every="10s")
    backend.on(JOB, Answer({}, 429, {"Retry-After": "120"}))
    call = pay(cast)
    first = Call.objects.get().retry_after
    look(call["call_id"])

    assert (first, Call.objects.get().retry_after) == pytest.approx((10, 120), abs=2)


@pytest.mark.parametrize(("reply", "expected"), [(WORKING, UNKNOWN), (PAID, DONE)])
def test_at_its_limit_it_gets_a_last_look(cast, backend, reply, expected):
    accepting(backend)
    backend.on(JOB, reply)
    run_out(call := pay(cast))
    pass_time(call, "retry_at")
    wake_postponed()

    assert ending(after_a_look(cast, call)) == expected


def test_with_no_worker_it_still_ends_at_its_limit(cast, backend):
    accepting(backend)
    run_out(call := pay(cast))
    for _ in range(2):
        pass_time(call, "retry_at")
        wake_postponed()

    result = cast.agent.result(call)
    assert (ending(result), "/jobs/9" in result["message"]) == (UNKNOWN, True)


def test_a_restore_makes_it_unknown_and_keeps_its_reply(cast, backend):
    accepting(backend, {"job": "J-9"})
    call = pay(cast)

    with transaction.atomic():
        doubt_open_work(actor=OPERATOR)

    result = after_a_look(cast, call)
    assert (ending(result), result["data"], backend.got(JOB)) == (UNKNOWN, {"job": "J-9"}, [])


def test_following_survives_a_worker_that_is_killed_during_a_look(cast, backend, spawn):
    accepting(backend, every="1s")
    backend.hang(JOB, PAID)
    doomed, call = spawn("worker"), approved(cast)
    spawn("scheduler")
    wait_for(lambda: backend.got(JOB), "the first look")
    doomed.kill()
    backend.on(JOB, PAID)
    spawn("worker")
    pass_time(call, "retry_at")

    assert (ending(cast.agent.settled(call)), len(backend.got(PAY))) == (DONE, 1)


def test_a_direct_write_answers_running_and_can_then_be_undone(cast, backend):
    grant(changed(DRAFT_REPLY, action__http__follow={"done_when": "has(result.id)"}))
    backend.on("POST /drafts", Answer({}, 202, {"Operation-Location": "/jobs/9", "Location": "/x"}))
    backend.on(JOB, {"id": 7})

    response = cast.agent.call("draft_reply", {"text": "Hi"}, on_behalf_of="requester")
    call = after_a_look(cast, response.json())

    assert (response.status_code, ending(call)) == (202, DONE)
    assert ending(cast.requester.post(f"calls/{call['call_id']}/undo").json()) == DONE


@pytest.mark.parametrize(
    ("skill", "terms", "problem"),
    [
        (LIST_REFUNDS, TERMS, "Only a write"),
        (ISSUE_REFUND, {"every": "5s"}, "done_when"),
        (ISSUE_REFUND, TERMS | {"failed_when": "facts.x"}, "failed_when"),
        (ISSUE_REFUND, TERMS | {"address": "https://${result.host}/jobs"}, "or a path such as"),
        (ISSUE_REFUND, TERMS | {"every": "2h"}, "at most 1h"),
    ],
)
def test_terms_that_cannot_work_are_refused(cast, skill, terms, problem):
    with pytest.raises(Refused, match=problem):
        define(changed(skill, action__http__follow=terms))


def test_the_editor_sets_and_clears_it_and_a_change_needs_review(cast):
    saved(opened(cast.author), job_done="cel", job_done_when="result.ok", job_within="10m")
    assert stored()["action"]["http"]["follow"] == {"done_when": "result.ok", "within": "10m"}
    assert opened(cast.author).submit(job_done_when="").errors
    saved(opened(cast.author), job_done="", job_within="")
    assert "follow" not in stored()["action"]["http"]

    followed = parse_document(changed(ISSUE_REFUND, action__http__follow=TERMS))
    assert loosenings(parse_document(ISSUE_REFUND), followed) == ["What counts as success changes."]


def check_by(field):
    lookup = {"skill": FIND_REFUND["name"], "with": {"order_id": f"${{reply.{field}}}"}}
    return lookup | {"done_when": "result.state == 'paid'"}


@pytest.mark.parametrize(
    ("field", "expected"),
    [("job", DONE), ("order", UNKNOWN), ("state", UNKNOWN), ("absent", UNKNOWN)],
)
def test_a_check_settles_by_what_only_this_reply_holds(cast, backend, field, expected):
    refunds_with(check=check_by(field))
    backend.on(PAY, Answer({"job": "J-9", "order": "A-1001", "state": "queued"}, 202))
    for id in ("J-9", "A-1001", "queued"):
        backend.on(f"GET /refunds/{id}", PAID)
    call = pay(cast)
    assert len(backend.received) == 1

    run_check(Call.objects.get(pk=call["call_id"]))

    assert ending(cast.agent.result(call)) == expected


def test_a_check_reads_the_reply_of_a_job_that_ran_out_and_keeps_it_masked(cast, backend):
    refunds_with(check=check_by("card"), action__http__follow=TERMS)
    backend.on(PAY, Answer({"card": "6222-0000-1111"}, 202, {"Location": "/jobs/9"}))
    backend.on("GET /refunds/6222-0000-1111", PAID)
    run_out(call := pay(cast))
    look(call["call_id"])

    run_check(Call.objects.get(pk=call["call_id"]))

    assert (ending(cast.agent.result(call)), "6222-0000" in whole_log()) == (DONE, False)
