"""Keys are shown once, kept only as a hash, and stop working when revoked."""

import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from accounts.models import Key
from tests.support.cast import events
from tests.support.forms import Form, act_on, admin_url


def status_with(secret):
    return Client().get("/api/v1/skills", headers={"Authorization": f"Bearer {secret}"}).status_code


@pytest.mark.parametrize("holder", ["agent", "reviewer"])
def test_a_key_is_shown_once_and_works_until_it_is_revoked(cast, holder):
    holder = getattr(cast, holder)
    page = Form(cast.admin, admin_url("accounts_key_add")).submit(holder=holder.holder.pk)
    [secret] = re.findall(r"cs_[0-9a-f]{48}", page.text)
    key = Key.objects.latest("created_at")
    assert key.holder == holder.holder.actor
    assert "no-store" in page.response["Cache-Control"]
    assert status_with(secret) == 200

    listing = cast.admin.console.get(admin_url("accounts_key_changelist")).text
    assert secret not in f"{listing} {events()} {list(Key.objects.values())}"

    assert act_on(cast.author, "accounts_key", "revoke", [key]).status_code == 403
    for _twice in range(2):
        act_on(cast.admin, "accounts_key", "revoke", [key])
    assert [event["actor"]["name"] for event in events("key.revoked")] == ["admin"]
    assert (status_with(secret), status_with(holder.key)) == (401, 200)


def test_a_key_needs_a_holder_who_exists(people):
    form = Form(people.admin, admin_url("accounts_key_add"))
    assert "holder" in form.submit(holder="person_unknown").errors
    with pytest.raises(CommandError, match="no agent named nobody"):
        call_command("token", "--agent", "nobody")


def test_token_prints_a_working_key_and_nothing_else(people):
    output = StringIO()
    call_command("token", "--user", "author", stdout=output)
    assert status_with(output.getvalue().removesuffix("\n")) == 200
