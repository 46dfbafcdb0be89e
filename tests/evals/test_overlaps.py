"""Skills that compete for the same requests, and requests that no skill fits."""

import pytest

from skills.catalog.models import UnmetRequest
from skills.evals import overlaps
from skills.runs import loop
from tests.support.authoring import save, skill_of
from tests.support.cast import events
from tests.support.evals import LISTING, TRACKING, evaluate, page_of
from tests.support.library import SUPPORT, changed, define
from tests.support.log import erase
from tests.support.servers import calls, says


def skill(name, description, **more):
    action = {"instructions": "Nothing."}
    return {
        "kind": "skill",
        "name": name,
        "description": description,
        "risk": "low",
        "action": action,
        **more,
    }


STATUS = skill(
    "order_status",
    "Shows where a parcel is.",
    use_when="The user asks about the status of an order.",
    samples=[{"user_input": "Where is my order?"}],
)
LOOKUP = skill(
    "find_order",
    "Reads one row of the sales table.",
    use_when="The user asks about an order's status.",
)
PAIR = ("find_order", "order_status")


def flagged():
    overlaps.refresh()
    return [(it.first.name, it.second.name) for it in overlaps.reported(is_open=True)]


def settle(caller, do):
    url = f"/admin/overlaps/{skill_of(LOOKUP).id}/{skill_of(STATUS).id}/"
    return caller.console.post(url, {"do": do}, follow=True)


def test_near_identical_triggers_are_flagged_but_skills_that_name_each_other_are_not(cast):
    define(
        *(STATUS, LOOKUP),
        skill("stock_a", "查询商品的库存数量。", use_when="用户想知道某个商品还有多少库存"),
        skill("stock_b", "返回仓库里的剩余件数。", use_when="用户想知道某商品还有多少库存。"),
        skill(
            "weather",
            "Gives the forecast.",
            avoid_when="For salaries and the forecast of pay, use payroll.",
        ),
        skill(
            "payroll",
            "Lists salaries.",
            avoid_when="For the forecast, and not salaries, use weather.",
        ),
    )
    assert sorted(flagged()) == [PAIR, ("stock_a", "stock_b")]
    assert "order_status" in cast.auditor.console.get("/admin/overlaps/").text


def test_a_dismissal_is_remembered_in_the_report_and_at_publish(cast):
    define(STATUS, LOOKUP)
    assert settle(cast.admin, "dismiss").status_code == 403
    settle(cast.author, "dismiss"), settle(cast.author, "dismiss")
    define(changed(STATUS, title="Status"))
    assert flagged() == []
    save(cast.author, changed(STATUS, title="Again"))
    assert page_of(cast.author, STATUS, "publish").context["overlaps"] == []
    assert len(events("overlap.dismissed")) == 1
    settle(cast.author, "reopen")
    assert flagged() == [PAIR]


def test_the_publish_page_warns_of_a_draft_that_overlaps(cast):
    define(STATUS)
    save(cast.author, LOOKUP)
    assert "It overlaps with another skill" in page_of(cast.author, LOOKUP, "publish").text
    assert flagged() == []


def test_one_click_drafts_an_exclusion_in_both_and_publishing_them_settles_it(cast):
    define(
        changed(STATUS, avoid_when="It is about a refund."),
        changed(LOOKUP, description="读取销售表的一行。"),
    )
    settle(cast.author, "exclude"), settle(cast.author, "exclude")
    assert (
        skill_of(STATUS).draft.avoid_when
        == "It is about a refund.\nThe user wants this instead: “读取销售表的一行”; use find_order."
    )
    assert (
        skill_of(LOOKUP).draft.avoid_when
        == "用户需要的是“Shows where a parcel is”；请改用 order_status。"
    )
    assert flagged() == [PAIR]
    define(*({"kind": "skill", **skill_of(it).data} for it in (STATUS, LOOKUP)))
    assert flagged() == []


def test_merging_retires_one_once_its_agents_have_the_other(cast):
    define(STATUS, LOOKUP, changed(SUPPORT, skills=["order_status"]))
    assert "let the agent support use find_order" in settle(cast.author, "retire_second").text
    define(changed(SUPPORT, skills=list(PAIR)))
    settle(cast.author, "retire_second")
    refused = cast.agent.call("order_status", {}).json()
    assert (refused["code"], refused["message"]) == (
        "paused",
        "The skill order_status is retired. Use find_order.",
    )
    assert skill_of(LOOKUP).data["cases"] == [{"user_input": "Where is my order?"}]
    assert flagged() == []
    assert "is not in use" in settle(cast.author, "retire_first").text
    cast.author.post("skills/order_status/resume")
    assert skill_of(STATUS).successor is None
    assert flagged() == [PAIR]


def test_a_confusion_in_an_evaluation_is_flagged_though_the_wording_differs(tested):
    confused = changed(LISTING, cases=[{"user_input": "track parcel refunds A-1"}])
    assert flagged() == []
    evaluate(tested, confused)
    assert flagged() == [(LISTING["name"], TRACKING["name"])]
    assert "went to track_parcel" in tested.author.console.get("/admin/overlaps/").text


def test_a_confusion_that_only_a_draft_causes_is_kept_out_of_the_report(tested):
    evaluate(
        tested,
        changed(
            LISTING,
            description="Does things.",
            cases=[{"user_input": "pending lists track A-1 华东"}],
            samples=[],
        ),
    )
    assert flagged() == []
    assert "A model confused them" in page_of(tested.author, LISTING, "publish").text


def ask(cast, text):
    loop.advance(id := cast.requester.ask(text)["id"])
    return id


def test_requests_with_no_skill_are_grouped_and_counted_for_administrators(cast, model):
    model.will(says("I cannot do that."))
    for text in (
        "帮我开一张发票",
        "订单 A-1 开发票",
        "帮我开一张发票",
        "Change the delivery address",
        "change address, call 13800138000",
        "谢谢！",
        "Hello",
    ):
        ask(cast, text)
    cast.agent.get("tools/search", q="loyalty points")
    page = cast.admin.console.get("/admin/next/")
    assert [(len(it.requests), sorted(it.examples)) for it in page.context["wishes"]] == [
        (3, ["帮我开一张发票", "订单 A-1 开发票"]),
        (2, ["Change the delivery address", "change address, call •••"]),
        (1, ["loyalty points"]),
    ]
    assert cast.author.console.get("/admin/next/").status_code == 403
    erase(person_id=cast.requester.holder.id)
    assert [it.text for it in UnmetRequest.objects.all()] == ["loyalty points"]


@pytest.mark.parametrize(
    "question", [says("Which region?"), calls(("ask_user", {"question": "Where?"}))]
)
def test_a_request_that_reaches_a_skill_after_a_question_is_not_counted(cast, model, question):
    model.will(question, calls(("list_pending_refunds", {"region": "华东"})), says("One."))
    cast.requester.post(f"runs/{(id := ask(cast, 'List refunds'))}/reply", {"input": "华东"})
    loop.advance(id)
    assert not UnmetRequest.objects.exists()
