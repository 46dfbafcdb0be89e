"""Each role's pages, read in Chinese, hold no English that Countersign wrote."""

import html
import re
from pathlib import Path
from urllib.parse import urldefrag, urljoin

from django.test import Client

from audit.actors import OPERATOR
from config.translations import catalogue
from config.translations.unmarked import Texts, english_in
from skills.builtin.knowledge.bases import save_base
from skills.runs import loop
from tests.language.conftest import TITLES, in_chinese
from tests.support.calls import draft, lose_answer, pay, propose
from tests.support.cast import PEOPLE
from tests.support.evals import LISTING, evaluate
from tests.support.library import REFUND, SUPPORT, changed
from tests.support.servers import calls, says
from tests.support.workflows import LOOK, go_on, workflow

LINK = re.compile(r'<a\b[^>]*?\shref="([^"]+)"')
NAMES = {*PEOPLE, *TITLES, "finance", "legal", "support", "shop", "default", "scripted", "operator"}
NAMES |= {"refunds", "flow", "look", "ok", "remember", "evaluation", "other", "paid", "rejected"}
NAMES |= {"damaged", "late"}
NAMES |= {"items", "next"}  # examples of a reply's fields
TERMS = {"English", "Webhook", "curl", "token", "domain", "Chat", "Completions", "Responses"}
TERMS |= {"Lark"}
TERMS |= {"Excel"}
TERMS |= {"Ctrl", "Esc"}  # as printed on the keys
# A line of a diff, JSON, the key of a stored value, or a value put into a text.
DATA = re.compile(r'^[+-] .*|[{[]".*|\b[a-z_]+:( |$)|\[[a-z_ ]+\]')
TRANSLATIONS = {it.string for it in catalogue.read(Path(__file__).parents[2])}


def english_on(page):
    texts = {text for _line, text in Texts(page).found} - TRANSLATIONS
    return {it for it in texts if english_in(DATA.sub("", it)) - NAMES - TERMS}


def shape_of(url):
    """One page of each kind is enough, but for the pages of the log."""
    return url if "/audit/?after" in url else re.sub(r"_(5F)?[0-9a-z]{20}|\?.*", "", url)


def a_days_work(cast, backend, model, define):
    define({"kind": "list", "name": "on_duty"})
    channel = {"name": "财务群", "kind": "webhook", "url": f"{backend.url}/hook"}
    cast.admin.console.post("/admin/approvals/channel/add/", channel)
    save_base("returns_policy", description="", groups=[], is_for_all=True, actor=OPERATOR)
    pay(cast), lose_answer(cast, backend, order_id="A-2"), propose(cast, amount=9000)
    cast.reviewer.decide(propose(cast, order_id="A-3"), "reject", comment="已经退过了")
    propose(cast, order_id="A-4"), draft(cast, "抱歉", on_behalf_of="requester")
    flow = workflow(LOOK, {"id": "ok", "confirm": {"summary": "Go on?"}})
    define(flow, changed(SUPPORT, skills=[*SUPPORT["skills"], "flow"]))
    go_on(cast, cast.agent.call("flow", {}, on_behalf_of="requester").json())
    model.will(says("哪个区域？"))
    evaluate(cast, in_chinese(changed(LISTING, cases=[])))
    memory = {"topic": "订单", "text": "A-1"}
    model.will(calls(("remember", memory), ("issue_refund", REFUND)), says("好的。"))
    loop.advance(cast.requester.ask("给 A-1001 退款")["id"])


def test_no_role_meets_english(chinese, backend, model, define):
    a_days_work(chinese, backend, model, define)
    found, read = {}, set()
    for role in ("requester", "reviewer", "author", "auditor", "admin"):
        # These differ by role. The rest is read as the first role that reaches it.
        read = {it for it in read if not re.match("/admin/($|queue|calls|runs)", it)}
        waiting = ["/admin/"]
        while waiting:
            url = waiting.pop()
            if not url.startswith("/admin/") or shape_of(url) in read:
                continue
            read.add(shape_of(url))
            response = getattr(chinese, role).console.get(url, follow=True)
            assert response.status_code == 200, url
            if "html" in response["Content-Type"]:
                found |= dict.fromkeys(english_on(response.text), url)
                links = map(html.unescape, LINK.findall(response.text))
                waiting += [urldefrag(urljoin(url, link)).url for link in links]
    assert found == {}
    assert len(read) > 60
    assert "Approvals" in english_on(chinese.colleague.console.get("/admin/").text)


def test_nor_does_a_visitor_whose_password_is_wrong(people):
    visitor = Client(headers={"Accept-Language": "zh"})
    page = visitor.post("/admin/login/", {"username": "admin", "password": "wrong"}).text
    assert "用户名或密码错误。" in page
    assert english_on(page) == set()
