"""What is stored, or read by programs and models, is the same whoever presses the button."""

import json
import re

import pytest
from django.test import Client

from approvals.models import Approval, Channel
from approvals.notifications.channels import save_channel
from approvals.notifications.deliveries import deliver
from audit.actors import OPERATOR
from skills.calls.models import Call
from skills.runs import loop
from tests.support import library
from tests.support.authoring import press, publish, request_of, skill_of
from tests.support.calls import lose_answer, propose, whole_log
from tests.support.cast import events
from tests.support.forms import Form, admin_url
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, REFUND, changed
from tests.support.servers import says

CHINESE = re.compile(r"(?:(?!华[东南北])[\u3000-\u9fff\uff00-\uffef])+")


@pytest.fixture
def cast(people, backend, model):
    """With the English library, whose only Chinese is the names of its regions."""
    library.define(*library.standard(backend, model))
    return people


def chinese_in(text):
    return CHINESE.findall(re.sub("华[东南北]", "", text))


def test_a_reviewer_reads_chinese_and_leaves_english(chinese, backend):
    unknown, call = lose_answer(chinese, backend), propose(chinese, amount=50)
    console, approval = chinese.reviewer.console, Approval.objects.get(state="pending")
    card = f"/admin/queue/{approval.id}/"
    assert "结果未知" in console.get(card).text
    assert "批量审批" in console.get("/admin/queue/batch/", {"approval": approval.id}).text
    ballot = {"decision": "reject", "comment": "Paid before."}
    assert "请重新查看" in console.post(card, ballot | {"digest": "0" * 64}).text
    console.post(card, ballot | {"digest": approval.digest})
    console.post(f"/admin/calls/{unknown['call_id']}/", {"outcome": "done", "comment": "Seen."})

    assert len(events("approval.viewed")) >= 2
    assert events("call.settled")[0]["message"] == "A reviewer found that it was done. “Seen”."
    assert "rejected it, so nothing was sent" in chinese.agent.result(call)["message"]
    assert "已驳回，因此未发送" in console.get(f"/admin/calls/{call['call_id']}/").text
    assert chinese_in(whole_log()) == []


def test_an_author_reads_chinese_and_leaves_english(chinese, model):
    author, stricter = chinese.author, changed(LIST_REFUNDS, rate_limit={"calls": 9, "per": "1h"})
    assert "已发布" in publish(author, stricter).text
    assert "已提交审批" in press(author, stricter, "1.0.1", "roll_back")
    chinese.reviewer.decide(request_of(stricter))
    publish(author, changed(ISSUE_REFUND, title="Refund"))
    author.console.post(admin_url("catalog_skill_withdraw", skill_of(ISSUE_REFUND)))
    model.will(says("Which order?"))
    trying = Form(author, admin_url("catalog_skill_try", skill_of(ISSUE_REFUND)))
    assert "模型没有选择任何技能" in trying.submit(do="sentence", sentence="Refund it").text
    typed = {"argument-order_id": "A-1", "argument-amount": "90"}
    assert "草稿不会发送写操作" in trying.submit(do="arguments", **typed).text
    assert Call.objects.get().message.startswith("Every check passed.")

    assert events("version.rolled_back")[0]["loosened"] == ["Its rate limit is raised or removed."]
    assert [it["reason"] for it in events("approval.cancelled")] == ["An author withdrew it."]
    assert chinese_in(whole_log()) == []
    assert chinese_in(json.dumps(model.prompts, ensure_ascii=False)) == []


def test_saving_an_untouched_form_in_chinese_changes_nothing(chinese):
    form = Form(chinese.author, admin_url("catalog_skill_change", skill_of(ISSUE_REFUND)))
    assert "草稿没有需要保存的改动" in form.submit().text


def test_a_model_reads_english_about_a_run_that_began_on_a_chinese_page(chinese, model):
    model.will(says("Hello."))
    page = Form(chinese.requester, "/admin/ask/").submit(input="Hello")
    loop.advance(page.url.split("/")[-2])
    assert "本次回答没有调用技能" in chinese.requester.console.get(page.url).text
    assert model.prompts
    assert chinese_in(json.dumps(model.prompts, ensure_ascii=False) + whole_log()) == []


def test_programs_get_english_whatever_they_or_the_instance_prefer(chinese, settings):
    settings.INSTANCE_LANGUAGE = "zh-hans"
    program = Client(
        headers={"Accept-Language": "zh", "Authorization": f"Bearer {chinese.agent.key}"}
    )
    program.cookies[settings.LANGUAGE_COOKIE_NAME] = "zh-hans"
    assert "登录" in program.get("/admin/login/").text  # in the same thread, just before
    body = {"skill": "issue_refund", "arguments": REFUND | {"amount": 9000}}
    answer = program.post("/api/v1/calls", body, content_type="application/json")
    assert "must be at most 5000" in answer.json()["message"]
    export = chinese.auditor.console.get("/admin/audit/export.csv").getvalue().decode()
    assert "the gate refused it" in export
    assert chinese_in(export.removeprefix("\ufeff")) == []


@pytest.mark.parametrize(
    ("language", "browser", "titles"),
    [
        ("en", "zh", ["Countersign: test", "Countersign: Approval needed"]),
        ("zh-hans", "en", ["Countersign：测试", "Countersign：有新的审批"]),
    ],
)
def test_notifications_take_the_instances_language_and_zone(
    cast, backend, settings, language, browser, titles
):
    settings.INSTANCE_LANGUAGE, settings.TIME_ZONE = language, "Asia/Tokyo"
    backend.on("POST /chat", {})
    channel = Channel(name="Team", kind="shared")
    save_channel(channel, url=f"{backend.url.replace('http', 'json')}/chat", actor=OPERATOR)
    cast.admin.console.post(
        admin_url("approvals_channel_test", channel), headers={"Accept-Language": browser}
    )
    propose(cast)
    deliver(channel.id)
    assert [it.json["title"] for it in backend.got("POST /chat")] == titles
    assert " JST" in backend.got("POST /chat")[1].json["message"]
