"""What was stored in English is read in Chinese, and other people's words are not touched."""

import html

from django.db import transaction

from approvals.models import Approval
from audit.actors import OPERATOR
from audit.index import index_backlog
from audit.models import Event, SearchEntry
from skills.builtin.installer import install
from skills.calls.models import Call
from skills.calls.restores import ask_afresh
from skills.runs import loop
from tests.support.calls import PAY, pay, propose
from tests.support.cast import events
from tests.support.library import SUPPORT, changed
from tests.support.log import audit, erase, tables_holding
from tests.support.servers import Answer, calls, says

OURS = "Nobody approved it in time, so nothing was sent."


def read(person, url):
    response = person.console.get(url, follow=True)
    assert response.status_code == 200
    return html.unescape(response.text)


def pages_of(cast, call):
    """The call's own, and its story in the log."""
    id = call["call_id"]
    return read(cast.auditor, f"/admin/calls/{id}/"), read(cast.auditor, f"/admin/audit/?q={id}")


def test_a_refusal_is_read_in_chinese_and_its_event_verifies(chinese):
    call = propose(chinese, amount=9000)
    assert call["message"] == "amount must be at most 5000."
    assert all("amount 不能大于 5000。" in page for page in pages_of(chinese, call))
    assert "wording" in Event.objects.get(type="call.refused").payload.text
    assert "wording" not in events("call.refused")[0]
    assert audit("verify")
    index_backlog()
    assert SearchEntry.objects.filter(text__contains="must be at most 5000").exists()
    assert not SearchEntry.objects.filter(text__regex="wording|%s").exists()


def test_a_backends_words_stay_and_the_warning_after_them_is_translated(chinese, backend):
    backend.on(PAY, Answer({"message": OURS}, 503))
    for page in pages_of(chinese, pay(chinese)):
        assert f"{OURS} 操作可能已经执行，请勿重复。" in page
        assert "The backend answered" not in page.partition("<pre")[0]


def test_a_reviewers_words_stay_until_they_are_erased_with_their_wording(chinese):
    call = propose(chinese)
    chinese.reviewer.decide(call, "reject", comment=OURS)
    assert all(f"已驳回，因此未发送。理由：{OURS}" in page for page in pages_of(chinese, call))
    assert tables_holding("The reason: %s") == {"calls_call", "audit_payload"}

    erase(person_id=chinese.reviewer.holder.id)
    assert tables_holding("The reason: %s") == tables_holding(OURS) == set()
    assert "理由已" in pages_of(chinese, call)[0]


def test_a_late_vote_is_told_in_chinese_what_became_of_the_approval(chinese):
    chinese.reviewer.decide(propose(chinese), "reject", comment="不行")
    approval = Approval.objects.get()
    ballot = {"decision": "approve", "digest": approval.digest}
    page = chinese.reviewer.console.post(f"/admin/queue/{approval.id}/", ballot, follow=True)
    assert "该审批已结束：已驳回。" in page.text


def test_text_with_no_wording_shows_as_stored(chinese):
    call = propose(chinese, amount=9000)
    Call.objects.update(wording=None)
    assert "amount must be at most 5000." in pages_of(chinese, call)[0]


def test_a_warning_before_a_summary_is_translated_once(chinese):
    propose(chinese)
    for _restore in range(2):
        with transaction.atomic():
            ask_afresh(Approval.objects.get().id, actor=OPERATOR)
    assert "从备份恢复，请先确认此前未执行过：中文说明" in read(chinese.reviewer, "/admin/queue/")


def test_a_built_in_skills_summary_and_notes_are_translated(chinese, define):
    install()
    define(changed(SUPPORT, skills=["*"]))
    call = chinese.agent.call("search_knowledge", {"query": "Make a PDF"}).json()
    assert call["usage_notes"] == "This caller may query no knowledge base."
    page = read(chinese.auditor, f"/admin/calls/{call['call_id']}/")
    assert "搜索：Make a PDF" in page
    assert "调用方无权查询任何知识库。" in page


def test_a_runs_own_tool_fails_in_chinese_and_the_model_reads_english(chinese, model):
    model.will(calls(("remember", {"topic": "订单"})), says("好的。"))
    run = chinese.requester.ask("记住")["id"]
    loop.advance(run)
    assert "text is missing" in str(model.prompts[-1])
    assert "text is missing" not in read(chinese.requester, f"/admin/runs/{run}/")
