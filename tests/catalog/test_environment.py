"""What the environment may set: the default model until it is edited, and its own headers."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps

from accounts.encryption import decrypt
from audit.actors import OPERATOR
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.setup import ConnectionDefinition, ModelDefinition
from skills.catalog.entries import save_entry
from skills.catalog.environment import apply_default_model
from skills.catalog.models import Connection, LanguageModel
from skills.demo.installer import install
from skills.llm import client
from skills.llm.variables import OPENAI, headers_for
from tests.support.library import define
from tests.support.servers import says

A, B, C = (f"http://127.0.0.1:{port}/v1" for port in (9101, 9102, 9103))
SDK_SETTINGS = {
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: hush-1\nAuthorization: Bearer hush-2\nUser-Agent: hush-3",
    "OPENAI_ORG_ID": "hush-org",
    "OPENAI_PROJECT_ID": "hush-project",
    "OPENAI_ADMIN_KEY": "hush-admin",
    "OPENAI_API_KEY": "hush-key",
}


@pytest.fixture
def start(monkeypatch):
    """Start with these variables, and return the model's address, name and key."""

    def start(base_url=A, model="one", api_key="key-1"):
        for name, value in {"BASE_URL": base_url, "MODEL": model, "API_KEY": api_key}.items():
            monkeypatch.setenv(f"OPENAI_{name}", value)
        apply_default_model()
        stored = LanguageModel.objects.get()
        return stored.definition.base_url, stored.definition.model, decrypt(stored.secret)

    return start


def edit(secret=None, **changes):
    data = LanguageModel.objects.get().data | changes
    save_entry(parse(ModelDefinition, data), actor=OPERATOR, secret=secret)


@pytest.mark.parametrize(
    ("edits", "variables", "expected", "warns"),
    [
        ({}, (B, "two", "key-2"), (B, "two", "key-2"), False),
        ({}, (B, "one", ""), (B, "one", ""), False),
        ({"base_url": B, "secret": "mine"}, (), (B, "one", "mine"), True),
        ({"base_url": B, "secret": "mine"}, (C, "two", "key-2"), (B, "one", "mine"), True),
        ({"model": "mine"}, (), (A, "mine", "key-1"), True),
        ({"model": "mine"}, (A, "two", "key-2"), (A, "mine", "key-2"), True),
        ({"model": "mine"}, (B, "two", "key-2"), (A, "mine", "key-1"), True),
        ({"secret": "mine"}, (), (A, "one", "mine"), True),
        ({"secret": "mine"}, (A, "two", ""), (A, "two", "mine"), False),
        ({"secret": "mine"}, (B, "one", ""), (A, "one", "mine"), True),
        ({"secret": ""}, (), (A, "one", ""), True),
    ],
)
def test_a_start_changes_only_what_nobody_edited(start, caplog, edits, variables, expected, warns):
    start()
    edit(timeout_seconds=7, **edits)
    assert start(*variables) == start(*variables) == expected
    assert LanguageModel.objects.get().definition.timeout_seconds == 7
    assert ("were not applied" in caplog.text) == warns


def test_a_model_from_a_file_stays_until_it_is_made_to_match(start):
    define({"kind": "model", "name": "default", "base_url": B, "model": "mine"})
    assert start() == (B, "mine", "")
    edit(base_url=A, model="one")
    assert start() == (A, "one", "key-1")
    assert start(C, "two", "key-2") == (C, "two", "key-2")


def test_an_edit_from_before_the_upgrade_is_found_in_the_log(start):
    start()
    edit(model="mine")
    LanguageModel.objects.update(edited=[])
    [path] = Path("skills/catalog/migrations").glob("*_edits_of_a_model.py")
    import_module(f"skills.catalog.migrations.{path.stem}").find_edits(apps, None)
    assert start(api_key="key-2") == (A, "mine", "key-2")


def test_the_demos_start_leaves_an_edited_address_and_key():
    install("http://127.0.0.1:9104")
    edit(secret="mine")
    install("http://127.0.0.1:9105")
    assert decrypt(LanguageModel.objects.get().secret) == "mine"
    edit(base_url=B, secret="mine")
    moved = Connection.objects.get(name="shop")
    elsewhere = parse(ConnectionDefinition, moved.data | {"base_url": C})
    save_entry(elsewhere, actor=OPERATOR, secret=decrypt(moved.secret))
    install("http://127.0.0.1:9106")
    assert Connection.objects.get(name="shop").definition.base_url == C
    assert LanguageModel.objects.get().definition.base_url == B


def headers_sent(model, key):
    data = {"name": "other", "base_url": f"{model.url}/v1", "model": "m", "embedding_model": "e"}
    save_entry(parse(ModelDefinition, data), actor=OPERATOR, secret=key)
    model.will(says("Hello"))
    model.on("POST /v1/embeddings", {"data": [{"embedding": [1]}]})
    client.complete(LanguageModel.named("other"), [], [])
    client.embed(LanguageModel.named("other"), ["text"], timeout=5)
    return [{name.lower(): it for name, it in sent.headers.items()} for sent in model.received]


@pytest.mark.parametrize("is_the_same_address", [False, True])
@pytest.mark.parametrize("key", ["", "its-own"])
def test_no_setting_of_the_sdk_reaches_another_model(model, monkeypatch, key, is_the_same_address):
    address = f"{model.url}/v1" if is_the_same_address else A
    for name, value in (SDK_SETTINGS | {"OPENAI_BASE_URL": address}).items():
        monkeypatch.setenv(name, value)
    sent = headers_sent(model, key)
    assert [it["authorization"] for it in sent] == [f"Bearer {key or 'none'}"] * 2
    assert "hush" not in str(sent)


def test_headers_go_to_the_address_beside_them_and_openais_ids_to_openai(model, monkeypatch):
    for name, value in SDK_SETTINGS.items():
        monkeypatch.setenv(name, value)
    assert headers_for(OPENAI, "hush-key")["OpenAI-Organization"] == "hush-org"
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1/")
    sent = headers_sent(model, "hush-key")
    assert [it["x-gateway"] for it in sent] == ["hush-1"] * 2
    assert not any(it in str(sent) for it in ("hush-org", "hush-project", "hush-admin"))


def test_no_login_from_netrc_reaches_a_chat_service(backend, tmp_path):
    (tmp_path / ".netrc").write_text("default login deploy password hush\n")
    backend.on("POST /chat", {})
    script = f"""
import django
django.setup()
from approvals.notifications import services, texts
services.send("{backend.url.replace("http", "json")}/chat", texts.trial_message())
"""
    env = os.environ | {"HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "config.settings"}
    env.pop("NETRC", None)
    subprocess.run([sys.executable, "-c", script], env=env, check=True)
    assert [it.headers.get("Authorization") for it in backend.received] == [None]
