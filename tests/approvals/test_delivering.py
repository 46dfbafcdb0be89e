"""How a notification gets through, whatever fails."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from approvals.models import Channel, Notification
from approvals.notifications import outbox, webhooks
from tests.support.cast import events, together
from tests.support.instance import wait_for
from tests.support.notifications import POST, refund, send, send_after
from tests.support.servers import Answer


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
    assert (
        Channel.objects.get().problem == "The receiver gave no answer: it did not answer in time."
    )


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
    Channel.objects.update(lease_until=timezone.now())
    assert tasks_after_a_sweep() == 2


def test_a_worker_killed_while_sending_leaves_the_message_to_the_next(
    cast, hook, idle_worker, spawn
):
    hook.hang(POST, {})
    doomed = spawn("worker")
    spawn("scheduler")
    refund(cast)
    wait_for(lambda: hook.received, "the first attempt")
    doomed.kill()

    hook.on(POST, {})
    Channel.objects.update(lease_until=timezone.now())
    idle_worker.thaw()
    wait_for(lambda: Notification.objects.get().delivered_at, "the second attempt")
    assert hook.ids == [Notification.objects.get().id] * 2
