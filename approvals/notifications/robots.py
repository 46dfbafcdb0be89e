"""DingTalk's and WeCom's group robots. Apprise reads their URLs, but cannot be left to send.

Both refuse a message with a 200 and an `errcode`, which apprise never reads. It also
percent-encodes DingTalk's signature twice.
"""

from typing import Any
from urllib.parse import unquote

import requests
from apprise import NotifyBase
from apprise.plugins.dingtalk import NotifyDingTalk
from apprise.plugins.wecombot import NotifyWeComBot
from django.utils.translation import gettext as _

from approvals.notifications.wording import Message
from audit.errors import Refused

ROBOTS = (NotifyDingTalk, NotifyWeComBot)


def send(robot: NotifyBase, message: Message) -> None:
    """Raises Refused unless the service says that it took the message."""
    try:
        reply = requests.post(
            **_request(robot, f"{message.title}\n{message.body}"),
            verify=robot.verify_certificate,
            timeout=robot.request_timeout,
            allow_redirects=False,
        )
        if reply.status_code != 200:
            problem = _("The service answered with status %s.") % reply.status_code
        elif code := int(reply.json()["errcode"]):  # its `errmsg` may quote the token
            problem = _("The service refused the message, with the error code %s.") % code
        else:
            return
    except (LookupError, TypeError, ValueError):
        problem = _("The answer does not say that the message was accepted.")
    except requests.RequestException:
        problem = _("The service could not be reached, or refused the sign-in or the address.")
    raise Refused("undelivered", problem)


def _request(robot: Any, text: str) -> dict[str, Any]:
    body: dict[str, Any] = {"msgtype": "text", "text": {"content": text}}
    if isinstance(robot, NotifyWeComBot):
        return {"url": robot.api_url, "json": body}
    body["at"], query = {"atMobiles": robot.targets, "isAtAll": False}, {}
    if robot.secret:
        timestamp, signature = robot.get_signature()
        query = {"timestamp": timestamp, "sign": unquote(signature)}
    return {"url": robot.notify_url.format(token=robot.token), "params": query, "json": body}
