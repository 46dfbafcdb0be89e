"""How a program makes itself known: by registering (RFC 7591), or by naming a client ID metadata
document that it has published."""

import hashlib
import logging
import socket
from collections.abc import Callable
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils import timezone
from oauth2_provider.cimd import CIMDError

from countersign import jsontext, outbound
from countersign.errors import Refused
from countersign.pools import aside
from countersign.sweeps import delete_unlocked
from skills.oauth.models import Registration
from skills.oauth.redirects import APP_SCHEMES, scheme_of

LONGEST_NAME = 60
MOST_REDIRECTS = 10
MOST_UNUSED = 1000  # registrations that nobody has connected
LARGEST_DOCUMENT = 16 * 1024
FETCH_SECONDS = 5
FRESH_SECONDS = 3600
NAT64 = ip_network("64:ff9b::/96")

logger = logging.getLogger(__name__)


def read_metadata(given: Any) -> dict[str, Any]:
    """What is taken from a client's metadata. RFC 7591 lets a server narrow it, so a client that
    also offers other grants, redirects or ways to authenticate is not refused for them."""
    if not isinstance(given, dict):
        raise Refused("invalid_client_metadata", "Send a JSON object.")
    name, uris = given.get("client_name") or "", given.get("redirect_uris")
    grants = given.get("grant_types") or ["authorization_code"]
    if not isinstance(name, str):
        raise Refused("invalid_client_metadata", "client_name must be text.")
    if not (isinstance(grants, list) and "authorization_code" in grants):
        raise Refused("invalid_client_metadata", "grant_types must include authorization_code.")
    listed = uris if isinstance(uris, list) else []
    usable = list(dict.fromkeys(it for it in listed if isinstance(it, str) and scheme_of(it)))
    if not 1 <= len(usable) <= MOST_REDIRECTS:
        raise Refused(
            "invalid_redirect_uri",
            f"redirect_uris must list 1 to {MOST_REDIRECTS} addresses that are https, http on "
            f"loopback, or of a scheme such as com.example.app or {', '.join(APP_SCHEMES)}.",
        )
    # Without the characters that would break a line or turn its direction around.
    name = "".join(filter(str.isprintable, " ".join(name.split())))
    return {
        "client_name": name[:LONGEST_NAME].strip(),
        "redirect_uris": usable,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }


def register(given: Any, *, may_add: Callable[[], bool]) -> dict[str, Any]:
    """Returns the metadata as registered, with its `client_id`.

    The id follows from the metadata, so all copies of one program share a row, and one that was
    swept away comes back under the id that clients remember.
    """
    metadata = read_metadata(given)
    client_id = "client_" + hashlib.sha256(jsontext.canonical(metadata).encode()).hexdigest()[:32]
    if not Registration.objects.filter(client_id=client_id).update(updated=timezone.now()):
        new = Registration(
            client_id=client_id,
            name=metadata["client_name"],
            redirect_uris=" ".join(metadata["redirect_uris"]),
            client_type=Registration.CLIENT_PUBLIC,
            authorization_grant_type=Registration.GRANT_AUTHORIZATION_CODE,
            registration_source=Registration.RegistrationSource.DCR,
        )
        try:
            new.clean()
        except ValidationError as error:
            raise Refused("invalid_redirect_uri", " ".join(error.messages)) from None
        if not may_add():
            raise Refused("throttled", "Too many new clients have registered from this address.")
        Registration.objects.bulk_create([new], ignore_conflicts=True)
        drop_oldest_unused()
    return {"client_id": client_id, **metadata}


def drop_oldest_unused() -> None:
    unused = Registration.objects.filter(connected_at=None)
    oldest = unused.order_by("-updated").values_list("pk", flat=True)[MOST_UNUSED:]
    delete_unlocked(unused.filter(pk__in=list(oldest)))


class AtTheConsentPage:
    """A document is fetched only for a signed-in person who has an agent to connect to."""

    def has_permission(self, request: Any, client_id: str) -> bool:
        return urlsplit(str(request.uri)).path == reverse("consent")


class DocumentFetcher:
    """In place of the library's, which holds a database connection while it waits, uses no proxy,
    and refuses documents that offer more than it supports."""

    def fetch(self, client_id: str) -> tuple[dict[str, Any], int]:
        try:
            document = _download(client_id)
            metadata = read_metadata(document)
            if document.get("client_id") != client_id:
                raise ValueError("its client_id is not its own address")
        except (OSError, Refused, ValueError) as error:
            logger.warning("The client document %r cannot be used: %s", client_id[:255], error)
            raise CIMDError(str(error)) from None
        return {"client_id": client_id, **metadata}, FRESH_SECONDS


def _download(address: str) -> Any:
    url = urlsplit(address)
    has_a_path = url.path.strip("/") and not {".", ".."} & {*url.path.split("/")}
    if scheme_of(address) != "https" or not has_a_path or len(address) > 255:
        raise ValueError("it is not a plain https address with a path")
    with aside():
        found = socket.getaddrinfo(url.hostname, url.port or 443, proto=socket.IPPROTO_TCP)
    # Should the name lead elsewhere a moment later, that host fails TLS and is sent no request.
    if not all(is_public(str(it[4][0])) for it in found):
        raise ValueError("its host is not on the public internet")
    reply = outbound.exchange(
        "GET", address, body=None, headers={}, timeout=FETCH_SECONDS, reuse=False, by_proxy=True
    )
    if reply.status != 200:
        raise ValueError(reply.problem or f"it answered {reply.status}")
    if len(reply.text) > LARGEST_DOCUMENT:
        raise ValueError("it is larger than 16 KB")
    return reply.json()


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):  # it may carry an IPv4 address
        translated = ip_address(address.packed[-4:]) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not address.is_multicast
