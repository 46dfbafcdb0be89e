"""What is announced, and to whom."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from accounts.models import Person
from approvals import lifecycle
from approvals.models import Approval, Channel, Notification, Occasion
from approvals.notifications import texts
from approvals.notifications.outbox import announce_approval
from skills.calls.models import Call, State, locked_call
from skills.calls.settlements import note_late_answer
from skills.calls.verdicts import Verdict
from tests.support.library import ISSUE_REFUND, REFUND, changed, define
from tests.support.notifications import reach, refund, send, send_after
from tests.support.servers import Answer


def test_a_chat_hears_what_waits_who_asked_by_when_and_where(cast, chat, settings):
    call = refund(cast, card="6222020200112233")
    send()

    approval = Approval.objects.get()
    assert chat.titles == ["Approval needed"]
    assert chat.text.splitlines() == [
        "Refund ¥100.00 for order A-1001",
        "Asked by: requester",
        f"Deadline: {timezone.localtime(approval.expires_at):%Y-%m-%d %H:%M %Z}",
        settings.PUBLIC_URL + reverse("approval", args=[call["approval_id"]]),
    ]


def test_a_sensitive_value_in_a_summary_reaches_no_channel(cast, chat, hook):
    define(changed(ISSUE_REFUND, approval__summary="Refund ${args.order_id}"))
    refund(cast, order_id="A-1 6222020200112233", card="6222020200112233")
    send()

    for receiver in (chat, hook):
        assert b"Refund A-1" in receiver.received[0].raw
        assert b"6222020200112233" not in receiver.received[0].raw


def test_with_no_channel_announcing_costs_one_query(cast):
    refund(cast)
    approval = Approval.objects.get()
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        announce_approval(approval, Occasion.REMINDED)
    assert len(queries) == 1


def test_a_change_that_rolls_back_announces_nothing(cast, hook):
    refund(cast)
    Approval.objects.update(expires_at=timezone.now())
    with transaction.atomic():
        lifecycle.pass_deadlines(Approval.objects.get().id)
        assert Notification.objects.count() == 2
        transaction.set_rollback(True)
    assert Notification.objects.get().occasion == Occasion.OPENED


@pytest.mark.parametrize(
    ("choices", "messages"),
    [({"groups": ["finance", "legal"]}, 1), ({"groups": ["legal"]}, 0), ({"enabled": False}, 0)],
)
def test_a_channel_carries_only_its_groups_work_and_only_while_on(cast, chat, choices, messages):
    Channel.objects.update(**choices)
    refund(cast)
    send()
    assert len(chat.received) == messages


def test_email_reaches_each_reviewer_who_may_decide_and_nobody_else(cast, mail):
    refund(cast, by="second")
    send()

    [(reader, letter)] = mail.letters
    assert (reader, letter.get_content_type()) == ("reviewer", "text/plain")
    assert "Refund ¥100.00 for order A-1001" in letter.get_content()


def test_one_refused_address_neither_stops_nor_repeats_the_others(cast, mail):
    mail.refuses = {"reviewer@example.com"}
    refund(cast)
    send()
    send()
    assert mail.readers() == ["second"]

    mail.refuses = set()
    send_after(seconds=6)
    assert mail.readers() == ["reviewer", "second"]


def test_a_reminder_skips_whoever_has_voted(cast, mail):
    cast.reviewer.decide(refund(cast, amount=900))
    reach("remind_at")
    assert mail.readers("Still waiting") == ["second"]


def test_an_escalation_goes_to_the_escalation_group(cast, mail, chat):
    define(changed(ISSUE_REFUND, approval__escalate={"to": "legal", "after": "1h"}))
    Channel.objects.filter(kind="shared").update(groups=["legal"])
    refund(cast)
    reach("escalate_at")
    assert (mail.readers("Escalated"), chat.titles) == (["outsider"], ["Escalated for approval"])


def test_an_edit_asks_the_others_for_a_new_decision(cast, mail):
    cast.reviewer.decide(refund(cast), arguments=REFUND | {"amount": 200})
    send()

    [(reader, letter)] = mail.letters
    assert (reader, letter["Subject"]) == ("second", "Countersign: Edited and needs a new decision")
    assert "¥200.00" in letter.get_content()


def test_expiry_is_announced(cast, chat):
    refund(cast)
    reach("expires_at")
    assert chat.titles == ["Expired without approval"]


def test_a_personal_confirmation_goes_to_its_requester_and_to_no_chat(cast, mail, chat):
    define(changed(ISSUE_REFUND, approval={"by": "requester"}))
    refund(cast)
    send()
    assert (mail.readers(), chat.received) == (["requester"], [])


def test_a_change_to_keep_or_undo_goes_to_its_requester_or_else_to_reviewers(cast, mail, chat):
    cast.agent.call("draft_reply", {"text": "Sorry"}, on_behalf_of="requester")
    send()
    assert (mail.readers("keep or undo"), chat.received) == (["requester"], [])

    call = cast.agent.call("draft_reply", {"text": "Hello"}).json()
    send()
    assert mail.readers("keep or undo") == ["outsider", "requester", "reviewer", "second"]
    assert chat.text.endswith(reverse("call", args=[call["call_id"]]))


def test_an_unknown_outcome_and_a_late_answer_that_reopens_it_are_announced(cast, backend, chat):
    backend.on("POST /drafts", Answer(status=502))
    call = cast.agent.call("draft_reply", {"text": "Sorry"}, on_behalf_of="requester").json()
    send()

    Call.objects.update(not_done_after=timezone.now())
    cast.reviewer.post(f"calls/{call['call_id']}/reconcile", {"outcome": "failed", "comment": "No"})
    with transaction.atomic():
        late = Verdict(State.SUCCEEDED, "ok", "", {})
        note_late_answer(locked_call(call["call_id"]), late, lease=1)
    send_after(minutes=2)
    assert chat.titles == ["Outcome unknown", "A late answer needs a look"]


def test_the_first_message_goes_at_once_and_a_burst_becomes_one_more(cast, chat, hook):
    for number in range(9):
        refund(cast, order_id=f"A-{number}")
        send()
    assert (chat.titles, len(set(hook.ids))) == (["Approval needed"], 9)

    send_after(minutes=1)
    assert chat.titles == ["Approval needed", "8 things need a look"]
    assert [f"order A-{number}" in chat.text for number in (0, 1, 5, 6)] == [0, 1, 1, 0]
    assert "and 3 more" in chat.text
    assert chat.text.endswith(reverse("approvals"))


def test_what_was_decided_meanwhile_is_dropped_for_people_but_not_for_webhooks(cast, chat, hook):
    cast.reviewer.decide(refund(cast))
    cast.reviewer.decide(refund(cast, order_id="A-2"), "reject", comment="No")
    send()

    assert chat.received == []
    kinds = [it["type"].removeprefix("approval.") for it in hook.verified]
    assert kinds == ["opened", "approved", "opened", "rejected"]


def test_a_models_words_mention_nobody_link_nowhere_and_add_no_header(cast, chat, mail):
    words = '<!channel> @all <at user_id="all"> [pay](http://127.0.0.1) *a* _b_\r\nBcc: x'
    refund(cast, order_id=words)
    send()

    assert chat.text.splitlines()[0].endswith(
        '＜!channel＞ ＠all ＜at user_id="all"＞ ［pay］(http：//127.0.0.1) ＊a＊ ＿b＿ Bcc: x'
    )
    assert mail.readers() == ["reviewer", "second"]
    assert {letter["Subject"] for _, letter in mail.letters} == {"Countersign: Approval needed"}


@pytest.mark.parametrize("count", [1, 50])
def test_the_longest_chinese_message_fits_wecom(count):
    long = {"summary": "退" * 300, "asked_by": "林" * 150, "about": "appr_" + "a" * 20}
    message = texts.message_for([Notification(occasion=Occasion.EDITED, **long)] * count)
    assert len(f"{message.title}\r\n{message.body}".encode()) <= 2048


def test_a_test_email_goes_to_whoever_asks_for_it(cast, mail):
    test = reverse("admin:approvals_channel_test", args=[Channel.objects.get().id])
    cast.admin.console.post(test)
    assert mail.readers("test") == ["admin"]

    Person.objects.update(email="")
    assert "you have none" in cast.admin.console.post(test, follow=True).text
