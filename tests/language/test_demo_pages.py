"""A demo that was set up in English, as a requester and a reviewer read it in Chinese."""

import io
import re
import threading
from http import HTTPStatus

import pytest
from django.core.management import call_command
from django.utils import timezone

from accounts.models import Person
from approvals import shortfalls
from approvals.lifecycle import sweep
from approvals.models import Approval
from config.translations.unmarked import Texts
from countersign import instance
from skills.calls.companions import run_check
from skills.calls.endings import LIVE_ENDINGS, counted, ending_of
from skills.calls.models import Call
from skills.catalog.models import Skill
from skills.demo.installer import REFUND
from skills.demo.refusals import Refusal
from skills.demo.server import TOKEN_NAME, DemoServer
from skills.demo.shop import api
from skills.demo.shop.records import ORDERS, Store
from skills.runs.models import Run
from tests.support.calls import pass_time, reconcile
from tests.support.cast import Caller
from tests.support.forms import Form, admin_url
from tests.support.workflows import work_off

LOOKUP = "list_pending_refunds"
NAMES = {"requester", "reviewer", "finance", "shop", "default", "small_damage", "ok"}
NAMES |= {
    "admin",
    "manager",
    "API",
    "Countersign",
    "English",
    "UTC",
    "token",
    "HTTP",
    "JSON",
    "Idempotency",
    "Key",
}
SHOPS_OWN = {word for item, _total, _region in ORDERS.values() for word in item.split()}
IDS = re.compile(r"[a-z]+_[0-9a-z]{20}|OPENAI_[A-Z_]+|\[[a-z_.]+\]|solve\.remedy 等于 refund")
QUERIES = re.compile("(?<=搜索：)(damaged|late)")  # the workflow does search for these words
EXPLAINED = re.compile(r"(?<=[\u4e00-\u9fff])（[a-z_]+）")  # a choice's code, after its meaning
FOLDED = re.compile(r"<details[^>]*>\s*(<summary.*?</summary>).*?</details>", re.S)
SUGGESTION = re.compile("<button[^>]*data-fills.*?</button>")  # they are in both languages


@pytest.fixture
def shop(tmp_path):
    store = Store(tmp_path / "shop.json", today=timezone.localdate())
    with DemoServer(0, store, instance.secret(TOKEN_NAME)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        call_command("demo_setup", url=url, stdout=io.StringIO())
        yield store
        server.shutdown()


def every_outcome(monkeypatch):
    """The requester, the reviewer, and the call whose outcome is still unknown."""
    requester, reviewer = (
        Caller(Person.objects.get(username=it)) for it in ("requester", "reviewer")
    )

    def ask(sentence, agent="support"):
        requester.ask(sentence, agent=agent)
        work_off()
        return newest()

    def newest():
        approval = Approval.objects.latest("created_at")
        call = Call.objects.filter(approval=approval).first()
        return {"approval_id": approval.id, "call_id": call and call.id}

    def approve(call, by=reviewer, fault=None):
        def refuse(*request):
            raise fault

        assert by.decide(call).status_code == 200
        with monkeypatch.context() as patch:
            if fault:
                patch.setattr(api, "write", refuse)
            work_off()
        return call

    down = Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "down", "系统维护中")
    paid, stopped = ask("订单 A-1001 坏了，请退款"), ask("订单 A-1001 坏了，退 100 元")
    approve(paid), approve(stopped)
    ask("订单 A-1001 坏了，退 90 元")  # a rule refuses it
    approve(
        ask("给订单 A-1003 退款"), fault=Refusal(HTTPStatus.CONFLICT, "already_refunded", "已退")
    )
    reviewer.decide(ask("给订单 A-1004 退款"), "reject", comment="客户已撤回")
    pass_time(ask("给订单 A-1006 退款"), "expires_at")
    sweep()
    settled = approve(ask("给订单 A-1009 退款"), fault=down)
    pass_time(settled, "not_done_after")
    assert reconcile(reviewer, settled, "failed", "账上没有").status_code == 200
    work_off()
    unknown = approve(ask("订单 A-1009 送晚了，退 80 元"), fault=down)
    run_check(Call.objects.get(pk=unknown["call_id"]))
    ask("给订单 A-1003 起草一条回复")
    assert reviewer.decide(ask("给订单 A-1002 退款"), arguments={"amount": 800}).status_code == 200
    approve(ask("处理订单 A-1004 的工单：送得太晚了", "workplace"), by=requester, fault=down)
    ask("处理订单 A-1006 的工单：到货就坏了", "workplace")
    return requester, reviewer, unknown


