"""An agent's budget counts every token as it is spent, and past it no model is asked."""

import re
from datetime import UTC, datetime, timedelta
from importlib import import_module
from io import StringIO

import pytest
import yaml
from django.core.management import call_command
from django.db import connection
from django.db.models import F

from accounts.models import Person
from approvals.models import Channel, Notification
from countersign.errors import Refused
from skills.calls import gate
from skills.calls.models import Call, Entrance, Mode
from skills.calls.proposals import Proposal
from skills.catalog import budgets
from skills.catalog.models import Agent, TokenTotal, TokenUse
from skills.runs import loop
from tests.support import workflows
from tests.support.calls import EAST, answer
from tests.support.cast import events, together
from tests.support.forms import Form
from tests.support.library import SUPPORT, changed, define
from tests.support.log import erase
from tests.support.notifications import Receiver, send
from tests.support.servers import calls, says

LIST = ("list_pending_refunds", EAST)
SUM_UP = workflows.read("sum_up", text="string") | {
    "action": {"prompt": {"template": "Sum up ${args.text}"}}
}


def allow(tokens, per="24h", **more):
    define(changed(SUPPORT, budget={"tokens": tokens, "per": per}, **more))


def usage():
    return budgets.usage_of(Agent.objects.get(name="support"))


def age(**time):
    """As if this much time had passed."""
    earlier = timedelta(**time)
    TokenUse.objects.update(created_at=F("created_at") - earlier)
    told = ("told_running_out_at", "told_used_up_at")
    TokenTotal.objects.update(**{it: F(it) - earlier for it in told})


def notices():
    return [it["type"] for it in events() if it["type"].startswith("budget.")]


def test_past_it_a_run_waits_without_asking_and_goes_on_once_it_is_raised(chat, model):
    allow(20)
    model.will(calls(LIST), calls(("task_state", {})), says("Done."))
    run = chat.ask("Go")
    assert (run["state"], len(model.prompts)) == ("needs_attention", 2)
    assert "support has used 20 tokens in 24 hours, and its budget is 20." in run["message"]
    assert (chat.post("continue")["state"], len(model.prompts)) == ("needs_attention", 2)
    allow(21)
    assert (chat.post("continue")["output"], usage().used) == ("Done.", 30)
    assert (chat.ask("More")["state"], len(model.prompts)) == ("needs_attention", 3)


def test_it_frees_up_when_enough_has_left_the_period(chat, model):
    model.will(says("Hello."))
    for _hour in range(3):  # before it had a budget
        chat.ask("Hi")
        age(hours=1)
    allow(15)
    said = re.search(r"again from (.{16}) UTC", chat.ask("Hi")["message"])[1]
    # The first to leave would bring it down only to 20.
    frees_at = TokenUse.objects.get(total=20).created_at + timedelta(hours=24)
    late_by = datetime.fromisoformat(said).replace(tzinfo=UTC) - frees_at
    assert timedelta() < late_by <= timedelta(minutes=1)
    age(hours=21, minutes=30)
    assert (chat.post("continue")["state"], usage().used) == ("needs_attention", 20)
    age(minutes=30)
    assert (chat.post("continue")["state"], usage().used) == ("succeeded", 20)


def test_retries_and_fallbacks_count_and_are_stopped_too(chat, model):
    spare = {"kind": "model", "name": "spare", "base_url": f"{model.url}/v1", "model": "spare"}
    define(spare, spare | {"name": "default", "model": "first", "fallback": "spare"})
    allow(55)
    model.will(*[says("", "abort")] * 3, says("Hello."), says("", "abort"))
    assert (chat.ask("Hi")["output"], usage().used) == ("Hello.", 40)
    run = chat.ask("Hi")
    assert (run["state"], run["tokens"], usage().used) == ("needs_attention", 20, 60)
    assert len(events("run.fell_back")) == 1


def test_a_reply_counts_although_its_run_was_cancelled_meanwhile(cast, chat, model):
    def cancel_and_answer(request):
        cast.requester.post(f"runs/{chat.id}/cancel")
        connection.close()
        return says("Too late.")

    allow(100)
    model.will(cancel_and_answer)
    assert (chat.ask("Hi")["state"], usage().used) == ("cancelled", 10)
    assert cast.admin.console.get("/admin/dashboard/").context["tokens"].series[0].total == 10


