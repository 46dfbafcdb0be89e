"""Setting an app up, linking an account to it, and what ends a link."""

import re
from contextlib import closing
from datetime import timedelta
from unittest.mock import patch

import pytest
from allauth.mfa.totp.internal.auth import (
    TOTP,
    format_hotp_value,
    hotp_value,
    yield_hotp_counters_from_time,
)
from django.db.models import F
from django.urls import reverse

from accounts.people import set_password
from approvals.chat.models import Attempt, ChatApp, Link
from approvals.chat.setup import note_identity
from approvals.models import Approval, Channel, Notification
from audit.actors import OPERATOR
from audit.proof import withdrawals
from config.operations.backups.guards import withdraw_again
from tests.support.calls import alter, propose
from tests.support.cast import Caller, events
from tests.support.chat import Listening, Slack
from tests.support.forms import Form
from tests.support.log import tables_holding
from tests.support.notifications import send
from tests.support.policy import text_of

LINK, APP = "/admin/security/chat/slack/", "/admin/chat/slack/"
SEED = "JBSWY3DPEHPK3PXP"


@pytest.fixture(scope="module")
def listening(migrated):
    with closing(Listening(Slack())) as it:
        yield it


@pytest.fixture
def chat(listening, cast):
    return listening.start()


def begin(caller):
    """Returns the code for the bot."""
    with patch("accounts.signing_in.sessions.has_recent_proof", return_value=True):
        page = caller.console.post(LINK, follow=True)
    return re.search(r"CS-[\w-]+", page.text)[0]


def confirm(caller, number):
    return caller.console.post(LINK, {"step": "confirm", "code": number}, follow=True).text


def linked():
    return sorted(Link.objects.values_list("person__username", "account"))


def causes():
    return [it["unlinked_as"] for it in events("person.chat_unlinked")]


def test_a_code_goes_to_the_bot_and_its_number_comes_back(chat, cast):
    code = begin(cast.reviewer)
    answer = chat.say("reviewer", f" `{code.lower()}` ")
    assert "link this chat account to reviewer" in answer
    assert chat.say("reviewer", code) == answer
    assert "Name of U-reviewer" in text_of(cast.reviewer, LINK)
    assert not linked()

    assert "Linked." in confirm(cast.reviewer, answer[-6:])
    assert linked() == [("reviewer", "U-reviewer")]
    assert events("person.chat_linked")[0]["account"] == "U-reviewer"
    assert "get a new code" in chat.say("thief", code)


def test_a_code_in_other_hands_links_nothing_and_shows_whose_they_are(chat, cast):
    number = chat.say("thief", begin(cast.reviewer))[-6:]

    for session in (cast.second, Caller(cast.reviewer.holder)):
        assert "no longer valid" in confirm(session, number)
    assert "Name of U-thief" in text_of(cast.reviewer, LINK)

    cast.reviewer.console.post(LINK, {"step": "disown"})
    assert "no longer valid" in confirm(cast.reviewer, number)
    assert not linked()
    assert events("person.chat_link_refused")[0]["account"] == "U-thief"


def test_a_code_that_two_accounts_send_is_void(chat, cast):
    number = chat.say("thief", code := begin(cast.reviewer))[-6:]

    assert "it is void" in chat.say("reviewer", code)
    assert "no longer valid" in confirm(cast.reviewer, number)
    assert not linked()


def test_a_code_lasts_ten_minutes_and_a_number_takes_five_guesses(chat, cast):
    code = begin(cast.reviewer)
    Attempt.objects.update(created_at=F("created_at") - timedelta(minutes=10))
    assert "get a new code" in chat.say("reviewer", code)

    number = chat.say("second", begin(cast.second))[-6:]
    said = [confirm(cast.second, guess) for guess in ("1", "2", "3", "四", "5", number)]
    assert "not the number" in said[3]
    assert "Too many" in said[4]
    assert not linked()


def test_one_chat_account_cannot_be_two_people(chat, cast):
    chat.link(cast.reviewer)

    assert "linked to another person" in chat.say("reviewer", begin(cast.second))
    assert linked() == [("reviewer", "U-reviewer")]


def test_the_bot_does_not_answer_itself(chat, cast):
    chat.remote.say("bot", "Hello", bot_id="B1")
    chat.remote.say("reviewer", "Hello")

    assert chat.received.get(timeout=60).account == "U-reviewer"
    assert chat.received.empty()


def test_linking_takes_a_fresh_second_factor_or_a_recent_sign_in(chat, cast):
    assert "sign in again first" in cast.second.console.post(LINK, {"go": "on"}).text
    TOTP.activate(cast.reviewer.holder, SEED)
    assert "This code is wrong" in cast.reviewer.console.post(LINK, {"code": "1"}).text
    assert not Attempt.objects.exists()

    code = format_hotp_value(hotp_value(SEED, next(yield_hotp_counters_from_time())))
    cast.reviewer.console.post(LINK, {"code": code})
    assert Attempt.objects.get().had_second_factor


