"""Slack: Block Kit messages through the Web API, and clicks over Socket Mode."""

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from http.client import HTTPException
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from accounts.encryption import decrypt
from approvals.chat import services
from approvals.chat.models import ChatApp
from approvals.chat.services import Button, Click, Identity, Line, Message, Receive, Said
from approvals.models import Vote

Block = dict[str, Any]

FINAL = {
    **dict.fromkeys(("message_not_found", "channel_not_found", "cant_update_message"), "gone"),
    **dict.fromkeys(("edit_window_closed", "is_inactive"), "gone"),
    **dict.fromkeys(("msg_too_long", "msg_blocks_too_long", "invalid_blocks"), "unshowable"),
}
PING_SECONDS = 5.0  # also how soon a lost connection is noticed
BUTTON_STYLES = {"approve": {"style": "primary"}, "reject": {"style": "danger"}}


class Bot:
    def __init__(self, app: ChatApp) -> None:
        self._app_token = decrypt(app.encrypted_app_token)
        self._web = WebClient(
            decrypt(app.encrypted_secret),
            base_url=f"{app.address}/api/",
            timeout=services.TIMEOUT_SECONDS,
            retry_handlers=[],  # the outbox retries
        )
        if proxy_bypass(urlsplit(app.address).netloc):
            self._web.proxy = None  # the SDK reads HTTPS_PROXY, but not NO_PROXY
        self._socket: SocketModeClient | None = None

    def identify(self) -> Identity:
        with _asking():
            bot = self._web.auth_test()
        return Identity(f"{bot['team_id']} {bot['user_id']}", str(bot["user"]))

    def listen(self, receive: Receive) -> None:
        def acknowledge(client: BaseSocketModeClient, request: SocketModeRequest) -> None:
            client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
            if received := _read(request.payload):
                receive(received)

        self.close()
        self._socket = socket = SocketModeClient(
            self._app_token, web_client=self._web, ping_interval=PING_SECONDS
        )
        socket.proxy = self._web.proxy
        socket.socket_mode_request_listeners.append(acknowledge)
        with _asking():
            socket.connect()

    def is_connected(self) -> bool:
        return bool(self._socket and self._socket.is_connected())

    def close(self) -> None:
        if self._socket:
            self._socket.close()

    def post(self, account: str, message: Message, *, once: str = "") -> str:
        with _asking():
            posted = self._web.chat_postMessage(
                channel=account, unfurl_links=False, unfurl_media=False, **_content(message)
            )
        return f"{posted['channel']} {posted['ts']}"

    def update(self, message_id: str, message: Message) -> None:
        channel, ts = message_id.split()
        with _asking():
            self._web.chat_update(channel=channel, ts=ts, **_content(message))

    def name_of(self, account: str) -> str:
        with _asking():
            user: dict[str, Any] = self._web.users_info(user=account).get("user", {})
        return str(user.get("real_name") or user.get("name") or "")


@contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        response = error.response
        if isinstance(response, dict) or not isinstance(response.data, dict):
            raise services.unreachable() from None  # it was not JSON
        if response.status_code == 429:
            headers = {name.lower(): it for name, it in response.headers.items()}
            raise services.rate_limit(headers.get("retry-after")) from None
        code = str(response.get("error"))
        if not code.isidentifier():
            raise services.unreachable() from None
        raise services.refusal(code, FINAL.get(code, "not_delivered")) from None
    except (SlackClientError, OSError, HTTPException, ValueError):
        raise services.unreachable() from None


def _read(payload: dict[str, Any]) -> Click | Said | None:
    match payload:
        case {
            "type": "block_actions",
            "user": {"id": str(account)},
            "actions": [{"action_id": str(decision), "value": str(ticket)}],
            "container": dict(place),
        } if decision in Vote.Decision.values:
            typed = (payload.get("state") or {}).get("values", {})
            reason = typed.get("reason", {}).get("reason", {}).get("value") or ""
            message = f"{place.get('channel_id')} {place.get('message_ts')}"
            return Click(account, message, ticket, decision, reason)
        case {"event": {"bot_id": _} | {"subtype": _}}:  # such as our own, or an edit
            return None
        case {"event": {"channel_type": "im", "user": str(account), "text": str(text)}}:
            return Said(account, text)
    return None


def _content(message: Message) -> dict[str, Any]:
    """Lines are rich text, whose `text` elements Slack shows as they are, and never parses."""
    blocks: list[Block] = [_rich([Line(message.title, style="heading")])]
    sections = [0]
    for line in message.lines:
        sections.append(sections[-1] + (line.style == "heading"))
    numbered = zip(sections[1:], message.lines, strict=True)
    blocks += [_rich([it for _n, it in run]) for _n, run in groupby(numbered, lambda it: it[0])]
    if message.reason_label:
        box = {"type": "plain_text_input", "action_id": "reason"}
        blocks.append(
            {
                "type": "input",
                "block_id": "reason",  # always the same, so an update keeps what was typed
                "optional": True,
                "label": _plain(message.reason_label),
                "element": box | {"max_length": services.LONGEST_REASON},
            }
        )
    if message.buttons:
        buttons = [_button(it, n, message.ticket) for n, it in enumerate(message.buttons)]
        blocks.append({"type": "actions", "elements": buttons})
    return {"text": escape(message.title, quote=False), "blocks": blocks}


def _rich(lines: list[Line]) -> Block:
    return {"type": "rich_text", "elements": [_paragraph(it) for it in lines]}


def _paragraph(line: Line) -> Block:
    style = {"heading": "bold", "warning": "bold", "small": "italic"}.get(line.style)
    label = [{"type": "text", "text": line.label, "style": {"bold": True}}] if line.label else []
    text = {"type": "text", "text": line.text} | ({"style": {style: True}} if style else {})
    kind = "rich_text_quote" if line.style == "quote" else "rich_text_section"
    return {"type": kind, "elements": [*label, text]}


def _button(button: Button, number: int, ticket: str) -> Block:
    shown = {"type": "button", "text": _plain(button.label)}
    if button.url:
        return shown | {"action_id": f"open_{number}", "url": button.url}
    return shown | {"action_id": button.decision, "value": ticket} | BUTTON_STYLES[button.decision]


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}