def test_a_prompt_skill_counts_even_unreported_tokens_and_is_then_refused(cast, model):
    define(SUM_UP)
    allow(15, skills=["sum_up", "list_pending_refunds"], model=None)
    model.will(says("Short.") | {"usage": None})
    assert answer(cast.agent.call("sum_up", {"text": "a b c"})) == (200, "ok")
    assert usage().used == Call.objects.get().tokens > 15
    refused = cast.agent.call("sum_up", {"text": "d"})
    assert (answer(refused), len(model.prompts)) == ((429, "rate_limited"), 1)
    assert 86_000 < int(refused.headers["Retry-After"]) <= 86_400
    assert answer(cast.agent.call(*LIST)) == (200, "ok")


def test_calls_that_were_admitted_together_stop_at_it(chat, model, monkeypatch):
    monkeypatch.setattr("skills.runs.act._places.acquire", lambda blocking: False)  # one by one
    define(SUM_UP)
    allow(30, skills=["sum_up"])
    model.will(calls(*[("sum_up", {"text": it}) for it in "abcd"]), says("Short."))
    assert (chat.ask("Go")["state"], usage().used) == ("needs_attention", 30)
    assert sorted(Call.objects.values_list("code", flat=True)) == ["ok"] * 2 + ["rate_limited"] * 2


def test_an_agent_step_counts_and_fails_its_step_past_it(cast, model):
    judge = {"agent": {"goal": "Judge it.", "skills": ["list_pending_refunds"]}}
    define(workflows.workflow(judge | {"id": "first"}, judge | {"id": "second"}))
    allow(10, skills=["flow"])
    model.will(says("Fine."))
    result = workflows.go_on(cast, cast.agent.call("flow", {}).json())
    assert (result["status"], len(model.prompts)) == ("failed", 1)
    assert "its budget is 10" in result["message"]


def test_a_try_meets_no_budget(cast, chat, model):
    define(SUM_UP)
    allow(10, skills=["sum_up"])
    model.will(says("Short."))
    chat.ask("Hi")
    agent = Agent.objects.get()
    tried = Proposal(
        skill="sum_up",
        arguments={"text": "a"},
        actor=cast.author.holder.actor,
        agent=agent,
        requester=cast.author.holder,
        entrance=Entrance.TRY,
        mode=Mode.TRY,
    )
    assert (gate.submit(tried).state, usage().used) == ("succeeded", 10)


def test_runs_side_by_side_lose_no_token_and_overshoot_by_their_requests(cast, model):
    allow(50, limits={"repeats": 100})
    model.will(calls(("task_state", {})))
    runs = [cast.requester.ask("Go")["id"] for _ in range(4)]
    together(*(lambda id=id: loop.advance(id) for id in runs))
    assert 50 <= usage().used == 10 * len(model.prompts) <= 80
    uses = TokenUse.objects.order_by("created_at").values_list("total", flat=True)
    assert list(uses) == list(range(10, usage().used + 1, 10))
    assert notices().count("budget.used_up") == 1


def test_erasure_gives_nothing_back(cast, chat, model):
    allow(10)
    model.will(says("Hello."))
    chat.ask("Hi")
    erase(person_id=cast.requester.holder.id)
    assert cast.auditor.get(f"runs/{chat.id}").json()["input"] == "Erased"
    assert chat.ask("Hi")["state"] == "needs_attention"


