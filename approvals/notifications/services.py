"""Sending to email and chat services through apprise, which is slow to import and so waits."""

import re
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from approvals.notifications.wording import Message
from audit.errors import Refused

if TYPE_CHECKING:
    from apprise import NotifyBase

TIMEOUT_SECONDS = 20


def check_url(url: str, *, email: bool) -> None:
    _service_at(url, email=email)


def send(url: str, message: Message, *, to: str = "") -> None:
    """Send plain text, or raise Refused. An address in `to` replaces all those in the URL."""
    from apprise import Apprise

    from approvals.notifications import robots

    service: Any = _service_at(url, email=bool(to))
    if isinstance(service, robots.ROBOTS):
        robots.send(service, message)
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
