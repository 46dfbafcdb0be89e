"""Where the instance's keys come from, holding them against the database, and changing them."""

import re

import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.db import connection

from accounts.encryption import decrypt, encrypt, held_keys, is_under
from approvals.chat.setup import save_app
from approvals.models import Channel
from approvals.notifications.channels import save_channel
from audit.actors import OPERATOR
from audit.proof.seals import seal
from config.operations import health, keyring, keys
from countersign.errors import CannotStart, Refused
from skills.catalog.environment import apply_default_model
from skills.catalog.models import Connection
from tests.support.calls import deliver, ending, propose
from tests.support.cast import events
from tests.support.library import connection as shop
from tests.support.library import define

OTHER = "A" * 43 + "="


@pytest.fixture
def own_keys(tmp_path, monkeypatch):
    """A new encryption key, which the worker that other tests leave frozen could never learn."""
    monkeypatch.setenv("COUNTERSIGN_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(health, "processes", list)


@pytest.fixture
def secrets(own_keys, cast, backend, model, monkeypatch):
    """One of every kind."""
    for name, value in {
        "SHOP_TOKEN": "hush",
        "OPENAI_API_KEY": "sk-hush",
        "OPENAI_MODEL": "scripted",
        "OPENAI_BASE_URL": f"{model.url}/v1",
    }.items():
        monkeypatch.setenv(name, value)
    define(shop(backend, auth={"type": "bearer", "secret_env": "SHOP_TOKEN"}))
    apply_default_model()
    hook = Channel(name="hook", kind=Channel.Kind.WEBHOOK, enabled=False)
    save_channel(hook, url=f"{backend.url}/hook", actor=OPERATOR)
    tokens = {"secret": "xoxb-hush", "app_token": "xapp-1-A1-hush", "enabled": False}
    save_app("slack", address=backend.url, app_id="A1", **tokens, actor=OPERATOR)
    TOTP.activate(cast.reviewer.holder, "JBSWY3DPEHPK3PXP")
    RecoveryCodes.activate(cast.reviewer.holder)


def every_ciphertext():
    """Found by their looks in every table, so that a column that rotation forgets shows."""
    found = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT it::text FROM {table} it")
            found += re.findall(r"gAAAAA[\w=-]{90,}", str(cursor.fetchall()))
    return found


def test_rotating_moves_every_ciphertext_and_spares_a_waiting_approval(secrets, cast, backend):
    call, (first,) = propose(cast), held_keys()
    words = sorted(map(decrypt, every_ciphertext()))

    for _time in range(2):
        assert keyring.rotate(actor=OPERATOR) == {"moved": 8, "unreadable": 0}
        assert all(is_under(held_keys()[-1], it) for it in every_ciphertext())

    assert first not in held_keys()
    assert sorted(map(decrypt, every_ciphertext())) == words
    assert is_under(held_keys()[-1], encrypt("new"))
    assert len(events("instance.key_rotated")) == 2
    cast.reviewer.decide(call)
    assert ending(deliver(cast, call)) == ("success", "ok")
    assert backend.received[-1].headers["Authorization"] == "Bearer hush"


def test_a_key_that_is_added_encrypts_nothing_until_the_rotation(own_keys, monkeypatch):
    keyring.check()
    (old,) = held_keys()
    monkeypatch.setenv("COUNTERSIGN_ENCRYPTION_KEY", old)
    with pytest.raises(Refused, match="first add a new one"):
        keyring.rotate(actor=OPERATOR)

    monkeypatch.setenv("COUNTERSIGN_ENCRYPTION_KEY", f"{old} {OTHER}")
    assert is_under(old, encrypt("hush"))
    keyring.rotate(actor=OPERATOR)
    assert is_under(OTHER, encrypt("hush"))

    monkeypatch.setenv("COUNTERSIGN_ENCRYPTION_KEY", old)
    with pytest.raises(Refused, match="lacks the database's encryption key"):
        encrypt("hush")


@pytest.mark.parametrize("name", ["encryption", "audit"])
def test_a_database_without_fingerprints_still_knows_its_keys(secrets, settings, name):
    seal()
    right = getattr(settings, f"{name.upper()}_KEY")
    setattr(settings, f"{name.upper()}_KEY", OTHER)
    with pytest.raises(CannotStart, match=f"not this database's: {name} "):
        keyring.check()

    setattr(settings, f"{name.upper()}_KEY", right)
    keyring.check()


def test_a_lost_key_is_replaced_and_its_secrets_are_counted_as_unreadable(secrets):
    keyring.check()
    keys.own_file("encryption").unlink()
    with pytest.raises(CannotStart, match="keys replace"):
        keyring.check()

    keyring.replace("encryption", actor=OPERATOR)

    Connection.objects.update(secret=encrypt("entered again"))
    assert keyring.rotate(actor=OPERATOR) == {"moved": 1, "unreadable": 7}
    assert events("instance.key_replaced")[0]["which"] == "encryption"


@pytest.mark.parametrize(
    ("env", "problem"),
    [
        ({"COUNTERSIGN_AUDIT_KEY": "hunter2"}, "must hold 32 bytes in Base64"),
        ({"COUNTERSIGN_AUDIT_KEY_FILE": "missing.key"}, "Cannot use the key file missing.key"),
        ({"COUNTERSIGN_AUDIT_KEY": OTHER, "COUNTERSIGN_AUDIT_KEY_FILE": "a.key"}, "not both"),
    ],
)
def test_a_bad_key_is_named_but_not_shown(monkeypatch, env, problem):
    for name, value in env.items():
        monkeypatch.setenv(name, value)

    with pytest.raises(CannotStart, match=problem) as refusal:
        keys.read("audit")

    assert "hunter2" not in str(refusal.value)
