"""The ledger in the console."""

import html
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from django.utils import timezone

from skills.calls.models import Call
from skills.ledger.models import SavedView
from tests.support.browser import PHONE, fits_its_width
from tests.support.calls import alter, deliver, pay, propose
from tests.support.cast import events
from tests.support.ledger import book
from tests.support.log import erase

PAGE = "/admin/ledger/"


def total_on(response):
    return re.search(r'id="total">([^<]*)', response.text)[1]


def test_an_auditor_finds_last_months_large_refunds_without_an_expression(cast, browse):
    pay(cast, amount=500)
    for amount in (1200, 1200.5, 3000.25, 4000):
        call = propose(cast, amount=amount)
        cast.reviewer.decide(call), cast.second.decide(call), deliver(cast, call)
    last_month = timezone.now().replace(day=1) - timedelta(days=15)
    Call.objects.exclude(pk=call["call_id"]).update(created_at=last_month)
    page = browse(cast.auditor, PAGE, viewport=PHONE)

    page.get_by_label("Skill", exact=True).select_option(label="Issue a refund")
    page.get_by_label("Period").select_option(label="Last month")
    page.get_by_label("Outcome").select_option(label="Succeeded")
    page.get_by_label("Add up").select_option(label="Amount")
    page.get_by_label("Argument").select_option(label="Amount")
    page.get_by_label("Value").fill("￥１，２００")
    page.get_by_role("button", name="Show calls").click()

    assert page.inner_text("#total") == "4,200.75"
    assert page.inner_text("#rows").count("reviewer, second") == 2
    address = parse_qs(urlsplit(page.url).query)
    assert address.keys() == {"skill", "period", "ending", "where", "sum", "zone"}
    assert fits_its_width(page)
    page.get_by_role("link", name="Remove").click()
    assert page.inner_text("#total") == "5,900.75"


def test_an_address_means_the_same_in_every_time_zone(cast):
    calls = book(cast, {"amount": 1}, {"amount": 10})
    Call.objects.filter(pk=calls[0]).update(created_at=datetime(2026, 1, 31, 20, tzinfo=UTC))
    Call.objects.filter(pk=calls[1]).update(created_at=datetime(2026, 2, 9, tzinfo=UTC))
    console = cast.auditor.console
    console.cookies["time_zone"] = "Asia/Shanghai"
    assert 'name="zone" value="Asia/Shanghai"' in console.get(PAGE).text

    console.cookies["time_zone"] = "America/New_York"
    asked = {"since": "2026-02-01", "sum": "amount", "group": "month", "zone": "Asia/Shanghai"}
    response = console.get(PAGE, asked)

    assert (total_on(response), "2026-02-01 04:00" in response.text) == ("11", True)
    month = html.unescape(re.search(r'href="([^"]*)">2026-02<', response.text)[1])
    assert total_on(console.get(month)) == "11"
    assert total_on(console.get(PAGE, asked | {"zone": "UTC"})) == "10"


def test_a_total_with_tenths_is_written_with_cents(cast):
    book(cast, {"amount": 4000.5}, {"amount": 17.5})

    assert total_on(cast.auditor.console.get(PAGE, {"sum": "amount"})) == "4,018.00"


def test_a_mistake_is_shown_beside_its_box_and_loses_nothing(cast):
    typed = {
        "argument": ["amount", "order_id", ""],
        "test": [">", "=", ">"],
        "value": ["<lots>", "A-7", "5"],
    }

    response = cast.auditor.console.get(PAGE, typed | {"until": "soon", "skill": "issue_refund"})

    assert response.status_code == 400
    for text in (
        'value="&lt;lots&gt;"',
        "is not a number",
        'value="A-7"',
        "or clear both",
        'value="soon"',
    ):
        assert text in response.text
    assert "<lots>" not in response.text
    assert 'value="card"' not in response.text


def test_a_saved_view_is_shared_and_only_its_auditor_deletes_it(cast):
    pay(cast)
    alter(cast.colleague, roles=["auditor"])
    mine, theirs = cast.auditor.console, cast.colleague.console
    url = f"{PAGE}?period=this_month&where=amount%3E50&sum=amount&zone=UTC"

    assert mine.post(url, {"name": "<Large>"}).url == url
    assert "has this name already" in theirs.post(f"{PAGE}?zone=UTC", {"name": "<large>"}).text
    link = re.search(r'href="([^"]*)">&lt;Large&gt;', theirs.get(PAGE).text)[1]
    assert total_on(theirs.get(html.unescape(link))) == "100"

    delete = f"{PAGE}views/{SavedView.objects.get().id}/delete/"
    assert "Only the auditor who saved" in theirs.post(delete, follow=True).text
    assert mine.post(delete).url == url
    assert [it["type"] for it in events() if "view" in it] == ["view.saved", "view.deleted"]
    mine.post(url, {"name": "Again"})
    erase(person_id=cast.auditor.holder.id)
    assert not SavedView.objects.exists()
