"""The demo's longer tasks, in a browser, with its scripted model and its shop."""

import io
import threading

import pytest
from django.core.management import call_command
from django.utils import timezone
from playwright.sync_api import expect

from accounts.models import Person
from countersign import instance
from skills.demo.server import TOKEN_NAME, DemoServer
from skills.demo.shop.records import Store
from tests.support.browser import PHONE, fits_its_width
from tests.support.calls import whole_log
from tests.support.cast import Caller

ADDRESS = "示例路 88 号 301"
DINNER = "帮我点一份晚饭，50 元以内，30 分钟内送到"


@pytest.fixture
def shop(worker, tmp_path):
    store = Store(tmp_path / "shop.json", today=timezone.localdate())
    with DemoServer(0, store, instance.secret(TOKEN_NAME)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        call_command(
            "demo_setup", url=f"http://127.0.0.1:{server.server_port}", stdout=io.StringIO()
        )
        yield store
        server.shutdown()


def person(name):
    return Caller(Person.objects.get(username=name))


def ask(page, agent, sentence):
    page.goto(f"/admin/ask/?agent={agent}")
    page.get_by_role("button", name=sentence, exact=True).click()
    page.get_by_role("button", name="Ask", exact=True).click()


@pytest.mark.parametrize(
    ("sentence", "answers"),
    [
        ("把华东区昨天待处理的退款订单发给值班同事", []),
        ("把待处理的退款订单发给同事", ["华东", "昨天", "值班同事"]),
    ],
)
def test_refunds_go_to_the_colleague_on_duty_once_all_is_clear(shop, browse, sentence, answers):
    page = browse(person("requester"), "/admin/")
    ask(page, "support", sentence)
    for answer in answers:
        page.get_by_role("button", name=answer, exact=True).click()
    expect(page.get_by_text("You can close this page")).to_be_visible(timeout=30_000)
    assert not shop.records.messages

    reviewer = person("reviewer")
    (approval,) = reviewer.get("approvals", state="pending").json()["results"]
    reviewer.decide({"approval_id": approval["id"]})
    expect(page.get_by_text("2 笔待处理退款发给")).to_be_visible(timeout=30_000)
    (message,) = shop.records.messages
    assert ("A-1001" in message.text, "A-1002" in message.text) == (True, False)


def test_dinner_is_compared_confirmed_in_the_conversation_and_the_address_kept(shop, browse):
    page = browse(person("requester"), "/admin/", viewport=PHONE)
    ask(page, "takeaway", DINNER)
    page.get_by_label("Your answer").fill(ADDRESS)
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("heading", name="Order 番茄牛腩饭 for ¥38.00")).to_be_visible(
        timeout=30_000
    )
    expect(page.locator(".cs-bubble.model").last).to_contain_text("麻婆豆腐饭")
    assert fits_its_width(page)
    assert not shop.records.dinners
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("已下单番茄牛腩饭")).to_be_visible(timeout=30_000)

    ask(page, "takeaway", DINNER)
    page.get_by_role("button", name="Decline").click()
    expect(page.get_by_text("已被驳回")).to_be_visible(timeout=30_000)
    page.get_by_text("1 memory used").click()
    expect(page.locator("#task")).to_contain_text(ADDRESS)
    assert [(it.dish, it.address) for it in shop.records.dinners] == [("番茄牛腩饭", ADDRESS)]
    assert "示例路 88" not in whole_log()


def approve(page):
    page.goto("/admin/approvals/")
    page.locator("[data-item]").first.click()
    page.locator("button[data-weighty]").click()


def test_a_ticket_goes_from_a_form_through_a_model_and_two_people_to_a_reply(shop, browse):
    page = browse(person("requester"), "/admin/workflows/handle_ticket/", viewport=PHONE)
    page.get_by_label("Order").fill("A-1001")
    page.get_by_label("What the customer wrote").fill("水壶到货就坏了")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#step-ok")).to_contain_text("Waiting for a person", timeout=30_000)
    assert fits_its_width(page)
    assert not shop.records.refunds

    url = page.url
    approve(page)
    page.goto(url)
    expect(page.locator("#step-pay")).to_contain_text("Waiting for a person", timeout=30_000)
    approve(browse(person("reviewer"), "/admin/"))
    expect(page.locator("#step-reply")).to_contain_text("Done", timeout=30_000)
    assert [(it.order_id, it.reason) for it in shop.records.refunds] == [("A-1001", "damaged")]
    assert "¥129.50" in shop.records.drafts["D-1"].text


def test_an_attached_contract_is_read_reviewed_summed_up_and_archived(shop, browse):
    page = browse(person("requester"), "/admin/ask/?agent=workplace")
    page.get_by_text("Attach files").click()
    page.get_by_label("Files to attach").set_input_files("skills/builtin/examples/contract.txt")
    page.get_by_label("Your message").fill("审查并归档这份合同")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.get_by_text("The step “Archive a contract” waits")).to_be_visible(timeout=30_000)
    approve(browse(person("reviewer"), "/admin/"))
    expect(page.get_by_text("已归档为 C-1")).to_be_visible(timeout=30_000)
    assert [(it.name, it.summary[-7:]) for it in shop.records.archive] == [
        ("contract.txt", " 4 项风险。")
    ]
