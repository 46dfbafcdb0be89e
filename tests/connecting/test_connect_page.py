"""The Connect page issues keys, and its code runs as it is shown."""

import html
import json
import os
import re
import subprocess
import sys

import pytest
from django.conf import settings

from accounts.keys import find_key
from accounts.models import Key
from accounts.scopes import Scope
from approvals.models import Approval
from skills.catalog import snippets
from tests.support.browser import PHONE, fits_its_width
from tests.support.calls import EAST, LOOK, PAY
from tests.support.cast import events, together
from tests.support.forms import Form, admin_url
from tests.support.instance import wait_for
from tests.support.library import LIST_REFUNDS, REFUND, SUPPORT, changed, define
from tests.support.numbers import FINE
from tests.support.servers import Answer, calls, says

AWKWARD = 'it\'s "$(echo no)" `x` \\ </pre> 华东\n😀'


def connect_page(cast):
    return Form(cast.admin, admin_url("catalog_agent_connect", cast.agent.holder))


@pytest.fixture
def issue(cast, web):
    """Issue a key on the page, as reached at the web process. Gives its boxes' text, by id."""

    def shown():
        url = admin_url("catalog_agent_connect", cast.agent.holder)
        host = {"Host": web.url.removeprefix("http://")}
        page = cast.admin.console.post(url, connect_page(cast).values, headers=host).text
        boxes = re.findall(r'<pre class="cs-code" id="(.+?)".*?>(.*?)</pre>', page, re.DOTALL)
        return {name: html.unescape(text) for name, text in boxes}

    return shown


def run(shown, name, *, typed="", **env):
    """Paste the key's line into a shell, and then run the snippet."""
    start = shown[name] if name.endswith(".sh") else '"$PYTHON" -c "$SNIPPET"'
    done = subprocess.run(
        ["sh", "-ec", f"{shown['secret']}\n{start}"],
        env=os.environ | env | {"PYTHON": sys.executable, "SNIPPET": shown[name]},
        input=typed,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ["curl.sh", "mcp.py", "client.py"])
def test_a_snippet_lists_the_tools_and_makes_a_read(cast, backend, issue, name):
    sample = {"user_input": "Which wait?", "params": {"region": AWKWARD}}
    free = {"type": "string"}
    define(changed(LIST_REFUNDS, parameters__properties__region=free, samples=[sample]))
    printed = run(issue(), name, PYTHONPATH=f"{settings.BASE_DIR}/clients/python/src")
    assert "issue_refund" in printed
    assert "A-1001" in printed
    assert [(it.operation, it.query) for it in backend.received] == [(LOOK, {"region": [AWKWARD]})]


def test_no_snippet_makes_a_write_or_shows_a_sensitive_sample(cast, backend, issue):
    sample = {"user_input": "Which wait?", "params": {"region": "hush-hush"}}
    secretive = {"parameters__properties__region": {"type": "string"}, "sensitive": ["region"]}
    define(changed(LIST_REFUNDS, samples=[sample], **secretive))
    shown = issue()
    assert "hush-hush" not in str(shown)
    assert len(json.loads(run(shown, "curl.sh"))["results"]) == len(SUPPORT["skills"])
    compile(shown["mcp.py"], "mcp.py", "exec")
    assert not backend.received


def test_the_settings_for_a_client_reach_the_server(web, issue):
    shown = issue()
    key = shown["secret"].removeprefix("export COUNTERSIGN_KEY=")
    server = json.loads(shown["mcp.json"].replace("${COUNTERSIGN_KEY}", key))["mcpServers"]
    assert server["countersign"]["url"] == f"{web.url}/mcp"
    assert "issue_refund" in web.tools(None, **server["countersign"]["headers"])


def test_the_openai_snippet_waits_for_an_approval(cast, backend, model, issue, worker):
    asked = calls(("list_pending_refunds", EAST), ("issue_refund", "{"), ("issue_refund", REFUND))
    model.will(asked, says("Refunded."))
    env = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "x", "OPENAI_MODEL": "scripted"}
    shown = issue()
    printed, _ = together(
        lambda: run(shown, "openai.py", typed="Refund A-1001\n", **env),
        lambda: cast.reviewer.decide({"approval_id": wait_for(Approval.objects.first).id}),
    )
    assert printed == "> Refunded.\n"
    assert [it["code"] for it in model.results] == ["ok", "invalid_arguments", "ok"]
    assert (len(model.prompts[0]["tools"]), len(backend.got(PAY))) == (3, 1)