def pages_of(requester, reviewer):
    """The lists, and each run, card and write. The two see a card and a call alike."""
    lists = ("", "ask/", "runs/", "calls/", "changes/", "workflows/", "workflows/handle_ticket/")
    paths = {requester: [f"/admin/{it}" for it in lists], reviewer: ["/admin/", "/admin/unknown/"]}
    paths[Caller(Person.objects.get(username="admin"))] = [f"/admin/leavers/{requester.holder.pk}/"]
    paths[reviewer] += ["/admin/queue/", "/admin/queue/decided/"]
    pending = Approval.objects.get(state="pending", kind="call")
    paths[Caller(Person.objects.get(username="reviewer2"))] = [
        f"/admin/queue/batch/?approval={pending.id}"
    ]
    paths[requester] += [it.get_absolute_url() for it in Run.objects.filter(parent=None)]
    paths[requester] += [Call.objects.filter(skill_name=LOOKUP).first().get_absolute_url()]
    for it in (*Approval.objects.all(), *Call.objects.filter(is_write=True)):
        is_theirs = getattr(it, "by_requester", False) or it.state == "refused"
        paths[requester if is_theirs else reviewer].append(it.get_absolute_url())
    for person, own in paths.items():
        for path in own:
            response = person.console.get(path, headers={"Accept-Language": "zh"})
            assert response.status_code == 200, path
            yield path, FOLDED.sub(r"\1", SUGGESTION.sub("", response.text))


def test_its_pages_hold_no_english_label_and_no_code(shop, monkeypatch):
    requester, reviewer, _unknown = every_outcome(monkeypatch)
    names = {*Skill.objects.values_list("name", flat=True), *NAMES, *SHOPS_OWN}
    found = {}

    for path, page in pages_of(requester, reviewer):
        for _line, text in Texts(page).found:
            if {
                *re.findall("[A-Za-z_]{2,}", IDS.sub("", EXPLAINED.sub("", QUERIES.sub("", text))))
            } - names:
                found[text] = path

    assert found == {}
    assert {ending_of(it) for it in counted()} == {*LIVE_ENDINGS} - {"undone", "withdrawn"}


def test_a_built_in_skills_result_is_labelled_and_summed_up_in_chinese(shop):
    requester = Caller(Person.objects.get(username="requester"))
    requester.ask("审查并归档合同 file_example0contract0000", agent="workplace")
    work_off()

    path = Call.objects.get(skill_name="review_contract").get_absolute_url()
    page = FOLDED.sub("", requester.console.get(path, headers={"Accept-Language": "zh"}).text)

    assert ("严重程度" in page, "高（high）" in page, "Key clauses" in page) == (True, True, False)


def test_a_skill_is_picked_and_reported_by_its_title(shop):
    requester, reviewer = (
        Caller(Person.objects.get(username=it)) for it in ("requester", "reviewer")
    )
    Person.objects.filter(username="reviewer2").update(is_active=False)
    requester.ask("给订单 A-1002 退款", agent="support")
    work_off()
    shortfalls.sweep()

    def seen_by(person, path):
        return person.console.get(path, headers={"Accept-Language": "zh"}).text

    assert '<option value="issue_refund" >退款</option>' in seen_by(reviewer, "/admin/queue/")
    assert "退款 · finance" in seen_by(requester, "/admin/")
    ledger = seen_by(Caller(Person.objects.get(username="auditor")), "/admin/ledger/?group=agent")
    assert (">退款助手</" in ledger, "Refunds assistant" in ledger) == (True, False)


def test_saving_its_refund_in_chinese_stores_no_translation(shop):
    author, skill = Caller(Person.objects.get(username="author")), Skill.objects.get(name=REFUND)
    author.console.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh"

    Form(author, admin_url("catalog_skill_change", skill)).submit(title="Pay back")

    assert Skill.objects.get(name=REFUND).data == skill.data | {"title": "Pay back"}