def test_administrators_are_told_once_at_80_percent_and_once_at_the_end(cast, chat, model):
    shared, hook = Receiver("shared"), Receiver("webhook")
    allow(100)
    model.will(*(says("Hello.") | {"usage": {"total_tokens": it}} for it in (79, 1, 10)))
    told = []
    for _run in range(6):
        chat.ask("Hi")
        told.append(len(notices()))
    assert told == [0, 1, 1, 2, 2, 2]
    send()
    assert [it["type"] for it in hook.verified] == ["budget.running_out", "budget.used_up"]
    assert "has used 100 tokens in 24 hours" in shared.text
    page = cast.admin.console.get(re.search(r"/admin/\S+", shared.text)[0], follow=True)
    assert "100 of 100 tokens in the last 24 hours" in page.text

    allow(125)
    chat.ask("Hi")
    assert notices()[2:] == ["budget.running_out"]
    age(hours=24)
    model.will(says("Hello.") | {"usage": {"total_tokens": 500}})
    chat.ask("Hi")
    assert notices()[3:] == ["budget.used_up"]
    shared.close(), hook.close()


def test_only_administrators_get_a_letter(cast, chat, model):
    Person.objects.update(email="someone@example.com")
    Channel.objects.create(name="Email", kind="email")
    allow(10)
    model.will(says("Hello."))
    chat.ask("Hi")
    assert [it.recipient for it in Notification.objects.all()] == [cast.admin.holder.id]


def test_with_no_channel_today_tells_administrators_until_it_is_raised(cast, chat, model):
    allow(10)
    assert 'id="budgets"' not in cast.admin.console.get("/admin/").text
    model.will(says("Hello."))
    chat.ask("Hi")

    assert "Used up" in cast.admin.console.get("/admin/").text
    assert 'id="budgets"' not in cast.requester.console.get("/admin/").text
    allow(1000)
    assert 'id="budgets"' not in cast.admin.console.get("/admin/").text


def test_the_dashboard_shows_the_same_tokens(cast, chat, model):
    assert 'id="budgets"' not in cast.admin.console.get("/admin/dashboard/").text
    define(SUM_UP)
    allow(35, skills=["sum_up"])
    model.will(calls(("sum_up", {"text": "a"})), says("Short."), says("Done."))
    chat.ask("Go")
    for viewer, has_links in ((cast.admin, True), (cast.auditor, False)):
        page = viewer.console.get("/admin/dashboard/")
        assert [it.total for it in page.context["tokens"].series] == [20, 10]
        assert "30 of 35 tokens in the last 24 hours" in page.text
        assert ("Running out" in page.text, "/admin/budgets/" in page.text) == (True, has_links)


def test_it_is_set_and_removed_in_the_form_and_survives_export(cast):
    agent = Agent.objects.get()
    url, before = f"/admin/catalog/agent/{agent.pk}/change/", agent.data

    def save(**typed):
        return Form(cast.admin, url).submit(**typed)

    def errors(**typed):
        return list(save(**typed).errors)

    assert errors(budget_tokens="5000") == ["budget_per"]
    assert errors(budget_per="24h") == ["budget_tokens"]
    assert errors(budget_tokens="0", budget_per="a day") == ["budget_tokens", "budget_per"]
    assert save(budget_tokens="2,000,000", budget_per="30d").errors == {}
    call_command("export", stdout=(printed := StringIO()))
    [exported] = [it for it in yaml.safe_load_all(printed.getvalue()) if it["kind"] == "agent"]
    assert exported["budget"] == {"tokens": 2_000_000, "per": "30d"}
    save(budget_tokens="", budget_per="")
    assert Agent.objects.get().data == before


@pytest.mark.parametrize(
    "budget", [{"tokens": 5}, {"tokens": True, "per": "1h"}, {"tokens": 5, "per": "month"}, 5]
)
def test_a_file_with_half_a_budget_is_refused(cast, budget):
    with pytest.raises(Refused, match="budget"):
        define(changed(SUPPORT, budget=budget))


def test_an_upgrade_counts_what_was_spent_before(chat, model):
    define(SUM_UP)
    allow(100, skills=["sum_up"])
    model.will(calls(("sum_up", {"text": "a"})), says("Short."), says("Done."))
    chat.ask("Go")
    columns = ("agent_id", "total", "tokens", "by", "work_id")
    counted = set(TokenUse.objects.values_list(*columns))
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM catalog_tokenuse; DELETE FROM catalog_tokentotal")
        cursor.execute(import_module("skills.runs.migrations.0010_past_tokens").COUNT)
    assert (set(TokenUse.objects.values_list(*columns)), usage().used) == (counted, 30)
