"""Slack and Feishu on loopback, which the real SDKs talk to. Nothing here loads an SDK early."""

import base64
import json
import queue
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from itertools import count
from urllib.parse import parse_qsl

from accounts.encryption import encrypt
from approvals.chat import copies, inbox, links, services
from approvals.chat.models import ChatApp, Link
from approvals.chat.setup import note_identity, save_app
from audit.actors import OPERATOR
from audit.proof.seals import seal
from tests.support.instance import PATIENCE_SECONDS, wait_for
from tests.support.servers import Answer, Backend

DROP = Answer(status=None)


@dataclass
class Sent:
    """A message in somebody's direct chat, with all that it has ever held."""

    id: str
    account: str
    versions: list = field(default_factory=list)

    @property
    def nodes(self):
        return list(nodes_in(self.versions[-1]))

    @property
    def text(self):
        said = (it.get(key) for it in self.nodes for key in ("text", "content"))
        return "".join(it for it in said if isinstance(it, str))

    @property
    def decisions(self):
        """The ticket on each button that decides."""
        slack = {
            it["action_id"]: it["value"] for it in self.nodes if {"action_id", "value"} <= {*it}
        }
        return slack or {it["decision"]: it["ticket"] for it in self.nodes if "ticket" in it}

    @property
    def urls(self):
        return [it[key] for it in self.nodes for key in ("url", "default_url") if key in it]


def nodes_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from nodes_in(item)


class StandIn(Backend):
    """`faults["post"]` and the like hold answers that take the place of the next ones."""

    def __init__(self):
        from websockets.sync.server import serve

        super().__init__()
        self.sockets, self.acks, self._ids = [], queue.Queue(), count(1)
        self._ws = serve(self._talk, "127.0.0.1", 0)
        self.socket_url = f"ws://127.0.0.1:{self._ws.socket.getsockname()[1]}/link"
        threading.Thread(target=self._ws.serve_forever, daemon=True).start()
        self.reset()

    def reset(self):
        self.messages, self.faults, self.workspace = [], {}, "T1"

    def close(self):
        self._ws.shutdown()
        super().close()

    def set_up(self, **changes):
        values = {"address": self.url, **self.CREDENTIALS, **changes}
        return save_app(self.service, **values, actor=OPERATOR)

    def to(self, name):
        return [it for it in self.messages if it.account == f"U-{name}"]

    def drop_connections(self):
        """With no goodbye."""
        for it in list(self.sockets):
            with suppress(OSError):
                it.socket.shutdown(socket.SHUT_RDWR)
            wait_for(lambda it=it: it not in self.sockets)

    def _talk(self, connection):
        self.sockets.append(connection)
        with suppress(Exception):
            for frame in connection:
                if ack := self._read(frame):
                    self.acks.put(ack)
        self.sockets.remove(connection)

    def _push(self, frame):
        """Returns the acknowledgement."""
        wait_for(lambda: self.sockets, "a connection")[-1].send(frame)
        return self.acks.get(timeout=PATIENCE_SECONDS)

    def _answer(self, request):
        self.received.append(request)
        name = self._route(request)
        fault = self.faults[name].pop(0) if self.faults.get(name) else None
        if fault and fault is not DROP:
            return fault
        answer = Answer(getattr(self, f"_{name}")(request))
        return fault or answer  # a dropped answer comes after the work was done

    def _store(self, account, content):
        self.messages.append(sent := Sent(f"1700000000.{next(self._ids):06d}", account, [content]))
        return sent.id

    def _change(self, id, content):
        [sent] = [it for it in self.messages if it.id == id]
        sent.versions.append(content)


