"""What is announced to whom, and how it survives failures. Everything is sent to loopback."""

from datetime import timedelta
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from django.db import connection, transaction
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from accounts.models import Person
from approvals import deadlines
from approvals.models import Approval, Channel, Notification, Occasion
from approvals.notifications import outbox, webhooks, wording
from approvals.notifications.announcing import announce_approval
from approvals.notifications.channels import save_channel
from approvals.notifications.delivering import deliver
from audit.actors import OPERATOR
from config import ports
from skills.calls.models import Call, State, locked_call
from skills.calls.settling import note_late_answer
from skills.calls.verdicts import Verdict
from tests.support.cast import events, together
from tests.support.instance import wait_for
from tests.support.library import ISSUE_REFUND, REFUND, changed, define
from tests.support.servers import Answer, Backend

POST = "POST /t0ken"


class Receiver(Backend):
    """A chat service or a webhook's receiver, with a channel that leads to it."""

    def __init__(self, kind):
        super().__init__()
        self.on(POST, {})
        url = self.url if kind == "webhook" else self.url.replace("http", "json")
        self.channel = Channel(name=kind, kind=kind)
        self.secret = save_channel(self.channel, url=f"{url}/t0ken", actor=OPERATOR)

    @property
    def titles(self):
        return [it.json["title"].removeprefix("Countersign: ") for it in self.received]

    @property
    def text(self):
        return self.received[-1].json["message"]

    @property
    def verified(self):
        return [Webhook(self.secret).verify(it.raw, it.headers) for it in self.received]

    @property
    def ids(self):
        return [it.headers["webhook-id"] for it in self.received]


class Mailbox:
    def __init__(self):
        self.letters, self.refuses = [], set()

    async def handle_DATA(self, server, session, envelope):
        if self.refuses & set(envelope.rcpt_tos):
            return "451 Try again later"
        letter = message_from_bytes(envelope.content, policy=policy.default)
        self.letters += [(to.partition("@")[0], letter) for to in envelope.rcpt_tos]
        return "250 OK"

    def readers(self, subject=""):
        return sorted(name for name, letter in self.letters if subject in letter["Subject"])


@pytest.fixture
def chat():
    yield (receiver := Receiver("shared"))
    receiver.close()


@pytest.fixture
def hook():
    yield (receiver := Receiver("webhook"))
    receiver.close()


@pytest.fixture
def mail(cast):
    mailbox, port = Mailbox(), ports.check(ports.LOOPBACK, 0)
    server = Controller(mailbox, ports.LOOPBACK, port, server_hostname="localhost")
    server.start()
    for person in Person.objects.exclude(username="third"):
        Person.objects.filter(pk=person.pk).update(email=f"{person.username}@example.com")
    url = f"mailto://{ports.LOOPBACK}:{port}?from=bot@example.com&cc=team@example.com"
    save_channel(Channel(name="Email", kind="email"), url=url, actor=OPERATOR)
    yield mailbox
    server.stop()


def refund(cast, by="requester", **changes):
    return cast.agent.call("issue_refund", REFUND | changes, on_behalf_of=by).json()


def send():
    for channel in Channel.objects.all():
        deliver(channel.id)


def send_after(**span):
    """Make the outbox that much older, then send."""
    times = ["created_at", "due_at", "delivered_at"]
    Notification.objects.update(**{name: F(name) - timedelta(**span) for name in times})
    send()


def reach(deadline):
    Approval.objects.update(**{deadline: timezone.now()})
    deadlines.sweep()
    send_after(minutes=2)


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
        deadlines.pass_deadlines(Approval.objects.get().id)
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
        note_late_answer(locked_call(call["call_id"]), Verdict(State.SUCCEEDED, "ok", "", {}))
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
    message = wording.message_for([Notification(occasion=Occasion.EDITED, **long)] * count)
    assert len(f"{message.title}\r\n{message.body}".encode()) <= 2048


def test_a_webhook_verifies_with_its_own_secret_and_no_other(cast, hook):
    call = refund(cast, order_id="订单<1>")
    send()

    [data] = [it["data"] for it in hook.verified]
    assert (data["id"], data["groups"]) == (call["approval_id"], ["finance"])
    assert data["summary"] == "Refund ¥100.00 for order 订单<1>"
    with pytest.raises(WebhookVerificationError):
        Webhook(webhooks.new_secret()).verify(hook.received[0].raw, hook.received[0].headers)


