"""A channel of each kind, with what receives from it."""

import pytest
from aiosmtpd.controller import Controller

from accounts.models import Person
from approvals.models import Channel
from approvals.notifications.channels import save_channel
from audit.actors import OPERATOR
from config.operations import launcher
from tests.support.notifications import Mailbox, Receiver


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
    mailbox, port = Mailbox(), launcher.check(launcher.LOOPBACK, 0)
    server = Controller(
        mailbox, launcher.LOOPBACK, port, server_hostname="localhost", ready_timeout=60
    )
    server.start()
    for person in Person.objects.exclude(username="third"):
        Person.objects.filter(pk=person.pk).update(email=f"{person.username}@example.com")
    url = f"mailto://{launcher.LOOPBACK}:{port}?from=bot@example.com&cc=team@example.com"
    save_channel(Channel(name="Email", kind="email"), url=url, actor=OPERATOR)
    yield mailbox
    server.stop()
