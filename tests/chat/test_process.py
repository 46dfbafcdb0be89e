"""The chat process, by itself and under `up`."""

import subprocess
import sys
from contextlib import closing

from approvals.chat.models import ChatApp
from approvals.models import Approval
from tests.support.calls import propose
from tests.support.chat import Slack, link_account
from tests.support.instance import Instance, wait_for

SET_UP = """
from approvals.chat.setup import save_app
from audit.actors import OPERATOR
save_app("slack", address=%r, actor=OPERATOR, **%r)
"""


def cards(slack):
    return [it for it in slack.messages if it.decisions]


def test_of_two_processes_one_serves_and_the_other_takes_over(cast, spawn):
    with closing(Slack()) as slack:
        slack.faults["post"] = [slack.RATE_LIMIT]
        link_account(slack.set_up(), cast.reviewer.holder)
        first = spawn("chat", COUNTERSIGN_LEASE_SECONDS="3")
        wait_for(lambda: slack.sockets, "the first to connect")
        second = spawn("chat")
        propose(cast)
        [card] = wait_for(lambda: cards(slack), "the card")
        assert len(slack.sockets) == len(slack.messages) == 1

        first.kill()
        wait_for(lambda: len(slack.got("POST /api/apps.connections.open")) == 2, "the second")
        wait_for(lambda: slack.sockets and ChatApp.objects.get().is_ready)
        slack.click("reviewer", card, "approve", card.decisions["approve"], "")
        wait_for(lambda: "Approved: reviewer" in card.text, "the copy")
        assert (Approval.objects.get().state, len(slack.messages)) == ("approved", 1)

        slack.set_up(enabled=False)
        wait_for(lambda: not slack.sockets, "it to hang up")
        second.process.terminate()
        assert second.process.wait() == 0


def test_up_starts_it_for_an_app_that_is_set_up_meanwhile(tmp_path):
    with closing(Slack()) as slack, Instance(tmp_path, migrated=True) as site:
        assert "chat" not in site.children()
        site.run("shell", "-c", SET_UP % (slack.url, slack.CREDENTIALS))

        wait_for(lambda: slack.sockets, "a connection")
        slack.say("lin", "Hello")
        assert "get a new code" in wait_for(lambda: slack.to("lin"), "an answer")[0].text
        assert site.stop() == 0
        assert site.log == ""


def test_no_other_process_loads_an_sdk():
    script = (
        "import django, sys; django.setup(); import config.urls, config.operations.worker,"
        " approvals.chat.serving; sys.exit(bool({'lark_oapi', 'slack_sdk'} & {*sys.modules}))"
    )
    settings = "import os; os.environ['DJANGO_SETTINGS_MODULE'] = 'config.settings'; "
    subprocess.run([sys.executable, "-c", settings + script], check=True)
