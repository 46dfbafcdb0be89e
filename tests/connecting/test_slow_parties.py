"""A slow backend, model or client delays only itself, in a real web process and a real worker."""

import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
import urllib3
from django.db import connection as database
from django.test import Client
from django.urls import reverse

from config.bridge import Bridge
from config.celery import CALLS
from config.operations import health
from config.operations.worker import AT_WORK as OF_A_WORKER
from config.server import AT_WORK, answer
from countersign.places import Mark, Marked
from countersign.pools import Pool
from skills.calls.concurrency import SENDERS
from skills.calls.models import Call
from skills.catalog.models import Skill
from skills.runs.models import Run
from skills.runs.places import PLACES
from tests.support.calls import BY_ORDER, EAST, FIND_REFUND, PAID, PAY, approved, look, story
from tests.support.instance import wait_for
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, SUPPORT, changed, connection, define
from tests.support.servers import Answer, calls, says

MANY = AT_WORK + 1
MB = 2**20
HTTP = urllib3.PoolManager(maxsize=100, retries=False, timeout=60)
TOKEN = "a" * 32


@pytest.fixture
def clients():
    with ThreadPoolExecutor(100) as pool:
        yield pool


def rest(web, cast, skill, arguments=EAST, **headers):
    body = {"skill": skill, "arguments": arguments}
    headers["Authorization"] = f"Bearer {cast.agent.key}"
    return HTTP.request("POST", f"{web.url}/api/v1/calls", json=body, headers=headers)


def page(web, person, path, form=None):
    cookies = "; ".join(f"{it.key}={it.value}" for it in person.console.cookies.values())
    headers = {"Cookie": f"{cookies}; csrftoken={TOKEN}"}
    if form is None:
        return HTTP.request("GET", web.url + path, headers=headers)
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    body = urlencode(form | {"csrfmiddlewaretoken": TOKEN})
    return HTTP.request("POST", web.url + path, body=body, headers=headers)


def everything_answers(web, cast):
    assert rest(web, cast, "list_pending_refunds").json()["status"] == "success"
    assert web.call(cast.agent.key, "list_pending_refunds", EAST)["status"] == "success"
    assert page(web, cast.admin, "/admin/").status == 200
    assert web.answers()
    with database.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE application_name ~ 'web under'")
        # Beside those for requests: its heartbeat, its leases, its places and its marks.
        assert 0 < cursor.fetchone()[0] <= AT_WORK + 4


def slow_skill(backend, name, skill=LIST_REFUNDS, **terms):
    """The skill under this name, on a connection of its own at /NAME."""
    terms |= {"name": name, "base_url": f"{backend.url}/{name}", "timeout_seconds": 120}
    define(
        connection(backend, **terms),
        changed(skill, name=name, action__http__connection=name),
        changed(SUPPORT, skills=[*SUPPORT["skills"], "domain:refunds", name]),
    )


def test_hanging_backends_models_previews_and_tries_leave_all_else_answering(
    cast, web, clients, backend, model
):
    for name in ("by_rest", "by_mcp", "tried"):
        slow_skill(backend, name)
    slow_skill(backend, "previewed", FIND_REFUND)
    define(
        changed(
            LIST_REFUNDS, name="asked", action={"prompt": {"template": "Sum up ${args.region}."}}
        ),
        changed(ISSUE_REFUND, preview=BY_ORDER | {"skill": "previewed"}),
        changed(SUPPORT, skills=[*SUPPORT["skills"], "domain:refunds"]),
    )
    orders = [f"A-{number}" for number in range(MANY)]
    refunds = [{"order_id": order, "amount": 1} for order in orders]
    cards = [cast.agent.call("issue_refund", it).json()["approval_id"] for it in refunds]
    wake = threading.Event()
    routes = [f"GET /{name}/refunds" for name in ("by_rest", "by_mcp", "tried")]
    for route in [*routes, *(f"GET /previewed/refunds/{it}" for it in orders)]:
        backend.on(route, Answer({"count": 1}, after=wake))
    model.will(Answer(says("Done."), after=wake))
    trying = reverse("admin:catalog_skill_try", args=[Skill.objects.get(name="tried").pk])
    form = {"do": "arguments", "argument-region": EAST["region"]}
    _signed_in_before_the_threads_start = cast.author.console, cast.reviewer.console

    def hang(card):
        return [
            clients.submit(lambda: rest(web, cast, "by_rest").json()["status"]),
            clients.submit(lambda: rest(web, cast, "asked").json()["status"]),
            clients.submit(lambda: web.call(cast.agent.key, "by_mcp", EAST)["status"]),
            clients.submit(lambda: page(web, cast.author, trying, form | {"for": card}).status),
            clients.submit(lambda: page(web, cast.reviewer, f"/admin/queue/{card}/").status),
        ]

    def ended():
        return [it.result() for it in waiting if it.done()]

    try:
        waiting = [it for card in cards for it in hang(card)]
        wait_for(lambda: len(backend.received + model.received + ended()) >= len(waiting))
        assert ended() == []
        everything_answers(web, cast)
        assert ended() == []
    finally:
        wake.set()
    assert {it.result() for it in waiting} <= {"success", 200, 302}


