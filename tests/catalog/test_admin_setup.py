"""An administrator keeps connections, models, lists and agents."""

import pytest

from accounts.encryption import decrypt
from countersign import jsontext
from countersign.errors import Refused
from skills.catalog.models import Agent, Connection, LanguageModel, ValueList
from tests.support.cast import events
from tests.support.forms import Form, act_on, admin_url
from tests.support.library import LIST_REFUNDS, REFUND, SUPPORT, changed, connection, define

SECRET = "made-up-secret-81"


def editor(cast, table):
    return Form(
        cast.admin, admin_url(f"catalog_{table._meta.model_name}_change", table.objects.get())
    )


def test_a_secret_reaches_the_backend_and_no_page_or_event(cast, backend):
    assert "Not set." in editor(cast, Connection).text
    failed = editor(cast, Connection).submit(auth_type="header", secret=SECRET)
    assert "needs header" in failed.errors["auth_type"]
    assert "Type it again" in failed.errors["secret"]

    saved = failed.submit(auth_type="bearer", secret=SECRET)
    listed = cast.admin.console.get(admin_url("catalog_connection_changelist"))
    assert "Set, and never shown" in saved.text
    for text in (failed.text, saved.text, listed.text, str(events())):
        assert SECRET not in text
        assert Connection.objects.get().secret not in text
    cast.agent.call("list_pending_refunds", {"region": "华东"})
    assert backend.received[-1].headers["Authorization"] == f"Bearer {SECRET}"


def test_a_secret_is_kept_until_it_is_removed_but_does_not_follow_a_new_address(cast):
    page = editor(cast, LanguageModel).submit(secret=SECRET).submit(model="another")
    assert decrypt(LanguageModel.objects.get().secret) == SECRET
    assert "given again" in page.submit(base_url="https://example.com/v1").errors["base_url"]
    assert "ASCII" in page.submit(secret="密码").errors["secret"]
    page.submit(remove_secret="on")
    assert LanguageModel.objects.get().secret == ""


def test_a_secret_with_no_way_to_send_it_is_not_quietly_dropped(cast):
    assert "how the secret" in editor(cast, Connection).submit(secret=SECRET).errors["auth_type"]


@pytest.mark.parametrize(
    ("table", "field"),
    [
        (Connection, "timeout_seconds"),
        (LanguageModel, "timeout_seconds"),
        (ValueList, "description"),
        (Agent, "title"),
    ],
)
def test_what_a_form_does_not_change_stays_as_it_was(cast, backend, monkeypatch, table, field):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    auth = {"type": "basic", "username": "shop", "secret_env": "SHOP_TOKEN"}
    define(
        connection(backend, auth=auth, idempotent=True, author_groups=["later", "finance"]),
        {"kind": "model", **LanguageModel.objects.get().data, "extra": {"temperature": 0}},
        {"kind": "list", "name": "odd", "values": [1, "1", 2.0, True, " a", "", "x\ny"]},
        changed(SUPPORT, skills=["issue_refund@1.0", "domain:later", "*"], acts_for=["later"]),
    )
    before, log = table.objects.get().data, events()
    assert not editor(cast, table).submit().errors
    assert events() == log

    editor(cast, table).submit(name="renamed", **{field: "30"})
    after = table.objects.get().data
    assert float(after.pop(field)) == 30
    assert after == before


def test_a_lists_values_keep_their_type_through_an_edit(people):
    typed = 'lin\n\n 华东 \n42\n"42"\n007\n1.50\nno\ntrue\n9007199254740993'
    page = Form(people.admin, admin_url("catalog_valuelist_add")).submit(name="mixed", values=typed)
    page.submit(values=page.values["values"] + "\nzhao")
    expected = '["lin","华东",42,"42","007",1.50,"no",true,9007199254740993,"zhao"]'
    assert jsontext.dumps(ValueList.objects.get().data["values"]) == expected


def test_the_form_sets_how_many_calls_a_connection_has_at_once(cast):
    refused = editor(cast, Connection).submit(max_concurrent=0)
    assert "greater than or equal to 1." in refused.errors["max_concurrent"]
    editor(cast, Connection).submit(max_concurrent=3)
    assert Connection.objects.get().definition.max_concurrent == 3


def test_adding_never_replaces_an_entry_and_a_stale_page_never_overwrites_one(cast):
    add = Form(cast.admin, admin_url("catalog_connection_add"))
    assert "taken" in add.submit(name="shop", base_url="https://example.com").errors["name"]
    assert "full address" in add.submit(name="crm", base_url="example.com").errors["base_url"]

    stale = editor(cast, Agent)
    editor(cast, Agent).submit(skills=["draft_reply"])
    assert ": draft_reply\nChanged by admin." in stale.submit(title="Support").errors["__all__"]
    assert Agent.objects.get().data["skills"] == ["draft_reply"]


def test_an_agents_page_warns_of_grants_that_give_nothing(cast):
    assert "cs-notice warn" not in editor(cast, Agent).text
    define(changed(LIST_REFUNDS, name="unfinished"), publish=False)
    define(changed(SUPPORT, skills=["draft_reply@4", "domain:empty"]), publish=False)
    page = editor(cast, Agent)
    page = page.submit(skills=[*page.values["skills"], "*", "unfinished"])
    assert set(page.response.context["warnings"]) == {
        "* grants only reads. To grant discard_draft, issue_refund, tick each by name.",
        "unfinished gives nothing until it is published.",
        "draft_reply@4 gives nothing: there is no such version.",
        "domain:empty gives nothing: it covers no published skill.",
    }


def test_an_agent_is_paused_on_its_page_and_resumed_from_the_list(cast):
    cast.admin.console.post(admin_url("catalog_agent_pause", Agent.objects.get()))
    assert cast.agent.call("issue_refund", REFUND).json()["code"] == "paused"
    act_on(cast.admin, "catalog_agent", "resume", Agent.objects.all())
    assert cast.agent.call("issue_refund", REFUND).json()["code"] == "awaiting_approval"


def test_models_in_one_file_may_fall_back_on_each_other_but_not_on_themselves_or_nothing(cast):
    first = {"kind": "model", "name": "first", "base_url": "http://127.0.0.1:1", "model": "m"}
    define(changed(first, fallback="second"), changed(first, name="second", fallback="first"))
    with pytest.raises(Refused, match="fallback: A model cannot be its own fallback"):
        define(changed(first, fallback="first"))
    with pytest.raises(Refused, match=r"no model named secnd. Did you mean second\?"):
        define(changed(first, fallback="secnd"))

    page = Form(
        cast.admin, admin_url("catalog_languagemodel_change", LanguageModel.objects.first())
    )
    assert "2000" in page.submit(context_tokens="1999").errors["context_tokens"]
    page.submit(context_tokens="8000", fallback="second")
    saved = LanguageModel.objects.get(name="default").definition
    assert (saved.context_tokens, saved.fallback) == (8000, "second")


def test_an_agents_limit_is_set_on_its_page_and_returns_to_its_default_when_emptied(cast):
    page = editor(cast, Agent)
    assert page.values["steps"] == "20"
    assert "equal to 1" in page.submit(steps="0").errors["steps"]
    page = page.submit(steps="5")
    assert Agent.objects.get().data["limits"] == {"steps": 5}
    page.submit(steps="")
    assert "limits" not in Agent.objects.get().data
