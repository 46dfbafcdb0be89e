"""Sending to email and chat services through apprise, which is slow to import and so waits."""

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlencode

from approvals.notifications.texts import Message
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.outbound import exchange
from countersign.pools import aside

if TYPE_CHECKING:
    from apprise import NotifyBase

TIMEOUT_SECONDS = 20


def check_url(url: str, *, email: bool) -> None:
    _service_at(url, email=email)


@aside()
def send(url: str, message: Message, *, to: str = "") -> None:
    """Send plain text, or raise Refused. An address in `to` replaces all those in the URL."""
    from apprise import Apprise

    service: Any = _service_at(url, email=bool(to))
    if _is_a_robot(service):
        send_to_robot(service, message)
        return
    if to:
        service.targets, service.cc, service.bcc = [(False, to)], set(), set()
    with Apprise(service).notify(
        message.body, message.title, body_format="text", timeout=TIMEOUT_SECONDS
    ) as result:
        if not result:
            raise Refused("undelivered", _explain(" ".join(it.message for it in result.logs())))


def _service_at(url: str, *, email: bool) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset
    from apprise.plugins.email import NotifyEmail

    asset = AppriseAsset(
        app_id="Countersign",
        app_desc="Countersign",
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,
    )
    try:
        service = Apprise.instantiate(url, asset=asset)
    except ValueError:
        service = None
    if service is None:
        message = _("This is not the URL of a known service, or a part of it is missing.")
        raise Refused("invalid_url", message)
    if email and not isinstance(service, NotifyEmail):
        raise Refused("invalid_url", _("Email to each person needs a mailtos:// or mailto:// URL."))
    return service


def _explain(log: str) -> str:
    """Apprise's own words can quote the URL, so only the kind of failure is taken from them."""
    if code := re.search(r"\bcode=(\d{1,9})\b", log):
        return _("The service refused the message, with the error code %s.") % code[1]
    if status := re.search(r"\berror=(?!200)(\d{3})\b", log):
        return _("The service answered with status %s.") % status[1]
    if "connection error" in log.lower():
        return _("The service could not be reached, or refused the sign-in or the address.")
    return _("The service did not accept the message in time, or refused it.")


# DingTalk's and WeCom's group robots. Apprise reads their URLs, but cannot be left to send.
#
# Both refuse a message with a 200 and an `errcode`, which apprise never reads. It also
# percent-encodes DingTalk's signature twice.


def _is_a_robot(service: "NotifyBase") -> bool:
    from apprise.plugins.dingtalk import NotifyDingTalk
    from apprise.plugins.wecombot import NotifyWeComBot

    return isinstance(service, NotifyDingTalk | NotifyWeComBot)


def send_to_robot(robot: "NotifyBase", message: Message) -> None:
    """Raises Refused unless the service says that it took the message."""
    url, body = _request(robot, f"{message.title}\n{message.body}")
    reply = exchange(
        "POST",
        url,
        body=jsontext.dumps(body).encode(),
        headers={"Content-Type": "application/json"},
        timeout=TIMEOUT_SECONDS,
        reuse=False,
        by_proxy=True,
    )
    try:
        if reply.status is None:
            problem = _("The service could not be reached, or refused the sign-in or the address.")
        elif reply.status != 200:
            problem = _("The service answered with status %s.") % reply.status
        elif code := int(reply.json()["errcode"]):  # its `errmsg` may quote the token
            problem = _("The service refused the message, with the error code %s.") % code
        else:
            return
    except (LookupError, TypeError, ValueError):
        problem = _("The answer does not say that the message was accepted.")
    raise Refused("undelivered", problem)


def _request(robot: Any, text: str) -> tuple[str, dict[str, Any]]:
    """Its URL and its body."""
    from apprise.plugins.wecombot import NotifyWeComBot

    body: dict[str, Any] = {"msgtype": "text", "text": {"content": text}}
    if isinstance(robot, NotifyWeComBot):
        return robot.api_url, body
    url = robot.notify_url.format(token=robot.token)
    if robot.secret:
        timestamp, signature = robot.get_signature()
        url += "&" + urlencode({"timestamp": timestamp, "sign": unquote(signature)})
    return url, body | {"at": {"atMobiles": robot.targets, "isAtAll": False}}
