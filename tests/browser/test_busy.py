"""A form that meets a locked row."""

from playwright.sync_api import expect

from approvals.models import Channel
from approvals.notifications.channels import save_channel
from audit.actors import OPERATOR
from countersign import time_limits
from tests.support.browser import PHONE, fits_its_width
from tests.support.locks import locking


def test_a_busy_form_is_sent_again_with_what_was_typed(cast, browse, monkeypatch):
    monkeypatch.setattr(time_limits, "ORDINARY", time_limits.Limits(lock=0.2))
    channel = Channel(name="finance")
    save_channel(channel, url="wecombot://made-up", actor=OPERATOR)
    page = browse(cast.admin, f"/admin/approvals/channel/{channel.id}/change/", viewport=PHONE)
    page.on("dialog", lambda it: it.accept())
    page.get_by_label("Name").fill("财务")
    with locking(Channel.objects.all()):
        page.locator("[name=_save]").click()
        expect(page.get_by_role("heading", name="Countersign is busy")).to_be_visible(
            timeout=20_000
        )
    assert fits_its_width(page)

    page.get_by_role("button", name="Try again").click()

    expect(page.get_by_role("link", name="财务").first).to_be_visible()
    assert Channel.objects.get().name == "财务"
