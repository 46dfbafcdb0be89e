"""Verifying the callbacks that Countersign sends to an agent. Needs the extra `callbacks`."""

from collections.abc import Mapping
from dataclasses import dataclass

from standardwebhooks import Webhook, WebhookVerificationError

from countersign_client import jsontext
from countersign_client.errors import InvalidCallback
from countersign_client.results import Result


@dataclass(frozen=True)
class Callback:
    id: str  # the same each time that it is delivered
    type: str  # `call.finished`, `call.ready` or `call.asked`
    result: Result


def verify_callback(body: bytes | str, headers: Mapping[str, str], secret: str) -> Callback:
    """Check a request's signature and age. `body` must be exactly as it was received."""
    webhook, named = Webhook(secret), {name.lower(): value for name, value in headers.items()}
    try:
        webhook.verify(body, named, json_parse=False)  # its parser would round numbers
    except (WebhookVerificationError, ValueError) as error:
        raise InvalidCallback(f"The callback cannot be trusted: {error}") from error
    try:
        event = jsontext.loads(body)
        return Callback(named["webhook-id"], event["type"], Result.read(event["data"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidCallback("The request is signed, but holds no call's result.") from error