def test_the_openai_snippet_rounds_nothing(cast, backend, model, issue):
    define(changed(LIST_REFUNDS, parameters__properties__region={"type": "number"}))
    backend.on(LOOK, Answer(f'{{"n": {FINE}}}'.encode()))
    model.will(calls(("list_pending_refunds", f'{{"region": {FINE}}}')), says("Done."))
    env = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "x", "OPENAI_MODEL": "scripted"}

    run(issue(), "openai.py", typed="退款\n", **env)

    assert backend.received[0].query == {"region": [FINE]}
    assert FINE in model.prompts[-1]["messages"][-1]["content"]


def test_with_too_many_tools_the_openai_snippet_searches(cast, model, issue, monkeypatch):
    monkeypatch.setattr(snippets, "MOST_TOOLS", 2)
    define(changed(LIST_REFUNDS, description="Counts the queue."))
    model.will(says("Two."))
    env = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "x", "OPENAI_MODEL": "scripted"}
    assert run(issue(), "openai.py", typed="#1 & counts queue?\n", **env) == "> Two.\n"
    assert [it["function"]["name"] for it in model.prompts[0]["tools"]] == ["list_pending_refunds"]


def test_behind_tls_the_snippets_use_the_public_address(cast, settings):
    settings.PUBLIC_URL = "https://gate.example"
    page = connect_page(cast).text
    assert "https://gate.example/mcp" in page
    assert "http://testserver" not in page


def test_a_mistake_issues_no_key_and_keeps_what_was_typed(cast):
    page, before = connect_page(cast), Key.objects.count()
    for skills in ([], ["discard_draft"]):
        again = page.submit(label="Help desk", reach="chosen", skills=skills)
        assert (list(again.errors), again.values["label"]) == (["skills"], "Help desk")
    assert Key.objects.count() == before


def test_an_agents_page_revokes_no_persons_key(cast):
    agent = cast.agent.holder
    persons = admin_url("catalog_agent_revoke_key", agent, find_key(cast.author.key))
    assert cast.admin.console.post(persons).status_code == 404
    assert find_key(cast.author.key)


def test_the_keys_page_takes_a_scope_and_an_expiry_too(cast):
    form = Form(cast.admin, admin_url("accounts_key_add"))
    terms = {"holder": cast.agent.holder.pk, "reach": "chosen", "days": "30"}
    assert "nothing" in form.submit(**terms, skills="nothing").errors["__all__"]
    page = form.submit(**terms, skills="issue_refund, draft_reply")
    key = find_key(re.search(r"cs_\w{48}", page.text)[0])
    assert key.scope == Scope(frozenset({"issue_refund", "draft_reply"}))
    assert round((key.expires_at - key.created_at).total_seconds() / 86400) == 30


@pytest.mark.parametrize(
    ("typed", "days"), [({}, 90), ({"days": False}, 90), ({"days": "never"}, None)]
)
def test_a_key_from_the_keys_page_expires_unless_told_never_to(cast, typed, days):
    form = Form(cast.admin, admin_url("accounts_key_add"))
    page = form.submit(holder=cast.agent.holder.pk, **typed)
    key = find_key(re.search(r"cs_\w{48}", page.text)[0])
    lifetime = key.expires_at and round((key.expires_at - key.created_at).total_seconds() / 86400)
    assert lifetime == days


def test_on_a_phone_a_key_is_scoped_copied_and_revoked(cast, browse):
    url = admin_url("catalog_agent_change", cast.agent.holder)
    clipboard = ["clipboard-read", "clipboard-write"]
    page = browse(cast.admin, url, viewport=PHONE, permissions=clipboard)
    page.get_by_role("link", name="Connect", exact=True).click()
    page.get_by_label("Label").fill("Help <b>desk</b>")
    assert not page.get_by_label("issue_refund").is_visible()
    page.get_by_label("Only some skills").check()
    page.get_by_label("issue_refund").check()
    page.get_by_role("button", name="Issue key").click()
    page.locator("[data-copies=secret]").click()
    page.get_by_role("button", name="Copied").wait_for()
    secret = page.evaluate("navigator.clipboard.readText()").removeprefix("export COUNTERSIGN_KEY=")
    assert find_key(secret).skills == events("key.issued")[-1]["skills"] == ["issue_refund"]
    assert fits_its_width(page)

    page.on("dialog", lambda dialog: dialog.accept())
    page.locator(".cs-item", has_text="Help <b>desk</b>").get_by_role("button").click()
    page.locator(".cs-badge", has_text="Revoked").wait_for()
    assert find_key(secret) is None
    assert secret not in page.content()
