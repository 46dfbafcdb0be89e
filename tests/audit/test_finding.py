"""Filters find the same events for everyone, and go on finding them after an erasure."""

import csv
import html
import io
import re
from datetime import UTC, datetime
from importlib import import_module
from unittest.mock import patch

import pytest
from django.apps import apps
from django.db import connection, transaction
from playwright.sync_api import expect

from accounts.models import Person
from accounts.people import set_password
from audit.actors import OPERATOR
from audit.index import index_backlog, rebuild
from audit.log import Trail
from audit.models import Flag
from tests.support.calls import (
    PAY,
    alter,
    lose_answer,
    pass_time,
    pay,
    propose,
    reconcile,
    refunds_with,
)
from tests.support.library import SUPPORT, changed, define
from tests.support.log import audit, days_ago, erase, tables_holding
from tests.support.policy import text_of

PAGE = "/admin/audit/"


def found(cast, **filters):
    response = cast.auditor.get("audit/events", **filters)
    assert response.status_code == 200, response.json()
    return [it["id"] for it in response.json()["results"]]


def settled(cast, backend, order, outcome, comment="Saw it in zq7-ledger"):
    call = lose_answer(cast, backend, order_id=order)
    pass_time(call, "not_done_after")
    assert reconcile(cast.second, call, outcome, comment).status_code == 200
    return call


def test_erasing_a_reviewer_drops_no_refund_that_they_settled(cast, backend):
    pay(cast)
    done = settled(cast, backend, "A-2", "success")
    settled(cast, backend, "A-3", "failed")
    paid = {"skill": "issue_refund", "outcome": "succeeded"}
    before = found(cast, **paid)

    erase(person_id=cast.second.holder.id)

    assert (len(before), found(cast, **paid)) == (2, before)
    export = cast.auditor.get("audit/export", format="csv", **paid)
    rows = csv.DictReader(io.StringIO(b"".join(export.streaming_content).decode("utf-8-sig")))
    columns = ("skill", "version", "outcome", "erased", "summary")
    assert [[row[it] for it in columns] for row in rows if row["call"] == done["call_id"]] == [
        ["issue_refund", "1.0.0", "succeeded", "yes", ""]
    ]
    kept = cast.auditor.get("audit/events", **paid).json()["results"][0]["kept"]
    assert (kept["skill"], kept["outcome"]) == ("issue_refund", "succeeded")
    assert ">Erased</span>" in cast.auditor.console.get(PAGE, paid).text
    assert tables_holding("zq7-ledger") == set()
    assert audit("verify")


@pytest.mark.parametrize("by_age", [False, True])
def test_every_filter_finds_erased_work_as_before(cast, backend, settings, by_age):
    settings.SOLO = True
    alter(cast.requester, roles=["requester", "reviewer"], groups=["finance"])
    pay(cast, order_id="zq7-1")
    settled(cast, backend, "zq7-2", "success"), settled(cast, backend, "zq7-3", "failed")
    cast.reviewer.decide(propose(cast, order_id="zq7-4"), "reject", comment="No")
    cast.requester.decide(propose(cast, order_id="zq7-5"), "reject", comment="No")
    filters = [
        *({"outcome": it} for it in ("succeeded", "failed", "rejected", "unknown")),
        *({"type": "call", "skill": "issue_refund"}, {"type": "call", "version": "1.0.0"}),
        *({"type": "call", "risk": "high"}, {"type": "call", "agent": "support"}),
        *({"type": "call", "person": "requester"}, {"actor": "second"}, {"actor": "support"}),
        *({"exception": "self_approval"}, {"type": "call", "q": "issue_refund"}),
    ]
    before = [found(cast, **it) for it in filters]
    assert all(before)

    with days_ago(-2 if by_age else 0):
        erase(days=1) if by_age else erase(person_id=cast.requester.holder.id)

    assert tables_holding("zq7-") == set()
    assert [found(cast, **it) for it in filters] == before
    rebuild()
    assert [found(cast, **it) for it in filters] == before


