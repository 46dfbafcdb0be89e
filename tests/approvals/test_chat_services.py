"""Each chat service, at a stand-in on loopback. A refusal inside a 200 is a failed delivery."""

import base64
import hmac

import pytest
from apprise.plugins.dingtalk import NotifyDingTalk
from apprise.plugins.feishu import NotifyFeishu
from apprise.plugins.lark import NotifyLark
from apprise.plugins.slack import NotifySlack
from apprise.plugins.wecombot import NotifyWeComBot

from approvals.models import Channel, Notification
from approvals.notifications.channels import save_channel
from audit.actors import OPERATOR
from skills.calls.models import Call
from tests.support.calls import DRAFT, reconcile
from tests.support.notifications import Receiver, refund, send, send_after
from tests.support.servers import Answer

URLS = {
    "dingtalk": ("dingtalk://SEC9a@t0ken", "POST /robot"),
    "wecom": ("wecombot://t0ken", "POST /robot"),
    "feishu": ("feishu://t0ken", "POST /robot"),
    "lark": ("lark://t0ken", "POST /t0ken"),
    "slack": ("slack://T1/B2/t0ken", "POST /T1/B2/t0ken"),
}
ACCEPTED = {"errcode": 0, "errmsg": "ok"}


@pytest.fixture
def channel_to(backend, monkeypatch):
    monkeypatch.setattr(NotifyDingTalk, "notify_url", backend.url + "/robot?access_token={token}")
    monkeypatch.setattr(NotifyWeComBot, "notify_url", backend.url + "/robot?key={key}")
    monkeypatch.setattr(NotifyFeishu, "notify_url", f"{backend.url}/robot")
    monkeypatch.setattr(NotifyLark, "notify_url", f"{backend.url}/")
    monkeypatch.setattr(NotifySlack, "webhook_url", backend.url)

    def add(service):
        url, operation = URLS[service]
        save_channel(Channel(name=service), url=url, actor=OPERATOR)
        return operation

    return add


def test_dingtalk_gets_a_signature_that_it_can_verify(cast, backend, channel_to):
    backend.on(robot := channel_to("dingtalk"), ACCEPTED)
    refund(cast)
    send()

    [sent] = backend.got(robot)
    signed = hmac.digest(b"SEC9a", f"{sent.query['timestamp'][0]}\nSEC9a".encode(), "sha256")
    assert sent.query["sign"] == [base64.b64encode(signed).decode()]
    assert sent.query["access_token"] == ["t0ken"]
    assert sent.json["text"]["content"].startswith("Countersign: Approval needed\n")
    assert Notification.objects.get().delivered_at


@pytest.mark.parametrize(
    ("service", "refusal", "said", "acceptance"),
    [
        ("dingtalk", {"errcode": 310000, "errmsg": "t0ken"}, "code 310000", ACCEPTED),
        ("dingtalk", Answer(b"<html>Sign in</html>"), "does not say", ACCEPTED),
        ("wecom", {"errcode": 93000, "errmsg": "t0ken"}, "code 93000", ACCEPTED),
        ("wecom", {}, "does not say", ACCEPTED),
        ("wecom", Answer(ACCEPTED, 502), "status 502", ACCEPTED),
        ("feishu", {"code": 19021, "msg": "t0ken"}, "code 19021", {"code": 0}),
        ("lark", {"code": 19024, "msg": "t0ken"}, "code 19024", {"code": 0}),
        ("slack", {"ok": False, "error": "t0ken"}, "refused", Answer(b"ok")),
    ],
)
def test_a_refusal_is_shown_and_tried_again(
    cast, backend, channel_to, service, refusal, said, acceptance
):
    backend.on(robot := channel_to(service), refusal)
    refund(cast)
    send()

    problem = Channel.objects.get().problem
    assert (said in problem, "t0ken" in problem) == (True, False)
    assert Notification.objects.get().delivered_at is None

    backend.on(robot, acceptance)
    send_after(seconds=10)
    assert (Channel.objects.get().problem, len(backend.got(robot))) == ("", 2)


@pytest.mark.parametrize("then", ["settled", "keep", "undo"])
def test_nobody_is_asked_to_look_at_a_call_that_has_been_dealt_with(cast, backend, then):
    chat, program = Receiver("shared"), Receiver("webhook")
    if then == "settled":
        backend.on(DRAFT, Answer({}, 500))
    call = cast.agent.call("draft_reply", {"text": "Sorry"}).json()
    if then == "settled":
        reconcile(cast.reviewer, call, "success")
        assert Call.objects.get().state == "succeeded"
    else:
        assert cast.reviewer.post(f"calls/{call['call_id']}/{then}").status_code == 200

    send()

    assert chat.titles == (["A change to keep or undo"] if then == "settled" else [])
    assert program.received
    chat.close(), program.close()


@pytest.mark.parametrize("is_exempt", [False, True])
def test_a_robot_is_reached_through_the_environments_proxy(
    cast, backend, channel_to, monkeypatch, is_exempt
):
    backend.on(channel_to("wecom"), ACCEPTED)
    refund(cast)
    monkeypatch.setenv("http_proxy", backend.url.replace("://", "://lin:a%40b@"))
    monkeypatch.setenv("no_proxy", "127.0.0.1" if is_exempt else "example.com")

    send()

    login = None if is_exempt else f"Basic {base64.b64encode(b'lin:a@b').decode()}"
    assert [it.headers.get("proxy-authorization") for it in backend.received] == [login]