def test_clients_that_send_or_read_slowly_leave_all_else_answering(cast, web):
    kind = "multipart/form-data; boundary=b"
    content = bytes(range(256)) * (12 * MB // 256)
    body, whole = urllib3.encode_multipart_formdata({"file": ("a.bin", content)}, "b")
    key = {"Authorization": f"Bearer {cast.agent.key}"}
    stored = HTTP.request(
        "POST", f"{web.url}/api/v1/files", body=body, headers=key | {"Content-Type": whole}
    ).json()
    address = urllib3.util.parse_url(web.url)

    def begin(line, **headers):
        client = opened.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(60)
        client.connect((address.host, address.port))
        headers |= key | {"Host": "localhost", "Expect": "100-continue"}
        head = "".join(f"{name.replace('_', '-')}: {it}\r\n" for name, it in headers.items())
        client.sendall(f"{line} HTTP/1.1\r\n{head}\r\n".encode())
        return client.recv(12)  # the server has begun to read the body, or to write the answer

    with ExitStack() as opened:
        for _client in range(MANY):
            small = begin("POST /api/v1/calls", Content_Type="application/json", Content_Length=99)
            large = begin("POST /api/v1/files", Content_Type=kind, Content_Length=9 * MB)
            assert small == large == b"HTTP/1.1 100"
            assert begin(f"GET /api/v1/files/{stored['id']}") == b"HTTP/1.1 200"
        everything_answers(web, cast)
        whole = HTTP.request("GET", f"{web.url}/api/v1/files/{stored['id']}", headers=key)
        assert whole.data == content


def test_past_max_concurrent_in_any_process_a_direct_call_is_busy(cast, web, clients, backend):
    slow_skill(backend, "narrow", max_concurrent=2)
    wake = backend.hang("GET /narrow/refunds", {"count": 1})
    here = clients.submit(lambda: (cast.agent.call("narrow", EAST).status_code, database.close()))
    there = clients.submit(rest, web, cast, "narrow")
    wait_for(lambda: len(backend.received) == 2)

    by_mcp = clients.submit(web.call, cast.agent.key, "narrow", EAST)
    by_rest = clients.submit(rest, web, cast, "narrow", **{"Idempotency-Key": "once"})
    wait_for(lambda: "connection narrow" in Marked(Mark.FULL))
    unserved = cast.agent.call("narrow", EAST)

    assert (by_rest.result().status, by_rest.result().headers["Retry-After"]) == (503, "1")
    for result in (by_rest.result().json(), by_mcp.result(), unserved.json()):
        assert (result["status"], result["code"], result["retryable"]) == ("failed", "busy", True)
        assert story(result) == ["call.refused"]
    assert (len(backend.received), Call.objects.count()) == (2, 5)
    wake.set()
    assert here.result()[0] == there.result().status == 200
    assert rest(web, cast, "narrow", **{"Idempotency-Key": "once"}).json()["status"] == "success"


def test_a_direct_call_gets_a_place_that_comes_free_while_it_waits(cast, web, clients, backend):
    slow_skill(backend, "single", max_concurrent=1)
    wake = backend.hang("GET /single/refunds", {"count": 1})
    holder = clients.submit(lambda: (cast.agent.call("single", EAST), database.close()))
    wait_for(lambda: backend.received)
    waiter = clients.submit(rest, web, cast, "single")

    def is_at_the_door():
        with database.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE objid::int = -1 AND mode ~ 'Exclusive'")
            return cursor.fetchone()

    wait_for(is_at_the_door)
    wake.set()

    assert holder.result()[0].status_code == waiter.result().status == 200
    assert Call.objects.count() == 2


def test_approved_writes_wait_their_turn_and_block_no_other_connections(cast, backend, worker):
    wide = max(OF_A_WORKER[CALLS], SENDERS.size) + 1
    wakes, waiting = [], []
    for name, most, count in (("wide", wide, wide), ("one_by_one", 1, 3)):
        slow_skill(backend, name, ISSUE_REFUND, max_concurrent=most)
        wakes.append(backend.hang(f"POST /{name}/refunds", PAID))
        for number in range(count):
            waiting.append(cast.agent.call(name, {"order_id": f"A-{number}", "amount": 1}).json())
            cast.reviewer.decide(waiting[-1])
        wait_for(lambda: len(backend.got(f"POST /{name}/refunds")) == most)  # noqa: B023

    assert cast.agent.settled(approved(cast))["status"] == "success"
    assert (len(backend.received), len(backend.got(PAY))) == (wide + 2, 1)
    for wake in wakes:
        wake.set()
    assert {cast.agent.settled(it)["status"] for it in waiting} == {"success"}
    paid = [json.loads(it.raw)["order_id"] for it in backend.got("POST /one_by_one/refunds")]
    assert sorted(paid) == ["A-0", "A-1", "A-2"]


def test_a_runs_call_waits_its_turn_as_a_row_and_keeps_its_order(
    cast, web, clients, backend, model, worker
):
    slow_skill(backend, "lone", max_concurrent=1)
    wake = backend.hang("GET /lone/refunds", {"count": 1})
    holder = clients.submit(rest, web, cast, "lone")
    wait_for(lambda: backend.received)
    model.will(calls(("lone", EAST), ("draft_reply", {"text": EAST["region"]})), says("Done."))

    run = cast.requester.ask("Look, then draft.")

    wait_for(lambda: Run.objects.get().state == Run.State.WAITING_WORKFLOW)
    assert cast.requester.get(f"runs/{run['id']}").json()["state"] == "running"
    assert len(backend.received) == 1
    wake.set()
    cast.requester.run_when(run, "succeeded")
    assert holder.result().status == 200
    assert [it.operation for it in backend.received[1:]] == ["GET /lone/refunds", "POST /drafts"]
    assert [it["status"] for it in model.results] == ["success", "success"]


def test_runs_on_a_hanging_backend_leave_a_worker_places_for_others(cast, backend, model, worker):
    slow_skill(backend, "stuck")
    wake = backend.hang("GET /stuck/refunds", {"count": 1})

    def reply(request):
        is_first = request.json["messages"][-1]["role"] == "user"
        return calls(("stuck", EAST)) if is_first and b"Hang" in request.raw else says("Done.")

    model.will(reply)
    hanging = [cast.requester.ask("Hang.") for _run in range(PLACES)]
    wait_for(lambda: len(backend.received) == PLACES, "every run's call")

    cast.requester.run_when(cast.requester.ask("Hello."), "succeeded")
    wake.set()
    for run in hanging:
        cast.requester.run_when(run, "succeeded")
    assert len(backend.received) == PLACES


def test_a_worker_that_is_told_to_stop_first_stores_what_it_is_sending(cast, backend, spawn):
    wake = backend.hang(PAY, PAID)
    stopping, call = spawn("worker"), approved(cast)
    wait_for(lambda: backend.received and health.missing_part() is None)

    before = len(health.processes())
    stopping.process.terminate()
    wait_for(lambda: len(health.processes()) < before, "its heartbeat to stop")
    wake.set()

    assert stopping.process.wait() == 0
    assert cast.agent.result(call)["status"] == "success"


def test_a_request_that_a_stop_cuts_short_is_told_so():
    async def cut_short():
        arriving, sent = asyncio.Queue(), asyncio.Queue()
        scope = {"type": "http", "headers": [(b"content-length", b"9")]}
        request = asyncio.create_task(answer(Bridge(None, None), scope, arriving.get, sent.put))
        await asyncio.sleep(0)
        request.cancel()
        await request
        return sent.get_nowait()["status"], json.loads(sent.get_nowait()["body"])["code"]

    with ThreadPoolExecutor() as own_loop:
        assert own_loop.submit(asyncio.run, cut_short()).result() == (500, "stopped")


def test_metrics_name_a_pool_that_is_full(cast):
    pool, wake = Pool("web", 1), threading.Event()
    headers = {"Authorization": f"Bearer {cast.auditor.key}"}

    def is_shown_as(figure):
        page = Client().get("/metrics", headers=headers).text
        return f'countersign_full{{kind="pool",name="web"}} {figure}' in page

    with health.beating("web"):
        pool.submit(wake.wait, 60)
        wait_for(lambda: is_shown_as(1))
        wake.set()
        wait_for(lambda: is_shown_as(0))


def test_a_frozen_process_loses_its_places_with_its_leases(cast, backend, spawn):
    slow_skill(backend, "frozen", ISSUE_REFUND, max_concurrent=1)
    define(changed(LIST_REFUNDS, action__http__connection="frozen"))
    backend.on("GET /frozen/refunds", {"count": 1})
    backend.hang("POST /frozen/refunds", PAID)
    frozen = spawn("worker", COUNTERSIGN_LEASE_SECONDS="1")
    cast.reviewer.decide(cast.agent.call("frozen", {"order_id": "A-1", "amount": 1}).json())
    wait_for(lambda: backend.received)
    assert look(cast).json()["code"] == "busy"

    frozen.freeze()

    wait_for(lambda: look(cast).json()["status"] == "success")