def test_a_retry_waits_longer_each_time_and_keeps_its_id(cast, hook):
    hook.on(POST, Answer(status=503), Answer(status=None), {})
    refund(cast)
    send()
    assert Channel.objects.get().problem == "The receiver answered with status 503."

    send_after(seconds=5)
    failed = Notification.objects.get()
    assert (failed.due_at - Channel.objects.get().tried_at) >= timedelta(seconds=10)

    send_after(seconds=10)
    send_after(hours=1)
    assert hook.ids == [failed.id] * 3
    assert hook.verified[0]["data"] == hook.verified[2]["data"]
    assert Channel.objects.get().problem == ""


def test_no_channel_follows_a_redirect(cast, chat, hook):
    for receiver in (chat, hook):
        receiver.on(POST, Answer(status=307, headers={"Location": f"{receiver.url}/elsewhere"}))
    refund(cast)
    send()

    assert [it.operation for it in chat.received + hook.received] == [POST, POST]
    assert all("307" in channel.problem for channel in Channel.objects.all())


def test_a_silent_receiver_is_given_up_on(cast, hook, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.2)
    hook.hang(POST, {})
    refund(cast)
    send()
    assert Channel.objects.get().problem == "The receiver did not answer in time."


def test_after_a_day_of_failures_a_notification_is_abandoned_in_the_log(cast, hook):
    hook.on(POST, Answer(status=500))
    call = refund(cast)
    Notification.objects.update(failures=99)
    send_after(hours=23)
    assert Notification.objects.get().due_at <= timezone.now() + outbox.LONGEST_RETRY

    send_after(hours=1)
    [event] = events("notification.abandoned")
    assert event["subjects"] == {"channel": hook.channel.id, "approval": call["approval_id"]}
    assert event["problem"] == "The receiver answered with status 500."
    assert not Notification.objects.exists()


def test_a_url_under_another_key_is_reported_and_loses_nothing(cast, chat, settings):
    refund(cast)
    settings.ENCRYPTION_KEY = "another"
    send()
    assert "encrypted with another key" in Channel.objects.get().problem
    assert Notification.objects.get().delivered_at is None


def test_pruning_takes_delivered_rows_and_leaves_waiting_ones(cast, hook):
    refund(cast)
    send()
    send_after(minutes=2)
    waiting = refund(cast, order_id="A-2")
    outbox.prune()
    assert Notification.objects.get().about == waiting["approval_id"]


def test_doubled_tasks_send_each_message_once(cast, hook):
    for number in range(5):
        refund(cast, order_id=f"A-{number}")
    together(send, send, send, send)
    assert len(hook.ids) == len(set(hook.ids)) == 5


def test_a_lost_task_is_sent_again_but_not_at_every_sweep(cast, hook):
    def tasks_after_a_sweep():
        outbox.sweep()
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pgmq.q_celery")
            return cursor.fetchone()[0]

    refund(cast)
    assert [tasks_after_a_sweep(), tasks_after_a_sweep()] == [1, 1]
    Channel.objects.update(wake_after=timezone.now())
    assert tasks_after_a_sweep() == 2


def test_a_worker_killed_while_sending_leaves_the_message_to_the_next(cast, hook, spawn):
    hook.hang(POST, {})
    doomed = spawn("worker")
    spawn("scheduler")
    refund(cast)
    wait_for(lambda: hook.received, "the first attempt")
    doomed.kill()

    hook.on(POST, {})
    Channel.objects.update(lease_until=timezone.now(), wake_after=timezone.now())
    spawn("worker")
    wait_for(lambda: Notification.objects.get().delivered_at, "the second attempt")
    assert hook.ids == [Notification.objects.get().id] * 2


def test_a_test_email_goes_to_whoever_asks_for_it(cast, mail):
    test = reverse("admin:approvals_channel_test", args=[Channel.objects.get().id])
    cast.admin.console.post(test)
    assert mail.readers("test") == ["admin"]

    Person.objects.update(email="")
    assert "you have none" in cast.admin.console.post(test, follow=True).text
