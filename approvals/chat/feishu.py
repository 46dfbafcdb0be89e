"""Feishu and Lark: cards through the open API, and clicks over the long connection."""

import json
import re
from collections.abc import Callable
from typing import Any

import lark_oapi as lark
from lark_oapi.api.contact.v3 import GetUserRequest
from lark_oapi.api.im.v1 import (
    CreateMessageRequest,
    CreateMessageRequestBody,
    PatchMessageRequest,
    PatchMessageRequestBody,
)
from lark_oapi.core.exception import ObtainAccessTokenException
from lark_oapi.event.callback.model.p2_card_action_trigger import P2CardActionTriggerResponse
from lark_oapi.ws.exception import ClientException

from accounts.encryption import decrypt
from approvals.chat import services
from approvals.chat.models import ChatApp
from approvals.chat.services import Button, Click, Identity, Line, Message, Receive, Said
from approvals.models import Vote
from approvals.notifications.texts import TO_FULL_WIDTH

Element = dict[str, Any]

RATE_LIMITS = {11232, 230020, 99991400}
FINAL = {
    **dict.fromkeys((230011, 230031, 230110), "gone"),  # recalled, too old, deleted
    **dict.fromkeys((230025, 230028, 230099), "unshowable"),  # too long, held by DLP, invalid
}
QUIET = lark.LogLevel.CRITICAL  # at other levels it prints the connection's address, a secret
COLOURS = {"good": "green", "bad": "red", "warn": "orange", "wait": "blue", "plain": "grey"}
STYLES = {
    "heading": {"text_size": "heading-4"},
    "warning": {"text_color": "red"},
    "quote": {"text_color": "grey"},
    "small": {"text_size": "notation", "text_color": "grey"},
}
BUTTON_TYPES = {"approve": "primary_filled", "reject": "danger"}
# Plain text should make nothing of a tag or an address. This does not depend on that.
ACTIVE_SIGNS = re.compile(r"<(?=/?[A-Za-z])|:(?=//)")
RECEIVED = {
    "type": "info",
    "content": "Received",
    "i18n": {"en_us": "Received", "zh_cn": "已收到"},
}


class Bot:
    def __init__(self, app: ChatApp) -> None:
        self._app, self._secret = app, decrypt(app.encrypted_secret)
        builder = lark.Client.builder().app_id(app.app_id).app_secret(self._secret)
        self._api = (
            builder.domain(app.address).timeout(services.TIMEOUT_SECONDS).log_level(QUIET).build()
        )
        self._socket: Any = None

    def identify(self) -> Identity:
        request = lark.BaseRequest.builder().http_method(lark.HttpMethod.GET)
        request = request.uri("/open-apis/bot/v3/info").token_types({lark.AccessTokenType.TENANT})
        bot = json.loads(_ask(self._api.request, request.build()).raw.content).get("bot", {})
        return Identity(self._app.app_id, str(bot.get("app_name", "")))

    def listen(self, receive: Receive) -> None:
        """The SDK has one event loop for the process, and no way to stop."""

        def clicked(data: Any) -> Any:
            if click := _read_click(data.event):
                receive(click)
            # The vote may have to wait for a lock, and this loop must answer the next click.
            return P2CardActionTriggerResponse({"toast": RECEIVED})

        def written(data: Any) -> None:
            if said := _read_message(data.event):
                receive(said)

        handler = lark.EventDispatcherHandler.builder("", "")
        handler.register_p2_card_action_trigger(clicked).register_p2_im_message_receive_v1(written)
        self._socket = lark.ws.Client(
            self._app.app_id, self._secret, QUIET, handler.build(), domain=self._app.address
        )
        try:
            self._socket.start()
        except ClientException as error:
            raise services.refusal(error.code) from None

    def is_connected(self) -> bool:
        # No public name tells of the first connection. pyproject.toml holds the minor version.
        return bool(self._socket and self._socket._conn)

    def post(self, account: str, message: Message, *, once: str = "") -> str:
        body = CreateMessageRequestBody.builder().receive_id(account).msg_type("interactive")
        body = body.content(_content(message)).uuid(once or None).build()
        request = CreateMessageRequest.builder().receive_id_type("open_id").request_body(body)
        return str(_ask(self._api.im.v1.message.create, request.build()).data.message_id)

    def update(self, message_id: str, message: Message) -> None:
        body = PatchMessageRequestBody.builder().content(_content(message)).build()
        request = PatchMessageRequest.builder().message_id(message_id).request_body(body)
        _ask(self._api.im.v1.message.patch, request.build())

    def name_of(self, account: str) -> str:
        request = GetUserRequest.builder().user_id_type("open_id").user_id(account)
        return str(_ask(self._api.contact.v3.user.get, request.build()).data.user.name or "")


