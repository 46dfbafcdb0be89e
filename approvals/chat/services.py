"""What the rest of chat needs of a service, in terms that suit Slack and Feishu alike."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import Literal, Protocol

from approvals.cards import Tone
from approvals.chat.models import ChatApp, Service
from countersign.errors import Refused, TooSoon
from countersign.messages import gettext as _

SDKS = {Service.SLACK: "slack_sdk", Service.FEISHU: "lark_oapi"}
TIMEOUT_SECONDS = 15
USUAL_PAUSE, LONGEST_PAUSE = 5, 900  # seconds, after a rate limit
LONGEST_REASON = 1000  # Feishu's limit


@dataclass(frozen=True)
class Line:
    """Plain text. Nothing in it may become a mention, a link or markup."""

    text: str
    label: str = ""
    style: Literal["plain", "heading", "warning", "quote", "small"] = "plain"


@dataclass(frozen=True)
class Button:
    label: str
    decision: str = ""
    url: str = ""  # in place of a decision


@dataclass(frozen=True)
class Message:
    title: str  # our own words, as it shows in notifications
    lines: list[Line] = field(default_factory=list)
    buttons: list[Button] = field(default_factory=list)
    tone: Tone = "plain"
    ticket: str = ""  # comes back with a click
    reason_label: str = ""  # of the box for a reason, if there is one


@dataclass(frozen=True)
class Click:
    account: str
    message: str
    ticket: str
    decision: str
    reason: str


@dataclass(frozen=True)
class Said:
    """A direct message to the bot."""

    account: str
    text: str


@dataclass(frozen=True)
class Identity:
    key: str
    bot_name: str


Receive = Callable[[Click | Said], object]


class Bot(Protocol):
    """Each request raises Refused if it fails, and TooSoon for a rate limit.

    Two codes are final: `gone` for a message that can no longer be changed, and `unshowable`
    for content that the service will not take.
    """

    def identify(self) -> Identity: ...

    def listen(self, receive: Receive) -> None:
        """Connect, and stay so. It may block. `receive` must return at once."""

    def is_connected(self) -> bool: ...

    def post(self, account: str, message: Message, *, once: str = "") -> str:
        """Returns the message's id. A service that can will post only one for each `once`."""

    def update(self, message_id: str, message: Message) -> None: ...

    def name_of(self, account: str) -> str: ...


def is_installed(service: str) -> bool:
    return find_spec(SDKS[Service(service)]) is not None


def how_to_install(service: str) -> str:
    message = _("This needs an extra. In Countersign's folder, run: pip install '.[%s]'")
    return message % str(service)


def bot_for(app: ChatApp) -> Bot:
    bot: Bot = import_module(f"approvals.chat.{app.service}").Bot(app)
    return bot


def refusal(said: object, code: str = "not_delivered") -> Refused:
    """`said` is the service's error code. Its sentences may quote what was sent."""
    return Refused(code, _("The service refused it: %s.") % str(said)[:60])


def unreachable() -> Refused:
    return Refused(
        "not_delivered", _("The service could not be reached, or gave no usable answer.")
    )


def rate_limit(seconds: str | None) -> TooSoon:
    pause = int(seconds) if seconds and seconds.isdecimal() and len(seconds) < 9 else USUAL_PAUSE
    message = _("The service asked for a pause, as too much was sent.")
    return TooSoon("rate_limited", message, seconds=min(max(pause, 1), LONGEST_PAUSE))