class Slack(StandIn):
    service = "slack"
    CREDENTIALS = {"app_id": "A1", "secret": "xoxb-hush", "app_token": "xapp-1-A1-hush"}
    RATE_LIMIT = Answer({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": "1"})
    WRONG_SECRET = Answer({"ok": False, "error": "invalid_auth"})
    GONE = Answer({"ok": False, "error": "message_not_found"})
    UNSHOWABLE = Answer({"ok": False, "error": "msg_too_long"})

    def click(self, name, sent, decision, ticket, reason):
        payload = {
            "type": "block_actions",
            "user": {"id": f"U-{name}"},
            "container": {"channel_id": f"D-{sent.account}", "message_ts": sent.id},
            "actions": [{"type": "button", "action_id": decision, "value": ticket}],
            "state": {"values": {"reason": {"reason": {"value": reason or None}}}},
        }
        return self._envelope("interactive", payload)

    def say(self, name, text, **more):
        event = {"type": "message", "channel_type": "im", "user": f"U-{name}", "text": text}
        return self._envelope("events_api", {"type": "event_callback", "event": event | more})

    def _envelope(self, kind, payload):
        id = f"envelope-{next(self._ids)}"
        ack = self._push(json.dumps({"type": kind, "envelope_id": id, "payload": payload}))
        assert ack == {"envelope_id": id}

    def _read(self, frame):
        return json.loads(frame)

    def _route(self, request):
        name = {
            "auth.test": "identify",
            "apps.connections.open": "open",
            "chat.postMessage": "post",
            "chat.update": "update",
            "users.info": "name",
        }[request.operation.rpartition("/api/")[2]]
        prefix = "Bearer xapp-" if name == "open" else "Bearer xoxb-"
        assert request.headers["Authorization"].startswith(prefix)
        return name

    def _identify(self, request):
        return {"ok": True, "team_id": self.workspace, "user_id": "U-bot", "user": "countersign"}

    def _open(self, request):
        return {"ok": True, "url": f"{self.socket_url}?ticket=1"}

    def _post(self, request):
        account = request.json["channel"]
        return {"ok": True, "channel": f"D-{account}", "ts": self._store(account, _blocks(request))}

    def _update(self, request):
        self._change(request.json["ts"], _blocks(request))
        return {"ok": True}

    def _name(self, request):
        user = request.query.get("user", [dict(parse_qsl(request.raw.decode())).get("user")])[0]
        return {"ok": True, "user": {"real_name": f"Name of {user}"}}


def _blocks(request):
    """Checked with the SDK's own models."""
    from slack_sdk.models.blocks import Block

    blocks = request.json["blocks"]
    assert 0 < len(blocks) <= 50
    for block in blocks:
        Block.parse(block).validate_json()
    return blocks


class Feishu(StandIn):
    service = "feishu"
    CREDENTIALS = {"app_id": "cli_1", "secret": "hush"}
    RATE_LIMIT = Answer({"code": 99991400}, 429, {"x-ogw-ratelimit-reset": "1"})
    WRONG_SECRET = Answer({"code": 10014, "msg": "app secret invalid"})
    GONE = Answer({"code": 230031}, 400)
    UNSHOWABLE = Answer({"code": 230028}, 400)

    def __init__(self):
        # In a thread, as the SDK takes its importer's event loop for its own.
        with ThreadPoolExecutor(1) as thread:
            self._frame = thread.submit(import_module, "lark_oapi.ws.pb.pbbp2_pb2").result().Frame
        self._posted = {}
        super().__init__()

    def click(self, name, sent, decision, ticket, reason):
        event = {
            "operator": {"open_id": f"U-{name}"},
            "action": {
                "tag": "button",
                "value": {"decision": decision, "ticket": ticket},
                "form_value": {"reason": reason},
            },
            "context": {"open_message_id": sent.id},
        }
        ack = self._event("card.action.trigger", event)
        assert json.loads(base64.b64decode(ack["data"]))["toast"]["content"] == "Received"

    def say(self, name, text):
        sender = {"sender_id": {"open_id": f"U-{name}"}, "sender_type": "user"}
        message = {"chat_type": "p2p", "content": json.dumps({"text": text}, ensure_ascii=False)}
        self._event("im.message.receive_v1", {"sender": sender, "message": message})

    def _event(self, kind, event):
        body = {"schema": "2.0", "header": {"event_type": kind}, "event": event}
        frame = self._frame(
            SeqID=0, LogID=0, service=1, method=1, payload=json.dumps(body).encode()
        )
        headers = {"type": "event", "message_id": "m", "trace_id": "t", "sum": "1", "seq": "0"}
        for key, value in headers.items():
            frame.headers.add(key=key, value=value)
        ack = self._push(frame.SerializeToString())
        assert ack["code"] == 200
        return ack

    def _read(self, raw):
        frame = self._frame.FromString(raw)
        return frame.method == 1 and json.loads(frame.payload)

    def _route(self, request):
        for start, name in {
            "POST /callback/ws/endpoint": "open",
            "POST /open-apis/auth/v3/tenant_access_token": "token",
            "GET /open-apis/bot/v3/info": "identify",
            "POST /open-apis/im/v1/messages": "post",
            "PATCH /open-apis/im/v1/messages/": "update",
            "GET /open-apis/contact/v3/users/": "name",
        }.items():
            if request.operation.startswith(start):
                assert name in ("open", "token") or request.headers["Authorization"] == "Bearer t-1"
                return name
        raise AssertionError(request.operation)

    def _token(self, request):
        return {"code": 0, "tenant_access_token": "t-1", "expire": 7200}

    def _identify(self, request):
        return {"code": 0, "bot": {"app_name": "countersign"}}

    def _open(self, request):
        again = {"ReconnectCount": 5, "ReconnectInterval": 0, "ReconnectNonce": 0}
        url = f"{self.socket_url}?device_id=1&service_id=1"
        return {"code": 0, "data": {"URL": url, "ClientConfig": again | {"PingInterval": 120}}}

    def _post(self, request):
        sent = request.json
        if sent["uuid"] not in self._posted:
            self._posted[sent["uuid"]] = self._store(sent["receive_id"], _card(request))
        return {"code": 0, "data": {"message_id": self._posted[sent["uuid"]]}}

    def _update(self, request):
        self._change(request.operation.rpartition("/")[2], _card(request))
        return {"code": 0}

    def _name(self, request):
        account = request.operation.rpartition("/")[2]
        return {"code": 0, "data": {"user": {"name": f"Name of {account}"}}}


def _card(request):
    card = json.loads(request.json["content"])
    assert len(request.raw) < 30_000
    assert sum("tag" in it for it in nodes_in(card)) <= 200
    assert card["config"] == {"update_multi": True, "enable_forward": False}
    return card


class Listening:
    """A stand-in with the real SDK connected, whose work the test does step by step.

    A process can have only one for Feishu.
    """

    def __init__(self, stand_in):
        self.remote, self.received = stand_in, queue.Queue()
        secrets = {
            f"encrypted_{name}": encrypt(stand_in.CREDENTIALS.get(name, ""))
            for name in ("secret", "app_token")
        }
        app_id = stand_in.CREDENTIALS["app_id"]
        app = ChatApp(service=stand_in.service, address=stand_in.url, app_id=app_id, **secrets)
        self.bot = services.bot_for(app)
        threading.Thread(target=self.bot.listen, args=[self.received.put], daemon=True).start()
        wait_for(self.bot.is_connected, "the SDK to connect")

    def close(self):
        if self.remote.service == "slack":
            self.bot.close()
        else:  # it stops trying once it is refused
            self.remote.faults["open"] = refusals = [self.remote.WRONG_SECRET]
            self.remote.drop_connections()
            wait_for(lambda: not refusals)
        self.remote.close()

    def start(self):
        self.remote.reset()
        note_identity(self.remote.set_up(), self.bot.identify())
        return self

    @property
    def app(self):
        return ChatApp.objects.select_related("channel").get(service=self.remote.service)

    def link(self, *callers, language="en"):
        for caller in callers:
            link_account(self.app, caller.holder, language)

    def settle(self):
        """Do all that is due."""
        while True:
            seal()
            copies.follow_log(app := self.app)
            has_posted, due = copies.post_next(app, self.bot), copies.due_approvals(app, 100)
            for approval_id in due:
                copies.draw_all(app, self.bot, approval_id)
            if not (has_posted or due):
                return

    def last(self, name):
        self.settle()
        return self.remote.to(name)[-1]

    def click(self, name, sent, decision="approve", *, ticket=None, reason=""):
        """Returns what the bot answers, which is nothing if the vote was cast."""
        self.remote.click(name, sent, decision, ticket or sent.decisions[decision], reason)
        return self._answer_to(name)

    def say(self, name, text):
        self.remote.say(name, text)
        return self._answer_to(name)

    def _answer_to(self, name):
        before = len(self.remote.to(name))
        inbox.handle(self.app, self.bot, self.received.get(timeout=PATIENCE_SECONDS))
        return "".join(it.text for it in self.remote.to(name)[before:])


def link_account(app, person, language="en"):
    attempt = links.begin(app, person, language=language, had_second_factor=False)
    number = links.claim(app, attempt.id, f"U-{person.username}", "")
    links.confirm(attempt.id, number, person=person)
    return Link.objects.get(app=app, person=person)