def _ask(send: Callable[[Any], Any], request: Any) -> Any:
    try:
        response = send(request)
    except ObtainAccessTokenException as error:
        if error.code in RATE_LIMITS:
            raise services.rate_limit(None) from None
        raise services.refusal(error.code) from None
    except (OSError, ValueError):
        raise services.unreachable() from None
    if response.raw.status_code == 429 or response.code in RATE_LIMITS:
        headers = {name.lower(): it for name, it in response.raw.headers.items()}
        raise services.rate_limit(headers.get("x-ogw-ratelimit-reset"))
    if response.code is None or not response.raw.content.lstrip().startswith(b"{"):
        raise services.unreachable()
    if response.code != 0:
        raise services.refusal(response.code, FINAL.get(response.code, "not_delivered"))
    return response


def _read_click(event: Any) -> Click | None:
    match event.action.value:
        case {"decision": str(decision), "ticket": str(ticket)} if decision in Vote.Decision.values:
            reason = str((event.action.form_value or {}).get("reason") or "")
            message = str(event.context.open_message_id)
            return Click(str(event.operator.open_id), message, ticket, decision, reason)
    return None


def _read_message(event: Any) -> Said | None:
    if event.message.chat_type != "p2p" or event.sender.sender_type != "user":
        return None
    # The content is JSON, and pasted text may come as rich text. A code is found in either.
    return Said(str(event.sender.sender_id.open_id), str(event.message.content))


def _content(message: Message) -> str:
    elements: list[Element] = [{"tag": "div", "text": _line(it)} for it in message.lines]
    buttons = [_button(it, n, message.ticket) for n, it in enumerate(message.buttons)]
    columns = [{"tag": "column", "width": "auto", "elements": [it]} for it in buttons]
    row = {"tag": "column_set", "flex_mode": "flow", "columns": columns}
    if message.reason_label:
        box = {"tag": "input", "name": "reason", "max_length": services.LONGEST_REASON}
        box |= {"width": "fill", "placeholder": _plain(message.reason_label)}
        elements.append({"tag": "form", "name": "decision", "elements": [box, row]})
    elif buttons:
        elements.append(row)
    card = {
        "schema": "2.0",
        "config": {"update_multi": True, "enable_forward": False},
        "header": {"title": _plain(message.title), "template": COLOURS[message.tone]},
        "body": {"elements": elements},
    }
    return json.dumps(card, ensure_ascii=False, separators=(",", ":"))


def _line(line: Line) -> Element:
    text = f"“{line.text}”" if line.style == "quote" else line.text
    return _plain(line.label + text) | STYLES.get(line.style, {})


def _button(button: Button, number: int, ticket: str) -> Element:
    shown = {"tag": "button", "name": f"button_{number}", "text": _plain(button.label)}
    if button.url:
        return shown | {"behaviors": [{"type": "open_url", "default_url": button.url}]}
    value = {"decision": button.decision, "ticket": ticket}
    return shown | {
        "type": BUTTON_TYPES[button.decision],
        "form_action_type": "submit",
        "behaviors": [{"type": "callback", "value": value}],
    }


def _plain(text: str) -> Element:
    inert = ACTIVE_SIGNS.sub(lambda sign: chr(ord(sign[0]) + TO_FULL_WIDTH), text)
    return {"tag": "plain_text", "content": inert}