@pytest.mark.parametrize("how", ["by person", "by age", "after an upgrade"])
def test_no_erasure_takes_an_event_off_the_exceptions(cast, how):
    admin, second = cast.admin.holder, cast.second.holder
    set_password(second, "known to the administrator", actor=admin.actor)
    set_password(second, "their very own", actor=second.actor)
    with transaction.atomic():
        admin.trail.record("person.changed", actor=admin.actor, self_granted=True)
        Trail().record("version.rolled_back", actor=OPERATOR, lowered_risk=True, loosened=["zq7"])
        Trail().record("log.verified", actor=OPERATOR, message="Event 7 was altered.")
        Trail().record("log.verified", actor=OPERATOR, message="")
    kinds = ("impersonation", "own_access", "lowered_risk", "weakened", "failed_verification")
    before = {it: found(cast, exception=it) for it in (*kinds, "forced_publish")}
    assert [len(before[it]) for it in kinds] == [1] * 5
    if how == "after an upgrade":
        Flag.objects.all().delete()
        import_module("audit.migrations.0012_flags").flag_stored_events(apps, None)

    if how == "by person":
        erase(person_id=second.id), erase(person_id=admin.id)
    else:
        with days_ago(-2):
            erase(days=1)

    rebuild()
    assert {it: found(cast, exception=it) for it in before} == before
    [event] = cast.auditor.get("audit/events", exception="impersonation").json()["results"]
    assert (event["payload"], event["kept"]["exceptions"]) == ({}, ["impersonation"])
    assert "Password set by admin. The details were erased second" in text_of(
        cast.auditor, "/admin/exceptions/"
    )


def test_the_log_says_whose_records_were_erased(cast):
    pay(cast)
    count = erase(person_id=cast.requester.holder.id).payloads

    said = f"operator had records of requester erased (events: {count})"
    assert said in text_of(cast.auditor, "/admin/exceptions/")
    page = text_of(cast.auditor, f"{PAGE}?type=log")
    assert said in page
    assert "operator asked to erase the records of requester" in page


def test_an_upgrade_finds_what_an_earlier_release_indexed_or_erased(cast, backend):
    with patch("audit.index.DESCRIBERS", []):  # earlier releases had none
        settled(cast, backend, "A-1", "success")
        cast.reviewer.decide(propose(cast, order_id="A-2"), "reject", comment="No")
        erase(person_id=cast.second.holder.id)
        index_backlog()

    def counts():
        outcomes = ("succeeded", "failed", "rejected")
        return [len(found(cast, type="call", skill="issue_refund", outcome=it)) for it in outcomes]

    assert counts() == [0, 1, 0]
    with connection.cursor() as cursor:
        cursor.execute(import_module("audit.migrations.0009_find_erased_events").AGAIN)
    assert counts() == [1, 0, 1]
    assert audit("verify")


def test_what_was_indexed_as_cancelled_is_found_as_withdrawn(cast):
    with patch("audit.index.outcome_of", return_value="cancelled"):  # as earlier releases did
        cast.agent.post(f"calls/{propose(cast, order_id='A-1')['call_id']}/cancel")
        index_backlog()
    assert found(cast, outcome="withdrawn") == []

    with connection.cursor() as cursor:
        cursor.execute(import_module("audit.migrations.0011_find_withdrawn").AGAIN)

    ids = found(cast, outcome="withdrawn")
    assert len(ids) == 2  # the approval's end, and the call's
    assert found(cast, outcome="cancelled") == ids
    export = cast.auditor.console.get(f"{PAGE}export.csv", {"outcome": "cancelled"})
    rows = csv.DictReader(io.StringIO(export.getvalue().decode("utf-8-sig")))
    assert [it["outcome"] for it in rows] == ["withdrawn"] * 2
    page = cast.auditor.console.get(PAGE, {"outcome": "cancelled"}).text
    assert '<option value="withdrawn" selected>' in page


def test_a_shared_range_finds_the_same_events_in_every_time_zone(people, record):
    evening = datetime(2025, 3, 1, 20, 30, tzinfo=UTC)
    with patch("django.utils.timezone.datetime", **{"now.return_value": evening}):
        event = record()
    console = people.auditor.console

    def opened(zone, /, **query):
        console.cookies["time_zone"] = zone
        return console.get(PAGE, query).text

    def zone_in(page):
        return html.unescape(re.search(r'name="zone" value="([^"]+)"', page)[1])

    typed = {"since": "2025-03-02", "until": "2025-03-02", "zone": zone_in(opened("Asia/Shanghai"))}
    for zone in ("Asia/Shanghai", "America/New_York", ""):
        page = opened(zone, **typed)
        assert event.id in page
        assert zone_in(page) == "Asia/Shanghai"
        assert event.id in opened(zone, since="2025-03-01", until="2025-03-01")
    assert found(people, **typed) == [event.id]
    assert people.auditor.get("audit/events", zone="../UTC").status_code == 400
    # That day had no midnight there.
    assert event.id in found(people, since="2024-09-08", zone="America/Santiago")


@pytest.mark.parametrize("path", [PAGE, "/admin/calls/", "/admin/dashboard/tokens/"])
def test_a_range_that_ends_before_it_starts_is_an_error_beside_its_end(people, path):
    for until in ("2026-03-01", "2026-02-01", "2026-03-01 23:59"):
        page = people.auditor.console.get(path, {"since": "2026-03-02", "until": until})
        assert page.status_code == 400
        assert 'id="id_until_error">The end must not come before the start.' in page.text
    one_day = {"since": "2026-03-02", "until": "2026-03-02"}
    assert people.auditor.console.get(path, one_day).status_code == 200