def test_a_link_without_a_second_factor_stops_once_one_is_required(chat, cast, settings):
    chat.link(cast.reviewer)
    propose(cast)
    card = chat.last("reviewer")
    settings.SECOND_FACTOR_ROLES = ["reviewer"]

    assert "link your chat account again" in chat.click("reviewer", card)
    assert Approval.objects.get().is_pending


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (lambda cast, url: cast.reviewer.console.post(url), "asked"),
        (lambda cast, url: cast.admin.console.post(url), "asked"),
        (lambda cast, url: alter(cast.reviewer, is_active=False), "sessions_ended"),
        (
            lambda cast, url: set_password(cast.reviewer.holder, "x", actor=OPERATOR),
            "sessions_ended",
        ),
    ],
)
def test_an_ended_link_decides_nothing_and_its_cards_are_cleared(chat, cast, end, cause):
    chat.link(cast.reviewer)
    propose(cast)
    card = chat.last("reviewer")
    end(cast, reverse("unlink_chat", args=[Link.objects.get().pk]))

    assert "no longer linked" in chat.click("reviewer", card)
    chat.settle()
    assert "A-1001" not in card.text
    assert (linked(), causes(), Approval.objects.get().is_pending) == ([], [cause], True)


def test_a_restore_does_not_bring_an_ended_link_back(chat, cast, tmp_path):
    chat.link(cast.reviewer)
    backed_up = Link.objects.get()
    cast.reviewer.console.post(reverse("unlink_chat", args=[backed_up.pk]))
    chat.settle()
    # The row is back, and under other ids the listed events are ones that the log lacks.
    backed_up.save()
    (noted := tmp_path / "noted").write_text(withdrawals.path().read_text().replace("evt_", "old_"))

    assert withdraw_again(noted, actor=OPERATOR) == 1
    assert (linked(), causes()) == ([], ["asked", "restored"])


def test_an_app_is_set_up_with_secrets_that_never_come_out(cast):
    form = Form(cast.admin, APP)
    typed = {"secret": "xoxb-HUSH", "app_token": "xapp-1-A7-HUSH", "address": "http://127.0.0.1:9"}
    for name, wrong in (
        *(("address", it) for it in ("http://slack.example", "https://a.example/api", "https://[")),
        ("secret", "xapp-1-A7-HUSH"),
        ("app_token", "xoxb-HUSH"),
    ):
        refused = form.submit(**typed | {name: wrong})
        assert name in refused.errors
        assert "HUSH" not in refused.text

    assert "No chat process is running" in form.submit(**typed).text
    assert ChatApp.objects.get().app_id == "A7"
    assert "HUSH" not in Form(cast.admin, APP).text
    assert not tables_holding("HUSH")
    assert "Slack app" not in text_of(cast.admin, reverse("admin:approvals_channel_changelist"))


def test_a_missing_extra_is_named(cast):
    with patch("approvals.chat.services.find_spec", return_value=None):
        assert "pip install '.[feishu]'" in text_of(cast.admin, reverse("chat_apps"))


def test_a_new_secret_keeps_the_links_and_another_address_or_app_drops_them(chat, cast):
    chat.link(cast.reviewer)
    stale = Form(cast.admin, APP)
    Form(cast.admin, APP).submit(secret="xoxb-new")
    note_identity(chat.app, chat.bot.identify())
    assert linked()
    assert "Bot token: changed" in stale.submit(secret="xoxb-other").errors["__all__"]

    for change in ({"address": "http://127.0.0.1:9"}, {"app_token": "xapp-1-A2-x"}):
        assert "enter its secrets too" in Form(cast.admin, APP).submit(**change).errors["__all__"]
    assert linked()

    Form(cast.admin, APP).submit(secret="xoxb-new", app_token="xapp-1-A2-x")
    assert (linked(), causes()) == ([], ["app_changed"])
    assert events("channel.saved")[-1]["links_dropped"] == 1


def test_a_token_of_another_workspace_drops_the_links_once_slack_says_so(chat, cast):
    chat.link(cast.reviewer)
    chat.remote.workspace = "T2"
    note_identity(chat.remote.set_up(secret="xoxb-elsewhere"), chat.bot.identify())

    assert (linked(), causes()) == ([], ["app_changed"])


def test_workers_leave_chat_alone_and_removing_the_app_leaves_nothing(chat, cast):
    chat.link(cast.reviewer)
    propose(cast)
    send()
    assert Notification.objects.get().delivered_at is None
    chat.settle()

    cast.admin.console.post(reverse("remove_chat_app", args=["slack"]))
    assert not any(it.objects.exists() for it in (Link, ChatApp, Channel, Notification))
