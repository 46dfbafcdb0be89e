"""The queue in the database, as Celery uses it."""

import pytest

from config import broker
from config.celery import app
from countersign.workers import wake

TASK = "audit.tasks.verify_log"


@pytest.fixture
def consumer(monkeypatch):
    """With room for two messages. It reads only when told that there is one."""
    monkeypatch.setattr(broker, "UNPROMPTED_READ_SECONDS", 3600)
    monkeypatch.setattr(broker, "WAIT_SECONDS", 0.01)
    with app.connection_for_read() as connection:
        consumer = app.amqp.TaskConsumer(connection.channel(), prefetch_count=2)
        consumer.got = []
        consumer.on_message = consumer.got.append
        consumer.consume()
        drain(consumer)
        yield consumer


def drain(consumer):
    for _ in range(5):
        consumer.connection.drain_events()
    return [message.decode()[0][0] for message in consumer.got]


def test_a_notice_wakes_the_consumer_which_takes_only_what_it_has_room_for(consumer):
    for id in "abc":
        wake(TASK, id)

    assert drain(consumer) == ["a", "b"]
    consumer.got[0].ack()
    assert drain(consumer) == ["a", "b", "c"]


def test_a_message_with_no_notice_is_found_by_an_unprompted_read(consumer, monkeypatch):
    monkeypatch.setattr(broker, "SEND", broker.SEND.replace(broker.NOTICES, "unheard"))
    wake(TASK, "a")
    assert drain(consumer) == []

    later = broker.time.monotonic() + 3600
    monkeypatch.setattr(broker.time, "monotonic", lambda: later)

    assert drain(consumer) == ["a"]


def test_a_task_may_start_after_its_channel_was_lost(consumer):
    wake(TASK, "a")
    drain(consumer)
    consumer.connection.close()

    consumer.got[0].ack()

    assert consumer.got[0].acknowledged
