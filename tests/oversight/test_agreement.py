"""Every page that counts, labels or filters calls says the same of them."""

import html
import re
from collections import Counter
from urllib.parse import urlencode

from django.utils import timezone

from audit.proof.seals import seal
from config.operations import metrics
from skills.calls.endings import Ending
from skills.calls.models import Call
from skills.catalog.budgets import AgentPayer
from skills.catalog.models import Skill, TokenUse
from skills.runs import loop
from tests.support import workflows
from tests.support.calls import look, pay, propose
from tests.support.endings import one_of_each
from tests.support.log import days_ago, erase
from tests.support.servers import says

FIGURE = re.compile(r'<a [^>]*href="([^"]+)"[^>]* data-figure[^>]*>([\d,]+)</a>')


def listed(caller, **filters):
    page = caller.console.get(f"/admin/calls/?{urlencode(filters)}")
    assert page.status_code == 200
    return {call.id: outcome.label for call, outcome in page.context["calls"]}


def preview(cast, approval_id):
    cast.reviewer.console.get(f"/admin/queue/{approval_id}/")
    assert Call.objects.filter(entrance="preview", state="succeeded").exists()


def test_each_figure_of_the_dashboard_leads_to_exactly_its_rows(cast, backend, model):
    for days in (2, 10):
        with days_ago(days):
            look(cast)
    model.will(says("Hello"))
    loop.advance(cast.requester.ask("Hi")["id"])
    one_of_each(cast, backend)
    preview(cast, propose(cast, order_id="A-10")["approval_id"])
    for call in Call.objects.filter(skill_name="list_pending_refunds"):
        AgentPayer(call.agent, TokenUse.By.CALL, call.id).charge(7)
    console = cast.auditor.console
    console.cookies["time_zone"] = "Pacific/Kiritimati"

    page = console.get("/admin/dashboard/")

    assert {it.name: it.total for it in page.context["calls"].series} == {
        **dict.fromkeys(["undone", "failed", "unknown", "stopped", "refused", "rejected"], 1),
        **{"expired": 1, "withdrawn": 1, "succeeded": 3, "under_way": 2},
    }
    assert [(it.label, it.value, it.out_of) for it, _ in page.context["failures"]] == [
        ("issue_refund", 2, 3)
    ]
    console.cookies["time_zone"] = "Pacific/Pago_Pago"  # as a colleague who was sent the links
    sections = dict(re.findall(r'<section[^>]* id="(\w+)">(.*?)</section>', page.text, re.S))
    for name in ("calls", "writes", "failures", "waits", "tokens"):
        figures = set(FIGURE.findall(sections[name]))
        assert figures, name
        for url, number in figures:
            found = console.get(html.unescape(url)).context
            if name == "tokens":
                assert sum(it.spent for it in found["shown"]) == found["total"] == int(number), url
            else:
                assert len(found["calls"]) == int(number), url

    for_admin = cast.admin.console.get("/admin/dashboard/")
    assert sum(it.total for it in for_admin.context["calls"].series) == 13
    assert not FIGURE.search(for_admin.text)
    assert "/admin/calls/?" not in for_admin.text


def test_lists_skills_metrics_and_the_log_agree_on_how_calls_ended(cast, backend):
    made = one_of_each(cast, backend)
    undo = Call.objects.get(entrance="undo").id

    for ending, id in made.items():
        rows = listed(cast.auditor, state=ending)
        assert rows.keys() - {undo} == {id}, ending
        assert rows[id] == ending.label or ending == Ending.UNDER_WAY

    words = ("failed", "stopped", "rejected", "expired", "withdrawn", "undone", "unknown")
    in_the_log = {it: Ending(it) for it in words} | {"cancelled": Ending.WITHDRAWN}
    for outcome, ending in in_the_log.items():
        found = cast.auditor.get("audit/events", type="call", outcome=outcome).json()["results"]
        assert [it["subjects"]["call"] for it in found] == [made[ending]], outcome

    for ending in (Ending.STOPPED, Ending.REJECTED, Ending.EXPIRED, Ending.WITHDRAWN):
        timeline = cast.auditor.console.get(f"/admin/timeline/{made[ending]}/").text
        assert "The skill never ran" in timeline, ending
        assert "The call failed" not in timeline, ending
    failed = cast.auditor.console.get(f"/admin/timeline/{made[Ending.FAILED]}/").text
    assert "the skill itself failed" in failed

    skill = Skill.objects.get(name="issue_refund")
    page = cast.author.console.get(f"/admin/catalog/skill/{skill.id}/versions/")
    usage = page.context["entries"][0].usage
    assert (usage.sent, usage.succeeded, usage.refused) == (3, 1, 1)

    preview(cast, Call.objects.get(state="waiting").approval_id)
    seal(), metrics.count_sealed()
    counted = Counter()
    for outcome, n in re.findall(r'_calls_total{.*outcome="(\w+)"} (\d+)', metrics._page().text):
        counted[outcome] += int(n)
    assert +counted == {
        **dict.fromkeys(["failed", "unknown", "stopped", "refused", "rejected"], 1),
        **{"expired": 1, "withdrawn": 1, "succeeded": 3},
    }


def test_a_workflow_is_not_counted_as_a_write_beside_its_steps(cast):
    flow = workflows.start(cast, workflows.workflow(workflows.PAY))
    cast.reviewer.decide(workflows.waiting())
    assert workflows.go_on(cast, flow)["status"] == "success"

    writes = cast.auditor.console.get("/admin/dashboard/").context["writes"]

    assert {it.label: it.value for it, _share in writes if it.value} == {"Decided by a person": 1}
    assert listed(cast.auditor, decided="risk") == {}
    Call.objects.update(lease_until=timezone.now())  # as a restore leaves an open workflow
    assert listed(cast.auditor, decided="risk") == {}


def test_tokens_of_an_erased_run_stay_and_say_so_in_chinese(cast, model):
    model.will(says("Hello"))
    loop.advance(cast.requester.ask("Hi")["id"])
    erase(person_id=cast.requester.holder.id)

    page = cast.auditor.console.get("/admin/dashboard/tokens/", headers={"Accept-Language": "zh"})

    assert page.context["total"] > 0
    assert ">已抹除</a>" in page.text
    runs = cast.auditor.console.get("/admin/runs/", headers={"Accept-Language": "zh"})
    assert ">已抹除</span>" in runs.text
    assert "Erased" not in runs.text


def test_calls_are_filtered_by_who_decided_and_erased_ones_stay(cast, backend):
    paid, read = pay(cast)["call_id"], look(cast).json()["call_id"]
    cast.second.decide(rejected := propose(cast, order_id="A-2"), "reject", comment="No")
    erase(person_id=cast.requester.holder.id)

    assert listed(cast.auditor, decided="person").keys() == {paid, rejected["call_id"]}
    assert listed(cast.auditor, reviewer="reviewer").keys() == {paid}
    assert listed(cast.auditor, reviewer="second").keys() == {rejected["call_id"]}
    assert listed(cast.auditor, skill="list_pending_refunds").keys() == {read}
    page = cast.auditor.console.get("/admin/calls/", {"skill": "issue_refund"})
    assert page.text.count(">Erased</span>") == 2
    # Somebody who sees none of these calls learns nothing about who has an account.
    for name in ("reviewer", "nobody"):
        page = cast.colleague.console.get("/admin/calls/", {"reviewer": name})
        assert (page.status_code, "Nobody by this name" in page.text) == (400, True)
