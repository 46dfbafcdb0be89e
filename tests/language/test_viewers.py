"""Which language and which time zone a viewer gets."""

import re
from datetime import UTC, datetime, timedelta
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest
from django.test import Client

from accounts.people import add_person
from approvals.models import Approval
from audit.actors import OPERATOR
from audit.models import Event
from config.environment import Environment
from countersign.errors import CannotStart
from skills.calls.models import Call
from tests.support.browser import PHONE, fits_its_width
from tests.support.calls import look, propose

SHANGHAI = ZoneInfo("Asia/Shanghai")


def test_the_switch_comes_first_then_the_browser_then_the_instance(settings):
    def language(asked, chosen=""):
        visitor = Client(headers={"Accept-Language": asked})
        visitor.cookies[settings.LANGUAGE_COOKIE_NAME] = chosen
        return visitor.get("/admin/login/")["Content-Language"]

    assert language("zh-TW") == language("fr, zh;q=0.8, en;q=0.5") == "zh-hans"
    assert language("zh", chosen="en") == language("fr") == language("zh;q=0") == "en"
    settings.INSTANCE_LANGUAGE = "zh-hans"
    assert language("fr") == language(";;", chosen="xx") == "zh-hans"
    assert language("en-GB") == "en"


def test_the_instance_does_not_start_with_a_language_that_it_lacks(monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_LANGUAGE", "zh_CN")
    assert Environment.read().language == "zh"
    monkeypatch.setenv("COUNTERSIGN_LANGUAGE", "fr")
    with pytest.raises(CannotStart, match="must be en or zh"):
        Environment.read()


def test_both_switches_are_remembered_and_times_follow_the_browser(cast, new_page, site_url):
    add_person(
        actor=OPERATOR,
        username="lin",
        roles=["reviewer"],
        groups=["finance"],
        password="correct horse",
    )
    propose(cast)
    approval = Approval.objects.get()
    propose(cast, order_id="A-2")
    page = new_page(site_url, viewport=PHONE, locale="en-US", timezone_id="Asia/Shanghai")
    page.goto(approval.get_absolute_url())
    page.get_by_role("button", name="简体中文").click()
    page.get_by_label("用户名").fill("lin")
    page.get_by_label("密码").fill("correct horse")
    page.get_by_role("button", name="登录").click()
    page.get_by_text("将实际发送的内容").wait_for()
    assert f"{approval.created_at.astimezone(SHANGHAI):%Y-%m-%d %H:%M}" in page.inner_text("body")
    assert fits_its_width(page)

    # Only lasting cookies survive a restart of the browser.
    kept = [it for it in page.context.cookies() if it["expires"] > 0 or "session" in it["name"]]
    page = new_page(site_url, locale="en-US", timezone_id="Asia/Shanghai")
    page.context.add_cookies(kept)
    page.goto("/admin/queue/")
    page.get_by_role("button", name="全选").click()
    page.get_by_role("button", name="批量审批所选").click()
    page.get_by_text("批准全部").wait_for()
    page.get_by_text("lin", exact=True).click()
    page.get_by_text("时区：Asia/Shanghai").wait_for()
    page.get_by_role("button", name="English").click()
    page.get_by_text("Approve all 2").wait_for()


def test_date_filters_agree_with_the_times_that_are_shown(people):
    evening = datetime(2025, 3, 1, 20, 30, tzinfo=UTC)
    with patch("django.utils.timezone.datetime", **{"now.return_value": evening}):
        add_person(actor=OPERATOR, username="lin", roles=["author"])
    event, console = Event.objects.get(time=evening, type="person.added"), people.auditor.console

    def day(zone, date):
        console.cookies["time_zone"] = zone
        offered = re.search('name="zone" value="(.+?)"', console.get("/admin/audit/").text)[1]
        return console.get("/admin/audit/", {"since": date, "until": date, "zone": offered}).text

    assert "2025-03-02 04:30:00" in day("Asia%2FShanghai", "2025-03-02")
    assert event.id not in day("Asia%2FShanghai", "2025-03-01")
    for unknown in ("", "Mars%2FOlympus", "..%2FUTC", "localtime"):
        assert "2025-03-01 20:30:00" in day(unknown, "2025-03-01")


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_a_chart_counts_in_the_viewers_days(cast, zone):
    look(cast), look(cast)
    midnight = datetime.now(ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0)
    for call, minutes in zip(Call.objects.all(), (-2 * 1440 - 1, -2 * 1440), strict=True):
        Call.objects.filter(pk=call.pk).update(created_at=midnight + timedelta(minutes=minutes))
    cast.auditor.console.cookies["time_zone"] = zone
    page = cast.auditor.console.get("/admin/dashboard/").text
    for days in (2, 3):
        assert f'title="{midnight - timedelta(days=days):%Y-%m-%d} · Succeeded: 1"' in page
