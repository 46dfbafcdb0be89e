"""Standard Webhooks: the body, its signature, and one attempt to post them."""

import base64
import hmac
import secrets
import time
from datetime import datetime
from typing import Any

import urllib3
from django.utils import timezone
from urllib3 import exceptions

from approvals.models import Notification, Occasion
from approvals.notifications.texts import link_to
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.outbound import exchange

SECRET_PREFIX = "whsec_"
TIMEOUT_SECONDS = 15


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def is_a_secret(text: str) -> bool:
    try:
        return bool(base64.b64decode(text.removeprefix(SECRET_PREFIX), validate=True))
    except ValueError:
        return False


def check_url(url: str) -> None:
    try:
        parts = urllib3.util.parse_url(url)
    except exceptions.LocationParseError:
        raise Refused("invalid_url", _("The host or the port in this URL is not valid.")) from None
    if parts.scheme not in ("http", "https") or not parts.host:
        raise Refused("invalid_url", _("A webhook's URL starts with https:// or http://."))
    if parts.auth:
        message = _("Leave out the user name and password. The signature proves who is sending.")
        raise Refused("invalid_url", message)


def body_for(notification: Notification) -> bytes:
    data = {
        "id": notification.about,
        "summary": notification.summary,
        "asked_by": notification.asked_by,
        "deadline": notification.deadline and notification.deadline.isoformat(),
        "url": link_to(notification),
        **notification.details,
    }
    return body_of(notification.occasion, notification.created_at, data)


def trial_body() -> bytes:
    return body_of(Occasion.TEST, timezone.now(), {})


def post(url: str, body: bytes, *, message_id: str, secret: str) -> None:
    """Raises Refused unless the answer is a 2xx, whatever its body."""
    headers = {"Content-Type": "application/json", **_signed(message_id, body, secret)}
    reply = exchange("POST", url, body=body, headers=headers, timeout=TIMEOUT_SECONDS, reuse=False)
    if reply.status is None:
        raise Refused("undelivered", _("The receiver gave no answer: %s.") % reply.problem)
    if not 200 <= reply.status < 300:
        raise Refused("undelivered", _("The receiver answered with status %d.") % reply.status)


def body_of(occasion: str, happened: datetime, data: dict[str, Any]) -> bytes:
    return jsontext.dumps(
        {"type": occasion, "timestamp": happened.isoformat(), "data": data}
    ).encode()


def _signed(message_id: str, body: bytes, secret: str) -> dict[str, str]:
    key, now = base64.b64decode(secret.removeprefix(SECRET_PREFIX)), int(time.time())
    signature = hmac.digest(key, f"{message_id}.{now}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
