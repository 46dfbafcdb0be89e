"""The made-up shop keeps real state and refuses what a real one would."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from urllib.parse import urlsplit

import pytest
import urllib3
from django.core.management import CommandError, call_command


def pending(demo, **query):
    return [each["order_id"] for each in demo.get("/refund-requests", **query).json()["requests"]]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wröng"}])
def test_the_shop_wants_its_token(demo, headers):
    refund = {"order_id": "A-1001", "amount": 1}
    reply = urllib3.request("POST", f"{demo.url}/refunds", json=refund, headers=headers)

    assert (reply.status, reply.json()["code"]) == (401, "unauthorized")
    assert demo.get("/refunds").json() == {"refunds": []}


def test_requests_are_filtered_by_region_and_date(demo):
    assert pending(demo, region="华东") == ["A-1001", "A-1002", "A-1006", "A-1009"]
    assert pending(demo, region="华东", since="2025-03-19") == ["A-1001", "A-1009"]
    assert pending(demo, region="华北", since="2025-03-19") == []


def test_a_refund_is_recorded_on_its_order_and_closes_the_request(demo):
    refund = demo.post("/refunds", order_id="A-1001", amount=129.5, reason="damaged").json()

    assert (refund["state"], refund["amount"]) == ("paid", 129.5)
    assert demo.get("/orders/A-1001").json()["refunded"] == 129.5
    assert "A-1001" not in pending(demo)
    # The manual's next task, after its first tour, asks for these.
    assert pending(demo, region="华东", since="2025-03-19") == ["A-1009"]


def test_only_one_of_many_simultaneous_refunds_is_paid(demo):
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(lambda n: demo.post("/refunds", order_id="A-1001", amount=n), range(1, 9))
        )

    assert [reply.json()["code"] for reply in replies if reply.status != 200] == [
        "already_refunded"
    ] * 7
    assert len(demo.get("/refunds").json()["refunds"]) == 1


@pytest.mark.parametrize(
    ("path", "content", "code", "cause"),
    [
        ("/refunds", {"order_id": "A-9", "amount": 1}, "order_not_found", "A-9"),
        ("/refunds", {"order_id": "A-1001", "amount": 130}, "amount_too_high", "¥129.50"),
        ("/refunds", {"order_id": "A-1001", "amount": 0}, "invalid_request", "amount"),
        ("/refunds", {"order_id": "A-1001", "amount": 0.001}, "invalid_request", "amount"),
        ("/refunds", {"amount": 1}, "invalid_request", "order_id"),
        ("/messages", {"to": "wu", "text": "Hi"}, "colleague_not_found", "wu"),
        ("/drafts", {"order_id": "A-9", "text": "Hi"}, "order_not_found", "A-9"),
        ("/drafts/D-9/discard", {}, "draft_not_found", "D-9"),
        ("/nowhere", {}, "no_such_route", "/nowhere"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(demo, tmp_path, path, content, code, cause):
    before = (tmp_path / "shop.json").read_bytes()

    reply = demo.post(path, **content)

    assert 400 <= reply.status < 500
    assert reply.json()["code"] == code
    assert cause in reply.json()["message"]
    assert (tmp_path / "shop.json").read_bytes() == before


def test_a_discarded_draft_can_be_restored(demo):
    draft = demo.post("/drafts", order_id="A-1003", text="台灯已发出").json()

    assert demo.post(f"/drafts/{draft['id']}/discard").json()["state"] == "discarded"
    assert demo.post(f"/drafts/{draft['id']}/restore").json() == draft


def test_records_and_their_dates_survive_a_restart(open_shop):
    with open_shop(date(2025, 3, 20)) as demo:
        demo.post("/refunds", order_id="A-1001", amount=100.1)
        message = demo.post("/messages", to="lin", text="你好").json()

    with open_shop(date(2025, 6, 1)) as demo:
        assert demo.get("/orders/A-1001").json()["refunded"] == 100.1
        assert demo.post("/refunds", order_id="A-1001", amount=1).status == 409
        assert demo.get("/messages").json() == {"messages": [message]}
        assert pending(demo, since="2025-03-21") == []


def test_a_port_in_use_is_named(demo, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    port = urlsplit(demo.url).port

    with pytest.raises(CommandError, match=f"port {port}.*in use"):
        call_command("demo_serve", port=port)


def test_damaged_records_are_reported_and_left_alone(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    (tmp_path / "demo-shop.json").write_text("{")

    with pytest.raises(CommandError, match=r"demo-shop\.json is damaged"):
        call_command("demo_serve", port=0)
    assert (tmp_path / "demo-shop.json").read_text() == "{"


def test_an_amount_is_not_rounded_to_one_that_the_shop_would_pay(demo):
    body = '{"order_id": "A-1001", "amount": 19.900000000000000001}'

    reply = urllib3.request("POST", f"{demo.url}/refunds", body=body, headers=demo.headers)

    assert (reply.status, reply.json()["code"]) == (400, "invalid_request")