def test_such_a_range_is_400_over_rest(people):
    backwards = {"since": "2026-03-02", "until": "2026-03-01"}
    assert people.auditor.get("audit/events", **backwards).status_code == 400
    assert people.auditor.get("audit/export", format="csv", **backwards).status_code == 400


def test_a_person_is_found_by_the_name_that_pages_show(cast):
    pay(cast)
    Person.objects.filter(username="reviewer").update(full_name="王 Fang")
    for name in ("person", "actor"):
        by_username = found(cast, **{name: "reviewer"})
        assert by_username
        for text in ("王 Fang", "王  fang", "Reviewer", cast.reviewer.holder.id):
            assert found(cast, **{name: text}) == by_username
    assert found(cast, actor="Command line") == found(cast, actor="operator") != []

    Person.objects.filter(username="second").update(full_name="王 Fang")
    for text, said in [("王 Fang", "reviewer, second"), ("王", "Nobody by this name")]:
        page = cast.auditor.console.get(PAGE, {"person": text})
        assert page.status_code == 400
        assert re.search(f'id="id_person_error">[^<]*{said}', page.text)
        assert said in cast.auditor.get("audit/events", person=text).json()["message"]


def test_a_skill_is_found_by_its_title(cast):
    refunds_with(title="Pay a refund")
    pay(cast)
    assert found(cast, skill="pay a refund") == found(cast, skill="issue_refund") != []

    refunds_with(title="Give money back")

    for title in ("Pay a refund", "Give money back"):
        assert found(cast, skill=title) == found(cast, skill="issue_refund")


def test_a_name_that_a_chinese_page_shows_finds_the_same_in_any_language(cast):
    about = "Pays an order's money back to the customer."  # the demo's words, which are translated
    refunds_with(title="Issue a refund", description=about)
    about = "Helps the refunds team of a made-up shop."
    define(changed(SUPPORT, title="Refunds assistant", description=about))
    call = pay(cast)

    for name, shown, own in [
        ("skill", "退款", "issue_refund"),
        ("agent", "退款助手", "support"),
        ("actor", "退款助手", "support"),
        ("actor", "命令行", "operator"),
    ]:
        assert found(cast, **{name: shown}) == found(cast, **{name: own}) != []
    assert call["call_id"] in cast.auditor.console.get("/admin/calls/", {"skill": "退款"}).text


def test_back_leaves_the_text_of_the_search_that_is_shown(people, browse):
    for path in (PAGE, "/admin/calls/"):
        page = browse(people.auditor, f"{path}?q=first")
        page.get_by_role("searchbox").fill("second")
        page.get_by_role("searchbox").press("Enter")
        page.wait_for_url("**q=second*")
        page.go_back()
        page.wait_for_timeout(200)  # the browser puts text back after the page has loaded
        expect(page.get_by_role("searchbox")).to_have_value("first", timeout=1000)


def test_exceptions_say_what_has_been_settled_since_by_whom_and_how(cast, backend):
    Person.objects.filter(username="second").update(full_name="Li Na")
    settled(cast, backend, "A-1", "success", "In the bank's statement")
    settled(cast, backend, "A-2", "failed", "Nothing left the account")
    lose_answer(cast, backend, order_id="A-3")

    for url in ("/admin/exceptions/", f"{PAGE}?exception=unknown_outcome"):
        page = html.unescape(cast.auditor.console.get(url).text)
        assert page.count("Still unknown") == 1
        assert re.search(r"Settled as done by Li Na.*In the bank's statement", page)
        assert re.search(r"Settled as not done by Li Na.*Nothing left the account", page)

    erase(person_id=cast.second.holder.id)
    page = cast.auditor.console.get("/admin/exceptions/").text
    assert ("Settled as done by" in page, "statement" in page) == (True, False)


def test_the_page_shows_labelled_values_and_keeps_json_behind_a_click(cast, backend):
    backend.on(PAY, {"state": "paid", "lines": [{"unit_price": 5, "note": "a\nState: lost"}]})
    pay(cast)

    page = cast.auditor.console.get(PAGE, {"type": "call"}).text
    shown = html.unescape(re.sub(r"<details.*?</details>", "", page, flags=re.S))
    values = "\n".join(re.findall(r"<dd[^>]*>(.*?)</dd>", shown, re.S))

    for line in ("Order: A-1001", "HTTP 200", "State: paid", "Lines 1 › Unit price: 5"):
        assert line in values.splitlines()
    assert {"Order: Origin unknown", "Reason: Default"} <= {*values.splitlines()}
    assert "State: lost" not in values.splitlines()
    assert "{" not in values
    assert "unit_price" in page
